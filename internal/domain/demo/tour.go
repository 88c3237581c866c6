package demo

import (
	"context"
	"math/rand/v2"
	"net/http"

	"arbiter/internal/system/docker"
)

// tour is one run of the demo. After a step has failed, err is set and the later steps do nothing,
// so that each part reads as the list of its steps.
type tour struct {
	Options
	engine docker.Engine
	folder *folder
	err    error
}

// The demo's Compose projects. A workspace's project is named like "shop-search".
const blog, shop = "blog", "shop"

func (t *tour) run(ctx context.Context) error {
	t.say("Making the demo's image from Arbiter's own executable. The projects will be in " + t.folder.path + ".")
	t.do(ctx, t.linkPodmanConfig)
	t.do(ctx, t.importImage)
	t.showPortClash(ctx)
	t.showRollback(ctx)
	t.showWorkspaces(ctx)
	return t.err
}

func (t *tour) showPortClash(ctx context.Context) {
	t.heading("1 of 3: a port clash")
	t.say("First, start a blog. Arbiter shows its plan, applies it, and checks the result.\n" +
		"The demo passes --yes. Without it, Arbiter asks you first, unless the risk is low.")
	// The port is random, so that two demos at once do not race for it. If it is taken, Arbiter moves it.
	port := uint16(8100 + rand.IntN(600)) //nolint:gosec // not a secret
	t.do(ctx, func(ctx context.Context) error { return t.createProject(ctx, blog, port) })
	t.arbiter(ctx, blog, "up", "--yes")
	t.do(ctx, func(ctx context.Context) (err error) {
		if port, err = t.publishedPort(ctx, blog); err != nil {
			return err
		}
		return t.createProject(ctx, shop, port)
	})
	t.say("A second project, a shop, wants the same port. `docker compose up` would fail with \"port is already allocated\".\n" +
		"Arbiter moves the shop to a free port, and leaves the blog running.")
	t.pause(ctx)
	t.arbiter(ctx, shop, "up", "--yes")
	t.say("The shop keeps its orders in a Docker volume. Give it two.")
	t.request(ctx, shop, http.MethodPost, "tea coffee", "tea, coffee")
	t.pause(ctx)
}

func (t *tour) showRollback(ctx context.Context) {
	t.heading("2 of 3: a savepoint and a rollback")
	t.say("A savepoint is a saved copy of a project's data. Take one before anything risky.")
	t.arbiter(ctx, shop, "savepoint", "create", "before")
	t.say("Now something goes wrong, and every order is deleted.")
	t.request(ctx, shop, http.MethodDelete, "", "none")
	t.say("A rollback puts the data back, and leaves your code alone.")
	t.pause(ctx)
	t.arbiter(ctx, shop, "rollback", "before", "--yes")
	t.request(ctx, shop, http.MethodGet, "", "tea, coffee")
	t.pause(ctx)
}

func (t *tour) showWorkspaces(ctx context.Context) {
	t.heading("3 of 3: two workspaces")
	if !t.hasGit() {
		t.say("This part is skipped, because workspaces need git, which is not installed.")
		return
	}
	t.say("A workspace is a git worktree with its own running copy of the project and its data.\n" +
		"Make one for each task, or for each coding agent.")
	t.arbiter(ctx, shop, "workspace", "create", "cart", "--yes")
	t.pause(ctx)
	t.arbiter(ctx, shop, "workspace", "create", "search", "--yes")
	t.pause(ctx)
	t.arbiter(ctx, shop, "workspace", "list")
	t.say("Each workspace began with the shop's orders. Add an order in the workspace cart.")
	t.request(ctx, shop+"-cart", http.MethodPost, "cake", "tea, coffee, cake")
	t.say("The workspace search and the original shop do not have it.")
	t.request(ctx, shop+"-search", http.MethodGet, "", "tea, coffee")
	t.request(ctx, shop, http.MethodGet, "", "tea, coffee")
	t.say("That is the end of the tour. The addresses work in your browser until the demo cleans up.")
	t.pause(ctx)
}

// do runs a step, unless an earlier one has failed or the demo has been interrupted.
func (t *tour) do(ctx context.Context, step func(context.Context) error) {
	if t.err == nil {
		t.err = ctx.Err()
	}
	if t.err == nil {
		t.err = step(ctx)
	}
}

func (t *tour) pause(ctx context.Context) { t.do(ctx, t.Screen.Pause) }

func (t *tour) heading(text string) {
	if t.err == nil {
		t.Screen.Heading(text)
	}
}

func (t *tour) say(text string) {
	if t.err == nil {
		t.Screen.Say(text)
	}
}
