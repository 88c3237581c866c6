package diagnosis

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"arbiter/internal/domain/topology"
	"arbiter/internal/fault"
	"arbiter/internal/system/compose"
	"arbiter/internal/system/docker"
)

func (e *examination) runs() bool {
	return slices.ContainsFunc(e.Deployment.Containers, func(c docker.Container) bool { return c.State.Up() })
}

// troubles has at most one finding for each service.
func (e *examination) troubles(ctx context.Context) ([]Finding, error) {
	var all []Finding
	has := func(service string) bool {
		return slices.ContainsFunc(all, func(f Finding) bool { return f.Service == service })
	}
	for _, c := range e.Deployment.Containers {
		service, known := e.Deployment.Summary.Service(c.Service())
		unwanted := !c.State.Up() && (known && !service.Active || !known && len(e.Deployment.Summary.Files) > 0)
		if has(c.Service()) || unwanted {
			continue
		}
		f, err := e.troubleOf(ctx, c, service)
		if err != nil && !fault.Is(err, fault.NotFound) {
			return nil, err
		} else if f.Kind != "" {
			f.Severity, f.Service = Error, c.Service()
			all = append(all, f)
		}
	}
	for _, service := range e.Deployment.Summary.Services {
		made := slices.ContainsFunc(e.Deployment.Containers, func(c docker.Container) bool { return c.Service() == service.Name })
		if service.Active && service.Replicas > 0 && !made {
			all = append(all, Finding{Kind: Stopped, Severity: Error, Service: service.Name, Message: service.Name + " has no container", Hint: startHint})
		}
	}
	return all, nil
}

const startHint = "Run `arbiter up`."

// troubleOf is zero for a container that is well, or has done its work.
func (e *examination) troubleOf(ctx context.Context, c docker.Container, service compose.Service) (f Finding, err error) {
	d, err := e.containers.Inspect(ctx, c)
	if err != nil {
		return f, err
	}
	stopped := false
	if d.State == docker.Exited {
		stopped, _ = e.containers.Engine.WasStopped(ctx, c.ID, d) // without that, the exit code has to tell
	}
	said := func(kind Kind, format string, args ...any) Finding {
		return Finding{Kind: kind, Message: c.Name + " " + fmt.Sprintf(format, args...), Hint: fmt.Sprintf("See `arbiter logs %s`.", c.Name), LogLines: e.containers.LastWords(ctx, c, d)}
	}
	switch {
	case d.State == docker.Paused:
		return Finding{Kind: Stopped, Message: c.Name + " is paused", Hint: fmt.Sprintf("Run `docker unpause %s`.", c.Name)}, nil
	case d.OutOfMemory && d.State != docker.Running:
		return said(Crashed, "ran out of memory and was killed"), nil
	case d.State == docker.Restarting:
		return said(Crashed, "keeps exiting with %d", d.ExitCode), nil
	case d.Flapping():
		return said(Crashed, "has been restarted %d times, the last only just now", d.Restarts), nil
	case d.Health == docker.Unhealthy:
		return said(Unhealthy, "is running, but fails its health check"), nil
	case d.Health == docker.Starting:
		return Finding{Kind: Unhealthy, Message: c.Name + " has not passed its health check yet", Hint: "Give it a moment.", LogLines: e.containers.LastWords(ctx, c, d)}, nil
	case d.State == docker.Running, d.State == docker.Created && d.Error == "" && service.Job:
		return f, nil
	case d.Error != "":
		return said(FailedToStart, "could not be started"), nil
	case d.State == docker.Created:
		return Finding{Kind: Stopped, Message: c.Name + " has never been started", Hint: startHint}, nil
	case d.Crashed() && !stopped:
		return said(Crashed, "exited with %d", d.ExitCode), nil
	case d.ExitCode != 0 || stopped || service.Lasting || !service.Job && e.isNeeded(service.Name):
		return Finding{Kind: Stopped, Message: fmt.Sprintf("%s has stopped, with the exit code %d", c.Name, d.ExitCode), Hint: startHint}, nil
	}
	return f, nil
}

