package workspaces

import (
	"database/sql"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"arbiter/internal/catalog"
	"arbiter/internal/change"
	"arbiter/internal/domain/files"
	"arbiter/internal/domain/savepoints"
	"arbiter/internal/fault"
	"arbiter/internal/system/docker"
	"arbiter/internal/system/git"
	"arbiter/internal/testkit"
	"arbiter/internal/testkit/projecttest"
)

// removeFixture is a person in the repository shop.
type removeFixture struct {
	*projecttest.Machine
	t   *testing.T
	api API
}

func newRemoveFixture(t *testing.T, composeFile string) *removeFixture {
	t.Helper()
	t.Parallel()
	m := projecttest.New(t)
	m.Write("shop/.gitignore", "node_modules/\nbuild/\ndata/\n")
	m.Write("shop/compose.yaml", composeFile)
	m.Commit("shop")
	m.Service.Dir = m.Dir("shop")
	changes := &change.Service{DB: m.Service.DB, LockDir: t.TempDir(), Secrets: m.Service.Secrets, Now: time.Now}
	data := &savepoints.Service{DB: m.Service.DB, StoreDir: t.TempDir(), Projects: m.Service, Changes: changes, Engine: m.Engine}
	return &removeFixture{m, t, API{
		Caller:     catalog.Caller{Principal: projecttest.Person, Dir: m.Dir("shop"), Env: m.Service.Shell},
		Service:    &Service{DB: m.Service.DB, DraftDir: t.TempDir(), Projects: m.Service, Changes: changes},
		Savepoints: savepoints.API{Service: data},
	}}
}

func (f *removeFixture) git(dir, line string) {
	f.t.Helper()
	testkit.Run(f.t, f.Dir(dir), f.Service.Shell, "git", strings.Fields(line)...)
}

func (f *removeFixture) plan(request RemoveRequest) change.Plan {
	f.t.Helper()
	plan, err := f.api.PlanRemove(f.t.Context(), request)
	testkit.Must(f.t, err)
	return plan
}

func (f *removeFixture) refuses(code fault.Code, request RemoveRequest, want string) {
	f.t.Helper()
	if _, err := f.api.PlanRemove(f.t.Context(), request); f.ExpectError(err, code) {
		f.Expect("error", []string{err.Error()}, want)
	}
}

func named(names ...string) RemoveRequest { return RemoveRequest{Names: names} }

func builtImage(id, project string, tags ...string) docker.Image {
	labels := map[string]string{"com.docker.compose.project": project, "com.docker.compose.service": "web"}
	return docker.Image{ID: id, Tags: tags, Labels: labels}
}

func TestRemoveTakesOnlyWhatIsTheWorkspacesOwn(t *testing.T) {
	f := newRemoveFixture(t, `services:
  web: {build: ., volumes: [data:/data, cache:/cache, ./build/data:/files]}
volumes: {data: {}, cache: {name: common-cache}}
`)
	f.Worktree("shop", "topic")
	for _, path := range []string{"node_modules/a", "build/data/a"} {
		f.Write("topic/"+path, "")
	}
	anonymous, dropped := strings.Repeat("a", 64), strings.Repeat("b", 64)
	f.Engine.VolumeList = []docker.Volume{{Name: anonymous}, {Name: dropped}, {Name: strings.Repeat("c", 64)}}
	f.Volume("topic", "topic_data")
	f.Volume("topic", "common-cache")
	f.Run("topic", "web", "topic").Mounts = []docker.Mount{{Type: docker.VolumeMount, Source: dropped}}
	_, err := f.Service.Inventory(t.Context())
	testkit.Must(t, err)
	f.Engine.ContainerList[0].Mounts[0].Source = anonymous
	f.Run("other", "web", "other").ImageID = "used"
	f.Engine.NetworkList = []docker.Network{{Name: "topic_default", Project: "topic"}, {Name: "shop_default", Project: "shop"}}
	f.Engine.ImageList = []docker.Image{
		builtImage("shared", "topic", "shop-web:latest", "topic-web:latest"), builtImage("superseded", "topic"),
		builtImage("used", "topic"), builtImage("pulled", "topic", "nginx:latest"),
	}
	for _, dir := range []string{"topic", "topic-2"} {
		exclude := files.Exclude{ExcludeFile: f.Dir("shop/.git/info/exclude"), Pattern: "/.env", Path: f.Dir(dir + "/.env")}
		testkit.Must(t, exclude.Apply(t.Context(), nil))
	}

	review := f.plan(named("topic", "../topic")).Review()
	f.Expect("steps", review.Steps, "Stop topic", "Save the data of topic", "Save, then remove the worktree {root}/topic",
		"Remove the container topic-web-1", "Remove the network topic_default",
		"Remove the volumes "+anonymous+", "+dropped+" and topic_data",
		"Remove the built images superseded and topic-web:latest", "Delete the merged branch topic",
		"Take .env out of .git/info/exclude", "Release the ports of {root}/topic, and end its grants and waiting requests")
	f.Expect("notes", review.Notes, "Not removed, because it is shared: common-cache.", "Files and data are saved first.*")
	f.Expect("loss", review.CannotUndo[:1], "Dependencies and build output in topic have to be reinstalled or rebuilt: node_modules")
	if review.Risk != change.HighRisk || !review.Undoable {
		t.Errorf("the risk is %s, and undoable is %v", review.Risk, review.Undoable)
	}
}

