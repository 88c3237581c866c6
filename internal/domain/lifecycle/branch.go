package lifecycle

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize/english"

	"arbiter/internal/change"
	"arbiter/internal/domain/projects"
)

// BranchTracker knows which git branch a project's data belongs to. Package savepoints, which imports this one, implements it.
type BranchTracker interface {
	// BranchMismatch returns nil if the data fits the branch that is checked out, or if that cannot be told.
	BranchMismatch(ctx context.Context, p projects.Project) *BranchMismatch
	// BeforeStart is BranchMismatch for a start that is being planned. It first brings the record of the data's branch up to
	// date, unless ctx is that of a dry run. running means that there is nothing to start.
	BeforeStart(ctx context.Context, p projects.Project, running bool) *BranchMismatch
}

// BranchMismatch says that a project's data was last used with another branch, whose migration files differ.
type BranchMismatch struct {
	Branch     string `json:"branch"`
	DataBranch string `json:"data_branch"`
	// Inferred means that the project ran while DataBranch was checked out, and Arbiter did not see what was done to the data.
	Inferred bool `json:"inferred,omitempty"`
	// Migrations are the first few of the MigrationCount files that differ.
	Migrations     []string `json:"migrations"`
	MigrationCount int      `json:"migration_count"`
	// Savepoint is the name or id of the savepoint that `arbiter savepoint switch` would restore, if there is one.
	Savepoint string `json:"savepoint,omitempty"`
}

// Message describes the mismatch, with no full stop.
func (m BranchMismatch) Message() string {
	verb, files := "was last used", m.Migrations
	if m.Inferred {
		verb = "was probably last used"
	}
	if more := m.MigrationCount - len(files); more > 0 {
		files = append(files[:len(files):len(files)], fmt.Sprint(more, " more"))
	}
	return fmt.Sprintf("the data %s with the branch %s, whose migrations differ from those of %s: %s",
		verb, m.DataBranch, m.Branch, english.WordSeries(files, "and"))
}

// Hint says what to do about the mismatch.
func (m BranchMismatch) Hint() string {
	if m.Savepoint == "" {
		return fmt.Sprintf("%s has no savepoint to go back to. `arbiter savepoint switch` saves the data for %s, "+
			"and keeps using that data.",
			m.Branch, m.DataBranch)
	}
	return fmt.Sprintf("`arbiter savepoint switch` saves it for %s, and goes back to the savepoint %s.", m.DataBranch, m.Savepoint)
}

func (m BranchMismatch) warning() string { return "T" + m.Message()[1:] + ". " + m.Hint() }

// branchMismatch is nil in an API that has no BranchTracker.
func (a API) branchMismatch(ctx context.Context, p projects.Project) *BranchMismatch {
	if a.Branches == nil {
		return nil
	}
	return a.Branches.BranchMismatch(ctx, p)
}

// noteBranch warns in the plan of a start if the data is another branch's.
// A plan with nothing to do never runs, so its use of the data is recorded here.
func (a API) noteBranch(ctx context.Context, p projects.Project, plan *change.Plan) {
	if a.Branches == nil {
		return
	}
	if mismatch := a.Branches.BeforeStart(ctx, p, plan.Empty()); mismatch != nil {
		plan.Notes = append(plan.Notes, mismatch.warning())
	}
}
