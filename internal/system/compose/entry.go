package compose

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/compose-spec/compose-go/v2/template"
	"github.com/compose-spec/compose-go/v2/types"
	"go.yaml.in/yaml/v4"
)

// entry is one item of a ports list, as it is written.
type entry struct {
	file  string
	scope scope
	// scalar holds the host port: the item itself, or its "published" in the long syntax.
	scalar *yaml.Node
	// long holds the other fields of the long syntax.
	long *types.ServicePortConfig
}

func newEntry(file string, from source, item *yaml.Node) *entry {
	e := &entry{file: file, scope: from.scope, scalar: item}
	if item.Kind == yaml.MappingNode {
		target, _ := strconv.ParseUint(from.text(field(item, "target")), 10, 16)
		e.scalar = cmp.Or(field(item, "published"), &yaml.Node{Line: item.Line})
		e.long = &types.ServicePortConfig{
			HostIP: from.text(field(item, "host_ip")), Target: uint32(target), Protocol: cmp.Or(from.text(field(item, "protocol")), "tcp"),
		}
	}
	return e
}

// evaluate says what the entry would publish if its scalar read text, with some variables changed.
func (e *entry) evaluate(text string, changed map[string]string) ([]types.ServicePortConfig, error) {
	value, err := template.SubstituteWithOptions(text, func(name string) (string, bool) {
		if value, set := changed[name]; set {
			return value, true
		}
		return e.scope.lookup(name)
	}, template.WithoutLogging)
	if err != nil {
		return nil, err
	}
	if e.long == nil {
		return types.ParsePortConfig(value)
	}
	port := *e.long
	port.Published = value
	return []types.ServicePortConfig{port}, nil
}

// hostSpan is the host side of the entry as Compose would spell it, or "" if it has none.
func (e *entry) hostSpan(text string, changed map[string]string) string {
	ports, _ := e.evaluate(text, changed)
	first, last := uint16(65535), uint16(0)
	for _, port := range ports {
		if from, to, err := parseSpan(port.Published); err == nil && from != 0 {
			first, last = min(first, from), max(last, to)
		}
	}
	if last == 0 {
		return ""
	}
	return Span(first, last)
}

// variables maps each variable that the entry names to the text that it stands for: its value, or else its default.
func (e *entry) variables() map[string]string {
	values := map[string]string{}
	if strings.Contains(e.scalar.Value, "$") {
		for name, variable := range template.ExtractVariables(map[string]any{"": e.scalar.Value}, nil) {
			fallback, _ := e.scope.substitute(variable.DefaultValue)
			values[name] = cmp.Or(e.scope.values[name], fallback)
		}
	}
	return values
}

// lever finds the variable, and the offset in its text, whose digits are the host port.
// It tries them, which is surer than parsing the many ways to nest and join variables.
func (e *entry) lever() (name, value string, offset int) {
	values := e.variables()
	if len(values) == 0 {
		return "", "", 0
	}
	span := e.hostSpan(e.scalar.Value, nil)
	first, last, _ := parseSpan(span)
	probe := Span(first+1, last+1)
	if last == 65535 {
		probe = Span(first-1, last-1)
	}
	// A variable that is set is the one in effect, as with B in ${A:-${B}}.
	names := slices.Sorted(maps.Keys(values))
	slices.SortStableFunc(names, func(a, b string) int { return min(len(e.scope.values[b]), 1) - min(len(e.scope.values[a]), 1) })
	for _, name := range names {
		for _, at := range numberOffsets(values[name], span) {
			changed := string(splice([]byte(values[name]), at, at+len(span), probe))
			if e.hostSpan(e.scalar.Value, map[string]string{name: changed}) == probe {
				return name, values[name], at
			}
		}
	}
	return "", "", 0
}

func (e *entry) origin() Origin {
	origin := Origin{Place: Place{e.file, e.scalar.Line}}
	origin.Variable, _, _ = e.lever()
	if place := e.scope.places[origin.Variable]; e.scope.values[origin.Variable] != "" || place == Shell {
		origin.SetAt = place
	}
	return origin
}

// parseSpan reads "8080" or "8080-8082". No host port at all is 0.
func parseSpan(text string) (first, last uint16, err error) {
	from, to, isRange := strings.Cut(cmp.Or(text, "0"), "-")
	if !isRange {
		to = from
	}
	low, errLow := strconv.ParseUint(from, 10, 16)
	high, errHigh := strconv.ParseUint(to, 10, 16)
	if errLow != nil || errHigh != nil || high < low {
		return 0, 0, strconv.ErrSyntax
	}
	return uint16(low), uint16(high), nil
}
