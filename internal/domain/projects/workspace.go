package projects

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"arbiter/internal/change"
	"arbiter/internal/domain/files"
	"arbiter/internal/fault"
	"arbiter/internal/system/compose"
	"arbiter/internal/system/disk"
	"arbiter/internal/system/git"
)

// workspace knows which of a project's files a fix may write, and turns edits into steps.
type workspace struct {
	dir   string
	facts map[string]fileFacts
}

type fileFacts struct {
	// checkout is nil outside git.
	checkout *git.Checkout
	tracked  bool
	err      error
}

func (w *workspace) factsOf(ctx context.Context, path string) fileFacts {
	facts, known := w.facts[path]
	if !known {
		if facts.checkout, facts.err = git.Find(ctx, filepath.Dir(path)); facts.err == nil && facts.checkout != nil {
			facts.tracked, facts.err = facts.checkout.Tracks(ctx, path)
		}
		w.facts[path] = facts
	}
	return facts
}

// permit says why edits may not be made. A file outside the project may be another project's too, whatever leads to it.
func (w *workspace) permit(ctx context.Context, edits compose.Edits, mayTouchTracked bool) error {
	for _, path := range slices.Sorted(maps.Keys(edits)) {
		if !disk.Within(w.dir, path) {
			return fmt.Errorf("%s is outside the project", path)
		}
		facts := w.factsOf(ctx, path)
		if facts.err != nil {
			return facts.err
		}
		if facts.tracked && !mayTouchTracked {
			return errTracked
		}
		if err := disk.Writable(path); err != nil {
			return err
		}
	}
	return nil
}

// steps writes a model's edits, over the bytes that pins vouch for. Compose files go first, so that an env file never names one that is not there.
func (w *workspace) steps(ctx context.Context, edits compose.Edits) (steps []change.Step, notes []string, err error) {
	if err := w.permit(ctx, edits, true); err != nil {
		return nil, nil, fault.New(fault.Unfixable, "%w", err).Try("Make it writable, then try again.")
	}
	var envSteps []change.Step
	for _, path := range slices.Sorted(maps.Keys(edits)) {
		write := files.Write{
			Path: path, Label: disk.Relative(w.dir, path), After: files.Content{Exists: true, Bytes: edits[path]}, HoldsSecrets: files.IsEnvFile(path),
		}
		if write.Before, err = files.Read(path); err != nil {
			return nil, nil, err
		}
		facts := w.factsOf(ctx, path)
		if facts.tracked {
			notes = append(notes, fmt.Sprintf("git tracks %s, so this edit will show in git status.", write.Label))
		} else if facts.checkout != nil && !write.Before.Exists {
			exclude := files.Exclude{ExcludeFile: facts.checkout.ExcludeFile(), Pattern: facts.checkout.Pattern(path), Path: path}
			ignored, err := facts.checkout.Ignores(ctx, path)
			if err != nil {
				return nil, nil, err
			}
			if !ignored || exclude.ExcludedByArbiter() {
				steps = append(steps, exclude)
			}
		}
		if write.HoldsSecrets {
			envSteps = append(envSteps, write)
		} else {
			steps = append(steps, write)
		}
	}
	return append(steps, envSteps...), notes, nil
}
