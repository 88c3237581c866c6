package docker

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"arbiter/internal/fault"
	"arbiter/internal/testkit"
)

func TestLocateFollowsTheDockerCLI(t *testing.T) {
	meta := func(name string) string {
		return fmt.Sprintf(".docker/contexts/meta/%x/meta.json", sha256.Sum256([]byte(name)))
	}
	home := testkit.Dir(t, map[string]string{
		".docker/config.json": `{"currentContext": "rootless"}`,
		meta("rootless"):      `{"Endpoints": {"docker": {"Host": "unix:///run/user/1000/docker.sock"}}}`,
		meta("far"):           `{"Endpoints": {"docker": {"Host": "ssh://build.test"}}}`,
	})
	for _, c := range []struct {
		variable, value, host string
		remote                bool
	}{
		{"UNRELATED", "x", "unix:///run/user/1000/docker.sock", false},
		{"DOCKER_CONTEXT", "default", defaultHost, false},
		{"DOCKER_CONTEXT", "far", "ssh://build.test", true},
		{"DOCKER_HOST", "tcp://127.0.0.1:2375", "tcp://127.0.0.1:2375", false},
	} {
		got := Locate(map[string]string{"HOME": home, c.variable: c.value})
		if got.Host != c.host || got.Remote() != c.remote || got.Env["UNRELATED"] != "" {
			t.Errorf("with %s=%s: %+v", c.variable, c.value, got)
		}
	}
	if pinned := Locate(map[string]string{"HOME": home}).Env["DOCKER_CONTEXT"]; pinned != "rootless" {
		t.Errorf("the context was pinned as %q", pinned)
	}
}

func TestAnEngineThatCannotBeUsedSaysWhy(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for the ping timeout")
	}
	t.Parallel()
	for want, env := range map[string]map[string]string{
		"no Docker engine is running at unix://": {"DOCKER_HOST": "unix://" + t.TempDir() + "/none"},
		"did not answer within 3s":               {"DOCKER_HOST": testkit.ServeEngine(t, testkit.HangingEngine())},
		`context "typo" does not exist`:          {"HOME": t.TempDir(), "DOCKER_CONTEXT": "typo"},
	} {
		_, err := Connect(Locate(env)).Containers(t.Context())
		if !fault.Is(err, fault.EngineUnavailable) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOtherTransportsGoThroughTheDockerCLI(t *testing.T) {
	env := testkit.Env(t.TempDir())
	testkit.UseEngine(t, env, env["HOME"])
	endpoint := Locate(env)
	endpoint.Host = "ssh://relayed" // the program still goes by its DOCKER_HOST, which is the throwaway engine
	engine := Connect(endpoint)
	defer engine.Close()
	if _, err := engine.Inspect(t.Context(), "no-such-container"); !fault.Is(err, fault.NotFound) {
		t.Errorf("got %v, want the engine's own answer", err)
	}
}

func TestDiskUsageWaitsForAnotherProgramsTurn(t *testing.T) {
	t.Parallel()
	env := testkit.Env(t.TempDir())
	testkit.UseEngine(t, env, env["HOME"])
	var programs errgroup.Group
	for range 8 {
		programs.Go(func() error {
			_, _, err := Connect(Locate(env)).DiskUsage(t.Context())
			return err
		})
	}
	testkit.Must(t, programs.Wait())
}

// A real engine gives these errors only in the moment of a removal, so this one is a fake.
func TestSizesAreMeasuredAgainAfterARemoval(t *testing.T) {
	t.Parallel()
	diskUsage := func(engine Engine) error { _, _, err := engine.DiskUsage(t.Context()); return err }
	images := func(engine Engine) error { _, err := engine.Images(t.Context()); return err }
	for _, test := range []struct {
		measure            func(Engine) error
		failure, thenReply string
		wantRetry          bool
	}{
		{diskUsage, "failed to retrieve container list: rw layer snapshot not found for container 82a0", "{}", true},
		{diskUsage, "snapshot 98mm does not exist: not found", "{}", true},
		{images, "NotFound: content digest sha256:1be9: not found", "[]", true},
		{diskUsage, "no space left on device", "{}", false},
	} {
		var requests atomic.Int32
		host := testkit.ServeEngine(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Api-Version", "1.44")
			switch {
			case strings.HasSuffix(r.URL.Path, "/_ping"):
			case requests.Add(1) == 1:
				http.Error(w, test.failure, http.StatusInternalServerError)
			default:
				_, _ = w.Write([]byte(test.thenReply))
			}
		}))
		if err := test.measure(Connect(Locate(map[string]string{"DOCKER_HOST": host}))); (err == nil) != test.wantRetry {
			t.Errorf("after %q: got %v", test.failure, err)
		}
	}
}

func TestALongLogLineIsCutBetweenWords(t *testing.T) {
	const stamp = "2026-01-02T03:04:05.000000006Z "
	var got []LogLine
	text := stamp + "short " + strings.Repeat("s", 3*maxLogLine) + "\n" + stamp + "next\r\n"
	testkit.Must(t, splitLines(strings.NewReader(text), func(line LogLine) { got = append(got, line) }))
	if len(got) != 2 || got[0].Text != "short [line cut]" || got[1].Text != "next" || got[1].At.Nanosecond() != 6 {
		t.Errorf("got %.200v", got)
	}
}

func TestAListByLabelHasOnlyThatValue(t *testing.T) {
	t.Parallel()
	env := testkit.Env(t.TempDir())
	testkit.UseEngine(t, env, env["HOME"])
	const label = "test.list-by-label"
	for name, value := range map[string]string{"labelled-1": "shop", "labelled-2": "shop-2", "labelled-3": "shop"} {
		testkit.Run(t, "", env, "docker", "create", "--name", name, "--label", label+"="+value, "local/busybox", "true")
		defer testkit.Run(t, "", env, "docker", "rm", name)
	}
	engine := Connect(Locate(env))
	defer engine.Close()
	listed, err := engine.ContainersWithLabel(t.Context(), label, "shop")
	testkit.Must(t, err)
	if len(listed) != 2 || listed[0].Name != "labelled-1" || listed[1].Name != "labelled-3" {
		t.Errorf("got %+v", listed)
	}
}
