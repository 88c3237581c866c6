package projects

import (
	"context"
	"fmt"
	"slices"
	"time"

	"arbiter/internal/change"
	"arbiter/internal/system/docker"
)

// Stop stops its members, and with Remove deletes their containers. It never removes a volume.
type Stop struct {
	Group
	Remove bool `json:"remove,omitempty"`
	// Whole means that the members are all of the project, so Compose may act on it as the user's own command would.
	Whole bool `json:"whole,omitempty"`
}

// Kind implements change.Step.
func (Stop) Kind() string { return "compose.stop/1" }

// Describe implements change.Step.
func (s Stop) Describe() change.Description {
	names := s.described()
	d := change.Description{Title: "Stop " + names, Risk: change.MediumRisk, Phase: change.Stopping, Patience: 10 * time.Second, Disrupts: s.subjects()}
	if s.Remove {
		d.Title, d.Risk = "Stop and remove "+names, change.HighRisk
		d.Losses = []string{fmt.Sprintf("New containers of %s will start without what the old ones wrote outside named volumes and bind mounts", names)}
	}
	if lost := s.only(func(m *Member) bool { return !m.Restorable }).names(); len(lost) > 0 {
		d.Losses = append(d.Losses, fmt.Sprintf("The Compose files, as they read from this shell, do not describe the containers of %s, so undo will not start that again", list(lost)))
	}
	return d
}

// Apply implements change.Step.
func (s Stop) Apply(ctx context.Context, run *change.Run) error {
	// With the files Compose runs pre_stop hooks, but passes over other profiles' services and ones that the files have lost.
	if s.Whole && !s.Program.ByLabel {
		if err := s.compose(ctx, run, nil, "stop"); err != nil {
			return err
		}
	}
	own, err := s.Containers(ctx)
	if err != nil {
		return err
	}
	if left := s.left(own); len(left) > 0 {
		args := []string{"stop"}
		if s.Remove {
			args = []string{"rm", "--stop", "--force"}
		}
		if err := s.byLabel().compose(ctx, run, left, args...); err != nil {
			return err
		}
	}
	if s.Remove && !slices.ContainsFunc(own, func(c docker.Container) bool { return !slices.Contains(s.names(), c.Service()) }) {
		return s.byLabel().compose(ctx, run, nil, "down") // only the networks are left
	}
	return nil
}

// stoppedBy reports whether one of the steps stops a container, or with removed, deletes it.
func stoppedBy(steps []change.Step, c docker.Container, removed bool) bool {
	return slices.ContainsFunc(steps, func(step change.Step) bool {
		stop, ok := step.(Stop)
		return ok && stop.Program.Name == c.Project() && slices.Contains(stop.names(), c.Service()) && (stop.Remove || !removed)
	})
}

// left names the members that are not yet as the step leaves them.
func (s Stop) left(own []docker.Container) []string {
	return s.only(func(m *Member) bool {
		state := stateOf(ofService(own, m.Name))
		return state == Running || s.Remove && state == Stopped
	}).names()
}

// Verify implements change.Step.
func (s Stop) Verify(ctx context.Context, _ *change.Run) ([]string, error) {
	own, err := s.Containers(ctx)
	if err != nil {
		return nil, err
	}
	if left := s.left(own); len(left) > 0 {
		return nil, change.NotYet("containers of %s are still there", list(left))
	}
	if s.Remove {
		return []string{"no container remains for " + s.described()}, nil
	}
	return []string{"no container is running for " + s.described()}, nil
}

// Inverse implements change.Step.
func (s Stop) Inverse() []change.Step {
	now := Stopped
	if s.Remove {
		now = Absent
	}
	wake := s.only(func(m *Member) bool {
		ran := m.Was == Running && m.Restorable
		m.Was, m.Restorable = now, false
		return ran
	})
	if len(wake.Members) == 0 {
		return nil
	}
	// Containers that a start has just made or changed must follow the files; those that were merely stopped come back as they were.
	return []change.Step{Start{Group: wake, AsTheyAre: s.Whole && !s.Remove}}
}
