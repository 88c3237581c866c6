package projects

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"arbiter/internal/change"
	"arbiter/internal/domain/containers"
	"arbiter/internal/fault"
	"arbiter/internal/system/compose"
	"arbiter/internal/system/disk"
)

// The actions of this package.
const (
	Prepare       change.Action = "prepare"
	Up            change.Action = "up"
	StopAction    change.Action = "stop"
	RestartAction change.Action = "restart"
	Down          change.Action = "down"
)

// FixOptions say what a fix is for.
type FixOptions struct {
	// Start also starts the project.
	Start bool
	// Yield also moves off ports that other projects merely claim.
	Yield    bool
	Write    Target
	Profiles []string
}

// Fix is a plan that settles a project's ports.
type Fix struct {
	Plan    change.Plan
	Changes []PortChange
	// Addresses are where the project can be reached before the plan runs.
	Addresses []change.Address
}

// preparation gathers the parts of one fix.
type preparation struct {
	*Service
	FixOptions
	view *survey
	// onDisk is nil if a stale override keeps the project from loading. fixed has all the edits.
	onDisk, fixed *compose.Model
	changes       []PortChange
	plan          change.Plan
	version       func() (compose.Version, error)
}

// PlanFix plans the edits that let a project bind its ports, and what has to be started or recreated after them.
func (s *Service) PlanFix(ctx context.Context, project Project, options FixOptions) (Fix, error) {
	if !slices.Contains([]Target{"", Source, Override}, options.Write) {
		return Fix{}, fault.New(fault.Invalid, "write must be %s or %s, not %q", Source, Override, options.Write)
	}
	p := &preparation{Service: s, FixOptions: options}
	p.version = sync.OnceValues(func() (compose.Version, error) { return compose.ProgramVersion(ctx, s.endpoint()) })
	if err := p.look(ctx, project); err != nil {
		return Fix{}, err
	}
	if err := p.planEdits(ctx); err != nil {
		return Fix{}, err
	}
	if err := p.planContainers(ctx); err != nil {
		return Fix{}, err
	}
	p.summarise()
	return Fix{Plan: p.plan, Changes: p.changes, Addresses: addressesOf(p.view.subject.own)}, nil
}

func (p *preparation) look(ctx context.Context, project Project) error {
	fresh, onDisk, stale, err := p.loadFresh(ctx, project, p.Profiles)
	if err != nil {
		return err
	}
	p.fixed, p.onDisk = fresh, onDisk
	if p.view, err = p.survey(ctx, &project, p.fixed); err != nil {
		return err
	}
	p.plan = p.newPlan(Prepare, p.view.subject, p.Profiles)
	p.plan.Notes = slices.Concat(p.fixed.Notes, p.view.warnings, p.view.shadows())
	if p.Write != "" {
		p.plan.Arguments["write"] = string(p.Write)
	}
	if stale != nil {
		p.plan.Forecast = append(p.plan.Forecast, fmt.Sprintf("%s is written again, as the project's own ports for %s have changed",
			p.fixed.Relative(stale.File), list(stale.Services)))
	}
	if p.Start {
		p.plan.Action = Up
		if err := p.view.snapshot.EngineError; err != nil {
			return err
		}
		if err := refuseRivals(fault.Forbidden, p.view.subject.rivals); err != nil {
			return err
		}
	}
	return p.checkUnmovable()
}

func (s *Service) newPlan(action change.Action, c *checkout, profiles []string) change.Plan {
	plan := change.Plan{
		Action: action, Project: c.Subject(), Arguments: map[string]string{"path": c.Path}, Pins: c.summary.Inputs,
		Locks: []string{"project " + c.Path, containers.ProjectLock(s.endpoint(), c.composeName)},
	}
	if len(profiles) > 0 {
		plan.Arguments["profiles"] = strings.Join(profiles, ",")
	}
	return plan
}

// checkUnmovable reports the conflicts that no other port number mends. They rule out a start.
func (p *preparation) checkUnmovable() error {
	for _, conflict := range p.view.conflicts() {
		if conflict.Kind != Replicas && conflict.Kind != AddressUnavailable {
			continue
		}
		at := compose.Place{File: conflict.Claims[0].Source, Line: conflict.Claims[0].Line}
		if p.Start {
			return fault.New(fault.Unfixable, "%s: %s", at, conflict.Message).Try("Change that line, then try again.")
		}
		p.plan.Notes = append(p.plan.Notes, fmt.Sprintf("Not fixed, at %s: %s.", p.view.subject.place(at), conflict.Message))
	}
	return nil
}