func TestRemoveLeavesDataUnderANameThatIsNotTheWorkspacesAlone(t *testing.T) {
	if testing.Short() {
		t.Skip("runs git many times")
	}
	f := newRemoveFixture(t, "name: shop\n"+projecttest.Web())
	f.Worktree("shop", "topic")
	f.Run("shop", "web", "topic")
	f.Volume("shop", "shop_data")
	plan := f.plan(named("topic"))
	f.Expect("steps", plan.Review().Steps, "Save, then remove the worktree*", "Delete the merged branch topic", "Release the ports*")
	f.Expect("notes", plan.Notes[:1], "topic shares the Compose name shop with {root}/shop, so the data under that name stays.")

	f.Engine.ContainerList[0].Mounts = []docker.Mount{{Type: docker.BindMount, Source: f.Dir("topic")}}
	f.refuses(fault.Busy, named("topic"), "topic is mounted by shop-web-1*")

	// A name that only the files claim may be that of a project that Arbiter has never seen.
	f.Engine.ContainerList = nil
	f.Write("topic/compose.yaml", "name: unseen\n"+projecttest.Web())
	f.git("topic", "commit --quiet --all --message=rename")
	f.Engine.VolumeList = []docker.Volume{{Name: "unseen_data", Project: "unseen", Created: "2001-01-01T00:00:00Z"}}
	f.Expect("steps", f.plan(named("topic")).Review().Steps, "Save, then*",
		"Keep the branch topic, because it is not merged*", "Release the ports*")
	f.Engine.VolumeList[0].Created = time.Now().Format(time.RFC3339)
	f.api.Caller.Principal = change.Principal{Role: change.RoleAgent, Name: "agent"}
	f.Expect("reasons", f.plan(named("topic")).OutsideProject, "a person may have made topic*", "only the files of topic say*")
}

func TestRemoveRefusals(t *testing.T) {
	if testing.Short() {
		t.Skip("runs git many times")
	}
	f := newRemoveFixture(t, projecttest.Web())
	f.Worktree("shop", "topic")
	f.refuses(fault.Invalid, named(), "{root}/shop is the main checkout*")
	f.refuses(fault.Invalid, RemoveRequest{Names: []string{"shop"}, Force: true}, "{root}/shop is the main checkout*")
	f.refuses(fault.Invalid, named(""), "a workspace's name is empty")
	f.refuses(fault.NotFound, named("topic", "other"), `shop has no workspace called "other"`)

	f.Write("topic/notes", "")
	forced := RemoveRequest{Names: []string{"topic"}, Force: true}
	f.refuses(fault.Blocked, named("topic"), "topic has unsaved work: notes is untracked")
	plan := f.plan(forced)
	if review := plan.Review(); review.Risk != change.Destructive || !strings.HasSuffix(review.CannotUndo[0], "notes is untracked") {
		t.Errorf("the risk is %s, with the losses %q", review.Risk, review.CannotUndo)
	}
	f.Write("topic/later", "")
	f.ExpectError(plan.Ready(f.Engine.Context(t.Context())), fault.Stale)

	f.git("shop", "worktree add --quiet ../topic/data/inner")
	f.refuses(fault.Blocked, forced, "topic holds {root}/topic/data/inner")
	f.Write("topic/data/inner/notes", "")
	f.api.Caller.Principal = change.Principal{Role: change.RoleAgent, Name: "agent"}
	f.refuses(fault.Blocked, RemoveRequest{Names: []string{"inner"}, Force: true}, "inner has unsaved work*")
}

func TestRemoveMergedSparesNewAndDirtyWorkspaces(t *testing.T) {
	if testing.Short() {
		t.Skip("runs git many times")
	}
	f := newRemoveFixture(t, projecttest.Web())
	for _, name := range []string{"fresh", "done", "dirty", "open"} {
		f.git("shop", "worktree add --quiet ../"+name)
		if name != "fresh" {
			f.Write(name+"/"+name, name)
			f.git(name, "add .")
			f.git(name, "commit --quiet --message=work")
		}
	}
	f.git("shop", "merge --quiet --no-edit done dirty")
	f.Write("dirty/notes", "")
	plan := f.plan(RemoveRequest{Merged: true})
	f.Expect("scope", plan.Scope, "{root}/done")
	f.Expect("notes", plan.Notes[:1], "Merged, but not removed: dirty has unsaved work: notes is untracked.")
}

