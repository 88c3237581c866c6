package workspaces

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"arbiter/internal/change"
	"arbiter/internal/domain/leases"
	"arbiter/internal/domain/projects"
	"arbiter/internal/domain/savepoints"
	"arbiter/internal/fault"
	"arbiter/internal/system/disk"
	"arbiter/internal/system/git"
)

// RemoveRequest names the workspaces to remove.
type RemoveRequest struct {
	Names  []string `json:"names,omitempty" jsonschema:"names or paths; by default the workspace that you are in"`
	Merged bool     `json:"merged,omitempty" jsonschema:"those whose commits are merged"`
	Force  bool     `json:"force,omitempty" jsonschema:"remove even a workspace with unsaved work; only a person can"`
	// KeepWorktree removes only what is on the engine, for a tool that is about to remove the worktree itself.
	KeepWorktree bool `json:"-"`
}

// PlanRemove plans "arbiter workspace remove".
func (a API) PlanRemove(ctx context.Context, request RemoveRequest) (change.Plan, error) {
	chosen, notes, err := a.choose(ctx, request)
	if fault.Is(err, fault.NotFound) {
		return change.Plan{}, cmp.Or(a.interruptedRemoval(ctx, request.Names), err)
	}
	if err != nil {
		return change.Plan{}, err
	}
	c := &cleanup{API: a, withVolumes: true, routine: true}
	c.plan = change.Plan{Action: RemoveAction, Summary: "There is no merged workspace to remove", Notes: notes}
	if len(chosen) == 0 {
		return c.plan, nil
	}
	var names []string
	var entries []git.WorktreeEntry
	for _, w := range chosen {
		names, entries, c.plan.Scope = append(names, w.Name), append(entries, w.entry), append(c.plan.Scope, w.Path)
		if w.entry.HasFolder() {
			_, _ = a.ProjectsOf(ctx, w.Workspace) // this registers them; one that cannot be read is found by its containers
		}
	}
	removals, err := a.Service.Projects.RemovalsOf(ctx, entries)
	if err != nil {
		return change.Plan{}, err
	}
	for i, w := range chosen {
		if err := c.addWorkspace(ctx, w, removals[i], request); err != nil {
			return change.Plan{}, err
		}
	}
	c.plan.Summary = "Remove the " + english.PluralWord(len(names), "workspace", "") + " " + joinAnd(names)
	c.plan.Arguments = map[string]string{"name": strings.Join(names, " ")}
	if len(chosen) == 1 {
		c.plan.Arguments["path"] = chosen[0].Path
	}
	if request.KeepWorktree {
		return c.finishWithoutWorktrees(joinAnd(names)), nil
	}
	if !a.Service.Projects.Endpoint().Remote() {
		c.note("Files and data are saved first. Undo brings them back until `arbiter gc` drops them, by default after a week.")
	}
	return c.finish(), nil
}

// finishWithoutWorktrees completes a plan that leaves the worktrees of the named workspaces alone.
func (c *cleanup) finishWithoutWorktrees(names string) change.Plan {
	if !c.removesFromEngine() {
		return change.Plan{Action: RemoveAction, Summary: "Docker has no containers or data of " + names + " to remove"}
	}
	c.plan.Summary = "Remove the containers and data of " + names + ", and keep the files"
	if c.plan.NothingToUndo = len(c.save) == 0; !c.plan.NothingToUndo {
		c.note(savepoints.DiscardNote)
	}
	return c.finish()
}

// interruptedRemoval returns an error if a removal of one of the named workspaces has crashed, which may be why it is not found.
func (a API) interruptedRemoval(ctx context.Context, names []string) error {
	crashed, _ := a.Service.Changes.Crashed(ctx) // the caller has an error to return in any case
	for _, removal := range crashed {
		isNamed := func(name string) bool { return slices.Contains(strings.Fields(removal.Arguments["name"]), name) }
		if removal.Action == RemoveAction && slices.ContainsFunc(names, isNamed) {
			return fault.New(fault.NeedsRecovery, "the removal of %s was interrupted", removal.Arguments["name"]).
				Try("Run `arbiter recover`.")
		}
	}
	return nil
}

func (c *cleanup) addWorkspace(ctx context.Context, w candidate, removal projects.Removal, request RemoveRequest) error {
	if len(removal.Users) > 0 && (!request.Force || !c.Caller.IsPerson()) {
		return fault.New(fault.Busy, "%s is mounted by %s, which would keep running after the removal", w.Name, joinAnd(removal.Users)).
			Try("Stop that first.")
	}
	c.plan.Locks = append(c.plan.Locks, lockOf(w.Path))
	for _, left := range removal.Leftovers {
		if err := c.addLeftover(ctx, left, w.Path); err != nil {
			return err
		}
	}
	c.explain(w, removal)
	c.involveMainCheckout(ctx, w)
	if request.KeepWorktree {
		own, _ := c.ProjectsOf(ctx, w.Workspace) // so that undo finds the change there too, for as long as the worktree lasts
		for _, p := range own {
			c.plan.Involves = append(c.plan.Involves, p.ID)
		}
		return nil
	}
	if disk.Within(w.Path, disk.RealPath(c.Caller.Dir)) {
		c.note("The current directory is removed with %s. Afterwards, change to %s.", w.Name, w.Repository.main().Root)
	}
	if err := c.addWorktree(ctx, w, removal); err != nil {
		return err
	}
	c.records = append(c.records, w.branchSteps(ctx)...)
	if err := c.addRecords(ctx, w.Path, w.Repository, true); err != nil {
		return err
	}
	return c.noteDevServers(ctx, w)
}

