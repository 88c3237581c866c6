package projects

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/uuid"

	"arbiter/internal/change"
	"arbiter/internal/fault"
	"arbiter/internal/system/compose"
	"arbiter/internal/system/db"
	"arbiter/internal/system/disk"
	"arbiter/internal/system/git"
)

func upsert(ctx context.Context, tx *sql.Tx, entered, dir string) error {
	checkout := git.Find(dir)
	_, err := tx.ExecContext(ctx, `INSERT INTO projects (id, path, compose_name, registered, linked) VALUES (?, ?, ?, 1, ?)
		ON CONFLICT (path) DO UPDATE SET registered = 1`, uuid.NewString(), dir, compose.NameFor(entered), checkout != nil && checkout.Linked)
	return err
}

func (s *Service) stored(ctx context.Context, where string, args ...any) ([]Project, error) {
	return db.Collect(ctx, s.DB.Reader(), func(rows *sql.Rows) (p Project, err error) {
		err = rows.Scan(&p.ID, &p.Path, &p.composeName, &p.cache, &p.order, &p.linked, &p.formerPath)
		p.Name = filepath.Base(p.Path)
		s.Secrets.Keep(p.Name, p.Path)
		return p, err
	}, `SELECT id, path, compose_name, cache, rowid, linked, former_path FROM projects WHERE `+where+` ORDER BY path`, args...)
}

// Register adds the project in a directory, or returns it if it is known. Its id never changes.
func (s *Service) Register(ctx context.Context, by change.Principal, path string) (Project, error) {
	entered, dir, err := s.projectDir(path)
	if err != nil {
		return Project{}, err
	}
	if known, err := s.stored(ctx, `path = ? AND registered`, dir); err != nil || len(known) > 0 {
		return first(known), err
	}
	if err := s.mayRegister(by, dir); err != nil {
		return Project{}, err
	}
	if err := s.DB.Write(ctx, func(tx *sql.Tx) error { return upsert(ctx, tx, entered, dir) }); err != nil {
		return Project{}, err
	}
	known, err := s.stored(ctx, `path = ?`, dir)
	return first(known), err
}

func first(projects []Project) Project {
	if len(projects) == 0 {
		return Project{}
	}
	return projects[0]
}

// projectDir checks that a path is a project's directory or one of its files, and returns the directory as typed and as it really is.
func (s *Service) projectDir(path string) (entered, dir string, err error) {
	entered = s.absolute(path)
	info, err := os.Stat(entered)
	if err != nil {
		return "", "", fault.New(fault.NotFound, "there is no project at %s: %w", entered, err).Try("Check the path, or see `arbiter projects`.")
	}
	if !info.IsDir() {
		entered = filepath.Dir(entered)
	}
	if !compose.IsProject(entered) && entered != s.here() {
		return "", "", fault.New(fault.NotFound, "%s has no Compose file", entered).
			Try("Name the directory in which you run `docker compose up`.")
	}
	return entered, disk.RealPath(entered), nil
}

func (s *Service) absolute(path string) string { return disk.Absolute(path, s.Dir, s.Shell["HOME"]) }

// mayRegister confines an agent to PROJECT_ROOTS, and to the project or repository that it was started in.
func (s *Service) mayRegister(by change.Principal, dir string) error {
	inRoot := func(root string) bool { return disk.Within(disk.RealPath(root), dir) }
	if here := s.here(); by.Role == change.Person || slices.ContainsFunc(s.Roots, inRoot) || here != "" && inRoot(here) {
		return nil
	}
	home, theirs := git.Find(disk.RealPath(s.Dir)), git.Find(dir)
	if home != nil && (inRoot(home.Root) || theirs != nil && theirs.CommonDir == home.CommonDir) {
		return nil
	}
	return fault.New(fault.Forbidden, "an agent may register projects only under PROJECT_ROOTS or in the repository where it was started, and %s is in neither", dir).
		Try("Ask the person to run `arbiter register %s`.", dir)
}

// Relink points a project whose directory has moved at its new place, keeping its id, history and grants.
func (s *Service) Relink(ctx context.Context, by change.Principal, p Project, path string) (Project, error) {
	if by.Role != change.Person {
		return Project{}, fault.New(fault.Forbidden, "only a person can relink a project, since its grants go with it").Try("Ask the person to run this command.")
	}
	if _, err := os.Stat(p.Path); err == nil {
		return Project{}, fault.New(fault.Invalid, "%s is still at %s", p.Name, p.Path).Try("Register the other directory as a project of its own.")
	}
	entered, dir, err := s.projectDir(path)
	if err != nil {
		return Project{}, err
	}
	// The new place may have been registered already, merely by being used.
	err = s.DB.Exec(ctx, `UPDATE OR REPLACE projects SET former_path = path, path = ?, compose_name = ?, cache = NULL WHERE id = ?`, dir, compose.NameFor(entered), p.ID)
	if err != nil {
		return Project{}, err
	}
	return s.Register(ctx, by, dir)
}

// Unregister forgets a project's claims. Its files and containers are left alone.
func (s *Service) Unregister(ctx context.Context, p Project) error {
	return s.DB.Exec(ctx, `UPDATE projects SET registered = 0, cache = NULL WHERE id = ?`, p.ID)
}
