package projects

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"arbiter/internal/fault"
	"arbiter/internal/system/compose"
	"arbiter/internal/system/disk"
)

// maxScanned bounds the directories visited under one root.
const maxScanned = 20_000

var notWorthScanning = []string{"node_modules", "vendor", "target", "build", "dist", "__pycache__", "venv"}

// known returns the registered projects, after registering any new ones under the roots.
func (s *Service) known(ctx context.Context) ([]Project, []string, error) {
	found, warnings := s.discover()
	if len(found) > 0 {
		seen, err := s.stored(ctx, `TRUE`)
		if err != nil {
			return nil, nil, err
		}
		found = slices.DeleteFunc(found, func(dir string) bool {
			return slices.ContainsFunc(seen, func(p Project) bool { return p.Path == dir })
		})
	}
	if err := s.registerAll(ctx, found); err != nil {
		return nil, nil, err
	}
	all, err := s.stored(ctx, `registered`)
	// Worktrees come and go all day, so a deleted one is not worth a warning. What it left behind is reported.
	return slices.DeleteFunc(all, func(p Project) bool { return p.linked && isGone(p.Path) }), warnings, err
}

// Known lists the known projects without reading them.
func (s *Service) Known(ctx context.Context) ([]Project, error) {
	all, _, err := s.known(ctx)
	return all, err
}

// Scan registers every project under the roots, even one that was unregistered.
func (s *Service) Scan(ctx context.Context) error {
	if len(s.Roots) == 0 {
		return fault.New(fault.InvalidSettings, "there is nowhere to scan").Try("Set PROJECT_ROOTS, for example to ~/dev.")
	}
	found, _ := s.discover()
	return s.registerAll(ctx, found)
}

func (s *Service) registerAll(ctx context.Context, dirs []string) error {
	if len(dirs) == 0 {
		return nil
	}
	return s.DB.Write(ctx, func(tx *sql.Tx) error {
		for _, dir := range dirs {
			if err := upsert(ctx, tx, dir, dir); err != nil {
				return err
			}
		}
		return nil
	})
}

// discover searches breadth first. It follows no links, and does not look inside a project for more.
func (s *Service) discover() (found, warnings []string) {
	for _, root := range s.Roots {
		if _, err := os.ReadDir(root); err != nil {
			warnings = append(warnings, fmt.Sprintf("A folder in PROJECT_ROOTS cannot be read: %v.", err))
			continue
		}
		level, scanned := []string{disk.RealPath(root)}, 0
		for depth := 0; depth <= s.Depth && len(level) > 0; depth++ {
			if scanned += len(level); scanned > maxScanned {
				warnings = append(warnings, fmt.Sprintf("The search of %s stopped at depth %d, past %d folders; name narrower PROJECT_ROOTS.", root, depth, maxScanned))
				break
			}
			var next []string
			for _, dir := range level {
				isProject := compose.IsProject(dir)
				if isProject {
					found = append(found, dir)
				}
				if !isProject || depth == 0 { // a stray Compose file in a root must not hide what is below
					next = append(next, subfolders(dir)...)
				}
			}
			level = next
		}
	}
	return found, warnings
}

func subfolders(dir string) []string {
	entries, _ := os.ReadDir(dir) // another user's folder is simply not searched
	var folders []string
	for _, entry := range entries {
		if name := entry.Name(); entry.IsDir() && !strings.HasPrefix(name, ".") && !slices.Contains(notWorthScanning, name) {
			folders = append(folders, filepath.Join(dir, name))
		}
	}
	return folders
}
