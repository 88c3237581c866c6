package projects

import (
	"context"
	"fmt"
	"slices"

	"arbiter/internal/domain/ports"
	"arbiter/internal/system/compose"
)

// survey is the machine and all known projects at one moment.
type survey struct {
	*ledger
	checkouts []*checkout
	// subject is the project in question, if there is one. It is among the checkouts.
	subject  *checkout
	reserved []string
	warnings []string
}

// survey reads reservations, then files, then the machine: a port moves through them in that order, so it is seen in at least one.
func (s *Service) survey(ctx context.Context, subject *Project, model *compose.Model) (*survey, error) {
	var subjectID string
	if subject != nil {
		subjectID = subject.ID
	}
	v := &survey{}
	var err error
	if v.reserved, err = s.Reserved(ctx, subjectID); err != nil {
		return nil, err
	}
	readings, warnings, err := s.readAll(ctx, subjectID)
	if err != nil {
		return nil, err
	}
	snapshot, err := s.Ports.Look(ctx)
	if err != nil {
		return nil, err
	}
	if subject != nil {
		v.subject = newCheckout(*subject, &model.Summary, snapshot.Containers)
		v.checkouts = append(v.checkouts, v.subject)
	}
	for _, r := range readings {
		if r.err == nil {
			v.checkouts = append(v.checkouts, newCheckout(r.Project, r.summary, snapshot.Containers))
		}
	}
	v.ledger, v.warnings = newLedger(snapshot, v.checkouts), append(snapshot.Blind(), warnings...)
	return v, nil
}

// allocator also avoids ports under profiles that are off, which their projects may want any day.
func (v *survey) allocator(search ports.Search) *ports.Allocator {
	allocator := v.snapshot.Allocator(search, v.reserved)
	for _, c := range v.checkouts {
		for _, p := range c.summary.Ports {
			allocator.Avoid(p.Protocol, p.First, p.Last)
		}
	}
	return allocator
}

// shadows warns of claims that can be bound, but that localhost may not lead to.
func (v *survey) shadows() []string {
	var warnings []string
	for _, c := range v.claims {
		if owner, shadowed := v.snapshot.Shadower(c.binding(int(c.First)), c.checkout.owns); shadowed && (v.subject == nil || c.checkout == v.subject) {
			warnings = append(warnings, fmt.Sprintf("%s/%s can bind %d on %s, but localhost:%[3]d may reach %s on %s instead.",
				c.checkout.Name, c.Service, c.First, c.HostIP, owner.Who(), owner.BindAddress))
		}
	}
	return warnings
}

// FreePorts finds ports at or above from that can be bound, and that no known project claims and no plan has reserved.
func (s *Service) FreePorts(ctx context.Context, from uint16, count int) (free []uint16, warnings []string, err error) {
	view, err := s.survey(ctx, nil, nil)
	if err != nil {
		return nil, nil, err
	}
	allocator := view.allocator(s.Search)
	for range count {
		port, err := allocator.Free(from)
		if err != nil {
			return nil, nil, err
		}
		free = append(free, port)
	}
	return free, view.warnings, nil
}

// UsersOf says who holds a port, and which known projects publish it.
func (s *Service) UsersOf(ctx context.Context, port uint16) (owners []ports.Owner, claims []Claim, warnings []string, err error) {
	view, err := s.survey(ctx, nil, nil)
	if err != nil {
		return nil, nil, nil, err
	}
	for _, c := range view.claims {
		if c.First <= port && port <= c.Last {
			claims = append(claims, c.public())
		}
	}
	owners = view.snapshot.OwnersOf(port)
	return owners, slices.Compact(claims), append(view.snapshot.Blind(), ports.Shadows(owners)...), nil
}
