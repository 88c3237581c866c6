package compose

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"arbiter/internal/system/disk"
)

// ErrNotApplicable means that a way of editing has nothing to work on, as with a variable for a port that has none.
var ErrNotApplicable = errors.New("not applicable")

// patch replaces some bytes of a file, or with a variable set, appends an assignment.
type patch struct {
	path       string
	start, end int
	text       string
	variable   string
}

// SetVariables drafts the moves as new values for the ports' variables, in the env files that feed them.
func (m *Model) SetVariables(moves []Move) (Edits, error) { return m.draft(moves, m.variablePatch) }

// ChangeDigits drafts the moves as changes to the digits in the Compose files.
func (m *Model) ChangeDigits(moves []Move) (Edits, error) { return m.draft(moves, m.digitsPatch) }

func (m *Model) draft(moves []Move, patchFor func(Move, *entry) (patch, error)) (Edits, error) {
	var patches []patch
	for _, move := range moves {
		i := slices.IndexFunc(m.items[move.Service], func(item portItem) bool { return item.is(move.Publication) })
		if i < 0 || m.items[move.Service][i].entry == nil || m.inSection(move.Service) {
			return nil, ErrNotApplicable
		}
		p, err := patchFor(move, m.items[move.Service][i].entry)
		if err != nil {
			return nil, err
		}
		patches = append(patches, p)
	}
	return m.apply(patches), nil
}

// apply works from the end of each file, so that no patch shifts another. Of two at one spot the first wins; the proof judges the result.
func (m *Model) apply(patches []patch) Edits {
	slices.SortStableFunc(patches, func(a, b patch) int { return cmp.Or(strings.Compare(a.path, b.path), b.start-a.start) })
	patches = slices.CompactFunc(patches, func(a, b patch) bool { return a.path == b.path && a.start == b.start && a.variable == b.variable })
	edits := Edits{}
	for _, p := range patches {
		content, started := edits[disk.RealPath(p.path)]
		if !started {
			content = m.files.contents[p.path]
		}
		if p.variable != "" {
			edits[disk.RealPath(p.path)] = setVariable(content, p.variable, p.text)
		} else {
			edits[disk.RealPath(p.path)] = splice(content, p.start, p.end, p.text)
		}
	}
	return edits
}

func (m *Model) variablePatch(move Move, e *entry) (patch, error) {
	name, value, offset := e.lever()
	from, to := Span(move.First, move.Last), Span(move.To, move.ToLast())
	setAt := move.Origin.SetAt
	switch {
	case name == "" || !strings.HasPrefix(value[offset:], from):
		return patch{}, ErrNotApplicable
	case setAt == Shell:
		return patch{}, fmt.Errorf("your shell sets %s, and the shell beats .env", name)
	case setAt == Place{}:
		path := cmp.Or(e.scope.places[name].File, m.envFile())
		if path == "" {
			return patch{}, ErrNotApplicable
		}
		return patch{path: path, start: -1, variable: name, text: string(splice([]byte(value), offset, offset+len(from), to))}, nil
	}
	content := m.files.contents[setAt.File]
	a, _ := lastAssignment(content, name)
	written, meant := numberOffsets(string(content[a.start:a.end]), from), numberOffsets(value, from)
	if len(written) != len(meant) {
		return patch{}, fmt.Errorf("%s is made of other variables", name)
	}
	start := a.start + written[slices.Index(meant, offset)]
	return patch{path: setAt.File, start: start, end: start + len(from), text: to}, nil
}

// envFile is where a new variable goes, or "" if Compose is told to read none.
func (m *Model) envFile() string {
	names, _ := envFilesOf(m.request.Shell)
	if len(names) == 0 {
		return ""
	}
	return source{dir: m.request.Dir}.resolve(names[len(names)-1])
}

func (m *Model) digitsPatch(move Move, e *entry) (patch, error) {
	from, to := Span(move.First, move.Last), Span(move.To, move.ToLast())
	content, text := m.files.contents[e.file], e.scalar.Value
	// The node's position is that of its quote, tag or anchor. With escapes or folding the text is not there as it is.
	node := offsetOf(content, e.scalar.Line, e.scalar.Column)
	line, _, _ := bytes.Cut(content[node:], []byte("\n"))
	within := bytes.Index(line, []byte(text))
	for _, at := range numberOffsets(text, from) {
		changed := string(splice([]byte(text), at, at+len(from), to))
		if within >= 0 && e.hostSpan(changed, nil) == to {
			start := node + within + at
			return patch{path: e.file, start: start, end: start + len(from), text: to}, nil
		}
	}
	return patch{}, ErrNotApplicable
}

// Relative shortens a path for a message, if it lies inside the project.
func (m *Model) Relative(path string) string { return disk.Relative(m.request.Dir, path) }
