package savepoints

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"arbiter/internal/domain/projects"
	"arbiter/internal/fault"
	"arbiter/internal/system/disk"
	"arbiter/internal/system/git"
)

// Home is the checkout that someone works in. It has its own sessions, and its own current one.
type Home string

// HomeOf is the directory, its project or its repository, whichever first has an .arcave folder. With none it is the widest of them.
func HomeOf(dir string) Home {
	dir = disk.RealPath(dir)
	project, repository := projects.Around(dir, nil), git.Root(dir)
	for _, candidate := range []string{dir, project, repository} {
		if candidate != "" && Home(candidate).ArcaveDir() != "" {
			return Home(candidate)
		}
	}
	return Home(cmp.Or(repository, project, dir))
}

// ArcaveDir is empty unless the checkout has arcave's folder.
func (h Home) ArcaveDir() string {
	dir := filepath.Join(string(h), ".arcave")
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return ""
	}
	return dir
}

func (h Home) pointerFile() string { return filepath.Join(h.ArcaveDir(), "current_session") }

// overlaps lets a server that was started above a project share its sessions.
func (h Home) overlaps(other Home) bool {
	return disk.Within(string(h), string(other)) || disk.Within(string(other), string(h))
}

// has reports whether a savepoint is the checkout's business. The baseline holds everyone's.
func (h Home) has(r record) bool { return r.home == string(h) || disk.Within(string(h), r.Path) }

// pointer is empty if the checkout has not chosen a session.
func (s *Service) pointer(ctx context.Context, home Home) (reference string, err error) {
	if home.ArcaveDir() == "" {
		err = s.DB.Reader().QueryRowContext(ctx, `SELECT session_id FROM current_sessions WHERE home = ?`, home).Scan(&reference)
	} else {
		var content []byte
		content, err = disk.Read(home.pointerFile())
		reference = strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff"))
	}
	if errors.Is(err, sql.ErrNoRows) || errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return reference, err
}

// Current is the session that the first of the checkouts to have chosen one has chosen, or else the baseline.
func (s *Service) Current(ctx context.Context, homes ...Home) (Session, error) {
	for _, home := range homes {
		reference, err := s.pointer(ctx, home)
		if err != nil {
			return Session{}, err
		} else if reference == "" {
			continue
		}
		session, err := s.Session(ctx, reference, home)
		if fault.Is(err, fault.NotFound) {
			err = fault.New(fault.NotFound, "session not found: the current session of %s is %.60q, which does not exist", home, reference).
				Try("Run `arbiter session set` or `arbiter session unset` there.")
		}
		return session, err
	}
	return Baseline, nil
}

// Choose makes a session the checkout's current one. It changes no data.
func (s *Service) Choose(ctx context.Context, home Home, session Session) error {
	if home.ArcaveDir() != "" {
		return disk.Replace(home.pointerFile(), []byte(session.ID+"\n"), 0o644)
	}
	return s.DB.Exec(ctx, `INSERT OR REPLACE INTO current_sessions VALUES (?, ?)`, home, session.ID)
}

// Unchoose returns the checkout to the baseline.
func (s *Service) Unchoose(ctx context.Context, home Home) error {
	if home.ArcaveDir() != "" {
		if err := os.Remove(home.pointerFile()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return s.DB.Exec(ctx, `DELETE FROM current_sessions WHERE home = ?`, home)
}
