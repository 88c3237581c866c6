package containers

import (
	"context"
	"fmt"
	"time"

	"arbiter/internal/change"
	"arbiter/internal/fault"
	"arbiter/internal/system/docker"
)

// Switch stops one container, or with On starts it.
type Switch struct {
	Endpoint docker.Endpoint `json:"endpoint"`
	ID       string          `json:"id"`
	Name     string          `json:"name"`
	On       bool            `json:"on,omitempty"`
	// Transient is a container started with --rm, which the engine deletes when it stops.
	Transient bool `json:"transient,omitempty"`
}

// StopStep asks the engine whether stopping a container deletes it, which decides the step's risk.
func StopStep(ctx context.Context, engine *docker.Engine, c docker.Container) (Switch, error) {
	details, err := engine.Inspect(ctx, c.ID)
	return Switch{Endpoint: engine.Endpoint, ID: c.ID, Name: c.Name, Transient: details.AutoRemove}, err
}

// LockFor names the lock that guards a container: its Compose project's, if it has one.
func LockFor(endpoint docker.Endpoint, c docker.Container) string {
	if c.Project() != "" {
		return ProjectLock(endpoint, c.Project())
	}
	return "container " + c.ID
}

// ProjectLock names the lock on a Compose project name in one engine.
func ProjectLock(endpoint docker.Endpoint, name string) string {
	return "compose " + endpoint.Host + " " + name
}

// Kind implements change.Step.
func (Switch) Kind() string { return "container.switch/1" }

// Describe implements change.Step.
func (s Switch) Describe() change.Description {
	switch {
	case s.On:
		return change.Description{Title: "Start the container " + s.Name, Risk: change.LowRisk, Phase: change.Starting, Patience: 2 * time.Minute}
	case s.Transient:
		return change.Description{
			Title: "Stop the container " + s.Name, Risk: change.HighRisk, Patience: 10 * time.Second,
			Losses: []string{s.Name + " was started with --rm, so Docker deletes it, with its anonymous volumes, when it stops"},
		}
	default:
		return change.Description{Title: "Stop the container " + s.Name, Risk: change.MediumRisk, Patience: 10 * time.Second}
	}
}

func (s Switch) inspect(ctx context.Context) (docker.Details, error) {
	engine := docker.Connect(s.Endpoint)
	defer engine.Close()
	return engine.Inspect(ctx, s.ID)
}

// Ready implements change.Step.
func (s Switch) Ready(ctx context.Context, _ []change.Step) error {
	_, err := s.inspect(ctx)
	if fault.Is(err, fault.NotFound) {
		return fault.New(fault.Stale, "the container %s has been removed or recreated", s.Name)
	}
	return err
}

// Apply implements change.Step.
func (s Switch) Apply(ctx context.Context, _ *change.Run) error {
	engine := docker.Connect(s.Endpoint)
	defer engine.Close()
	if s.On {
		return engine.Start(ctx, s.ID)
	}
	return engine.Stop(ctx, s.ID)
}

// Verify implements change.Step.
func (s Switch) Verify(ctx context.Context, _ *change.Run) ([]string, error) {
	details, err := s.inspect(ctx)
	switch {
	case !s.On && (fault.Is(err, fault.NotFound) || err == nil && !details.State.Up()):
		return []string{s.Name + " has stopped"}, nil
	case err != nil:
		return nil, err
	case !s.On:
		return nil, change.NotYet("%s is still %s", s.Name, details.State)
	case details.Health == docker.Starting:
		return nil, change.NotYet("%s is not healthy yet", s.Name)
	case details.State != docker.Running || details.Health == docker.Unhealthy:
		return nil, fmt.Errorf("%s is %s", s.Name, details.Condition())
	}
	return []string{s.Name + " is " + details.Condition()}, nil
}

// Inverse implements change.Step.
func (s Switch) Inverse() []change.Step {
	if s.Transient {
		return nil
	}
	s.On = !s.On
	return []change.Step{s}
}