func TestRemoveDeletesAnUnusedBranchOnlyIfItsBaseHasAnother(t *testing.T) {
	f := newRemoveFixture(t, projecttest.Web())
	f.git("shop", "checkout --quiet -b feature")
	f.git("shop", "commit --quiet --allow-empty --message=work")
	root := f.Worktree("shop", "topic").Path
	record := Record{Name: "topic", Branch: "topic", Base: git.Find(root).Commit(t.Context(), "HEAD")}
	testkit.Must(t, SetRecord{service: f.api.Service, Root: root, Record: record}.Apply(t.Context(), nil))
	steps := f.plan(named("topic")).Review().Steps
	f.Expect("step", steps[2:3], "Delete the branch topic, which has no commits of its own")

	f.git("shop", "reset --quiet --hard HEAD~")
	f.Expect("step", f.plan(named("topic")).Review().Steps[2:3], "Keep the branch topic, because it is not merged*")
}

func TestRemoveFindsAWorkspaceWhoseFolderWasDeleted(t *testing.T) {
	f := newRemoveFixture(t, projecttest.Web())
	f.Worktree("shop", "topic")
	f.Run("topic", "web", "topic").Mounts = []docker.Mount{{Type: docker.BindMount, Source: f.Dir("topic/data")}}
	testkit.Must(t, os.RemoveAll(f.Dir("topic")))
	for _, test := range []struct {
		left       string
		onlyMounts bool
	}{{"", false}, {"topic/data/table", true}, {"topic/notes", false}} {
		if test.left != "" {
			f.Write(test.left, "")
		}
		plan := f.plan(named("topic"))
		f.Expect("steps", plan.Review().Steps[:3], "Stop topic", "Save, then remove the worktree*", "Remove the container topic-web-1")
		if step, _ := plan.Steps[1].(savepoints.RemoveWorktree); step.OnlyMountsLeft != test.onlyMounts {
			t.Errorf("with %q left, the folder goes: %v", test.left, step.OnlyMountsLeft)
		}
	}
}

func TestARemovedProjectIsNotInheritedAndComesBack(t *testing.T) {
	f := newRemoveFixture(t, projecttest.Web())
	ctx, before := t.Context(), f.Worktree("shop", "topic")
	testkit.Must(t, f.Service.DB.Write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO former_ports VALUES (?, 3000, 'PORT', 0)`, f.Dir("topic/web"))
		return err
	}))
	_, err := f.api.Service.Changes.Allow(ctx, projecttest.Person, "up", before.Subject(), time.Hour)
	testkit.Must(t, err)
	steps := f.plan(named("topic")).Steps
	unregister := steps[len(steps)-1]

	f.git("shop", "worktree remove ../topic")
	testkit.Must(t, unregister.Apply(ctx, nil))
	grants, _ := f.api.Service.Changes.Grants(ctx)
	ports, _ := f.Service.FormerPortsIn(ctx, f.Root)
	removed, _ := f.Service.RemovedBefore(ctx, time.Now())
	later := f.Worktree("shop", "topic")
	if later.ID == before.ID || len(grants)+len(ports) > 0 || !slices.Contains(removed, before.ID) {
		t.Errorf("the new project is %v, with the grants %v and the ports %v; removed are %v", later.ID, grants, ports, removed)
	}

	f.git("shop", "worktree remove ../topic")
	testkit.Must(t, unregister.Inverse()[0].Apply(ctx, nil))
	ports, _ = f.Service.FormerPortsIn(ctx, f.Root)
	if again := f.Worktree("shop", "topic"); again.ID != before.ID || len(ports) != 1 {
		t.Errorf("the project is %v and not %v, with the ports %v", again.ID, before.ID, ports)
	}
}

func TestPlanClear(t *testing.T) {
	f := newRemoveFixture(t, projecttest.Web())
	f.Run("old", "web", "deleted")
	f.Volume("old", "old_data")
	f.Engine.ImageList = []docker.Image{builtImage("one", "old", "old-web:latest")}

	plan, err := f.api.PlanClear(t.Context(), ClearRequest{})
	testkit.Must(t, err)
	f.Expect("steps", plan.Review().Steps, "Check that {root}/deleted is gone", "Stop old", "Remove the container old-web-1",
		"Remove the built image old-web:latest", "Release the ports*")
	f.Expect("notes", plan.Notes, "The data in old_data is kept.*")
	withData, err := f.api.PlanClear(t.Context(), ClearRequest{Name: "old", Volumes: true})
	testkit.Must(t, err)
	if review := withData.Review(); review.Risk != change.Destructive || !review.Undoable || plan.Review().Undoable {
		t.Errorf("with volumes the plan is %+v", review)
	}
	_, err = f.api.PlanClear(t.Context(), ClearRequest{Name: "other"})
	f.ExpectError(err, fault.NotFound)

	f.Write("deleted/compose.yaml", projecttest.Web())
	f.ExpectError(plan.Ready(f.Engine.Context(t.Context())), fault.Stale)
}
