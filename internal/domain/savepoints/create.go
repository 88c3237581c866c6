package savepoints

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"arbiter/internal/change"
	"arbiter/internal/fault"
	"arbiter/internal/system/docker"
)

// CreateOptions describe a savepoint that is wanted.
type CreateOptions struct {
	Name, Description string
	Keep              bool
	// Pause freezes containers in place of stopping them.
	Pause bool
}

// PlanCreate plans a savepoint, and says what it will hold.
func (s *Service) PlanCreate(ctx context.Context, scope Scope, options CreateOptions) (change.Plan, Savepoint, error) {
	if err := checkSavepoint(options.Name, options.Description); err != nil {
		return change.Plan{}, Savepoint{}, err
	}
	v, err := s.survey(ctx, scope)
	if err != nil {
		return change.Plan{}, Savepoint{}, err
	}
	plan := change.Plan{
		Action: Create, Project: v.Subject(), Arguments: map[string]string{"path": v.Path, "session": scope.Session.Label()},
		Summary: "Take a savepoint of " + v.Name, Traceless: true,
	}
	if len(v.Containers) == 0 && v.Rivalry == nil {
		return plan, Savepoint{}, fault.New(fault.NotFound, "%s has no containers", v.Name).Try("Start it with `arbiter up`.")
	}
	step, err := v.planCapture(ctx, &plan, scope.Home, options.Pause)
	if err != nil {
		return plan, Savepoint{}, err
	}
	m := &step.Draft.Manifest
	m.Name, m.Description, m.Keep, step.Draft.Session = options.Name, options.Description, options.Keep, scope.Session.ID
	plan.Steps, plan.Notes = []change.Step{step}, slices.Concat(plan.Notes, v.rules.Notes, v.ignoredLabels(), gapNotes(m.NotCovered))
	return plan, m.Savepoint, step.Draft.refuseName(ctx, s.DB.Reader())
}

// planCapture returns the step that saves the project as it is, and adds its locks and forecast to a plan.
func (v *survey) planCapture(ctx context.Context, plan *change.Plan, home Home, pause bool) (Capture, error) {
	if v.Rivalry != nil {
		return Capture{}, v.Rivalry
	}
	covered, err := v.cover(ctx, v.mounts())
	if err != nil {
		return Capture{}, err
	}
	gaps := slices.Concat(covered.gaps, v.layerGaps(ctx))
	places := covered.existing()
	if len(places) == 0 {
		return Capture{}, fault.New(fault.InvalidProject, "%s has no data to save: %s", v.Name, joinGaps(gaps)).
			Try("Keep its data in a volume or a git-ignored directory, or name a mount in the label arbiter.mounts.include.")
	}
	step := Capture{service: v.Service, Draft: v.draft(home), Places: places}
	step.Outage, err = v.outage(ctx, pause, func(c docker.Container) bool { return c.State.Up() && v.reaches(c, places, true) })
	if err != nil {
		return step, err
	}
	for _, c := range v.Containers {
		if service, _ := v.Summary.Service(c.Service()); service.Job && !pause && step.Outage.has(c) {
			return step, fault.New(fault.Busy, "%s is a job that is still running, and stopping it would make it run again", c.Name).Try("Wait for it to end, or use --pause.")
		}
	}
	m := &step.Draft.Manifest
	m.NotCovered = gaps
	if pause && len(step.Outage.Members) > 0 {
		m.Consistency = CrashConsistent
		plan.Notes = append(slices.Clip(plan.Notes), "It is crash-consistent: as after a power cut, which a database recovers from by itself.")
	}
	for _, p := range places {
		m.Stats = append(m.Stats, Stat{Volume: p.Volume})
	}
	plan.Locks = append(plan.Locks, v.Locks...)
	v.announce(step.Outage, plan)
	return step, nil
}

func joinGaps(gaps []Gap) string {
	var reasons []string
	for _, gap := range gaps {
		reasons = append(reasons, gap.String())
	}
	return cmp.Or(strings.Join(reasons, ". "), "it mounts no volume")
}
