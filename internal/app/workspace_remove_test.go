package app

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"arbiter/internal/change"
	"arbiter/internal/domain/workspaces"
	"arbiter/internal/system/disk"
	"arbiter/internal/testkit"
)

func removeWorkspace(name string) planFunc {
	return func(ctx context.Context, s *Services) (change.Plan, error) {
		return s.Workspaces().PlanRemove(ctx, workspaces.RemoveRequest{Names: []string{name}})
	}
}

func TestRecoverAfterAKillAtEveryStepOfRemovingAWorkspace(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "razing", map[string]string{".gitignore": ".env\n", "compose.yaml": `services:
  db: {image: local/busybox, init: true, command: sleep 1d, network_mode: none, volumes: [data:/data]}
volumes: {data: {}}
`})
	testkit.UseEngine(t, f.env, f.dir)
	testkit.Commit(t, f.dir, f.env)
	f.run("git worktree add --quiet ../razing-topic")
	f = f.open()
	topic := f
	topic.dir = filepath.Join(filepath.Dir(f.dir), "razing-topic")
	testkit.Write(t, topic.dir, map[string]string{".env": "MINE=1\n"})
	topic.run("docker compose up --detach")
	volume := f.run("docker volume inspect --format={{.Mountpoint}} razing-topic_data")
	testkit.Write(t, volume, map[string]string{"row": "1"})

	f.crashAtEveryEntry(removeWorkspace("razing-topic"), 20, func() any {
		staged, _ := filepath.Glob(filepath.Join(filepath.Dir(f.dir), ".arbiter-*"))
		if f.run("docker ps --all --quiet --filter name=razing-topic") == "" { // a recovery does not make containers again
			topic.run("docker compose up --detach")
		}
		return []any{
			testkit.Tree(t, topic.dir), topic.run("git status --short --branch"), testkit.Tree(t, volume), staged,
			f.run("docker ps --all --format {{.Names}}-{{.State}} --filter volume=razing-topic_data"),
		}
	})
	if !disk.IsMissing(topic.dir) || !disk.IsMissing(volume) {
		t.Error("in the end the worktree or its volume is still there")
	}
}

func TestWorkThatAppearsDuringARemovalStopsIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "belated", map[string]string{"compose.yaml": `services:
  editor:
    image: local/busybox
    command: [sh, -c, "trap 'touch /src/notes; exit' TERM; touch /ready; sleep 1d & wait"]
    healthcheck: {test: [CMD, ls, /ready], interval: 200ms}
    network_mode: none
    volumes: [.:/src]
`})
	testkit.UseEngine(t, f.env, f.dir)
	testkit.Commit(t, f.dir, f.env)
	f.run("git worktree add --quiet ../belated-topic")
	f.run("docker compose --project-directory ../belated-topic up --wait")
	t.Cleanup(func() { _ = testkit.Command(f.dir, f.env, "docker", "rm", "--force", "belated-topic-editor-1").Run() })

	outcome := f.open().apply(removeWorkspace("belated-topic")).Outcome
	if outcome.Status != change.Failed || !strings.Contains(outcome.Error, "notes is untracked") || !*outcome.Reverted {
		t.Errorf("it ended as %+v", outcome)
	}
	f.run("docker exec belated-topic-editor-1 ls /src/notes")
}
