package lifecycle

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"arbiter/internal/change"
	"arbiter/internal/domain/projects"
	"arbiter/internal/fault"
	"arbiter/internal/system/compose"
	"arbiter/internal/system/docker"
)

// Group is some services of one Compose project, and how to run Compose on them. Each step that runs Compose embeds one.
type Group struct {
	Program compose.CLI `json:"program"`
	// WorkingDirs are the checkout's, as in projects.Checkout. Containers from any other directory are never touched.
	WorkingDirs []string `json:"homes"`
	Members     []Member `json:"members"`
	// DependsOn is the whole project's dependency graph.
	DependsOn map[string][]string `json:"depends_on"`
	// StatesAtPlan has the state of every service when the plan was made. It is nil in an inverse, which accepts any state.
	StatesAtPlan map[string]projects.State `json:"found"`
	// Timeout is how long the members may take to become healthy.
	Timeout time.Duration `json:"patience"`
	// UpFlags are added to each docker compose up.
	UpFlags []string `json:"up_flags,omitempty"`
}

// newGroup returns a checkout's group, with no members yet.
func newGroup(s *projects.Service, c *projects.Checkout, profiles []string) Group {
	g := Group{
		Program: s.Program(c, profiles), WorkingDirs: c.WorkingDirs,
		DependsOn: map[string][]string{}, StatesAtPlan: projects.StatesByService(c.Containers), Timeout: s.HealthTimeout,
	}
	for _, service := range c.Summary.Services {
		g.DependsOn[service.Name] = service.DependsOn
	}
	return g
}

// LoadGroup returns what a project's files say now, and a group with no members that finds the project's containers.
func LoadGroup(ctx context.Context, s *projects.Service, p projects.Project, profiles []string) (*compose.Summary, Group, error) {
	model, err := s.Load(ctx, p, profiles)
	if err != nil {
		return nil, Group{}, err
	}
	all, _ := s.Ports.Engine.Containers(ctx) // without an engine, the Compose name is the one that the files give
	return &model.Summary, newGroup(s, projects.NewCheckout(p, &model.Summary, all), profiles), nil
}

// filter returns a group with copies of the members that keep accepts. As an inverse must, the group accepts any state.
func (g Group) filter(keep func(Member) bool) Group {
	var members []Member
	for _, m := range g.Members {
		if keep(m) {
			members = append(members, m)
		}
	}
	g.Members, g.StatesAtPlan = members, nil
	return g
}

// update returns a group whose members are copies that edit has changed.
func (g Group) update(edit func(*Member)) Group {
	g.Members = slices.Clone(g.Members)
	for i := range g.Members {
		edit(&g.Members[i])
	}
	return g
}

func (g Group) names() []string {
	var names []string
	for _, m := range g.Members {
		names = append(names, m.Name)
	}
	return names
}

// subjects identifies the members in a step's list of what it disrupts.
func (g Group) subjects() []change.Subject {
	var all []change.Subject
	for _, m := range g.Members {
		all = append(all, change.Subject{Type: "service", ID: g.Program.Name + "/" + m.Name})
	}
	return all
}

// label names the members for a message, as in "db and web of shop".
func (g Group) label() string { return joinNames(g.names()) + " of " + g.Program.Name }

// runCompose runs a Compose command on the named services, or with none on the whole project.
func (g Group) runCompose(ctx context.Context, run *change.Run, services []string, args ...string) error {
	learnSecrets(run, g.Program)
	run.Secrets.KeepNames(g.names()...)
	report := func(container, state string) { run.ReportContainer(container+" "+state, false) }
	return g.Program.RunAndReport(ctx, run.LogOutput, report, slices.Concat(args, []string{"--"}, services)...)
}

// learnSecrets has the project's variables masked, since Compose's own messages can quote their values.
func learnSecrets(run *change.Run, program compose.CLI) {
	for _, values := range program.Request().EnvValues() {
		run.Secrets.LearnVariables(values)
	}
	run.Secrets.LearnVariables(program.Shell)
}

// byLabel makes Compose find the containers by their labels, and not read the files.
func (g Group) byLabel() Group {
	g.Program.ByLabel = true
	return g
}

// upFlags also spells out the replicas, because an inverse may have more containers to bring back than the files ask for.
func (g Group) upFlags() []string {
	flags := slices.Clone(g.UpFlags)
	for _, m := range g.Members {
		if m.Replicas > 1 {
			flags = append(flags, fmt.Sprintf("--scale=%s=%d", m.Name, m.Replicas))
		}
	}
	return flags
}

// Containers lists all of the project's containers as they are now. It fails if another checkout has some under the same name.
func (g Group) Containers(ctx context.Context) ([]docker.Container, error) {
	engine := docker.Open(ctx, g.Program.Endpoint)
	defer engine.Close()
	named, err := engine.ContainersWithLabel(ctx, docker.ProjectLabel, g.Program.Name)
	if err != nil {
		return nil, err
	}
	own, foreign := projects.SplitByDir(g.Program.Name, g.WorkingDirs, named)
	return own, projects.RefuseForeign(fault.Stale, foreign)
}

// Ready implements change.Step. The services must be as the plan found them, or the step's inverse would be wrong.
func (g Group) Ready(ctx context.Context, _ []change.Step) error {
	own, err := g.Containers(ctx)
	if err != nil {
		return err
	}
	if g.StatesAtPlan != nil && !maps.Equal(projects.StatesByService(own), g.StatesAtPlan) {
		return fault.New(fault.Stale, "containers of %s were started, stopped or removed after the plan was made", g.Program.Name)
	}
	return nil
}
