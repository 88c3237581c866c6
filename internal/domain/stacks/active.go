package stacks

import (
	"context"
	"encoding/json"

	"arbiter/internal/change"
	"arbiter/internal/domain/files"
	"arbiter/internal/fault"
	"arbiter/internal/system/disk"
)

// record is the active stack as it was switched to. Its file may have changed since, or be gone.
type record struct {
	Name string `json:"name"`
	Path string `json:"path"`
	// Members are the projects' paths, in boot order.
	Members []string `json:"members"`
	// Profiles are by path.
	Profiles map[string][]string `json:"profiles"`
}

func (s *Service) active() (record, files.Content, error) {
	var active record
	content, err := files.Read(s.ActiveFile)
	if err == nil && content.Exists {
		err = json.Unmarshal(content.Bytes, &active)
	}
	return active, content, err
}

// activate makes the step that leaves a stack, or with nil none, as the active one.
func (s *Service) activate(before files.Content, next *record) Activate {
	step := Activate{files.Write{Path: disk.RealPath(s.ActiveFile), Before: before, HoldsSecrets: true}}
	if next != nil {
		encoded, _ := json.Marshal(next) // strings always encode
		step.After = files.Content{Exists: true, Bytes: encoded}
	}
	return step
}

// Activate records which stack is active. Being a step, it is reverted, undone and recovered with the rest of a switch.
type Activate struct{ files.Write }

// Kind implements change.Step.
func (Activate) Kind() string { return "stack.activate/1" }

// Describe implements change.Step.
func (a Activate) Describe() change.Description {
	var next record
	title := "Note that no stack is active"
	if json.Unmarshal(a.After.Bytes, &next) == nil {
		title = "Note that " + next.Name + " is the active stack"
	}
	return change.Description{Title: title, Risk: change.MediumRisk, Phase: change.Editing}
}

// Ready implements change.Step.
func (a Activate) Ready(ctx context.Context, earlier []change.Step) error {
	err := a.Write.Ready(ctx, earlier)
	if fault.Is(err, fault.Stale) {
		return fault.New(fault.Stale, "another stack has been switched to or stopped since").Try("Undo that first, or switch again.")
	}
	return err
}

// Verify implements change.Step.
func (a Activate) Verify(ctx context.Context, run *change.Run) ([]string, error) {
	_, err := a.Write.Verify(ctx, run)
	return nil, err
}

// Inverse implements change.Step.
func (a Activate) Inverse() []change.Step {
	a.Before, a.After = a.After, a.Before
	return []change.Step{a}
}
