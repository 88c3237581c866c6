package lifecycle

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"arbiter/internal/change"
	"arbiter/internal/system/compose"
	"arbiter/internal/system/disk"
)

// CheckPorts changes nothing. It verifies that the project, read again from the disk, publishes the planned ports.
type CheckPorts struct {
	Dir      string                 `json:"dir"`
	Shell    map[string]string      `json:"shell"`
	Profiles []string               `json:"profiles,omitempty"`
	Ports    map[string][]PortRange `json:"ports"`

	Invocation compose.Invocation `json:"invocation,omitzero"`
	// Inputs are the edited files as the planner has validated them.
	Inputs []disk.Pin `json:"inputs,omitempty"`
}

// Kind implements change.Step.
func (CheckPorts) Kind() string { return "compose.publishes/1" }

// Describe implements change.Step.
func (c CheckPorts) Describe() change.Description {
	title := "Load " + filepath.Base(c.Dir) + " again to check the edits"
	return change.Description{Title: title, Risk: change.ReadOnly, Phase: change.Editing}
}

// Ready implements change.Step.
func (CheckPorts) Ready(context.Context, []change.Step) error { return nil }

// Apply implements change.Step.
func (CheckPorts) Apply(context.Context, *change.Run) error { return nil }

// Verify implements change.Step.
func (c CheckPorts) Verify(ctx context.Context, run *change.Run) ([]string, error) {
	request := compose.Request{Dir: c.Dir, Shell: c.Shell, Invocation: c.Invocation, Profiles: c.Profiles, SkipValidation: true}
	model, err := compose.Load(ctx, request)
	if err != nil || !slices.Equal(model.Inputs, c.Inputs) {
		request.SkipValidation = false
		model, err = compose.Load(ctx, request)
	}
	if err != nil {
		return nil, err
	}
	run.Secrets.Learn(model.Secrets...)
	if !maps.EqualFunc(PortsByService(&model.Summary), c.Ports, slices.Equal) {
		return nil, errors.New("the edited files do not publish the planned ports")
	}
	return []string{"the files publish the planned ports"}, nil
}

// Inverse implements change.Step.
func (CheckPorts) Inverse() []change.Step { return nil }
