package projects

import (
	"context"
	"fmt"
	"strings"

	"arbiter/internal/fault"
	"arbiter/internal/system/compose"
)

// isolate gives the project its own Compose name, and then its own value for each name that does not follow that one.
func (p *preparation) isolate(ctx context.Context) error {
	for _, projectName := range []bool{true, false} {
		var renames []compose.Rename
		for _, found := range p.view.clashes(p.view.subject) {
			if (found.Kind == compose.ProjectName) != projectName {
				continue
			}
			if !found.yields {
				if err := p.refuseIfHeld(found); err != nil {
					return err
				}
				continue
			}
			to, err := p.view.newName(found.Name)
			if err != nil {
				return err
			}
			renames = append(renames, compose.Rename{Name: found.Name, To: to})
			p.tellOfRename(found, to)
		}
		if len(renames) == 0 {
			continue
		}
		if err := p.fixer.rename(ctx, renames); err != nil {
			return err
		}
		if projectName {
			p.retire(ctx)
		}
		if err := p.resurvey(ctx); err != nil {
			return err
		}
	}
	return nil
}

// refuseIfHeld stops the main worktree from starting while a linked one has what is the main one's.
func (p *preparation) refuseIfHeld(found clash) error {
	if !found.held || !isExclusive(found.Kind) || !p.Start {
		return nil
	}
	return fault.New(fault.Forbidden, "the %s %s is in use by %s", nounOf[found.Kind], found.Value, found.rival).
		Try("Run `arbiter prepare %s`, which gives that one a name of its own, then try again.", found.other.Path)
}

func (p *preparation) tellOfRename(found clash, to string) {
	p.renamed++
	p.plan.Forecast = append(p.plan.Forecast, fmt.Sprintf("The %s %s becomes %s, as it is also that of %s", nounOf[found.Kind], found.Value, to, found.rival))
	p.plan.Reserves = append(p.plan.Reserves, compose.Name{Kind: found.Kind, Value: to}.String())

	var left []string
	for _, volume := range p.view.volumes() {
		if found.Kind == compose.ProjectName && volume.Project == found.Value && strings.HasPrefix(volume.Name, found.Value+"_") ||
			found.Name == (compose.Name{Kind: compose.VolumeName, Value: volume.Name}) {
			left = append(left, volume.Name)
		}
	}
	if len(left) > 0 {
		p.plan.Notes = append(p.plan.Notes, fmt.Sprintf(
			"The data in %s stays behind, under the old name: this checkout gets new volumes of its own.", list(left)))
	}
	if found.Kind == compose.Subnet {
		p.plan.Notes = append(p.plan.Notes, fmt.Sprintf("Addresses in %s that are written in environments or commands stay as they are.", found.Value))
	}
}

// retire removes the containers that the checkout made under the name that it is giving up, which would otherwise
// keep their ports. If the other checkout has some under that name too, they are all left to it.
func (p *preparation) retire(ctx context.Context) {
	old := p.view.subject
	if !old.madeHere() || len(old.rivals) > 0 {
		return
	}
	step := Stop{Group: p.group(old, p.Profiles), Remove: true}
	step.Members = unlessOutdated(membersOf(old, true), p.outdated(ctx, old, p.Profiles))
	p.retired = old.own
	p.plan.Steps, p.plan.Locks = append(p.plan.Steps, step), p.newPlan(Prepare, old, nil).Locks
}
