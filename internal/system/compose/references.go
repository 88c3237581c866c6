package compose

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/template"
	"go.yaml.in/yaml/v4"
)

// Reference is one use of a variable in a Compose file.
type Reference struct {
	Name string
	Place
	// Service is empty outside any, and Field is the key of the service or of the file under which it is.
	Service, Field string
	Default        string
	// Unmet means that it has no value and nothing stands in for one. With Required, Compose refuses to go on.
	Unmet, Required bool
}

// References finds the variables that a project's files use. It works on a project that does not load, as far as its files can be followed.
func References(request Request) []Reference {
	files, _ := newFileSet(nil)
	found, err := discover(request, files)
	if err != nil {
		return nil
	}
	trace := newTracer(files)
	trace.references = map[Reference]bool{}
	for _, path := range found.files {
		_ = trace.file(source{path, filepath.Dir(found.files[0]), found.scope}, nil) // Load says what is wrong
	}
	return slices.SortedFunc(maps.Keys(trace.references), func(a, b Reference) int {
		return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line, strings.Compare(a.Name, b.Name), strings.Compare(a.Service, b.Service))
	})
}

// refer notes the variables under a mapping, if the tracer has been asked to. Extensions count only where they are used.
func (t *tracer) refer(from source, service string, mapping *yaml.Node) {
	if t.references == nil {
		return
	}
	for key, value := range fields(mapping) {
		visited := map[*yaml.Node]bool{}
		var walk func(node *yaml.Node)
		walk = func(node *yaml.Node) {
			if node = dealias(node); visited[node] {
				return
			}
			visited[node] = true
			for _, r := range from.referencesIn(node) {
				r.Service, r.Field = service, key
				t.references[r] = true
			}
			for _, child := range node.Content {
				walk(child)
			}
		}
		if key != "services" && !strings.HasPrefix(key, "x-") {
			walk(value)
		}
	}
}

func (s source) referencesIn(node *yaml.Node) []Reference {
	if !strings.Contains(node.Value, "$") {
		return nil
	}
	var all []Reference
	text := strings.ReplaceAll(node.Value, "$$", "")
	for name, variable := range template.ExtractVariables(map[string]any{"": node.Value}, nil) {
		r := Reference{Name: name, Place: Place{s.path, node.Line}, Default: variable.DefaultValue}
		value, set := s.scope.lookup(name)
		spelled := func(after string) bool {
			return regexp.MustCompile(`\$\{?` + regexp.QuoteMeta(name) + after).MatchString(text)
		}
		r.Required = !set && spelled(`:?\?`) || value == "" && spelled(`:\?`)
		r.Unmet = r.Required || !set && spelled(`([^\w:+?-]|$)|\$`+regexp.QuoteMeta(name)+`\b`) && s.showsIn(name, node.Value)
		all = append(all, r)
	}
	return all
}

// showsIn is false for a variable that is only the default of another that is set.
func (s source) showsIn(name, text string) bool {
	const mark = "\x00"
	result, err := template.SubstituteWithOptions(text, func(other string) (string, bool) {
		if other == name {
			return mark, true
		}
		return s.scope.lookup(other)
	}, template.WithoutLogging)
	return err != nil || strings.Contains(result, mark)
}
