package compose

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"arbiter/internal/system/disk"
)

// generatedFile is the override that Arbiter adds to COMPOSE_FILE.
const generatedFile = "compose.arbiter.yaml"

// An Amendment is a change to Arbiter's section, wherever that comes to be written.
type Amendment func(*section)

// Moving is the amendment that makes the moves.
func (m *Model) Moving(moves []Move) Amendment {
	return func(s *section) {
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
	}
}

// OverrideByName drafts an amendment into the override file that Compose loads by itself,
// or into the file where Arbiter's section already is.
func (m *Model) OverrideByName(amend Amendment) (Edits, error) {
	last := m.Files[len(m.Files)-1]
	if _, ours := splitSection(m.files.contents[last]); ours != nil || m.Selection == ByName && len(m.Files) > 1 {
		return m.override(last, amend)
	}
	if m.Selection != ByName {
		return nil, ErrNotApplicable
	}
	extension := filepath.Ext(last)
	return m.override(strings.TrimSuffix(last, extension)+".override"+extension, amend)
}

// OverrideByList drafts an amendment into a generated file, and adds that to COMPOSE_FILE in the env file.
func (m *Model) OverrideByList(amend Amendment) (Edits, error) {
	path := filepath.Join(m.request.Dir, generatedFile)
	envFile := cmp.Or(m.scope.places[fileVariable].File, m.envFile())
	if m.Selection == ByShell {
		return nil, errors.New("your shell sets COMPOSE_FILE, and the shell beats .env")
	}
	if envFile == "" || slices.Contains(m.Files, path) {
		return nil, ErrNotApplicable
	}
	edits, err := m.override(path, amend)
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

// OverrideInPlace drafts an amendment as a section at the end of the last file, whatever that is.
func (m *Model) OverrideInPlace(amend Amendment) (Edits, error) {
	return m.override(m.Files[len(m.Files)-1], amend)
}

func (m *Model) override(path string, amend Amendment) (Edits, error) {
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
	amend(&s)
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
