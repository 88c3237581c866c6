package savepoints

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"arbiter/internal/change"
	"arbiter/internal/fault"
	"arbiter/internal/system/db"
)

// Forget takes savepoints out of a session, in one transaction. One that is then in none is gone, though its blocks wait for a Sweep.
type Forget struct {
	service *Service
	IDs     []string `json:"ids"`
	// Session is empty for every session.
	Session string `json:"session"`
	Force   bool   `json:"force,omitempty"`
	// Whole also deletes the session, which is Called so, and unsets it in Home.
	Whole  bool   `json:"whole,omitempty"`
	Called string `json:"called,omitempty"`
	Home   Home   `json:"home,omitempty"`
}

// Kind implements change.Step.
func (Forget) Kind() string { return "savepoint.forget/1" }

// Describe implements change.Step.
func (f Forget) Describe() change.Description {
	d := change.Description{Title: "Remove " + count(len(f.IDs), "savepoint"), Risk: change.LowRisk}
	if f.Whole {
		d.Title = fmt.Sprintf("Delete the session %s, which has %s", f.Called, count(len(f.IDs), "savepoint"))
	}
	if len(f.IDs) > 0 {
		d.Risk, d.Losses = change.Destructive, []string{"A savepoint that no other session has is gone for good"}
	}
	return d
}

const amongIDs = `id IN (SELECT value FROM json_each(?))`

// left lists the savepoints that the step has yet to remove.
func (f Forget) left(ctx context.Context, from db.Reader) ([]record, error) {
	if f.Whole {
		return records(ctx, from, inSession, f.Session)
	}
	return records(ctx, from, present+` AND `+amongIDs+` AND (safety OR ? = '' OR `+inSession+`)`, db.AsJSON(&f.IDs), f.Session, f.Session)
}

// outlives reports whether another session keeps a savepoint.
func (f Forget) outlives(ctx context.Context, from db.Reader, r record) (bool, error) {
	found, err := records(ctx, from, `id = ? AND id IN (SELECT savepoint_id FROM session_savepoints WHERE session_id != ?)`, r.ID, f.Session)
	return len(found) > 0 && f.Session != "", err
}

func (f Forget) stillApplies(ctx context.Context, from db.Reader) error {
	left, err := f.left(ctx, from)
	for _, r := range left {
		if outlives, _ := f.outlives(ctx, from, r); r.Keep && !f.Force && !outlives || !slices.Contains(f.IDs, r.ID) {
			return fault.New(fault.Stale, "the savepoint %s was taken or marked to be kept after the plan was made", r.Label())
		}
	}
	return err
}

// Ready implements change.Step.
func (f Forget) Ready(ctx context.Context, _ []change.Step) error {
	return f.stillApplies(ctx, f.service.DB.Reader())
}

// Apply implements change.Step.
func (f Forget) Apply(ctx context.Context, _ *change.Run) error {
	if f.Whole {
		if current, err := f.service.Current(ctx, f.Home); err == nil && current.ID == f.Session {
			if err := f.service.Unchoose(ctx, f.Home); err != nil {
				return err
			}
		}
	}
	return f.service.DB.Write(ctx, func(tx *sql.Tx) error {
		if err := f.stillApplies(ctx, tx); err != nil {
			return err
		}
		for _, statement := range []string{
			`DELETE FROM session_savepoints WHERE savepoint_id IN (SELECT value FROM json_each(?1)) AND ?2 IN ('', session_id)`,
			`DELETE FROM savepoints WHERE id IN (SELECT value FROM json_each(?1)) AND NOT safety AND id NOT IN (SELECT savepoint_id FROM session_savepoints)`,
			`UPDATE savepoints SET manifest = NULL WHERE id IN (SELECT value FROM json_each(?1)) AND safety`,
			`DELETE FROM sessions WHERE id = ?2 AND ?3`,
		} {
			if _, err := tx.ExecContext(ctx, statement, db.AsJSON(&f.IDs), f.Session, f.Whole); err != nil {
				return err
			}
		}
		return nil
	})
}

// Verify implements change.Step.
func (f Forget) Verify(ctx context.Context, _ *change.Run) ([]string, error) {
	left, err := f.left(ctx, f.service.DB.Reader())
	if err != nil || len(left) > 0 {
		return nil, errors.Join(err, fmt.Errorf("%s could not be removed", count(len(left), "savepoint")))
	} else if !f.Whole {
		return []string{count(len(f.IDs), "savepoint") + " removed"}, nil
	} else if err := requireSession(ctx, f.service.DB.Reader(), f.Session); !fault.Is(err, fault.NotFound) {
		return nil, errors.Join(err, fmt.Errorf("the session %s is still there", f.Called))
	}
	return []string{"the session " + f.Called + " is gone"}, nil
}

// Inverse implements change.Step.
func (Forget) Inverse() []change.Step { return nil }
