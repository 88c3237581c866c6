package topology

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"arbiter/internal/domain/builds"
	"arbiter/internal/domain/containers"
	"arbiter/internal/domain/projects"
	"arbiter/internal/system/compose"
	"arbiter/internal/system/disk"
	"arbiter/internal/system/docker"
	"arbiter/internal/system/helper"
)

// builder adds what the engine has, then what the files say, then what the host runs, and last who calls whom.
type builder struct {
	*Graph
	projects.Estate
	shell   map[string]string
	details map[string]docker.Details
	// byTag finds images, byDir projects, and hosts what a name leads to on a network.
	byTag, byDir map[string]*Node
	hosts        map[[2]string][]*Node
	callers      []caller
}

// Build looks at the machine. Without an engine the graph has the rest, and a warning.
func Build(ctx context.Context, s *projects.Service) (*Graph, error) {
	estate, err := s.Estate(ctx)
	if err != nil {
		return nil, err
	}
	b := &builder{
		Graph: &Graph{Warnings: estate.Warnings, byID: map[string]*Node{}}, Estate: estate, shell: s.Shell,
		details: map[string]docker.Details{}, byTag: map[string]*Node{}, byDir: map[string]*Node{}, hosts: map[[2]string][]*Node{},
	}
	if estate.Snapshot.EngineError == nil {
		if err := b.addEngine(ctx, &containers.Service{Engine: s.Ports.Engine, Secrets: s.Secrets}); err != nil {
			return nil, err
		}
	}
	for _, d := range estate.Deployments {
		b.addProject(d)
	}
	b.addStrays()
	b.addHost()
	b.addCalls()
	b.settle()
	return b.Graph, nil
}

