package projects

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"arbiter/internal/change"
	"arbiter/internal/fault"
	"arbiter/internal/system/compose"
	"arbiter/internal/system/disk"
)

// Around returns the directory of the project that docker compose would use in dir, or "" if there is none.
func Around(dir string, shell map[string]string) string {
	if list := filepath.SplitList(shell["COMPOSE_FILE"]); len(list) > 0 {
		if !filepath.IsAbs(list[0]) {
			return dir
		}
		return filepath.Dir(list[0])
	}
	for ; !compose.IsProject(dir); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
	return dir
}

func (s *Service) here() string { return Around(s.Dir, s.Shell) }

// Resolve finds a project by name, id or path. With no reference it is the one around the working directory.
// Using a path registers it.
func (s *Service) Resolve(ctx context.Context, by change.Principal, reference string) (Project, error) {
	if reference == "" {
		if reference = s.here(); reference == "" {
			return Project{}, fault.New(fault.NotFound, "there is no Compose project in %s or above it", s.Dir).
				Try("Go to a project's directory, or name one; see `arbiter projects`.").Unnamed()
		}
	}
	known, _, err := s.known(ctx)
	if err != nil {
		return Project{}, err
	}
	if strings.ContainsRune(reference, '/') || slices.Contains([]string{".", "..", "~"}, reference) {
		// A project whose directory is gone can still be named by its path.
		dir := disk.RealPath(s.absolute(reference))
		if i := slices.IndexFunc(known, func(p Project) bool { return p.Path == dir }); i >= 0 {
			return known[i], nil
		}
		return s.Register(ctx, by, reference)
	}

	for _, matches := range []func(Project) bool{
		func(p Project) bool { return p.Name == reference },
		func(p Project) bool { return change.IsShortFor(reference, p.ID) },
		func(p Project) bool {
			summary, _, err := s.read(ctx, p)
			return err == nil && summary.Name == reference
		},
	} {
		found := slices.DeleteFunc(slices.Clone(known), func(p Project) bool { return !matches(p) })
		if len(found) == 1 {
			return found[0], nil
		} else if len(found) > 1 {
			return Project{}, ambiguous(reference, found)
		}
	}
	if here := s.here(); here != "" && filepath.Base(here) == reference {
		return s.Register(ctx, by, here)
	}
	if compose.IsProject(s.absolute(reference)) {
		return s.Register(ctx, by, reference)
	}
	unknown := fault.New(fault.NotFound, "no known project is called %q", reference)
	if s.isServiceHere(ctx, known, reference) {
		return Project{}, unknown.Try("It is a service of this project. Leave it out for the whole project, or see `arbiter containers --help` for one container.")
	}
	return Project{}, unknown.Try("Give its path, or see `arbiter projects`.")
}

func (s *Service) isServiceHere(ctx context.Context, known []Project, name string) bool {
	dir := s.here()
	if dir == "" {
		return false
	}
	here := Project{Path: disk.RealPath(dir)}
	if i := slices.IndexFunc(known, func(p Project) bool { return p.Path == here.Path }); i >= 0 {
		here = known[i]
	}
	summary, _, err := s.read(ctx, here)
	if err != nil {
		return false
	}
	_, has := summary.Service(name)
	return has
}

func ambiguous(reference string, found []Project) error {
	var candidates []string
	for _, p := range found {
		candidates = append(candidates, p.Path+" ("+change.ID(p.ID).Short()+")")
	}
	return fault.New(fault.Ambiguous, "%q could be %s", reference, strings.Join(candidates, " or ")).Try("Use its path or id.")
}
