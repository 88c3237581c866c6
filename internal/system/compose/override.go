package compose

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"arbiter/internal/system/disk"
)

// generatedFile is the override that Arbiter adds to COMPOSE_FILE.
const generatedFile = "compose.arbiter.yaml"

// OverrideByName drafts the moves into the override file that Compose loads by itself,
// or into the file where Arbiter's section already is.
func (m *Model) OverrideByName(moves []Move) (Edits, error) {
	last := m.Files[len(m.Files)-1]
	if _, ours := splitSection(m.files.contents[last]); ours != nil || m.Selection == ByName && len(m.Files) > 1 {
		return m.override(last, moves)
	}
	if m.Selection != ByName {
		return nil, ErrNotApplicable
	}
	extension := filepath.Ext(last)
	return m.override(strings.TrimSuffix(last, extension)+".override"+extension, moves)
}

// OverrideByList drafts the moves into a generated file, and adds that to COMPOSE_FILE in the env file.
func (m *Model) OverrideByList(moves []Move) (Edits, error) {
	path := filepath.Join(m.request.Dir, generatedFile)
	envFile := cmp.Or(m.scope.places[fileVariable].File, m.envFile())
	if m.Selection == ByShell {
		return nil, errors.New("your shell sets COMPOSE_FILE, and the shell beats .env")
	}
	if envFile == "" || slices.Contains(m.Files, path) {
		return nil, ErrNotApplicable
	}
	edits, err := m.override(path, moves)
	if err != nil {
		return nil, err
	}
	content := m.files.contents[envFile]
	var list []string
	if a, set := lastAssignment(content, fileVariable); set {
		list = []string{string(content[a.start:a.end])}
	} else {
		for _, file := range m.Files {
			list = append(list, m.Relative(file))
		}
	}
	edits[disk.RealPath(envFile)] = setVariable(content, fileVariable, strings.Join(append(list, generatedFile), m.scope.pathSeparator()))
	return edits, nil
}

// OverrideInPlace drafts the moves as a section at the end of the last file, whatever that is.
func (m *Model) OverrideInPlace(moves []Move) (Edits, error) {
	return m.override(m.Files[len(m.Files)-1], moves)
}

func (m *Model) override(path string, moves []Move) (Edits, error) {
	content, loaded := m.files.contents[path]
	if !loaded {
		// A generated file that is no longer listed has nothing worth keeping in its section.
		content, _ = disk.Read(path)
		content, _ = splitSection(content)
	}
	s, err := parseSection(path, content)
	if err != nil {
		return nil, err
	}
	for _, move := range moves {
		items, written := s.services[move.Service]
		if !written {
			items = m.sectionItems(move.Service)
		}
		for i, item := range slices.Backward(items) {
			if item.is(move.Publication) {
				items[i] = sectionItem{item.movedTo(move.To), item.asked().first}
				break
			}
		}
		s.services[move.Service] = items
	}
	return Edits{disk.RealPath(path): s.writeInto(content)}, nil
}

func (m *Model) sectionItems(service string) []sectionItem {
	var items []sectionItem
	for _, item := range m.items[service] {
		items = append(items, sectionItem{portSpec: item.portSpec})
	}
	return items
}

// inSection reports whether a service's ports come from Arbiter's section, where nothing else may edit them.
func (m *Model) inSection(service string) bool {
	last := m.Files[len(m.Files)-1]
	s, err := parseSection(last, m.files.contents[last])
	return err == nil && s.services[service] != nil
}

// Rederived is a project whose section has been written again, in memory, because its source changed.
type Rederived struct {
	Model *Model
	File  string
	// Services are those whose ports differ from the copy in the section.
	Services []string
}

// Rederive compares Arbiter's section with the lists that it was copied from. It works even where the section
// keeps the project from loading, as after a service is renamed. It returns nil if there is nothing to write.
func Rederive(ctx context.Context, request Request) (*Rederived, error) {
	path, content, old := findSection(request)
	if len(old.services) == 0 {
		return nil, nil //nolint:nilnil // documented above
	}
	source, err := load(ctx, request, Edits{disk.RealPath(path): section{}.writeInto(content)})
	if err != nil {
		return nil, err
	}
	fresh, stale := section{services: map[string][]sectionItem{}}, []string(nil)
	for _, name := range slices.Sorted(maps.Keys(old.services)) {
		var copied []portSpec
		for _, item := range old.services[name] {
			copied = append(copied, item.asked())
		}
		if slices.Equal(singles(copied), singles(source.specsAfter(name, nil))) {
			fresh.services[name] = old.services[name]
			continue
		}
		stale = append(stale, name)
		if items := source.sectionItems(name); carryMoves(old.services[name], items) {
			fresh.services[name] = items
		}
	}
	if len(stale) == 0 {
		return nil, nil //nolint:nilnil // documented above
	}
	model, err := load(ctx, request, Edits{disk.RealPath(path): fresh.writeInto(content)})
	return &Rederived{Model: model, File: path, Services: stale}, err
}

// findSection is silent about errors: a plain load reports them, and a section edited by hand is the user's.
func findSection(request Request) (path string, content []byte, s section) {
	files, _ := newFileSet(nil)
	found, err := discover(request, files)
	if err != nil {
		return "", nil, section{}
	}
	path = found.files[len(found.files)-1]
	if s, err = parseSection(path, files.contents[path]); err != nil {
		return "", nil, section{}
	}
	return path, files.contents[path], s
}

// carryMoves repeats the old moves on the ports that are still there, and reports whether any is.
func carryMoves(old, items []sectionItem) (carried bool) {
	for _, moved := range old {
		match := func(anyAddress bool) int {
			return slices.IndexFunc(items, func(item sectionItem) bool {
				asked := moved.asked()
				if anyAddress {
					asked.hostIP = item.hostIP
				}
				return moved.was != 0 && item.was == 0 && item.identity() == asked.identity()
			})
		}
		i := match(false)
		if i < 0 {
			i = match(true)
		}
		if i >= 0 {
			items[i], carried = sectionItem{items[i].movedTo(moved.first), moved.was}, true
		}
	}
	return carried
}