func (c *cleanup) addWorktree(ctx context.Context, w candidate, removal projects.Removal) error {
	worktree := savepoints.Worktree{
		WorktreeEntry: w.entry, Name: w.Name, AddedAt: w.entry.Added(), Branch: w.Branch, Commit: w.commit,
		Forced: w.work, Containers: removal.MadeHere,
	}
	switch {
	case w.entry.HasFolder():
		if !c.Service.Projects.Endpoint().Remote() && !w.Record.Pending { // otherwise undo could not store the record
			c.worktrees = append(c.worktrees, c.Service.ForgetSteps(w.Workspace)...)
		}
		if len(w.work) > 0 {
			break // the work may be in any folder
		}
		ignored, err := w.Checkout().ListIgnored(ctx)
		if err != nil {
			return err
		}
		worktree.Unsaved = generatedDirs(w.Path, ignored, removal.Mounted)
	case disk.IsMissing(w.Path):
	case holdsOnly(w.Path, removal.Mounted):
		worktree.OnlyMountsLeft = true
	default:
		c.note("%s is no longer a checkout, so the files there are left alone.", w.Path)
	}
	c.worktrees = append(c.worktrees, c.Savepoints.Service.RemoveWorktreeStep(worktree))
	return nil
}

// generatedDirs picks, from what git ignores in root, the folders of dependencies and build output that hold no mounted data.
func generatedDirs(root string, ignored, mounted []string) []string {
	var dirs []string
	for _, entry := range ignored {
		dir, isDir := strings.CutSuffix(entry, "/")
		holdsData := slices.ContainsFunc(mounted, func(path string) bool { return disk.Within(filepath.Join(root, dir), path) })
		if name := filepath.Base(dir); isDir && !holdsData && (disk.IsDependencyDir(name) || disk.IsBuildDir(name)) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// holdsOnly reports whether there is nothing below dir but mounted folders. "rm -r" leaves those that a container made as root,
// and the engine makes them again for a container that restarts.
func holdsOnly(dir string, mounted []string) bool {
	entries, err := os.ReadDir(dir)
	return err == nil && !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		path := filepath.Join(dir, entry.Name())
		return !entry.IsDir() || !slices.Contains(mounted, path) && !holdsOnly(path, mounted)
	})
}

// explain adds what the person should know about a workspace, and the reasons why no grant covers its removal.
func (c *cleanup) explain(w candidate, removal projects.Removal) {
	for _, name := range slices.Sorted(maps.Keys(removal.SharedWith)) {
		c.note("%s shares the Compose name %s with %s, so the data under that name stays.",
			w.Name, name, cmp.Or(removal.SharedWith[name], "other checkouts"))
	}
	if len(removal.Users) > 0 {
		c.note("%s mounts files of %s, and keeps running.", joinAnd(removal.Users), w.Name)
	}
	if c.Caller.IsPerson() {
		return
	}
	switch {
	case !w.Record.Exists():
		c.plan.AddOutside("a person may have made " + w.Name + ", since Arbiter did not")
	case !c.mayRemoveUnasked(w):
		c.plan.AddOutside("a person made " + w.Name)
	}
	for _, name := range removal.Unproven {
		c.plan.AddOutside("only the files of " + w.Name + " say that the Compose name " + name + " is its own")
	}
}

// noteDevServers names the processes that hold a port that is leased to the workspace. The plan stops no process.
func (c *cleanup) noteDevServers(ctx context.Context, w candidate) error {
	all, err := (&leases.Service{DB: c.Service.DB}).List(ctx)
	all = slices.DeleteFunc(all, func(lease leases.Lease) bool { return !disk.Within(w.Path, lease.Path) })
	if err != nil || len(all) == 0 {
		return err
	}
	snapshot, err := c.Service.Projects.Ports.Snapshot(ctx)
	if err != nil {
		return err
	}
	for _, lease := range all {
		for _, owner := range snapshot.OwnersOf(lease.Port) {
			if owner.PID != nil && disk.Within(w.Path, owner.Cwd) {
				c.note("%s (pid %d) listens on port %d in %s, and keeps running.", owner.ProcessName, *owner.PID, lease.Port, w.Name)
			}
		}
	}
	return nil
}

// involveMainCheckout lets `arbiter undo` find the change in the main checkout, since the workspace is gone by then.
func (c *cleanup) involveMainCheckout(ctx context.Context, w candidate) {
	main := w.Repository.MainRoot
	if disk.Within(w.Path, disk.RealPath(c.Caller.Dir)) {
		c.plan.ProposedIn = main
	}
	if main == "" || len(c.plan.Involves) > 0 {
		return
	}
	found, _ := c.Service.Projects.InCheckout(ctx, c.Caller.Principal, main) // undo can still be given the change's id
	for _, p := range found {
		c.plan.Involves = append(c.plan.Involves, p.ID)
	}
}

// amendUndoOfRemoval corrects the notes of an undo that brings a worktree back.
func amendUndoOfRemoval(plan *change.Plan) {
	if !slices.ContainsFunc(plan.Steps, func(step change.Step) bool { return step.Kind() == savepoints.RestoreWorktree{}.Kind() }) {
		return
	}
	plan.Notes = slices.DeleteFunc(plan.Notes, func(note string) bool { return strings.Contains(note, savepoints.ForcedLossPrefix) })
	if plan.Action == change.Undo {
		plan.Notes = append(plan.Notes, "No container is started. Run `arbiter up` in the worktree afterwards.")
	}
}
