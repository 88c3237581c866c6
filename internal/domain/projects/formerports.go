package projects

import (
	"context"
	"database/sql"
	"errors"

	"arbiter/internal/system/compose"
)

// rememberMoves keeps what each host port stood for, since an edit to its digits or its variable leaves no trace of that.
func (s *Service) rememberMoves(ctx context.Context, p Project, moves []compose.Move) error {
	return s.DB.Write(ctx, func(tx *sql.Tx) error {
		for _, move := range moves {
			if move.Protocol != "tcp" || move.Size() > 1 {
				continue
			}
			if _, err := tx.ExecContext(ctx, `INSERT OR REPLACE INTO former_ports VALUES (?, ?, ?, ?)`, p.Path, move.First, move.Service, move.Target); err != nil {
				return err
			}
		}
		return nil
	})
}

// Follow finds the TCP port of a project that a host port stands for, or stood for before Arbiter moved it, here or in the main worktree.
// The publication that it returns is for that one port.
func (s *Service) Follow(ctx context.Context, p Project, summary *compose.Summary, port uint16) (compose.Publication, bool, error) {
	for _, found := range summary.Ports {
		if found.Active && found.Protocol == "tcp" && found.First <= port && port <= found.Last {
			return single(found, port-found.First), true, nil
		}
	}
	var service string
	var target uint16
	err := s.DB.Reader().QueryRowContext(ctx, `SELECT service, target FROM former_ports WHERE path IN (?1, ?2) AND port = ?3 ORDER BY path = ?1 DESC`,
		p.Path, familyOf(p.Path).main, port).Scan(&service, &target)
	if errors.Is(err, sql.ErrNoRows) {
		return compose.Publication{}, false, nil
	}
	found, ok := Published(summary, service, target)
	return found, ok, err
}

// Published finds where a service publishes a TCP container port; with a target of 0, its first.
func Published(summary *compose.Summary, service string, target uint16) (compose.Publication, bool) {
	for _, found := range summary.Ports {
		if found.Service != service || found.Protocol != "tcp" || found.AnyOne {
			continue
		}
		if target == 0 {
			return single(found, 0), true
		} else if target >= found.Target && int(target-found.Target) < found.Size() {
			return single(found, target-found.Target), true
		}
	}
	return compose.Publication{}, false
}

func single(p compose.Publication, offset uint16) compose.Publication {
	p.First, p.Last, p.Target = p.First+offset, p.First+offset, p.Target+offset
	return p
}
