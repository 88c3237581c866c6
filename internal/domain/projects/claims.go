package projects

import (
	"slices"

	"arbiter/internal/domain/ports"
	"arbiter/internal/system/compose"
)

// claim is one publication that a project would make if it were started now.
type claim struct {
	compose.Publication
	checkout *checkout
	replicas int
	// running means that the service has the port already, and so keeps it.
	running bool
}

func (c *claim) binding(port int) ports.Binding {
	return ports.Bind(c.Protocol, c.HostIP, uint16(port))
}

// ledger holds the claims of several projects, beside what the machine has bound.
type ledger struct {
	snapshot *ports.Snapshot
	claims   []*claim
	// fixed indexes the claims that need a particular port.
	fixed map[ports.Key][]*claim
}

func newLedger(snapshot *ports.Snapshot, checkouts []*checkout) *ledger {
	l := &ledger{snapshot: snapshot, fixed: map[ports.Key][]*claim{}}
	for _, c := range checkouts {
		for _, publication := range c.summary.Ports {
			service, _ := c.summary.Service(publication.Service)
			if !publication.Active || service.Replicas == 0 {
				continue
			}
			next := &claim{Publication: publication, checkout: c, replicas: service.Replicas}
			l.claims = append(l.claims, next)
			for port := int(next.First); port <= int(next.Last); port++ {
				binding := next.binding(port)
				next.running = next.running || c.publishing(next.Service, binding)
				if !next.AnyOne {
					l.fixed[binding.Key] = append(l.fixed[binding.Key], next)
				}
			}
		}
	}
	return l
}

// obstacle is what stands in the way of one port of a claim.
type obstacle struct {
	port uint16
	// owner holds the port now. If it is nil, rivals claim it.
	owner  *ports.Owner
	rivals []*claim
}

// obstacles lists what keeps a claim from its ports, among holders and the rivals that count.
// A claim on any one port of a range has none for as long as enough of the range is left.
func (l *ledger) obstacles(c *claim, counts func(rival *claim) bool) []obstacle {
	var found []obstacle
	for port := int(c.First); port <= int(c.Last); port++ {
		binding := c.binding(port)
		o := obstacle{port: uint16(port)}
		if owner, held := l.snapshot.Blocker(binding, c.checkout.yields); held {
			o.owner = &owner
		}
		o.rivals = slices.DeleteFunc(slices.Clone(l.fixed[binding.Key]), func(rival *claim) bool {
			return rival == c || c.checkout.sharesWith(rival.checkout) || !rival.binding(port).Overlaps(binding) || !counts(rival)
		})
		if o.owner != nil || len(o.rivals) > 0 {
			found = append(found, o)
		}
		if left := port - int(c.First) + 1 - len(found); c.AnyOne && left >= min(c.replicas, c.Size()) {
			return nil
		}
	}
	return found
}

// tooFewForReplicas is a clash that no other number mends.
func (c *claim) tooFewForReplicas() bool {
	return c.replicas > 1 && (!c.AnyOne || c.Size() < c.replicas)
}

// sharesWith reports whether two checkouts run the same containers on purpose.
func (c *checkout) sharesWith(other *checkout) bool {
	return c != other && c.summary.Shared && c.composeName == other.composeName
}
