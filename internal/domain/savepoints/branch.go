package savepoints

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"arbiter/internal/change"
	"arbiter/internal/domain/lifecycle"
	"arbiter/internal/domain/projects"
	"arbiter/internal/system/db"
)

// The step kinds, of other packages, that start a stack's members and that run a command in a container.
const (
	stackBootKind = "stack.boot/1"
	execKind      = "exec.run/1"
)

// branchUse is the git branch that a project's data was last used with. It is zero if that is not known.
type branchUse struct {
	Branch string    `json:"branch"`
	Commit string    `json:"commit,omitempty"`
	At     time.Time `json:"at,omitzero"`
	// CommandsOn is another branch on which a command has been run in a container since. It may have been a migration.
	CommandsOn string `json:"commands_on,omitempty"`
}

// dataBranch returns the branch that a savepoint's data belongs to, or "".
func (s Savepoint) dataBranch() string { return cmp.Or(s.DataBranch, s.Branch) }

// origin says in a plan when a savepoint was taken, and of which branch.
func (s Savepoint) origin() string {
	text := "The savepoint is from " + s.CreatedAt.Local().Format(timeLayout)
	if s.dataBranch() == "" {
		return text
	}
	return text + ", of the branch " + s.dataBranch()
}

// branchUse returns what the savepoint's data was last used with.
func (r record) branchUse() branchUse {
	if r.DataBranch != "" {
		return branchUse{Branch: r.DataBranch}
	}
	return branchUse{Branch: r.Branch, Commit: r.Commit}
}

func (s *Service) lastBranchUse(ctx context.Context, projectID string) (use branchUse, err error) {
	err = s.DB.Reader().QueryRowContext(ctx, `SELECT last_use FROM data_branches WHERE project_id = ?`, projectID).
		Scan(db.AsJSON(&use))
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return branchUse{}, fmt.Errorf("read the data's branch: %w", err)
	}
	return use, nil
}

func (s *Service) storeBranchUse(ctx context.Context, projectID string, use branchUse) error {
	return s.DB.Exec(ctx, `INSERT OR REPLACE INTO data_branches VALUES (?, ?)`, projectID, db.AsJSON(&use))
}

// stampBranch fills in the branch and the commit of a savepoint, unless its plan or an earlier call has done so.
func (s *Service) stampBranch(ctx context.Context, d *Draft) {
	m := &d.Manifest
	if m.Branch != "" || d.stamped {
		return
	}
	d.stamped = true
	ctx = s.Git.Context(ctx)
	b := s.branchStateOf(ctx, projects.Project{ID: d.ProjectID, Path: m.Path})
	if b == nil {
		return
	}
	m.Branch, m.Commit = b.head.Branch, b.head.Commit
	// A safety savepoint always names the data's branch, since an undo must put that back.
	if b.last.Branch != b.head.Branch && (m.Safety || b.hasUnknownMigrations(ctx, b.last)) {
		m.DataBranch = b.last.Branch
	}
}

// RecordBranchUse records which branch a completed change has used its projects' data with. It is a change.Service.OnCompleted.
func (s *Service) RecordBranchUse(ctx context.Context, plan change.Plan) error {
	if containsKind(plan.Steps, SetDataBranch{}) {
		return nil
	}
	ctx = s.Git.Context(ctx)
	var failures error
	var started []string
	restored := map[string]bool{}
	for _, step := range plan.Steps {
		switch step.Kind() {
		case Restore{}.Kind():
			restore, _ := step.(Restore)
			restored[restore.Safety.ProjectID] = true
			failures = errors.Join(failures, s.recordRestore(ctx, restore))
		case lifecycle.Start{}.Kind(), lifecycle.Restart{}.Kind(), stackBootKind, Capture{}.Kind():
			started = slices.Concat(plan.Involves, []string{plan.Project.ID})
		case execKind:
			failures = errors.Join(failures, s.branchStateByID(ctx, plan.Project.ID).recordCommand(ctx))
		}
	}
	for _, id := range started {
		if !restored[id] {
			failures = errors.Join(failures, s.branchStateByID(ctx, id).recordStart(ctx))
		}
	}
	return failures
}

// BeforeStart implements lifecycle.BranchTracker.
func (a API) BeforeStart(ctx context.Context, p projects.Project, running bool) *lifecycle.BranchMismatch {
	b := a.Service.branchStateOf(ctx, p)
	if b == nil {
		return nil
	}
	b.forgetDeletedData(ctx)
	if running && b.last.Branch != b.head.Branch {
		a.recordRunning(ctx, b)
	}
	return a.mismatchOf(ctx, b)
}

// recordRunning records the use of a project that already runs. A branch that has data of its own to go back to does not
// take over another branch's.
func (a API) recordRunning(ctx context.Context, b *branchState) {
	if b.last.Branch != "" && a.savepointToSwitchTo(ctx, b, b.last).ID != "" {
		_ = b.recordCommand(ctx) // the record only serves warnings
		return
	}
	_ = b.recordStart(ctx)
}

// forgetDeletedData drops the record of another branch whose data has been deleted, so that new data does not count as its.
// Planners call it, because an applier cannot load the project.
func (b *branchState) forgetDeletedData(ctx context.Context) {
	if b == nil || b.last.Branch == "" || b.last.Branch == b.head.Branch || !b.dataIsGone(ctx) {
		return
	}
	b.last = branchUse{}
	_ = b.service.storeBranchUse(ctx, b.project.ID, b.last) // the record only serves warnings
}

// recordStart gives the data to the branch that is checked out. Data with migrations that this branch lacks stays the other
// branch's, since using it does not take them back.
func (b *branchState) recordStart(ctx context.Context) error {
	if b == nil || b.head.Branch == "" {
		return nil
	}
	if b.last.Branch != b.head.Branch && b.hasUnknownMigrations(ctx, b.last) {
		return b.store(ctx, b.last)
	}
	return b.store(ctx, b.head)
}

// recordCommand records a use that may only have read the data, and so does not give it to another branch.
func (b *branchState) recordCommand(ctx context.Context) error {
	switch {
	case b == nil || b.head.Branch == "" || b.head.Branch == b.last.Branch:
		return nil
	case b.last.Branch == "":
		return b.store(ctx, b.head)
	}
	b.last.CommandsOn = b.head.Branch
	return b.service.storeBranchUse(ctx, b.project.ID, b.last)
}

// recordRestore gives restored data to the branch that is checked out, unless it has migrations that this branch lacks.
// An undo always gives it back to the branch that had it.
func (s *Service) recordRestore(ctx context.Context, step Restore) error {
	b := s.branchStateByID(ctx, step.Safety.ProjectID)
	from, err := step.loadSource(ctx)
	if err != nil || b == nil || from.ID == "" {
		return err
	}
	saved := from.branchUse()
	if saved.Branch == "" || from.Imported || from.projectID != b.project.ID {
		return b.store(ctx, b.head)
	}
	if step.IsInverse || b.head.Branch == "" || b.lacksMigrationsOf(ctx, cmp.Or(saved.Commit, b.lastCommitOf(ctx, saved))) {
		return b.store(ctx, saved)
	}
	return b.store(ctx, b.head)
}

// store records a use as of now, which outdates all signs of an earlier use with another branch.
func (b *branchState) store(ctx context.Context, use branchUse) error {
	b.last = branchUse{Branch: use.Branch, Commit: use.Commit, At: time.Now()}
	return b.service.storeBranchUse(ctx, b.project.ID, b.last)
}
