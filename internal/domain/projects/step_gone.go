package projects

import (
	"context"

	"arbiter/internal/change"
	"arbiter/internal/fault"
)

// Gone does nothing, and holds only while a directory does not exist.
type Gone struct {
	Path string `json:"path"`
}

// Kind implements change.Step.
func (Gone) Kind() string { return "checkout.gone/1" }

// Describe implements change.Step.
func (g Gone) Describe() change.Description {
	return change.Description{Title: "Check that " + g.Path + " is gone", Risk: change.ReadOnly}
}

// Ready implements change.Step.
func (g Gone) Ready(context.Context, []change.Step) error {
	if !isGone(g.Path) {
		return fault.New(fault.Stale, "%s exists again", g.Path)
	}
	return nil
}

// Apply implements change.Step.
func (Gone) Apply(context.Context, *change.Run) error { return nil }

// Verify implements change.Step.
func (g Gone) Verify(ctx context.Context, _ *change.Run) ([]string, error) {
	return nil, g.Ready(ctx, nil)
}

// Inverse implements change.Step.
func (Gone) Inverse() []change.Step { return nil }
