package savepoints

import (
	"context"
	"slices"

	"arbiter/internal/change"
	"arbiter/internal/domain/projects"
	"arbiter/internal/fault"
	"arbiter/internal/system/compose"
	"arbiter/internal/system/docker"
)

// Refresh fits an undo or a recovery to the containers that there are now, and says how much data it overwrites.
// An inverse knows only the containers that its change knew.
// A change that was unfinished may have left containers stopped, and they are started. Otherwise none is that someone has stopped since.
func (s *Service) Refresh(ctx context.Context, plan *change.Plan, unfinished bool, progress Progress) error {
	if !unfinished {
		plan.Steps = slices.DeleteFunc(plan.Steps, func(step change.Step) bool { return step.Kind() == Resume{}.Kind() }) // that outage is over
	}
	if slices.ContainsFunc(plan.Steps, func(step change.Step) bool { return step.Kind() == Restore{}.Kind() }) {
		if err := s.Changes.Clear(ctx, *plan); err != nil {
			return err
		}
	}
	for i, each := range plan.Steps {
		step, restores := each.(Restore)
		if !restores {
			continue
		}
		from, err := step.source(ctx)
		if err != nil {
			return fault.New(fault.Stale, "%w, so the data cannot be brought back", err).Try("To undo an earlier change, name it; see `arbiter history`.")
		} else if from.ID == "" {
			continue
		}
		if plan.Steps[i], err = s.on(step.Outage.Endpoint).refit(ctx, step, from, plan, unfinished, progress); err != nil {
			return s.explained(err)
		}
	}
	return nil
}

// on is the service for the engine that a change ran on, which need not be the caller's.
func (s *Service) on(endpoint docker.Endpoint) *Service {
	there := *s
	if endpoint.Host != s.Engine.Endpoint.Host {
		there.Engine = docker.Connect(endpoint)
	}
	return &there
}

func (s *Service) refit(ctx context.Context, step Restore, from record, plan *change.Plan, recovering bool, progress Progress) (Restore, error) {
	v, err := s.surveyAgain(ctx, step)
	if err != nil {
		return step, err
	}
	planned := func(name string) Member {
		if i := slices.IndexFunc(step.Outage.Members, func(m Member) bool { return m.Name == name }); i >= 0 {
			return step.Outage.Members[i]
		}
		return Member{}
	}
	o, err := v.outage(ctx, false, func(c docker.Container) bool {
		uses := v.owns(c) && step.Halted == nil || reaches(c, v.ComposeName, step.places(), false)
		return !step.isHalted(c) && (c.State.Up() && uses || recovering && planned(c.Name).ID != "")
	})
	if err != nil {
		return step, err
	}
	for i, m := range o.Members {
		then := planned(m.Name)
		if then.ID != "" && (recovering || then.Becomes == docker.Exited) {
			o.Members[i].Becomes = then.Becomes
		} else if v.isJob(m.ID) {
			o.Members[i].Becomes = docker.Exited
		}
		o.Members[i].Unwell = then.Unwell || m.Unwell && !recovering
	}
	if step.Outage = o; v.ID != "" {
		step.Safety = v.draft(Home(step.Safety.Home))
	}
	step.Safety.Manifest.Safety, step.Safety.Manifest.Description = true, "Before restoring "+step.Called
	if _, err := s.foresee(ctx, step, from, plan, progress); err != nil {
		return step, err
	}
	v.announce(o, plan)
	return step, nil
}

// surveyAgain works for a project whose directory is gone, too.
func (s *Service) surveyAgain(ctx context.Context, step Restore) (*survey, error) {
	d := projects.Deployment{ComposeName: step.Outage.Project, Summary: &compose.Summary{}}
	p, err := s.Projects.ByID(ctx, step.Safety.ProjectID)
	if err != nil {
		return nil, err
	}
	if p.ID != "" && s.Engine == s.Projects.Ports.Engine {
		now, err := s.Projects.Deployment(ctx, p)
		if err != nil {
			return nil, err
		} else if now.ComposeName == d.ComposeName {
			d = now
		}
	}
	if d.Rivalry != nil {
		return nil, d.Rivalry
	}
	return s.lookAround(ctx, d, Rules{Patience: step.Outage.Patience})
}
