package compose

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"arbiter/internal/system/disk"
)

// fileSet reads a project's files and remembers them.
//
// compose-go reads included, extended and env files from the disk by itself. So a model with edits is loaded from
// a private mirror: each file is copied there, edited, just before compose-go needs it. "Seen" paths are the
// ones that compose-go is given; without edits they are the real ones.
type fileSet struct {
	edits    Edits
	mirror   string
	contents map[string][]byte
	missing  map[string]bool
}

func newFileSet(edits Edits) (*fileSet, error) {
	set := &fileSet{edits: edits, contents: map[string][]byte{}, missing: map[string]bool{}}
	if len(edits) == 0 {
		return set, nil
	}
	var err error
	set.mirror, err = os.MkdirTemp("", "arbiter-proof-")
	return set, err
}

func (s *fileSet) discardMirror() {
	if s.mirror != "" {
		_ = os.RemoveAll(s.mirror)
	}
}

func (s *fileSet) seen(path string) string { return s.mirror + path }

// unmirror turns seen paths, wherever they occur in the text, back into real ones.
func (s *fileSet) unmirror(text string) string {
	if s.mirror == "" {
		return text
	}
	return strings.ReplaceAll(text, s.mirror, "")
}

func (s *fileSet) editOf(path string) (content []byte, edited bool) {
	if len(s.edits) == 0 { // following links costs more than reading the file
		return nil, false
	}
	content, edited = s.edits[disk.RealPath(path)]
	return content, edited
}

// read returns the file at a seen path. The error is fs.ErrNotExist for a missing one.
func (s *fileSet) read(seen string) ([]byte, error) {
	path := s.unmirror(seen)
	content, edited := s.editOf(path)
	if edited && path == seen {
		return nil, fmt.Errorf("%s is named by its absolute path, so an edit to it cannot be tried out", path)
	}
	var err error
	if !edited {
		content, err = disk.Read(path)
	} else if content == nil {
		err = &fs.PathError{Op: "read", Path: path, Err: syscall.ENOENT}
	}
	if err != nil {
		s.missing[path] = errors.Is(err, fs.ErrNotExist)
		return nil, err
	}
	s.contents[path] = content
	if path == seen {
		return content, nil
	}
	if err := os.MkdirAll(filepath.Dir(seen), 0o700); err != nil {
		return nil, err
	}
	return content, os.WriteFile(seen, content, 0o600)
}

func (s *fileSet) inputs() []disk.Pin {
	var inputs []disk.Pin
	for path, content := range s.contents {
		inputs = append(inputs, disk.PinContent(path, content))
	}
	for path, missing := range s.missing {
		if missing {
			inputs = append(inputs, disk.Pin{Path: path})
		}
	}
	slices.SortFunc(inputs, func(a, b disk.Pin) int { return strings.Compare(a.Path, b.Path) })
	return inputs
}

// usedShell keeps Compose's own variables and those that any file so much as names.
// That covers interpolation, bare "environment" entries and secrets alike.
func (s *fileSet) usedShell(shell map[string]string) map[string]string {
	used := maps.Clone(shell)
	maps.DeleteFunc(used, func(name, _ string) bool { return !strings.HasPrefix(name, "COMPOSE_") })
	if used == nil {
		used = map[string]string{}
	}
	separates := func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
	}
	for _, content := range s.contents {
		for word := range bytes.FieldsFuncSeq(content, separates) {
			// PWD is always the project's directory, and a shell sets _ to whatever ran last.
			if value, set := shell[string(word)]; set && string(word) != "PWD" && string(word) != "_" {
				used[string(word)] = value
			}
		}
	}
	return used
}

// Current reports whether loading the project again, from this shell, would give the same summary.
func (s *Summary) Current(shell map[string]string) bool {
	files, _ := newFileSet(nil)
	for _, input := range s.Inputs {
		_, _ = files.read(input.Path) // a failure shows in the comparison
	}
	return slices.Equal(files.inputs(), s.Inputs) && maps.Equal(files.usedShell(shell), s.Shell)
}
