package lifecycle_test

import (
	"maps"
	"strings"
	"testing"

	"arbiter/internal/change"
	"arbiter/internal/domain/files"
	"arbiter/internal/domain/lifecycle"
	"arbiter/internal/domain/references"
	"arbiter/internal/fault"
	"arbiter/internal/system/docker"
	"arbiter/internal/testkit"
	"arbiter/internal/testkit/fakeengine"
	"arbiter/internal/testkit/projecttest"
)

type machine = projecttest.Machine

var web = projecttest.Web

const migrate = "  migrate:\n    image: nginx\n"

// outline gives a plan's summary, and then its steps: a short form for those that write files, and the title of any other.
// It leaves out the search for references, which package references tests.
func outline(plan change.Plan) []string {
	lines := []string{plan.Summary}
	for _, step := range plan.Steps {
		switch step := step.(type) {
		case files.Write:
			lines = append(lines, "write "+step.Label)
		case files.Exclude:
			lines = append(lines, "exclude")
		case references.Check:
		default:
			lines = append(lines, step.Describe().Title)
		}
	}
	return lines
}

func TestPlanPrepare(t *testing.T) {
	up := lifecycle.PrepareOptions{Start: true}
	runWeb := func(m *machine) *fakeengine.Container { return m.Run("shop", "web", "shop", 0) }
	for _, test := range []struct {
		name, extra string
		arrange     func(m *machine)
		options     lifecycle.PrepareOptions
		want        []string
		code        fault.Code
	}{
		{name: "first start", options: up, want: []string{"Start shop", "Start web of shop"}},
		{name: "already up", options: up, arrange: func(m *machine) { runWeb(m) }, want: []string{"shop is already up"}},
		{name: "nothing to prepare", want: []string{"No port of shop needs to move"}},
		{
			name: "port is held", options: up, arrange: func(m *machine) { m.Hold(0) },
			want: []string{"Move 1 port of shop and start it", "write compose.yaml", "Load shop again to check the edits", "Start web of shop"},
		},
		{
			name: "prepare starts nothing", arrange: func(m *machine) { m.Hold(0) },
			want: []string{"Move 1 port of shop", "write compose.yaml", "Load shop again to check the edits"},
		},
		{
			name: "outdated container", options: up, arrange: func(m *machine) { m.Outdated = []string{runWeb(m).Name} },
			want: []string{"Start shop", "Start web of shop"},
		},
		{
			name: "health check still starting", options: up, arrange: func(m *machine) { runWeb(m).Details.Health = docker.Starting },
			want: []string{"Start shop", "Wait for shop to become healthy"},
		},
		{name: "unhealthy", options: up, arrange: func(m *machine) { runWeb(m).Details.Health = docker.Unhealthy }, code: fault.Blocked},
		{name: "paused", options: up, arrange: func(m *machine) { runWeb(m).State = docker.Paused }, code: fault.Blocked},
		{name: "replicas on one port", extra: "    scale: 2\n", options: up, code: fault.Unfixable},
		{name: "unknown write target", options: lifecycle.PrepareOptions{Write: "elsewhere"}, code: fault.Invalid},
		{
			name: "finished job is not run again", extra: migrate, options: up,
			arrange: func(m *machine) { runWeb(m); m.Run("shop", "migrate", "shop").State = docker.Exited },
			want:    []string{"shop is already up"},
		},
		{
			name: "stopped service is started", extra: migrate, options: up,
			arrange: func(m *machine) {
				runWeb(m)
				stopped := m.Run("shop", "migrate", "shop")
				stopped.State, stopped.StoppedByUser = docker.Exited, true
			},
			want: []string{"Start shop", "Start migrate of shop"},
		},
		{name: "profile is off", extra: migrate + "    profiles: [tools]\n", options: up, want: []string{"Start shop", "Start web of shop"}},
		{
			name: "stop before the start", extra: migrate, arrange: func(m *machine) { runWeb(m) },
			options: lifecycle.PrepareOptions{Start: true, StopBeforeStart: true, SkipStart: []string{"migrate"}},
			want:    []string{"Start shop", "Stop web of shop", "Create migrate of shop without starting", "Start web of shop"},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			m := projecttest.New(t)
			p := m.Project("shop", web("{0}:80")+test.extra)
			if test.arrange != nil {
				test.arrange(m)
			}
			before := testkit.Tree(t, m.Root)
			plan, _, err := lifecycle.PlanPrepare(t.Context(), m.Service, p, test.options)
			if m.ExpectError(err, test.code) {
				m.Expect("plan", outline(plan), test.want...)
			}
			if !maps.Equal(before, testkit.Tree(t, m.Root)) {
				t.Error("planning changed a file")
			}
		})
	}
}

