package savepoints

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/google/uuid"

	"arbiter/internal/change"
	"arbiter/internal/fault"
	"arbiter/internal/system/blocks"
	"arbiter/internal/system/db"
)

// Session is a named list of savepoints. All sessions share the same containers.
type Session struct {
	ID        string    `json:"id" mask:"name"`
	Name      string    `json:"name" mask:"name"`
	CreatedAt time.Time `json:"created_at,omitzero"`
	From      Origin    `json:"from,omitzero" mask:"name"`

	home Home
}

// Origin is the id of the session that another was forked from.
type Origin struct {
	Session string `json:"session"`
}

// Baseline always exists.
var Baseline = Session{ID: "00000000-0000-0000-0000-000000000001", Name: "baseline"}

// Label is its name, if it has one.
func (s Session) Label() string { return cmp.Or(s.Name, change.ID(s.ID).Short()) }

// sessions returns the newest first, and the baseline last.
func sessions(ctx context.Context, from db.Reader) ([]Session, error) {
	all, err := db.Collect(ctx, from, func(rows *sql.Rows) (s Session, err error) {
		return s, rows.Scan(&s.ID, &s.Name, &s.home, &s.From.Session, db.Millis{T: &s.CreatedAt})
	}, `SELECT id, name, home, forked_from, created_at FROM sessions ORDER BY created_at DESC, rowid DESC`)
	return append(all, Baseline), err
}

func (s Session) seenFrom(home Home) bool { return s.ID == Baseline.ID || s.home.overlaps(home) }

func noSession(reference string) error {
	return fault.New(fault.NotFound, "session not found: %q", reference).Try("See `arbiter session list`.")
}

func requireSession(ctx context.Context, from db.Reader, id string) error {
	all, err := sessions(ctx, from)
	if err == nil && !slices.ContainsFunc(all, func(s Session) bool { return s.ID == id }) {
		return noSession(id)
	}
	return err
}

// Session finds a session by its name in one of the checkouts, or by the start of its id.
func (s *Service) Session(ctx context.Context, reference string, homes ...Home) (Session, error) {
	all, err := sessions(ctx, s.DB.Reader())
	if err != nil {
		return Session{}, err
	}
	var ways []func(Session) bool
	for _, home := range homes {
		ways = append(ways, func(each Session) bool { return each.Name == reference && each.seenFrom(home) })
	}
	for _, matches := range append(ways, func(each Session) bool { return change.IsShortFor(reference, each.ID) }) {
		found := slices.DeleteFunc(slices.Clone(all), func(each Session) bool { return reference == "" || !matches(each) })
		if len(found) == 1 {
			return found[0], nil
		} else if len(found) > 1 {
			return Session{}, fault.New(fault.Ambiguous, "%q could be the session %s of %s, or %s of %s", reference, found[0].ID, found[0].home, found[1].ID, found[1].home).
				Try("Use the id.")
		}
	}
	return Session{}, noSession(reference)
}

// heldBy lists a session's savepoints, of every project.
func heldBy(ctx context.Context, from db.Reader, session Session, home Home) ([]record, error) {
	all, err := records(ctx, from, inSession, session.ID)
	return slices.DeleteFunc(all, func(r record) bool { return session.ID == Baseline.ID && !home.has(r) }), err
}

// CreateSession makes an empty session or, given another, one that starts with the same savepoints. No data is copied.
func (s *Service) CreateSession(ctx context.Context, home Home, name string, from Session) (Session, error) {
	if err := checkName(name, "current", latest); err != nil {
		return Session{}, err
	}
	made := Session{uuid.NewString(), name, time.Now().UTC().Truncate(time.Millisecond), Origin{from.ID}, home}
	return made, s.DB.Write(ctx, func(tx *sql.Tx) error {
		all, err := sessions(ctx, tx)
		if err != nil {
			return err
		} else if name != "" && slices.ContainsFunc(all, func(each Session) bool { return each.Name == name && each.seenFrom(home) }) {
			return fault.New(fault.Exists, "there is a session called %q already", name).Try("Choose another name, or go to it with `arbiter session set`.")
		}
		inherited, err := heldBy(ctx, tx, from, home)
		if err != nil {
			return err
		}
		for _, r := range inherited {
			if _, err := tx.ExecContext(ctx, `INSERT INTO session_savepoints VALUES (?, ?)`, made.ID, r.ID); err != nil {
				return err
			}
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO sessions VALUES (?, ?, ?, ?, ?)`, made.ID, name, home, from.ID, made.CreatedAt.UnixMilli())
		return err
	})
}

// SessionEntry is a session in a list.
type SessionEntry struct {
	Session
	// Status is always ready, since a fork is one transaction.
	Status          string   `json:"status" mask:"name"`
	Current         bool     `json:"current"`
	SavepointCount  int      `json:"savepoint_count"`
	ComposeProjects []string `json:"compose_projects" mask:"name"`
	// SizeBytes counts blocks that other sessions have too.
	SizeBytes int64 `json:"size_bytes"`
}

// Sessions describes a checkout's sessions, or with all every checkout's, newest first.
func (s *Service) Sessions(ctx context.Context, home Home, all bool, progress Progress) ([]SessionEntry, error) {
	store, err := s.openStore(ctx, blocks.Shared, progress)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	if all {
		home = "/"
	}
	known, err := sessions(ctx, s.DB.Reader())
	var entries []SessionEntry
	for _, session := range slices.DeleteFunc(known, func(each Session) bool { return !each.seenFrom(home) }) {
		held, err := heldBy(ctx, s.DB.Reader(), session, home)
		if err != nil {
			return nil, err
		}
		needed, _ := neededBy(store, held) // what is damaged goes uncounted
		entries = append(entries, SessionEntry{session, "ready", false, len(held), composeProjects(held), store.Bytes(needed)})
	}
	return entries, err
}

func composeProjects(all []record) []string {
	var names []string
	for _, r := range all {
		names = append(names, r.ComposeProject)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Holdings lists a session's savepoints, of every project.
func (s *Service) Holdings(ctx context.Context, session Session, home Home) ([]Savepoint, error) {
	held, err := heldBy(ctx, s.DB.Reader(), session, home)
	return savepointsOf(held), err
}
