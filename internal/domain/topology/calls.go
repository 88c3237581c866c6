package topology

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"arbiter/internal/system/compose"
	"arbiter/internal/system/docker"
	"arbiter/internal/system/host"
)

// caller is a service, a container or a project, with the addresses in its variables and its own names on each network.
type caller struct {
	node     *Node
	calls    []compose.Call
	networks map[string][]string
}

func (b *builder) addCaller(n *Node, c docker.Container) {
	details := b.details[c.ID]
	b.listen(caller{n, compose.CallsIn(details.Env), details.Aliases})
}

func (b *builder) listen(c caller) {
	b.callers = append(b.callers, c)
	for network, names := range c.networks {
		for _, name := range names {
			key := [2]string{network, strings.ToLower(name)}
			b.hosts[key] = append(b.hosts[key], c.node)
		}
	}
}

// addCalls finds the dependencies that nobody has declared, which are the only kind between projects.
func (b *builder) addCalls() {
	for _, c := range b.callers {
		_, onHost := c.networks["host"]
		for _, call := range c.calls {
			detail := "by " + call.Variable
			switch {
			case call.IsToHost() && call.Port != 0 && c.node.Type != Project:
				link(c.node, Calls, b.port(string(host.TCP), call.Port), detail)
			case call.IsLocal() && (onHost || c.node.Type == Project):
				if port := b.find(Port, fmt.Sprint("tcp:", call.Port)); port != nil && !port.isFor(c.node.owner) {
					link(c.node, Calls, port, detail)
				}
			default:
				for _, callee := range b.resolve(c, call.Host) {
					link(c.node, Calls, callee, detail)
				}
			}
		}
	}
}

func (n *Node) isFor(project *Node) bool {
	return project != nil && slices.ContainsFunc(slices.Concat(n.holders(), n.sources(Exposes)), func(other *Node) bool { return other.owner == project })
}

// resolve takes a name to mean the project's own service if it has one, although Docker might answer with another's.
func (b *builder) resolve(c caller, name string) []*Node {
	var found []*Node
	for _, network := range slices.Sorted(maps.Keys(c.networks)) {
		found = append(found, b.hosts[[2]string{network, name}]...)
	}
	if own := slices.DeleteFunc(slices.Clone(found), func(n *Node) bool { return n.owner != c.node.owner }); len(own) > 0 {
		return own
	}
	return found
}

// Need is something that a service depends on or calls.
type Need struct {
	*Node
	// Declared is true for depends_on. Otherwise How says how the call is known.
	Declared bool
	How      string
	// Words are what a log would call it.
	Words []string
}

// NeedsOf lists what a service needs. A port stands for the service behind it, if there is one.
func (g *Graph) NeedsOf(projectID, service string) []Need {
	n := g.find(Service, projectID+":"+service)
	if n == nil {
		return nil
	}
	var needs []Need
	for _, e := range n.out {
		need := Need{e.to, e.Relationship == DependsOn, e.Detail, append([]string{strings.TrimPrefix(e.Detail, "by "), e.to.Label}, e.to.aliases...)}
		if behind := e.to.sources(Exposes); len(behind) == 1 && !e.to.live {
			need.Node = behind[0]
		}
		if (need.Declared || e.Relationship == Calls) && !slices.ContainsFunc(needs, func(other Need) bool { return other.Node == need.Node }) {
			needs = append(needs, need)
		}
	}
	return needs
}

// IsWell reports whether it runs, listens or has done its work.
func (n *Node) IsWell() bool {
	return n.live && (!n.troubled || n.Type == Port) || n.Status == Finished
}

// ServiceOf is its name if it is a service of the project, and otherwise empty.
func (n *Node) ServiceOf(projectID string) string {
	if name, is := strings.CutPrefix(n.ID, idOf(Service, projectID+":")); is {
		return name
	}
	return ""
}
