package projects

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"arbiter/internal/change"
	"arbiter/internal/system/compose"
)

// Publishes does nothing, and is verified if the project, read afresh from the disk, publishes the planned ports.
type Publishes struct {
	Dir      string            `json:"dir"`
	Shell    map[string]string `json:"shell"`
	Profiles []string          `json:"profiles,omitempty"`
	Ports    map[string][]Want `json:"ports"`
}

// Kind implements change.Step.
func (Publishes) Kind() string { return "compose.publishes/1" }

// Describe implements change.Step.
func (p Publishes) Describe() change.Description {
	return change.Description{Title: "Read " + filepath.Base(p.Dir) + " again", Risk: change.ReadOnly, Phase: change.Editing}
}

// Ready implements change.Step.
func (Publishes) Ready(context.Context, []change.Step) error { return nil }

// Apply implements change.Step.
func (Publishes) Apply(context.Context, *change.Run) error { return nil }

// Verify implements change.Step.
func (p Publishes) Verify(ctx context.Context, run *change.Run) ([]string, error) {
	model, err := compose.Load(ctx, compose.Request{Dir: p.Dir, Shell: p.Shell, Profiles: p.Profiles})
	if err != nil {
		return nil, err
	}
	run.Secrets.Learn(model.Secrets...)
	if !maps.EqualFunc(wantsByService(&model.Summary), p.Ports, slices.Equal) {
		return nil, errors.New("the edited files do not publish the planned ports")
	}
	return []string{"the files publish the planned ports"}, nil
}

// Inverse implements change.Step.
func (Publishes) Inverse() []change.Step { return nil }
