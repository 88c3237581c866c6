package diagnosis

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"arbiter/internal/domain/topology"
)

// explain orders the services' troubles: first those that nothing else accounts for.
func (e *examination) explain(troubles []Finding) []Finding {
	if !e.runs() && len(troubles) > 0 && !slices.ContainsFunc(troubles, func(f Finding) bool { return f.Kind != Stopped }) {
		return []Finding{{Kind: NotRunning, Severity: Error, Message: e.Deployment.Name + " is not running", Hint: startHint}}
	}
	var outside []Finding
	for _, service := range e.Deployment.Summary.Services {
		if own := troubleOf(troubles, service.Name); own != nil || service.Active && !service.Job {
			outside = append(outside, e.trace(service.Name, own, troubles)...)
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

func troubleOf(troubles []Finding, service string) *Finding {
	if i := slices.IndexFunc(troubles, func(f Finding) bool { return f.Service == service }); i >= 0 {
		return &troubles[i]
	}
	return nil
}

// trace links a service, whose own trouble may be nil, to the troubles of what it needs. It returns those outside the project.
func (e *examination) trace(service string, own *Finding, troubles []Finding) (outside []Finding) {
	failing := own != nil && own.Kind != Stopped
	for _, need := range e.needs(service, failing) {
		name := need.ServiceOf(e.Deployment.ID)
		switch theirs := troubleOf(troubles, name); {
		case name == service:
		case theirs != nil && theirs.CausedBy != service:
			if theirs.Kind == Stopped && (own == nil || failing) {
				theirs.Kind, theirs.Message = StoppedDependency, fmt.Sprintf("%s, and %s needs it", theirs.Message, service)
			}
			if own != nil {
				own.CausedBy = name
			}
		case name != "" || !failing || need.IsWell():
		case own.pointsAt(need):
			own.CausedBy, outside = need.Label, append(outside, outsideFinding(service, need, Error))
		default:
			e.warnings = append(e.warnings, outsideFinding(service, need, Warning))
		}
	}
	return outside
}

// pointsAt reports whether a failure could come from a call: its log names the address, or tells of a connection, or says nothing.
func (f Finding) pointsAt(need topology.Need) bool {
	connection := regexp.MustCompile(`(?i)connect|refused|unreachable|timed? ?out|resolve|no such host|ENOTFOUND|bad address`)
	return len(f.LogLines) == 0 || f.mentions(need.Words...) || slices.ContainsFunc(f.LogLines, connection.MatchString)
}

// needs leaves out the calls of a service that is doing well, as many an address is for something optional.
// It looks through jobs that have finished and, for a failing service, through whatever seems well.
func (e *examination) needs(service string, failing bool) []topology.Need {
	id := e.Deployment.ID
	needs := slices.DeleteFunc(e.graph.NeedsOf(id, service), func(need topology.Need) bool { return !need.Declared && !failing })
	for i := 0; i < len(needs); i++ {
		if needs[i].Status != topology.Finished && (!failing || !needs[i].IsWell()) {
			continue
		}
		for _, further := range e.graph.NeedsOf(id, needs[i].ServiceOf(id)) {
			if further.Declared && !slices.ContainsFunc(needs, func(known topology.Need) bool { return known.Node == further.Node }) {
				needs = append(needs, further)
			}
		}
	}
	return needs
}

func outsideFinding(service string, need topology.Need, severity Severity) Finding {
	f := Finding{Kind: StoppedDependency, Severity: severity, Service: service, Hint: "Start what should be there."}
	f.Message = fmt.Sprintf("%s calls %s (%s), which is %s", service, need.Label, need.How, strings.ReplaceAll(need.Status, topology.Free, "not being listened on"))
	if need.Project != "" {
		f.Hint = fmt.Sprintf("See `arbiter diagnose %s`.", need.Project)
	}
	return f
}
