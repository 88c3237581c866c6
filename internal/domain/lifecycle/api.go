package lifecycle

import (
	"cmp"
	"context"

	"arbiter/internal/catalog"
	"arbiter/internal/change"
	"arbiter/internal/domain/composeedit"
	"arbiter/internal/domain/portfix"
	"arbiter/internal/domain/projects"
	"arbiter/internal/fault"
	"arbiter/internal/system/docker"
)

// API is the operations that prepare, start and stop Compose projects, for one caller.
type API struct {
	Caller   catalog.Caller
	Projects *projects.Service
	// Proposer shows the plan of PreviewPrepare.
	Proposer catalog.Proposer

	// Seed plans to start a project with a copy of the data of a savepoint or of another checkout.
	// It loads the project through s, which has the request's flags.
	// It comes from package savepoints, which imports this one.
	Seed func(ctx context.Context, s *projects.Service, project, from string, options PrepareOptions) (change.Plan, error)
	// Branches, if set, adds a warning to a status or a start whose data is another git branch's.
	Branches BranchTracker
}

func (a API) resolve(ctx context.Context, reference string) (projects.Project, error) {
	return a.Projects.Resolve(ctx, a.Caller.Principal, reference)
}

// Status says how a project's services stand.
func (a API) Status(ctx context.Context, query projects.Query) (Status, error) {
	p, err := a.resolve(ctx, query.Identifier)
	if err != nil {
		return Status{}, err
	}
	status, err := StatusOf(ctx, a.Projects, p, query.Profiles)
	if err != nil {
		return status, err
	}
	if status.BranchMismatch = a.branchMismatch(ctx, p); status.BranchMismatch != nil {
		status.Warnings = append(status.Warnings, status.BranchMismatch.warning())
	}
	return status, nil
}

// EditRequest names a project whose files may be edited, and says where the edits may go.
type EditRequest struct {
	projects.Query
	projects.Flags
	Write composeedit.Target `json:"write,omitempty" jsonschema:"source or override; by default the least intrusive file"`
}

func (a API) planPrepare(ctx context.Context, request EditRequest, options PrepareOptions) (change.Plan, error) {
	s, p, err := a.Projects.ResolveWith(ctx, a.Caller.Principal, request.Identifier, request.Flags)
	if err != nil {
		return change.Plan{}, err
	}
	options.Write, options.Profiles, options.KeepRunningProfiles = request.Write, request.Profiles, true
	plan, _, err := PlanPrepare(ctx, s, p, options)
	return plan, err
}

// UpRequest asks for a project to be started.
type UpRequest struct {
	EditRequest
	From    string `json:"from,omitempty" jsonschema:"start it with a copy of the data of this savepoint, or of this other checkout (branch, name or path)"`
	Service string `json:"service,omitempty" jsonschema:"only this one and its dependencies"`
	Build   bool   `json:"build,omitempty" jsonschema:"rebuild the images whose inputs changed"`
	Rerun   string `json:"rerun,omitempty" jsonschema:"a finished job to run again"`
}

// PlanUp plans `arbiter up`: to start a project, moving only the ports that it cannot bind now.
func (a API) PlanUp(ctx context.Context, request UpRequest) (change.Plan, error) {
	if request.From != "" {
		ctx = docker.WithListCache(ctx) // Seed looks the project up again
	}
	t, err := a.resolveTarget(ctx, request.Identifier, request.Service, request.Flags)
	if err != nil {
		return change.Plan{}, err
	}
	options := PrepareOptions{
		Start: true, Write: request.Write, Profiles: request.Profiles, KeepRunningProfiles: true,
		Build: request.Build, Service: t.service, Rerun: request.Rerun,
	}
	if request.From == "" {
		plan, _, err := PlanPrepare(ctx, t.projects, t.project, options)
		if err == nil {
			err = wakeRest(ctx, t.projects, t.project, &plan)
		}
		if err == nil {
			a.noteBranch(ctx, t.project, &plan)
		}
		return plan, err
	}
	if name := cmp.Or(t.service, request.Rerun); name != "" {
		return change.Plan{}, fault.New(fault.Invalid, "starting from other data applies to the whole project, and runs every job").
			Try("Leave %s out.", name)
	}
	return a.Seed(ctx, t.projects, t.project.Path, request.From, options)
}

// PlanPrepare plans `arbiter prepare`: to move a project off every port that is held or claimed, without starting it.
func (a API) PlanPrepare(ctx context.Context, request EditRequest) (change.Plan, error) {
	return a.planPrepare(ctx, request, PrepareOptions{AvoidClaimed: true})
}

// PreviewPrepare shows the plan of PlanPrepare, and proposes nothing.
func (a API) PreviewPrepare(ctx context.Context, request EditRequest) (catalog.Proposal, error) {
	return a.Proposer.Preview(ctx, catalog.NewRequest(a.PlanPrepare, request).Plan)
}

// PrepareRequest asks for a project to be prepared and, by default, started.
type PrepareRequest struct {
	EditRequest
	Start *bool `json:"start,omitempty" jsonschema:"also start the project; true by default"`
}

// PlanPrepareAndStart is PlanPrepare that also starts the project, unless the request says not to.
func (a API) PlanPrepareAndStart(ctx context.Context, request PrepareRequest) (change.Plan, error) {
	start := request.Start == nil || *request.Start
	return a.planPrepare(ctx, request.EditRequest, PrepareOptions{AvoidClaimed: true, Start: start})
}

// MovePortRequest asks for one port of a project to get a number of the caller's choosing.
type MovePortRequest struct {
	EditRequest
	portfix.PortMove
}

// PlanMovePort plans to move the requested port and no other.
func (a API) PlanMovePort(ctx context.Context, request MovePortRequest) (change.Plan, error) {
	return a.planPrepare(ctx, request.EditRequest, PrepareOptions{MoveOnly: &request.PortMove})
}

// ServiceRequest names a project, or one of its services.
type ServiceRequest struct {
	projects.Query
	Service string `json:"service,omitempty" jsonschema:"only this one"`
}

// PlanStop plans to stop a project's containers, or one service's.
func (a API) PlanStop(ctx context.Context, request ServiceRequest) (change.Plan, error) {
	t, err := a.resolveTarget(ctx, request.Identifier, request.Service, projects.Flags{})
	if err != nil {
		return change.Plan{}, err
	}
	return t.planStop(ctx, request.Profiles)
}

// PlanDown plans to stop and remove a project's containers. Its volumes are kept.
func (a API) PlanDown(ctx context.Context, query projects.Query) (change.Plan, error) {
	p, err := a.resolve(ctx, query.Identifier)
	if err != nil {
		return change.Plan{}, err
	}
	return PlanDown(ctx, a.Projects, p, query.Profiles)
}

// PlanRestart plans to restart a project's running containers, or one service's.
func (a API) PlanRestart(ctx context.Context, request ServiceRequest) (change.Plan, error) {
	t, err := a.resolveTarget(ctx, request.Identifier, request.Service, projects.Flags{})
	if err != nil {
		return change.Plan{}, err
	}
	return PlanRestart(ctx, t.projects, t.project, t.service, request.Profiles)
}

// LeftoverList is what deleted checkouts have left on the engine.
type LeftoverList struct {
	Leftovers []projects.Leftover `json:"leftovers" mask:"name"`
}

// Leftovers lists what deleted checkouts have left on the engine.
func (a API) Leftovers(ctx context.Context, _ struct{}) (LeftoverList, error) {
	all, err := a.Projects.Leftovers(ctx)
	return LeftoverList{Leftovers: all}, err
}
