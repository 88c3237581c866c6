package savepoints

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"arbiter/internal/change"
	"arbiter/internal/config"
	"arbiter/internal/fault"
	"arbiter/internal/system/docker"
	"arbiter/internal/testkit"
)

const preLabel = "arcave.hook.pre-capture"

type labelSet = map[string]string

func TestHooksAreReadFromLabels(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		labels    labelSet
		defaults  config.Savepoints
		want, err string
	}{
		{labels: labelSet{preLabel: " ", preLabel + ".timeout": "unused"}},
		{
			labels: labelSet{preLabel: "sh -c 'psql -U \"$USER\" | cat'\r\n"},
			want:   `pre-capture ["sh" "-c" "psql -U \"$USER\" | cat"] "" 1m0s false`,
		},
		{
			labels: labelSet{preLabel: "old", "arbiter.hook.pre-capture": "echo $HOME *", preLabel + ".user": "70:70"},
			want:   `pre-capture ["echo" "$HOME" "*"] "70:70" 1m0s false`,
		},
		{
			labels:   labelSet{"arbiter.hook.post-capture": "sync", "arbiter.hook.post-capture.timeout": "2m"},
			defaults: config.Savepoints{HookTimeout: "5s", HookOnError: "continue"},
			want:     `post-capture ["sync"] "" 2m0s true`,
		},
		{labels: labelSet{preLabel: "sync && sync"}, err: "the pre-capture hook of db is not a single command"},
		{labels: labelSet{preLabel: "dump > /file"}, err: "not a single command"},
		{labels: labelSet{preLabel: "echo 'open"}, err: "matching quotes"},
		{labels: labelSet{preLabel: "sync", preLabel + ".timeout": "soon"}, err: `such as 90s or 5m, not "soon"`},
		{labels: labelSet{preLabel: "sync", preLabel + ".on-error": "ignore"}, err: "must be fail or continue"},
	} {
		hooks, err := parseHooks("db", c.labels, c.defaults)
		wantError(t, err, c.err)
		got := ""
		for _, h := range hooks {
			got += fmt.Sprintf("%s %q %q %s %t", h.Phase, h.Command, h.User, h.Timeout, h.MayFail)
		}
		if got != c.want {
			t.Errorf("%v: got %s, want %s", c.labels, got, c.want)
		}
	}
}

func TestEachServiceHasItsCaptureMode(t *testing.T) {
	t.Parallel()
	f := newFixture(t, shop)
	const stopped, frozen, left = "Stops for a moment: ", "Pauses for a moment: ", "Left running: "
	for _, c := range []struct {
		name, db, web, byDefault string
		pause, webSharesNetwork  bool
		forecast                 []string
		want                     Consistency
		err                      string
	}{
		{name: "mixed", db: "Pause", forecast: []string{frozen + "shop-db-1", stopped + "shop-web-1"}, want: CrashConsistent},
		{name: "live", db: "pause", web: "live", forecast: []string{left + "shop-web-1", frozen + "shop-db-1"}, want: Live},
		{name: "a default", db: "stop", byDefault: "live", forecast: []string{left + "shop-web-1", stopped + "shop-db-1"}, want: Live},
		{name: "--pause wins", db: "live", pause: true, forecast: []string{frozen + "shop-db-1 and shop-web-1"}, want: CrashConsistent},
		{
			name: "it would lose its network", web: "live", webSharesNetwork: true,
			forecast: []string{stopped + "shop-db-1 and shop-web-1"}, want: Clean,
		},
		{name: "unknown", db: "freeze", err: `the capture.mode of db must be stop, pause or live, not "freeze"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			f.startShop()
			f.scope.CaptureMode = c.byDefault
			f.container("db").Labels["arcave.capture.mode"], f.container("web").Labels["arbiter.capture.mode"] = c.db, c.web
			if c.webSharesNetwork {
				f.container("web").Details.NamespaceOwners = []string{f.container("db").ID}
			}
			plan, planned, err := f.PlanCreate(t.Context(), f.scope, CreateOptions{Pause: c.pause})
			if wantError(t, err, c.err); err != nil {
				return
			}
			wantList(t, "forecast", plan.Forecast, c.forecast)
			if planned.Consistency != c.want || (len(planned.LiveServices) > 0) != (c.want == Live) {
				t.Errorf("the savepoint is %s, with %v live", planned.Consistency, planned.LiveServices)
			}
			testkit.Must(t, f.Changes.Ready(t.Context(), plan))
		})
	}
}

// planWithLabels plans a savepoint of shop, whose service proxy has the labels and writes to no data.
func (f *fixture) planWithLabels(labels labelSet) change.Plan {
	f.Helper()
	f.startShop()
	maps.Copy(f.container("proxy").Labels, labels)
	plan, _, err := f.PlanCreate(f.Context(), f.scope, CreateOptions{})
	testkit.Must(f.T, err)
	return plan
}

func TestAHookIsAPrivilegeForItsExactCommand(t *testing.T) {
	t.Parallel()
	f := newFixture(t, shop)
	const command = "flush --token abcd1234"
	first := f.planWithLabels(labelSet{preLabel: command})
	const shown = "Privilege: proxy of shop runs a pre-capture hook (for at most 1m0s): flush --token <redacted>"
	if got := first.Review().Forecast[0]; got != shown {
		t.Errorf("the plan shows %q", got)
	}
	for _, c := range []struct {
		labels labelSet
		isNew  bool
	}{
		{labels: labelSet{"arbiter.hook.pre-capture": "flush  --token 'abcd1234'", preLabel + ".timeout": "5s"}},
		{labels: labelSet{preLabel: "flush --token efgh5678"}, isNew: true},
		{labels: labelSet{preLabel: "flush '--token abcd1234'"}, isNew: true},
		{labels: labelSet{preLabel: command, preLabel + ".user": "root"}, isNew: true},
		{labels: labelSet{"arcave.hook.post-capture": command}, isNew: true},
	} {
		plan := f.planWithLabels(c.labels)
		if plan.AddPrivileges(first.Privileges...); (len(plan.Privileges) == 2) != c.isNew {
			t.Errorf("%v: got %v", c.labels, plan.Privileges)
		}
	}
}

func TestHooksNeedARunningContainerAndKnownLabels(t *testing.T) {
	t.Parallel()
	f := newFixture(t, shop)
	plan := f.planWithLabels(labelSet{preLabel: "sync", preLabel + ".onerror": "continue"})
	wantList(t, "notes", plan.Notes, []string{"Arbiter ignores the label arcave.hook.pre-capture.onerror of proxy."})

	f.container("proxy").State = docker.Exited
	if err := f.Changes.Ready(t.Context(), plan); !fault.Is(err, fault.Stale) {
		t.Errorf("with the container stopped, got %v", err)
	}
	plan, _, err := f.PlanCreate(t.Context(), f.scope, CreateOptions{})
	testkit.Must(t, err)
	if len(plan.Privileges) > 0 || !strings.Contains(plan.Notes[0], "its hooks are skipped") {
		t.Errorf("got %v and %q", plan.Privileges, plan.Notes)
	}
}
