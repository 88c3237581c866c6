package change

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"time"

	"arbiter/internal/fault"
	"arbiter/internal/system/db"
)

// untilReleased is the end of a reservation whose plan is running.
const untilReleased = math.MaxInt64

// Reserved lists what pending and running plans have reserved, except those of one project.
// A planner must read this before it looks at the machine, so that whatever was released in between shows there.
func (s *Service) Reserved(ctx context.Context, exceptProjectID string) ([]string, error) {
	return db.Collect(ctx, s.DB.Reader(), func(rows *sql.Rows) (resource string, err error) {
		return resource, rows.Scan(&resource)
	}, `SELECT resource FROM reservations WHERE until > ? AND holder != ?`, s.nowMillis(), exceptProjectID)
}

// reserve fails with fault.Busy if another project held a resource at any time since planning began:
// its plan may have run in the meantime, unseen by this one.
func reserve(ctx context.Context, tx *sql.Tx, id ID, plan Plan, began, until time.Time) error {
	if _, err := tx.ExecContext(ctx, `DELETE FROM reservations WHERE until < ?`, began.Add(-Lifetime).UnixMilli()); err != nil {
		return err
	}
	for _, resource := range plan.Reserves {
		var rival ID
		err := tx.QueryRowContext(ctx, `SELECT approval_id FROM reservations WHERE resource = ? AND holder != ? AND until > ?`,
			resource, plan.Project.ID, began.UnixMilli()).Scan(&rival)
		if err == nil {
			return fault.New(fault.Busy, "%s is reserved by approval %s", resource, rival.Short()).Try("Decide that approval first.")
		} else if !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		if _, err := tx.ExecContext(ctx, `INSERT OR IGNORE INTO reservations VALUES (?, ?, ?, ?)`,
			id, resource, plan.Project.ID, until.UnixMilli()); err != nil {
			return err
		}
	}
	return nil
}

func holdReservations(ctx context.Context, tx *sql.Tx, id ID, untilMillis int64) error {
	_, err := tx.ExecContext(ctx, `UPDATE reservations SET until = ? WHERE approval_id = ?`, untilMillis, id)
	return err
}
