package projects

import (
	"context"
	"fmt"
	"slices"

	"arbiter/internal/fault"
	"arbiter/internal/system/compose"
	"arbiter/internal/system/docker"
)

// planContainers adds the step that starts the project or, for a fix alone, recreates what is running and affected.
func (p *preparation) planContainers(ctx context.Context) error {
	c := p.view.subject
	edited := p.editedServices()
	running := func(service string) bool {
		return stateOf(slices.Concat(c.containersOf(service), ofService(p.retired, service))) == Running
	}
	if !p.Start && !slices.ContainsFunc(edited, running) {
		return nil
	}
	if err := refuseRivals(fault.Forbidden, c.rivals); err != nil {
		return err
	}
	if _, err := p.ComposeVersion(ctx); err != nil {
		return err
	}
	outdated := p.outdatedServices(ctx)
	step := Start{Group: p.group(c, p.Profiles)}
	step.Program.Shell = p.fixer.model.Shell
	for _, service := range p.fixer.model.Services {
		if !service.Active || service.Replicas == 0 || !p.Start && (!running(service.Name) || !slices.Contains(edited, service.Name)) {
			continue
		}
		existing := c.containersOf(service.Name)
		m := newMember(service, &p.fixer.model.Summary, existing)
		m.Recreate = len(existing) > 0 && (slices.Contains(edited, m.Name) || slices.Contains(outdated, m.Name))
		if m.Recreate && !slices.Contains(outdated, m.Name) {
			m.Restorable, m.WasPorts = true, wantsOf(&p.onDisk.Summary, m.Name)
		}
		if !m.Recreate && p.settled(ctx, service, existing) {
			step.Also = append(step.Also, m)
			continue
		}
		step.Members = append(step.Members, m)
		p.forecastMember(m, existing)
	}
	if len(step.Members) == 0 {
		return p.refuseIfUnwell(ctx, step)
	}
	p.plan.Steps = append(p.plan.Steps, step)
	p.reserveKept(ctx)
	return nil
}

func (p *preparation) editedServices() []string {
	if p.onDisk != nil && p.onDisk.Name == p.fixer.model.Name {
		return p.onDisk.ChangedServices(p.fixer.model)
	}
	var all []string
	for _, service := range p.fixer.model.Services {
		all = append(all, service.Name)
	}
	return all
}

// outdatedServices are those that Compose would recreate even without the edits. If it cannot say, that is all of them.
func (p *preparation) outdatedServices(ctx context.Context) []string {
	c := p.view.subject
	if len(c.own) == 0 {
		return nil
	}
	names, err := p.program(c, p.Profiles).Outdated(ctx)
	unknown := err != nil || p.onDisk == nil || p.onDisk.Name != p.fixer.model.Name
	var services []string
	for _, container := range c.own {
		if unknown || slices.Contains(names, container.Name) {
			services = append(services, container.Service())
		}
	}
	return services
}

// settled reports whether a service needs nothing: it runs, or it is a job that finished while the rest of the project runs on.
func (p *preparation) settled(ctx context.Context, service compose.Service, existing []docker.Container) bool {
	if len(existing) != service.Replicas {
		return false
	}
	for _, container := range existing {
		if container.State == docker.Running {
			continue
		}
		details, err := p.Ports.Engine.Inspect(ctx, container.ID)
		finished := err == nil && details.State == docker.Exited && details.ExitCode == 0 && !service.Server
		if !finished || stateOf(p.view.subject.own) != Running {
			return false
		}
		if stopped, err := p.Ports.Engine.WasStopped(ctx, container.ID, details); stopped || err != nil {
			return false
		}
	}
	return true
}

func (p *preparation) forecastMember(m Member, existing []docker.Container) {
	for _, container := range existing {
		if m.Recreate {
			p.plan.Forecast = append(p.plan.Forecast, fmt.Sprintf("The container %s is recreated", container.Name))
		}
		if dir := container.WorkingDir(); isGone(dir) {
			p.plan.Notes = append(p.plan.Notes, fmt.Sprintf("%s was made in %s, which no longer exists, so it counts as this project's.", container.Name, dir))
		}
	}
}

// refuseIfUnwell keeps "already up" from being said of a project with a container that is unhealthy.
// One that is still starting is waited for by a step that starts nothing.
func (p *preparation) refuseIfUnwell(ctx context.Context, step Start) error {
	for _, m := range step.Also {
		for _, container := range p.view.subject.containersOf(m.Name) {
			details, err := p.Ports.Engine.Inspect(ctx, container.ID)
			switch {
			case err != nil:
				return err
			case details.Health == docker.Unhealthy:
				return fault.New(fault.Failed, "%s is running but unhealthy", container.Name).
					Try("See `arbiter logs %s`, or try `arbiter restart`.", container.Name)
			case details.Health == docker.Starting:
				p.plan.Steps = append(p.plan.Steps, step)
				return nil
			}
		}
	}
	return nil
}

// reserveKept also reserves the names and ports that stay, so that of two projects that start together one gives way.
func (p *preparation) reserveKept(ctx context.Context) {
	subject := p.view.subject
	for _, name := range subject.names() {
		if isExclusive(name.Kind) && p.Start && !subject.summary.Shared && !p.view.holds(subject, name) {
			p.plan.Reserves = append(p.plan.Reserves, name.String())
		}
	}
	if len(p.view.volumesOf(subject.composeName)) == 0 {
		p.remember(ctx, p.view, subject) // any volumes that appear will be this checkout's
	}
	for _, c := range p.view.claims {
		moves := slices.ContainsFunc(p.changes, func(change PortChange) bool { return change.claim == c })
		if c.checkout == p.view.subject && p.Start && !c.running && !moves {
			p.plan.Reserves = append(p.plan.Reserves, c.resources()...)
		}
	}
}
