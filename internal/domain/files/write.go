// Package files has the steps that change a user's files. No step overwrites bytes that its plan did not see.
package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"arbiter/internal/change"
	"arbiter/internal/fault"
	"arbiter/internal/system/disk"
)

// Steps returns one value of each kind of step in this package. Many features put these steps in their plans.
func Steps() []change.Step { return []change.Step{Write{}, Exclude{}, Copy{}, CheckOutSubmodules{}} }

// Content is a file's bytes, or its absence.
type Content struct {
	Exists bool   `json:"exists"`
	Bytes  []byte `json:"bytes"`
}

// Read returns a file's current content. A missing file is not an error.
func Read(path string) (Content, error) {
	content, err := disk.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Content{}, nil
	}
	return Content{Exists: true, Bytes: content}, err
}

func (c Content) equal(other Content) bool {
	return c.Exists == other.Exists && bytes.Equal(c.Bytes, other.Bytes)
}

// Write is the step that changes a file from exactly Before to After. It can also create or remove the file.
type Write struct {
	Path string `json:"path"`
	// Label is the path for display.
	Label  string  `json:"label"`
	Before Content `json:"before"`
	After  Content `json:"after"`
	// CopyOf is the content of the file that a new file was copied from. The diff is shown against it.
	CopyOf []byte `json:"copy_of,omitempty"`
	// HoldsSecrets makes a new file readable only by its owner.
	HoldsSecrets bool `json:"holds_secrets"`
	// Mode, if set, is the mode of a new file, whatever it holds.
	Mode fs.FileMode `json:"mode,omitempty"`
	// Restores means that the step brings back a removed file. It never brings back the file's folder, which someone has
	// moved or deleted since.
	Restores bool `json:"restores,omitempty"`
	// WithFolder means that the file's folder comes and goes with the file. A folder that holds anything else stays.
	WithFolder bool `json:"with_folder,omitempty"`
}

// Kind implements change.Step.
func (Write) Kind() string { return "file.write/1" }

// Describe implements change.Step.
func (w Write) Describe() change.Description {
	verb, from, to := "Edit", "a/"+w.Label, "b/"+w.Label
	if !w.Before.Exists {
		verb, from = "Create", os.DevNull
	} else if !w.After.Exists {
		verb, to = "Remove", os.DevNull
	}
	before, after := string(w.Before.Bytes), string(w.After.Bytes)
	if w.CopyOf != nil && w.After.Exists {
		verb, from, before = "Copy in", "main/"+w.Label, string(w.CopyOf)
	} else if w.CopyOf != nil {
		to, after = "main/"+w.Label, string(w.CopyOf)
	}
	return change.Description{
		Title: verb + " " + w.Label, Risk: change.MediumRisk, Phase: change.Editing, Diff: UnifiedDiff(from, to, before, after),
	}
}

// ReadyIsOffline implements change.OfflineStep.
func (Write) ReadyIsOffline() {}

// Ready implements change.Step.
func (w Write) Ready(context.Context, []change.Step) error {
	_, err := w.pending()
	return err
}

// pending reports whether the file still has to be written.
func (w Write) pending() (bool, error) {
	now, err := Read(w.Path)
	switch {
	case err != nil || now.equal(w.After):
		return false, err
	case !now.equal(w.Before) || disk.RealPath(w.Path) != w.Path:
		return false, fault.New(fault.Stale, "%s has been edited since, and Arbiter will not overwrite that", w.Path).
			Try("Revert that edit first, or change the file by hand.")
	}
	parent := filepath.Dir(w.Path)
	if w.WithFolder {
		parent = filepath.Dir(parent)
	}
	if _, err := os.Stat(parent); w.Restores && err != nil {
		return false, fault.New(fault.Stale, "%s no longer exists, so %s cannot be restored", parent, w.Label).
			Try("If its checkout was moved, run this command there. Otherwise create the folder first.")
	}
	if err := disk.Writable(w.Path); err != nil {
		return false, fault.New(fault.Blocked, "%w", err).Try("Make it writable, then try again.")
	}
	return true, nil
}

// Apply implements change.Step.
func (w Write) Apply(context.Context, *change.Run) error {
	if err := w.write(); err != nil {
		return err
	}
	if folder := filepath.Dir(w.Path); w.WithFolder && disk.IsEmptyDir(folder) {
		return os.Remove(folder)
	}
	return nil
}

func (w Write) write() error {
	disk.RemoveTemp(w.Path)
	if pending, err := w.pending(); !pending {
		return err
	}
	if !w.After.Exists {
		return os.Remove(w.Path)
	}
	mode := fs.FileMode(0o644)
	if w.HoldsSecrets {
		mode = 0o600
	}
	if err := os.MkdirAll(filepath.Dir(w.Path), 0o755); err != nil { //nolint:gosec // a folder of the user's project
		return err
	}
	return disk.Replace(w.Path, w.After.Bytes, cmp.Or(w.Mode, mode))
}

// Verify implements change.Step.
func (w Write) Verify(context.Context, *change.Run) ([]string, error) {
	now, err := Read(w.Path)
	switch {
	case err != nil:
		return nil, err
	case !now.equal(w.After):
		return nil, fmt.Errorf("%s is not as it was written", w.Path)
	case !now.Exists:
		return []string{w.Label + " is gone"}, nil
	}
	return []string{w.Label + " was written as planned"}, nil
}

// Inverse implements change.Step.
func (w Write) Inverse() []change.Step {
	w.Before, w.After, w.Restores = w.After, w.Before, !w.After.Exists
	return []change.Step{w}
}

// IsEnvFile reports whether one of the files that a Compose project reads holds variables, which is any file that is not
// YAML.
func IsEnvFile(path string) bool {
	return !strings.HasPrefix(filepath.Ext(path), ".y")
}
