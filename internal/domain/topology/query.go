package topology

import (
	"slices"
	"strconv"
	"strings"

	"arbiter/internal/fault"
)

// Query chooses nodes. Terms of one kind are alternatives; all kinds, and every plain word, must match.
type Query struct {
	types                     []Type
	statuses, projects, ports []string
	words                     []string
	running, troubled         bool
}

// ParseQuery reads terms such as "type:container status:exited project:shop port:5432 running broken", and plain words.
func ParseQuery(text string) (Query, error) {
	const longest = 500
	var q Query
	if len(text) > longest {
		return q, fault.New(fault.Invalid, "a query may have at most %d characters", longest)
	}
	for term := range strings.FieldsSeq(strings.ToLower(text)) {
		key, value, _ := strings.Cut(term, ":")
		_, notPort := strconv.ParseUint(value, 10, 16)
		switch plural := Type(strings.TrimSuffix(term, "s")); {
		case key == "type" && !slices.Contains(Types, Type(value)):
			return q, fault.New(fault.Invalid, "there is no resource type %q", value).Try("Use one of %v.", Types)
		case key == "type":
			q.types = append(q.types, Type(value))
		case term == "processes":
			q.types = append(q.types, Process)
		case strings.HasSuffix(term, "s") && slices.Contains(Types, plural):
			q.types = append(q.types, plural)
		case key == "status" && value != "":
			q.statuses = append(q.statuses, value)
		case key == "project" && value != "":
			q.projects = append(q.projects, value)
		case (key == "port" || key == "") && notPort == nil:
			q.ports = append(q.ports, value)
		case term == "running":
			q.running = true
		case slices.Contains([]string{"broken", "failed", "failing", "issues", "conflicts"}, term):
			q.troubled = true
		default:
			q.words = append(q.words, term)
		}
	}
	return q, nil
}

func among[T comparable](wanted []T, values ...T) bool {
	return len(wanted) == 0 || slices.ContainsFunc(values, func(value T) bool { return slices.Contains(wanted, value) })
}

// score is 0 for no match, and otherwise 3 for an exact name, 2 for the start of one, and 1 for anything else.
func (q Query) score(n *Node) int {
	var owner, ports []string
	if n.owner != nil {
		owner = []string{strings.ToLower(n.owner.Label), n.owner.Attributes.ComposeName}
	}
	for _, port := range slices.Concat(Selection{n}, n.targets(Exposes), n.served()) {
		if _, number, _ := strings.Cut(port.ResourceID, ":"); port.Type == Port {
			ports = append(ports, number)
		}
	}
	if !among(q.types, n.Type) || !among(q.statuses, n.Status) || !among(q.projects, owner...) || !among(q.ports, ports...) || q.running && !n.live || q.troubled && !n.troubled {
		return 0
	}
	a, score := n.Attributes, 1
	// Not the command: which searches succeed would give its secrets away.
	text := strings.ToLower(strings.Join(append([]string{n.ID, n.Label, a.Path, a.Image, a.Kind, a.Holder, a.Description}, n.aliases...), " "))
	for _, word := range q.words {
		if !strings.Contains(text, word) {
			return 0
		}
		for _, name := range append([]string{n.Label}, n.aliases...) {
			if name = strings.ToLower(name); name == word {
				score = 3
			} else if strings.HasPrefix(name, word) {
				score = max(score, 2)
			}
		}
	}
	return score
}

// Filter keeps what matches, with its direct neighbours.
func (s Selection) Filter(q Query) Selection {
	chosen := map[*Node]bool{}
	for _, n := range s {
		if q.score(n) > 0 {
			chosen[n] = true
			for _, e := range slices.Concat(n.out, n.in) {
				chosen[e.from], chosen[e.to] = true, true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(s), func(n *Node) bool { return !chosen[n] })
}

// Match is a node that a search found.
type Match struct {
	Score    int  `json:"score"`
	Resource Node `json:"resource"`
}

// Search lists what matches, best first.
func (s Selection) Search(q Query) []Match {
	var matches []Match
	for _, n := range s {
		if score := q.score(n); score > 0 {
			matches = append(matches, Match{score, *n})
		}
	}
	slices.SortStableFunc(matches, func(a, b Match) int { return b.Score - a.Score })
	return matches
}
