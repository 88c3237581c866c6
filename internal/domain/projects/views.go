package projects

import (
	"context"
	"slices"

	"arbiter/internal/change"
	"arbiter/internal/domain/ports"
	"arbiter/internal/fault"
	"arbiter/internal/system/compose"
)

// These are projects as the later domains see them.

// Reading is what a project's files say, or why they cannot be read.
type Reading struct {
	Project
	Request compose.Request
	// Model is nil and Summary is empty if there is an Err.
	Model   *compose.Model
	Summary *compose.Summary
	Err     error
}

// Reading loads a project as it stands.
func (s *Service) Reading(ctx context.Context, p Project, profiles []string) Reading {
	r := Reading{Project: p, Request: s.request(p, true, profiles), Summary: &compose.Summary{}}
	if r.Model, r.Err = s.load(ctx, p, r.Request); r.Err == nil {
		r.Summary = &r.Model.Summary
	}
	return r
}

// SubjectNamed finds the project that was last seen using a Compose name. It is zero if Arbiter knows none.
func (s *Service) SubjectNamed(ctx context.Context, composeName string) (change.Project, error) {
	users, err := s.lastUsers(ctx)
	if err != nil || composeName == "" {
		return change.Project{}, err
	}
	found, err := s.stored(ctx, `path = ?1 OR ?1 = '' AND compose_name = ?2`, users[composeName], composeName)
	if len(found) != 1 {
		return change.Project{}, err
	}
	return found[0].Subject(), err
}

// Estate is every known project beside the machine at one moment.
type Estate struct {
	Snapshot    *ports.Snapshot
	Deployments []Deployment
	Warnings    []string
}

// Estate includes the projects that cannot be read.
func (s *Service) Estate(ctx context.Context) (Estate, error) {
	readings, warnings, err := s.readAll(ctx, "")
	if err != nil {
		return Estate{}, err
	}
	snapshot, err := s.Ports.Look(ctx)
	if err != nil {
		return Estate{}, err
	}
	e := Estate{Snapshot: snapshot, Warnings: append(snapshot.Blind(), warnings...)}
	for _, r := range readings {
		c := newCheckout(r.Project, r.summary, snapshot.Containers)
		e.Deployments = append(e.Deployments, Deployment{Project: r.Project, ComposeName: c.composeName, Summary: c.summary, Containers: slices.Concat(c.own, c.former)})
	}
	return e, nil
}

// Examination is what stands between a project's files and its running as they say.
type Examination struct {
	// Status is zero if the files cannot be read, even with Arbiter's own section brought up to date.
	Status
	Deployment Deployment
	// Outdated are the services whose containers Compose would recreate.
	Outdated []string
}

// Examine needs the engine.
func (s *Service) Examine(ctx context.Context, p Project, profiles []string) (e Examination, err error) {
	c, err := s.checkout(ctx, p, profiles)
	if err != nil {
		return e, err
	}
	e.Deployment = Deployment{Project: p, ComposeName: c.composeName, Summary: c.summary, Containers: c.own}
	if e.Status, err = s.Status(ctx, p, profiles); fault.Is(err, fault.InvalidProject) {
		return Examination{Deployment: e.Deployment}, nil
	} else if err != nil || stateOf(c.own) != Running || len(c.summary.Files) == 0 {
		return e, err
	}
	names, _, _ := s.program(c, profiles).Outdated(ctx) // if Compose cannot say, nothing is claimed
	for _, container := range c.own {
		if container.State.Up() && slices.Contains(names, container.Name) && !slices.Contains(e.Outdated, container.Service()) {
			e.Outdated = append(e.Outdated, container.Service())
		}
	}
	return e, nil
}
