package savepoints

import (
	"context"
	"slices"
	"strings"

	"arbiter/internal/change"
	"arbiter/internal/domain/projects"
	"arbiter/internal/fault"
	"arbiter/internal/system/compose"
	"arbiter/internal/system/disk"
	"arbiter/internal/system/docker"
)

// planColdStart has up's plan make the containers, and restores before that starts them.
func (r *restoration) planColdStart(ctx context.Context, options projects.FixOptions, progress Progress) (err error) {
	options.Start, options.Halting = true, true
	if err := r.asItWasStarted(&options); err != nil {
		return err
	}
	starter := *r.Projects
	starter.Patience = r.rules.Patience
	if r.fix, err = starter.PlanFix(ctx, r.scope.Project, options); err != nil {
		return err
	} else if len(r.fix.Halted) == 0 {
		return fault.New(fault.InvalidProject, "%s has no service to start", r.Name)
	}
	if name := r.fix.Group.Program.Name; name != r.ComposeName {
		r.ComposeName, r.Containers = name, nil // those of its old name stay behind
	}
	r.Summary, r.step.Halted = r.fix.After, r.fix.Halted
	covered, err := r.cover(ctx, r.fileMounts())
	if err != nil {
		return err
	}
	covered.places = append(covered.places, r.unborn(covered)...)
	if err := r.pair(covered); err != nil {
		return err
	}
	if err := r.noteLeftovers(); err != nil {
		return err
	}
	r.step.Outage.Project = r.ComposeName
	r.step.Outage, err = r.outage(ctx, false, func(c docker.Container) bool {
		return c.State.Up() && !r.step.isHalted(c) && r.reaches(c, r.step.places(), false)
	})
	if err == nil {
		err = r.finish(ctx, progress)
	}
	r.fix.Plan.Steps = slices.Insert(r.fix.Plan.Steps, len(r.fix.Plan.Steps)-1, change.Step(r.step))
	return err
}

// asItWasStarted turns on the profiles that the savepoint ran under, and keeps its finished jobs from running again.
// Another checkout's code may need its own migrations, so there they do run.
func (r *restoration) asItWasStarted(options *projects.FixOptions) error {
	var profiles []string
	lacking := false
	for _, service := range r.Summary.Services {
		if ran := slices.Contains(r.from.Running, service.Name); len(service.Profiles) > 0 && (service.Active || ran) {
			profiles, lacking = union(profiles, service.Profiles[0]), lacking || !service.Active
		}
		if done := slices.Contains(r.from.Finished, service.Name); !r.seeding && done && (service.Job || !service.Lasting && len(r.from.Running) > 0) {
			options.Spare = append(options.Spare, service.Name)
		}
	}
	if lacking && len(options.Profiles) == 0 {
		options.Profiles = profiles
	}
	if r.seeding || r.from.Imported || r.from.Path != r.Path || len(r.Summary.Files) == 0 {
		return nil
	}
	if !r.Summary.Named && r.from.ComposeProject != r.ComposeName {
		return fault.New(fault.Invalid, "the savepoint is of the Compose project %s, and here the name would be %s", r.from.ComposeProject, r.ComposeName).
			Try("Set COMPOSE_PROJECT_NAME=%s, or start the project first.", r.from.ComposeProject)
	}
	for _, file := range r.from.Files {
		known := slices.ContainsFunc(r.Summary.Files, func(other string) bool { return disk.RealPath(other) == disk.RealPath(file) })
		if !known && !isMissing(file) && r.Summary.Selection == compose.ByName {
			return fault.New(fault.Invalid, "the project was started with %s, which Compose does not read by itself", file).
				Try("Set COMPOSE_FILE=%s, or start the project first.", strings.Join(r.from.Files, ":"))
		}
	}
	return nil
}

// unborn are the anonymous volumes that new containers will bring. An image's own do not show in the files.
func (r *restoration) unborn(covered coverage) []Place {
	var places []Place
	for _, saved := range r.from.Stats {
		taken := slices.ContainsFunc(slices.Concat(covered.places, covered.refused), func(p Place) bool { return p.sharesUseWith(saved.Volume) })
		i := slices.IndexFunc(saved.UsedBy, func(u Use) bool {
			service, _ := r.Summary.Service(u.Service)
			at := slices.IndexFunc(service.Mounts, func(m docker.Mount) bool { return m.Target == u.Target })
			anonymous := at < 0 && saved.Type == Anonymous || at >= 0 && service.Mounts[at].Type == docker.VolumeMount && service.Mounts[at].Source == ""
			return anonymous && service.Active && max(u.Replica, 1) <= service.Replicas && !r.hasContainers(u.Service)
		})
		if !taken && i >= 0 {
			use := saved.UsedBy[i]
			use.Replica = max(use.Replica, 1)
			places = append(places, Place{Volume: Volume{Name: use.String(), Type: Anonymous, UsedBy: []Use{use}}, Fresh: true})
		}
	}
	return places
}

func (r *restoration) noteLeftovers() error {
	for _, t := range r.step.Targets {
		if t.Type == Named && !t.Fresh && len(r.Containers) == 0 {
			r.report.LeftoverVolumes = append(r.report.LeftoverVolumes, t.Name)
		}
	}
	names := list(r.report.LeftoverVolumes)
	if names != "" && r.rules.RefuseLeftovers {
		return fault.New(fault.Forbidden, "%s has no containers, but %s outlived them, and rollback.leftover_volumes is set to refuse", r.Name, names).
			Try("Remove that data, start the project first, or set it to overwrite.")
	} else if names != "" {
		r.fix.Plan.Notes = append(r.fix.Plan.Notes, "Data is left in "+names+" from earlier containers. It is saved, then overwritten.")
	}
	return nil
}