func (b *builder) addEngine(ctx context.Context, s *containers.Service) error {
	all := slices.DeleteFunc(slices.Clone(b.Snapshot.Containers), helper.Is)
	details := make([]docker.Details, len(all))
	var images []docker.Image
	var volumes []docker.Volume
	var networks []docker.Network
	var group errgroup.Group
	group.SetLimit(8)
	group.Go(func() (err error) { images, err = s.Engine.Images(ctx); return err })
	group.Go(func() (err error) { volumes, err = s.Engine.Volumes(ctx); return err })
	group.Go(func() (err error) { networks, err = s.Engine.Networks(ctx); return err })
	for i, c := range all {
		group.Go(func() error {
			details[i], _ = s.Inspect(ctx, c) // one that has just gone keeps what the listing said
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, image := range slices.DeleteFunc(images, func(i docker.Image) bool { return helper.Labelled(i.Labels) }) {
		n := b.node(Image, image.ID, image.Name())
		n.Status, n.Attributes.Bytes = Unused, image.Bytes
		for _, tag := range image.Tags {
			b.byTag[tag], n.aliases = n, append(n.aliases, tag, strings.TrimSuffix(tag, ":latest"))
		}
	}
	for _, v := range volumes {
		n := b.node(Volume, v.Name, v.Name)
		if n.Status, n.Attributes = Unused, (Attributes{Driver: v.Driver, ComposeName: v.Project}); v.Anonymous() {
			n.Label = docker.ShortID(v.Name)
		}
	}
	for _, network := range networks {
		n := b.node(Network, network.Name, network.Name)
		n.Status, n.aliases = Unused, []string{network.ID}
		n.Attributes = Attributes{Driver: network.Driver, ComposeName: network.Project, Subnets: strings.Trim(fmt.Sprint(network.Subnets), "[]")}
	}
	for i, c := range all {
		b.details[c.ID] = details[i]
		b.addContainer(c, details[i])
	}
	for _, c := range all {
		for _, id := range b.details[c.ID].Joins {
			link(b.find(Container, c.ID), DependsOn, b.find(Container, id), "lives in its namespaces")
		}
	}
	return nil
}

func (b *builder) addContainer(c docker.Container, d docker.Details) {
	n := b.node(Container, c.ID, c.Name)
	n.Status, n.live = cmp.Or(d.Condition(), string(c.State)), c.State.Up()
	n.troubled = d.Health == docker.Unhealthy || c.State == docker.Restarting || d.Error != "" || d.Crashed()
	n.Attributes = Attributes{Image: c.Image, Command: c.Command, ExitCode: d.ExitCode, ComposeName: c.Project()}
	used := func(relationship Relationship, other *Node, detail string) {
		if link(n, relationship, other, detail); other != nil {
			other.Status = InUse
		}
	}
	used(Uses, b.find(Image, c.ImageID), "")
	for _, m := range c.Mounts {
		if m.Type == docker.VolumeMount {
			used(Mounts, b.find(Volume, m.Source), m.Target)
		}
	}
	for _, network := range slices.Sorted(maps.Keys(c.Networks)) {
		used(ConnectedTo, b.find(Network, network), "")
	}
}

func (b *builder) addProject(d projects.Deployment) {
	p := b.node(Project, d.ID, d.Name)
	p.owner, p.Attributes, p.aliases, b.byDir[d.Path] = p, Attributes{Path: d.Path, ComposeName: d.ComposeName}, []string{d.Path, d.ComposeName}, p
	for _, service := range d.Summary.Services {
		if service.Active || slices.ContainsFunc(d.Containers, func(c docker.Container) bool { return c.Service() == service.Name }) {
			b.service(p, service.Name)
		}
	}
	b.addContainersOf(p, d.Containers)
	for _, path := range builds.DockerfilePaths(d.Path, d.Summary) {
		n := b.node(Dockerfile, path, d.Name+"/"+disk.Relative(d.Path, path))
		n.Attributes.Path, n.aliases = path, append(n.aliases, disk.Relative(d.Path, path))
		p.adopt(n, true)
	}
	for _, service := range d.Summary.Services {
		if n := b.find(Service, d.ID+":"+service.Name); n != nil {
			b.describeService(n, service, d)
		}
	}
	b.callers = append(b.callers, caller{node: p, calls: d.Summary.Calls})
	b.addTargets(p, d)
}

func (b *builder) service(p *Node, name string) *Node {
	n := b.node(Service, p.ResourceID+":"+name, p.Label+"/"+name)
	n.aliases = []string{name, p.Attributes.ComposeName + "/" + name}
	p.adopt(n, true)
	return n
}

func (b *builder) addContainersOf(p *Node, all []docker.Container) {
	for _, c := range all {
		n, s := b.find(Container, c.ID), b.service(p, c.Service())
		p.adopt(n, false)
		link(s, Runs, n, "")
		b.addCaller(s, c)
	}
	for _, c := range all {
		for _, needed := range slices.Sorted(maps.Keys(c.DependsOn())) {
			other := b.find(Service, p.ResourceID+":"+needed)
			if link(b.service(p, c.Service()), DependsOn, other, ""); other != nil && c.DependsOn()[needed] == docker.Completed {
				other.job = true
			}
		}
	}
}

// describeService adds what the files say. What a service's containers really have is on those.
func (b *builder) describeService(n *Node, service compose.Service, d projects.Deployment) {
	n.Attributes.Image, n.job = service.Image, service.Job
	link(n, BuiltFrom, b.find(Dockerfile, service.Dockerfile), "")
	for _, needed := range service.DependsOn {
		link(n, DependsOn, b.find(Service, d.ID+":"+needed), "")
	}
	for _, p := range d.Summary.Ports {
		// A long range is shown by its first port, and by those that are in use.
		if p.Service == service.Name {
			link(n, Exposes, b.port(p.Protocol, p.First), fmt.Sprint(p.Target))
		}
	}
	if len(n.targets(Runs)) > 0 {
		return
	}
	declared := func(t Type, name string) *Node {
		other := b.node(t, name, name)
		if other.Status == "" {
			other.Status = Absent
		}
		return other
	}
	if tag := docker.Tag(service.Image); service.Image != "" && b.byTag[tag] == nil {
		link(n, Uses, declared(Image, tag), "")
	} else {
		link(n, Uses, b.byTag[tag], "")
	}
	for _, m := range service.Mounts {
		if m.Type == docker.VolumeMount && m.Source != "" {
			link(n, Mounts, declared(Volume, m.Source), m.Target)
		}
	}
	for _, network := range slices.Sorted(maps.Keys(service.Networks)) {
		link(n, ConnectedTo, declared(Network, network), "")
	}
	b.listen(caller{n, service.Calls, service.Networks})
}

func (b *builder) addTargets(p *Node, d projects.Deployment) {
	m, err := builds.ReadMakefile(d.Path, b.shell)
	if err != nil {
		b.Graph.Warnings = append(b.Graph.Warnings, fmt.Sprintf("The Make targets of %s are unknown: %v.", d.Name, err))
	}
	targets := builds.Targets(m)
	for _, t := range targets {
		n := b.node(MakeTarget, d.ID+":"+t.Name, d.Name+"/make "+t.Name)
		n.Attributes, n.aliases = Attributes{Path: t.File, Line: t.Line, Risk: t.Risk, Description: t.Description}, []string{t.Name, d.Name + "/" + t.Name}
		p.adopt(n, true)
	}
	for _, t := range targets {
		for _, needed := range t.Dependencies {
			link(b.find(MakeTarget, d.ID+":"+t.Name), DependsOn, b.find(MakeTarget, d.ID+":"+needed), "")
		}
	}
}

// addStrays adds the containers of no known project. Those that Compose made get a project from their labels.
func (b *builder) addStrays() {
	strays := map[string][]docker.Container{}
	for _, c := range b.Snapshot.Containers {
		switch n := b.find(Container, c.ID); {
		case n == nil || n.owner != nil:
		case c.Project() == "" || c.OneOff():
			b.byDir[c.RealDir()].adopt(n, true)
			b.addCaller(n, c)
		default:
			strays[c.Project()] = append(strays[c.Project()], c)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(strays)) {
		p, dir := b.node(Project, "runtime:"+name, name), strays[name][0].RealDir()
		if p.owner, p.Attributes = p, (Attributes{Path: dir, ComposeName: name}); b.byDir[dir] == nil && filepath.IsAbs(dir) {
			b.byDir[dir] = p
		}
		b.addContainersOf(p, strays[name])
	}
}

// settle works out statuses and owners from the edges.
func (b *builder) settle() {
	byComposeName := map[string]*Node{}
	for _, n := range b.nodes {
		if n.Type == Service {
			n.settleService()
		} else if n.Type == Project && byComposeName[n.Attributes.ComposeName] == nil {
			byComposeName[n.Attributes.ComposeName] = n
		}
	}
	delete(byComposeName, "")
	for _, n := range b.nodes {
		switch n.Type {
		case Project:
			n.settleProject()
		case Volume, Network:
			byComposeName[n.Attributes.ComposeName].adopt(n, len(n.in) == 0)
		case Port:
			n.settlePort()
		default:
		}
	}
	slices.SortStableFunc(b.nodes, func(x, y *Node) int { return slices.Index(Types, x.Type) - slices.Index(Types, y.Type) })
}

func (n *Node) settleService() {
	all := n.targets(Runs)
	n.live = slices.ContainsFunc(all, isLive)
	switch i := slices.IndexFunc(all, func(c *Node) bool { return c.troubled }); {
	case i >= 0:
		n.Status, n.troubled = all[i].Status, true
	case n.live:
		n.Status = Running
	case len(all) == 0:
		n.Status = Absent
	default:
		n.Status = Stopped
	}
	if !n.live && !n.troubled && len(all) > 0 && n.job {
		n.Status = Finished
	}
}

func (n *Node) settleProject() {
	down := false
	for _, part := range n.targets(Owns) {
		n.live, n.troubled = n.live || part.live, n.troubled || part.troubled
		down = down || part.Type == Service && !part.live && part.Status != Finished
	}
	if n.Status = Stopped; n.live && (down || n.troubled) {
		n.Status = Partial
	} else if n.live {
		n.Status = Running
	}
}