func TestUpInANewWorktree(t *testing.T) {
	m := projecttest.New(t)
	m.Project("shop", "name: shop\n"+web("${PORT}:80"))
	m.Commit("shop")
	m.Write("shop/.env", "PORT={0}\nSITE=http://localhost:{0}\n")
	linked := m.Worktree("shop", "fix")
	plan, prepared, err := lifecycle.PlanPrepare(t.Context(), m.Service, linked, lifecycle.PrepareOptions{Start: true})
	testkit.Must(t, err)
	m.Expect("plan", outline(plan),
		"Give fix names and ports of its own and start it", "exclude", "write .env", "Load fix again to check the edits", "Start web of shop-fix")
	m.Expect("Compose name", []string{prepared.Summary.Name, prepared.Group.Program.Name}, "shop-fix", "shop-fix")
	env := strings.Fields(string(plan.Steps[1].(files.Write).After.Bytes))
	m.Expect(".env", env[:2], "PORT={1}", "SITE=http://localhost:{1}")
	if len(plan.PortChanges) != 1 || plan.PortChanges[0].SuggestedPort != m.Port(1) {
		t.Errorf("got the port changes %+v", plan.PortChanges)
	}
}

func TestARenamedWorktreeRemovesItsOldContainers(t *testing.T) {
	m := projecttest.New(t)
	m.Project("shop", "name: shop\n"+web())
	m.Commit("shop")
	linked := m.Worktree("shop", "fix")
	m.Run("shop", "web", "fix")
	plan, _, err := lifecycle.PlanPrepare(t.Context(), m.Service, linked, lifecycle.PrepareOptions{})
	testkit.Must(t, err)
	m.Expect("plan", outline(plan),
		"Give fix names of its own", "Stop and remove web of shop", "exclude", "write .env", "Load fix again to check the edits", "Start web of shop-fix")
}

func TestAPortThatTheLargerPlanFreesIsKept(t *testing.T) {
	m := projecttest.New(t)
	blog, shop := m.Project("blog", web("{0}:80")), m.Project("shop", web("{0}:80"))
	m.Run("blog", "web", "blog", 0)
	stop, err := lifecycle.PlanStop(t.Context(), m.Service, blog, nil)
	testkit.Must(t, err)
	options := lifecycle.PrepareOptions{Start: true, Within: &lifecycle.LargerPlan{SoFar: stop}}
	plan, _, err := lifecycle.PlanPrepare(t.Context(), m.Service, shop, options)
	testkit.Must(t, err)
	m.Expect("plan", outline(plan), "Start shop", "Start web of shop")
}

func TestAPlanGoesStale(t *testing.T) {
	for name, disturb := range map[string]func(m *machine){
		"file edited":       func(m *machine) { m.Write("shop/compose.yaml", web("{1}:80")) },
		"port taken":        func(m *machine) { m.Hold(0) },
		"container started": func(m *machine) { m.Run("shop", "web", "shop", 0) },
		"name taken":        func(m *machine) { m.Run("shop", "web", "copy") },
	} {
		t.Run(name, func(t *testing.T) {
			m := projecttest.New(t)
			p := m.Project("shop", web("{0}:80"))
			plan, _, err := lifecycle.PlanPrepare(t.Context(), m.Service, p, lifecycle.PrepareOptions{Start: true})
			testkit.Must(t, err)
			ctx := m.Engine.Context(t.Context())
			testkit.Must(t, plan.Ready(ctx))
			disturb(m)
			m.ExpectError(plan.Ready(ctx), fault.Stale)
		})
	}
}
