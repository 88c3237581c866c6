package compose

import (
	"bytes"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// loopbackAddress matches localhost:PORT in its three spellings. Its groups are any URL scheme and user, the host, and the port.
var loopbackAddress = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(://(?:[^\s/]*@)?|^|[^\w.-])(localhost|127\.0\.0\.1|\[::1\]):(\d+)`)
})

var loopbackVariable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`://(?:[^\s/]*@)?(?:localhost|127\.0\.0\.1|\[::1\]):(\$\{[^{}]*\}|\$\w+)`)
})

// Redirect rewrites the port of each localhost address in a value.
func Redirect(value string, to func(port string) string) string {
	return loopbackAddress().ReplaceAllStringFunc(value, func(address string) string {
		colon := strings.LastIndexByte(address, ':') + 1
		return address[:colon] + to(address[colon:])
	})
}

// redirects maps the old host port of each move to the new, where localhost:OLD meant that publication and now means nothing of the project's.
func (m *Model) redirects(moves []Move) map[string]string {
	redirects := map[string]string{}
	for _, move := range moves {
		if !move.onLoopback() {
			continue
		}
		for offset := range move.Size() {
			old := move.First + uint16(offset)
			stays := slices.ContainsFunc(m.Ports, func(p Publication) bool {
				return p.Active && p.onLoopback() && p.First <= old && old <= p.Last &&
					!slices.ContainsFunc(moves, func(other Move) bool { return other.same(p) })
			})
			if _, taken := redirects[Span(old, old)]; !stays && !taken {
				redirects[Span(old, old)] = strconv.Itoa(int(move.To) + offset)
			}
		}
	}
	return redirects
}

func (p Publication) onLoopback() bool {
	addr, err := netip.ParseAddr(p.HostIP)
	return p.Protocol == "tcp" && (err != nil || addr.IsLoopback() || addr.IsUnspecified())
}

func (p Publication) same(other Publication) bool {
	p.Origin, other.Origin = Origin{}, Origin{}
	return p == other
}

// Link is a variable in an env file with localhost URLs that lead to a port that moved.
type Link struct {
	Variable string
	Place    Place
	patches  []patch
}

// Links finds the URLs that should follow moves that took the earlier model to this one.
func (m *Model) Links(earlier *Model, moves []Move) []Link {
	redirects := earlier.redirects(moves)
	var links []Link
	for _, name := range slices.Sorted(maps.Keys(m.scope.places)) {
		link := Link{Variable: name, Place: m.scope.places[name]}
		content := m.files.contents[link.Place.File]
		if !bytes.Contains(content, []byte("://")) {
			continue
		}
		a, _ := lastAssignment(content, name)
		value := content[a.start:a.end]
		for _, at := range loopbackAddress().FindAllSubmatchIndex(value, -1) {
			if to, moved := redirects[string(value[at[6]:at[7]])]; moved && bytes.HasPrefix(value[at[2]:], []byte("://")) {
				link.patches = append(link.patches, patch{path: link.Place.File, start: a.start + at[6], end: a.start + at[7], text: to})
			}
		}
		// A port that is spelled as a variable has to be spelled out, if the variable itself could not be changed.
		for _, at := range loopbackVariable().FindAllSubmatchIndex(value, -1) {
			port, _ := m.scope.substitute(string(value[at[2]:at[3]]))
			if to, moved := redirects[port]; moved {
				link.patches = append(link.patches, patch{path: link.Place.File, start: a.start + at[2], end: a.start + at[3], text: to})
			}
		}
		if len(link.patches) > 0 {
			links = append(links, link)
		}
	}
	return links
}

// Follow drafts the new ports into the links.
func (m *Model) Follow(links []Link) Edits {
	var patches []patch
	for _, link := range links {
		patches = append(patches, link.patches...)
	}
	return m.apply(patches)
}