// isNeeded reports whether another service has an address of it, so that it cannot be a mere job.
func (e *examination) isNeeded(name string) bool {
	return slices.ContainsFunc(e.Deployment.Summary.Services, func(other compose.Service) bool {
		return slices.ContainsFunc(other.Calls, func(call compose.Call) bool { return call.Host == name && other.Name != name })
	})
}

// explain orders the services' troubles: first those that nothing else accounts for.
func (e *examination) explain(troubles []Finding) []Finding {
	id := e.Deployment.ID
	if !e.runs() && !slices.ContainsFunc(troubles, func(f Finding) bool { return f.Kind != Stopped }) {
		if len(troubles) == 0 {
			return nil
		}
		return []Finding{{Kind: NotRunning, Severity: Error, Message: e.Deployment.Name + " is not running", Hint: startHint}}
	}
	indexOf := func(service string) int {
		return slices.IndexFunc(troubles, func(f Finding) bool { return f.Service == service && service != "" })
	}
	var outside []Finding
	for _, service := range e.Deployment.Summary.Services {
		own := indexOf(service.Name)
		if own < 0 && (service.Job || !service.Active) {
			continue // it has done its work, or has none
		}
		failing := own >= 0 && troubles[own].Kind != Stopped
		for _, need := range e.needs(service.Name, failing) {
			theirs := indexOf(need.ServiceOf(id))
			switch {
			case theirs >= 0 && troubles[theirs].CausedBy != service.Name:
				if troubles[theirs].Kind == Stopped && (own < 0 || failing) {
					troubles[theirs].Kind, troubles[theirs].Message = StoppedDependency, fmt.Sprintf("%s, and %s needs it", troubles[theirs].Message, service.Name)
				}
				if own >= 0 {
					troubles[own].CausedBy = need.ServiceOf(id)
				}
			case theirs < 0 && failing && !need.IsWell() && need.ServiceOf(id) == "":
				troubles[own].CausedBy, outside = need.Label, append(outside, outsideFinding(service.Name, need))
			}
		}
	}
	for i, t := range troubles {
		troubles[i].CausedBy = cmp.Or(e.blamed[t.Service], t.CausedBy)
	}
	rank := func(f Finding) int {
		if f.CausedBy != "" {
			return 2
		} else if f.Kind == Stopped {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(troubles, func(a, b Finding) int { return rank(a) - rank(b) })
	return append(outside, troubles...)
}

// needs leaves out calls of a service that is doing well: many an address is for something optional.
// It looks through jobs that have finished, to what they needed.
func (e *examination) needs(service string, failing bool) []topology.Need {
	needs := slices.DeleteFunc(e.graph.NeedsOf(e.Deployment.ID, service), func(need topology.Need) bool { return !need.Declared && !failing })
	for i := 0; i < len(needs); i++ {
		if needs[i].Status != topology.Finished {
			continue
		}
		for _, further := range e.graph.NeedsOf(e.Deployment.ID, needs[i].ServiceOf(e.Deployment.ID)) {
			if further.Declared && !slices.ContainsFunc(needs, func(known topology.Need) bool { return known.Node == further.Node }) {
				needs = append(needs, further)
			}
		}
	}
	return needs
}

func outsideFinding(service string, need topology.Need) Finding {
	f := Finding{Kind: StoppedDependency, Severity: Error, Service: service, Hint: "Start what should be there."}
	f.Message = fmt.Sprintf("%s calls %s (%s), which is %s", service, need.Label, need.How, strings.ReplaceAll(need.Status, topology.Free, "not being listened on"))
	if need.Project != "" {
		f.Hint = fmt.Sprintf("See `arbiter diagnose %s`.", need.Project)
	}
	return f
}
