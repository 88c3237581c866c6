package references

import (
	"context"
	"path/filepath"
	"runtime/debug"
	"slices"

	"arbiter/internal/change"
)

// Check is the step that puts a checkout's remaining references into the outcome. It changes nothing, and never fails.
// It reads the files again, because a script may have been edited while the plan waited for approval.
type Check struct {
	Search Search `json:"search"`
	// InModel are the references in the Compose files. The plan pins those files, so these cannot have changed.
	InModel []change.Reference `json:"in_model,omitempty"`
	// Planned is what the planner found. It saves the second search if the plan did not wait.
	// It is nil if an earlier step brings files that the planner could not read.
	Planned *Findings `json:"planned,omitempty"`
}

// Findings are the result of one search.
type Findings struct {
	// InFiles are the references outside the Compose files.
	InFiles []change.Reference `json:"in_files,omitempty"`
	// Coverage says which files were read, as in "120 files".
	Coverage string `json:"coverage"`
}

// searchGCPercent replaces the applier's low GOGC during a search, which makes much garbage and keeps little.
const searchGCPercent = 200

func (c Check) searchAgain(ctx context.Context) *Findings {
	defer debug.SetGCPercent(debug.SetGCPercent(searchGCPercent))
	sources := c.Search.readSources(ctx, readOptions{})
	return &Findings{InFiles: c.Search.references(c.Search.matchAll(ctx, sources.kept)), Coverage: c.Search.coverage(sources)}
}

// Kind implements change.Step.
func (Check) Kind() string { return "references.check/1" }

// Describe implements change.Step.
func (c Check) Describe() change.Description {
	title := "Search the files of " + filepath.Base(c.Search.Root) + " for ports and names that are no longer its own"
	return change.Description{Title: title, Risk: change.ReadOnly, Phase: change.Editing}
}

// Ready implements change.Step.
func (Check) Ready(context.Context, []change.Step) error { return nil }

// Apply implements change.Step.
func (Check) Apply(context.Context, *change.Run) error { return nil }

// Verify implements change.Step.
func (c Check) Verify(ctx context.Context, run *change.Run) ([]string, error) {
	found := c.Planned
	if found == nil || !run.JustPlanned() {
		found = c.searchAgain(ctx)
	}
	remaining := slices.Concat(c.InModel, found.InFiles)
	if len(remaining) > 0 {
		run.AddReferences(remaining)
		return nil, ctx.Err()
	}
	return []string{"no reference that leads outside this checkout was found in " + found.Coverage}, ctx.Err()
}

// Inverse implements change.Step.
func (Check) Inverse() []change.Step { return nil }
