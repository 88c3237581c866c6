package savepoints

import (
	"context"
	"fmt"
	"slices"

	"arbiter/internal/change"
	"arbiter/internal/domain/containers"
	"arbiter/internal/domain/lifecycle"
	"arbiter/internal/fault"
	"arbiter/internal/system/docker"
)

// isUnhealthy reports whether a container is in such a state that it cannot be required to be healthy after an outage.
func isUnhealthy(d docker.Details) bool {
	if d.State == docker.Exited {
		return d.Crashed()
	}
	return d.State != docker.Running || d.Health != "" && d.Health != docker.Healthy || d.Flapping()
}

// planOutage plans to stop the chosen containers, and to return each to its present state afterwards.
// It adds the containers that would not survive the stop of a chosen one.
func (inv *inventory) planOutage(ctx context.Context, chosen func(docker.Container) bool) (lifecycle.Outage, error) {
	return inv.planMixedOutage(ctx, filter(inv.allContainers, chosen), nil)
}

// planMixedOutage is planOutage for some containers that are stopped, and others that are paused.
func (inv *inventory) planMixedOutage(ctx context.Context, stopped, paused []docker.Container) (lifecycle.Outage, error) {
	stopped, err := inv.allThatStopWith(ctx, stopped)
	if err != nil {
		return lifecycle.Outage{}, err
	}
	paused = filter(paused, func(c docker.Container) bool { return !containsID(stopped, c.ID) })
	outage := lifecycle.Outage{
		Endpoint: inv.Engine.Endpoint(), ComposeName: inv.ComposeName, Timeout: inv.rules.HealthTimeout,
		Pause: len(stopped) == 0 && len(paused) > 0,
	}
	members := slices.Concat(stopped, paused)
	for i, c := range members {
		details, err := inv.inspect(ctx, c)
		if err != nil {
			return lifecycle.Outage{}, err
		}
		_, service := inv.serviceOf(c.ID)
		outage.Members = append(outage.Members, lifecycle.OutageMember{
			ID: c.ID, Name: c.Name, Before: lifecycle.RestorableState(c.State), After: lifecycle.RestorableState(c.State),
			Server: service.Server, AlreadyUnhealthy: isUnhealthy(details), Foreign: c.Project() != inv.ComposeName,
			Pause: i >= len(stopped),
		})
	}
	inv.assignWaves(members, outage.Members)
	return outage, nil
}

// allThatStopWith returns the containers, and those that share their namespaces. It refuses if one could not be started again.
func (inv *inventory) allThatStopWith(ctx context.Context, stopped []docker.Container) ([]docker.Container, error) {
	for i := 0; i < len(stopped); i++ { // stopped grows in the loop
		c := stopped[i]
		details, err := inv.inspect(ctx, c)
		if err != nil {
			return nil, err
		}
		if err := inv.unstartable[c.ID]; err != nil {
			return nil, err
		}
		if c.State.Up() && (details.AutoRemove || c.OneOff()) {
			return nil, oneOffError(c)
		}
		sharers, err := inv.namespaceSharers(ctx, c)
		if err != nil {
			return nil, err
		}
		stopped = append(stopped, filter(sharers, func(s docker.Container) bool { return !containsID(stopped, s.ID) })...)
	}
	return stopped, nil
}

func oneOffError(c docker.Container) error {
	return fault.New(fault.Busy, "%s uses the data, and is a one-off container that cannot be stopped and started again", c.Name).
		Try("Wait for it to end, or stop it. A savepoint can also be taken with --pause.")
}

// namespaceSharers finds the running containers of the same Compose project that share a container's network, PID or IPC
// namespace. They lose the namespace when that container stops.
func (inv *inventory) namespaceSharers(ctx context.Context, owner docker.Container) ([]docker.Container, error) {
	var sharers []docker.Container
	for _, c := range inv.allContainers {
		if c.Project() != owner.Project() || !c.State.Up() {
			continue
		}
		details, err := inv.inspect(ctx, c)
		if err != nil {
			return nil, err
		}
		if slices.Contains(details.NamespaceOwners, owner.ID) {
			sharers = append(sharers, c)
		}
	}
	return sharers, nil
}

// assignWaves orders the members by their labels, the files and the namespaces that they share. members[i] describes chosen[i].
func (inv *inventory) assignWaves(chosen []docker.Container, members []lifecycle.OutageMember) {
	lifecycle.AssignWaves(members, chosen, inv.allContainers, func(c, other docker.Container) (needed, healthy bool) {
		sharesNamespace := slices.Contains(inv.details[c.ID].NamespaceOwners, other.ID)
		if sharesNamespace || other.Project() != c.Project() || other.OneOff() {
			return sharesNamespace, false
		}
		_, declared := inv.serviceOf(c.ID)
		return slices.Contains(declared.DependsOn, other.Service()), false
	})
}

// markAlreadyUnhealthy marks the members whose service was unhealthy when the savepoint was taken.
// They were failing with this very data, so they do not fail the restore.
func (inv *inventory) markAlreadyUnhealthy(outage *lifecycle.Outage, from record) {
	for i, m := range outage.Members {
		if service, _ := inv.serviceOf(m.ID); service != "" && slices.Contains(from.Unhealthy, service) {
			outage.Members[i].AlreadyUnhealthy = true
		}
	}
}

// describeOutage adds an outage's forecast and notes to a plan, and locks for containers of other Compose projects.
func (inv *inventory) describeOutage(outage lifecycle.Outage, plan *change.Plan) {
	forecast := func(heading string, paused, upBefore, upAfter bool) {
		names := outage.Names(func(m lifecycle.OutageMember) bool {
			return outage.Pauses(m) == paused && m.UpBefore() == upBefore && m.UpAfter() == upAfter
		})
		if len(names) > 0 {
			plan.Forecast = append(plan.Forecast, heading+joinAnd(names))
		}
	}
	forecast("Pauses for a moment: ", true, true, true)
	forecast("Stops for a moment: ", false, true, true)
	forecast("Stops, and stays stopped: ", false, true, false)
	forecast("Starts afterwards: ", false, false, true)

	for _, c := range inv.allContainers {
		member, found := outage.Member(c.ID)
		if !found {
			continue
		}
		if member.Foreign {
			plan.Locks = append(plan.Locks, containers.LockFor(outage.Endpoint, c))
			plan.Notes = append(plan.Notes, fmt.Sprintf("%s is not part of %s, but uses the same data.", c.Name, inv.Name))
		}
		if !outage.Pauses(member) && inv.details[c.ID].RandomPorts {
			plan.Notes = append(plan.Notes, fmt.Sprintf("%s lets Docker choose its host ports, so it gets new ones.", c.Name))
		}
	}
}
