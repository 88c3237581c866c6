package projects

import (
	"bytes"
	"context"
	"maps"
	"path/filepath"

	"arbiter/internal/change"
	"arbiter/internal/domain/files"
	"arbiter/internal/system/compose"
	"arbiter/internal/system/disk"
)

// withOverrides adds the edit, if one is needed, that leaves a project's .env with exactly the given temporary overrides.
func withOverrides(p Project, edits compose.Edits, overrides map[string]string) (compose.Edits, error) {
	path := disk.RealPath(filepath.Join(p.Path, ".env"))
	content, edited := edits[path]
	if !edited {
		now, err := files.Read(path)
		if err != nil {
			return nil, err
		}
		content = now.Bytes
	}
	all := compose.Edits{}
	maps.Copy(all, edits)
	if next := compose.WithOverrides(content, overrides); !bytes.Equal(next, content) {
		all[path] = next
	}
	return all, nil
}

// PlanWithoutOverrides plans to take the temporary overrides out of a project's .env.
func (s *Service) PlanWithoutOverrides(ctx context.Context, p Project) (change.Plan, error) {
	edits, err := withOverrides(p, nil, nil)
	if err != nil {
		return change.Plan{}, err
	}
	w := newWorkspace(p.Path)
	w.labelFrom = filepath.Dir(p.Path)
	steps, _, err := w.steps(ctx, edits)
	return change.Plan{Project: p.Subject(), Steps: steps, Locks: []string{p.Lock()}}, err
}