func (p *preparation) planEdits(ctx context.Context) (err error) {
	if p.changes, err = p.view.changes(p.Search, p.Yield); err != nil {
		return err
	}
	var moves []compose.Move
	for _, c := range p.changes {
		move := c.move()
		moves = append(moves, move)
		p.plan.Forecast = append(p.plan.Forecast, c.forecast())
		p.plan.Reserves = append(p.plan.Reserves, resourcesOf(move.Protocol, move.To, move.ToLast())...)
	}
	f := &fixer{
		files: &workspace{dir: p.view.subject.Path, facts: map[string]fileFacts{}}, start: p.fixed, model: p.fixed, target: p.Write,
		overrides: func() error {
			// With no Compose installed, the one to come will be new enough.
			if version, _ := p.version(); !version.HasOverrideTag() {
				return fmt.Errorf("that needs Compose 2.24.4, and this is %d.%d.%d", version[0], version[1], version[2])
			}
			return nil
		},
	}
	if err := f.fix(ctx, moves); err != nil {
		return err
	}
	steps, notes, err := f.files.steps(ctx, f.model.Edits())
	if err != nil {
		return err
	}
	p.fixed, p.plan.Steps = f.model, steps
	p.plan.Notes = slices.Concat(f.setbacks, notes, p.pointOut(f.start, moves), p.plan.Notes)
	if len(steps) > 0 {
		p.plan.Steps = append(p.plan.Steps, Publishes{Dir: p.view.subject.Path, Shell: p.fixed.Shell, Profiles: p.Profiles, Ports: wantsByService(&p.fixed.Summary)})
	}
	return p.pinInputs(f.start)
}

// pinInputs pins the files as the plan read them, on the disk and before any edit.
func (p *preparation) pinInputs(start *compose.Model) error {
	if p.onDisk != nil {
		p.plan.Pins = p.onDisk.Inputs
		return nil
	}
	p.plan.Pins = nil
	for _, input := range start.Inputs {
		pin, err := disk.PinFile(input.Path)
		if err != nil {
			return err
		}
		p.plan.Pins = append(p.plan.Pins, pin)
	}
	return nil
}

// pointOut lists what the edits leave for a person to think about.
func (p *preparation) pointOut(start *compose.Model, moves []compose.Move) []string {
	if len(moves) == 0 {
		return nil
	}
	var notes, nearby []string
	if p.fixed.Selection != start.Selection {
		notes = append(notes, "Compose reads COMPOSE_FILE from .env only when it is run in the project's top directory.")
	}
	for _, name := range []string{".env.local", ".env.development", ".envrc", "Makefile", "justfile", "package.json", "README.md"} {
		nearby = append(nearby, filepath.Join(p.view.subject.Path, name))
	}
	places := map[string][]string{}
	var order []string
	for _, mention := range p.fixed.Mentions(start, moves, nearby) {
		if places[mention.Port] == nil {
			order = append(order, mention.Port)
		}
		places[mention.Port] = append(places[mention.Port], p.view.subject.place(mention.Place).String())
	}
	for _, port := range order {
		notes = append(notes, fmt.Sprintf("The old port %s is still mentioned at %s.", port, list(places[port])))
	}
	return notes
}

func (p *preparation) summarise() {
	name, moved := p.plan.Project.Name, fmt.Sprintf("%d ports", len(p.changes))
	if len(p.changes) == 1 {
		moved = "1 port"
	}
	switch {
	case p.plan.Empty() && p.Start:
		p.plan.Summary = name + " is already up"
	case p.plan.Empty():
		p.plan.Summary = "No port of " + name + " needs to move"
	case len(p.changes) > 0 && p.Start:
		p.plan.Summary = fmt.Sprintf("Move %s of %s and start it", moved, name)
	case len(p.changes) > 0:
		p.plan.Summary = fmt.Sprintf("Move %s of %s", moved, name)
	case p.Start:
		p.plan.Summary = "Start " + name
	default:
		p.plan.Summary = "Write the override of " + name + " again"
	}
}
