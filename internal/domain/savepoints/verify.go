package savepoints

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"

	"golang.org/x/sync/errgroup"

	"arbiter/internal/change"
	"arbiter/internal/system/blocks"
	"arbiter/internal/system/tree"
)

// neededBlocks finds the blocks of the given savepoints. After an error it still returns as many as it could find.
func neededBlocks(store *blocks.Store, all []record) (blocks.Set, error) {
	needed, visited := blocks.Set{}, blocks.Set{}
	var firstErr error
	for _, r := range all {
		for _, t := range r.Trees {
			if err := t.Mark(store, needed, visited); err != nil && firstErr == nil {
				firstErr = fmt.Errorf("the savepoint %s of %s: %w", r.Label(), r.ComposeProject, err)
			}
		}
	}
	return needed, firstErr
}

// blockChecker reads blocks to check that they are intact. It reads each block only once.
type blockChecker struct {
	store    *blocks.Store
	progress Progress
	// decompress also checks each block's content against its hash, and not only the stored bytes against their checksum.
	decompress bool
	// checked are the blocks that have been found intact.
	checked blocks.Set
}

// checkTree checks every block of a tree. The label is shown with the progress.
func (c *blockChecker) checkTree(ctx context.Context, label string, t tree.Tree) error {
	needed := blocks.Set{}
	if err := t.Mark(c.store, needed, blocks.Set{}); err != nil {
		return err
	}
	unread, total := make([]blocks.ID, 0, len(needed)), int64(0)
	for id := range needed {
		size, _, err := c.store.Stat(id)
		if err != nil {
			return err
		}
		if !c.checked.Has(id) {
			unread, total = append(unread, id), total+int64(size)
		}
	}
	c.store.SortByLocation(unread)
	if err := c.readBlocks(ctx, unread, newProgressMeter(c.progress, "Checking "+label, total)); err != nil {
		return err
	}
	if len(needed) > len(c.checked) { // copy the smaller set into the larger
		c.checked, needed = needed, c.checked
	}
	maps.Copy(c.checked, needed)
	return nil
}

// readBlocks reads blocks in parallel. Reading a block checks its checksum.
func (c *blockChecker) readBlocks(ctx context.Context, ids []blocks.ID, meter *progressMeter) error {
	workers := min(runtime.GOMAXPROCS(0), 8)
	group, ctx := errgroup.WithContext(ctx)
	for worker := range workers {
		group.Go(func() error {
			buffer := make([]byte, tree.PieceSize)
			for i := worker; i < len(ids); i += workers {
				block, err := c.store.Get(ids[i])
				if err != nil {
					return err
				}
				if c.decompress {
					if _, err := block.Content(buffer); err != nil {
						return err
					}
				}
				if err := context.Cause(ctx); err != nil {
					return err
				}
				meter.advance(int64(block.Size))
			}
			return nil
		})
	}
	return group.Wait()
}

// validateTree checks that a tree stays inside its volume, and that the store has each of its blocks at the right size.
func validateTree(store *blocks.Store, t tree.Tree) (tree.Totals, error) {
	return t.Validate(store, func(p tree.Piece) error {
		size, _, err := store.Stat(p.ID)
		if err != nil {
			return err
		}
		if int64(size) != p.Length {
			return fmt.Errorf("%w: block %s has the wrong size", blocks.ErrDamaged, p.ID)
		}
		return nil
	})
}

// VerifyResult says whether a savepoint can be restored.
type VerifyResult struct {
	ID        string   `json:"id" mask:"name"`
	Name      string   `json:"name" mask:"name"`
	Safety    bool     `json:"safety_snapshot,omitempty"`
	SizeBytes int64    `json:"size_bytes"`
	OK        bool     `json:"ok"`
	Problems  []string `json:"problems" mask:"name"`
}

// Verify reads and hashes every block of the named savepoints. With no references it checks all of the project's savepoints,
// in every session, and with no project all of the user's.
func (s *Service) Verify(ctx context.Context, scope Scope, references []string, progress Progress) ([]VerifyResult, error) {
	store, err := s.openStore(ctx, blocks.Shared, progress)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	var chosen []record
	if len(references) > 0 {
		chosen, err = s.findAll(ctx, scope, references)
	} else {
		chosen, err = queryRecords(ctx, s.DB.Reader(), notRemoved+` AND ? IN ('', project_id)`, scope.Project.ID)
	}
	if err != nil {
		return nil, err
	}
	if err := store.Refresh(); err != nil {
		return nil, err
	}
	checker := &blockChecker{store: store, progress: progress, decompress: true, checked: blocks.Set{}}
	var results []VerifyResult
	for _, r := range chosen {
		result := VerifyResult{ID: r.ID, Name: r.Name, Safety: r.Safety}
		result.SizeBytes, _ = r.Sizes()
		for i, t := range r.Trees {
			err := checker.validateAndCheckTree(ctx, r.Label(), t)
			if errors.Is(err, blocks.ErrDamaged) {
				result.Problems = append(result.Problems, r.Stats[i].Label()+": "+err.Error())
			} else if err != nil {
				return nil, err
			}
		}
		result.OK = len(result.Problems) == 0
		results = append(results, result)
	}
	return results, nil
}

func (c *blockChecker) validateAndCheckTree(ctx context.Context, label string, t tree.Tree) error {
	if _, err := validateTree(c.store, t); err != nil {
		return err
	}
	return c.checkTree(ctx, label, t)
}

// verifyStored opens the store afresh to check a new savepoint, as the next command will find it.
// It returns the line for the change's list of checks.
func (s *Service) verifyStored(ctx context.Context, run *change.Run, id string) (string, error) {
	r, err := s.recordByID(ctx, id)
	if err != nil {
		return "", err
	}
	if r.Trees == nil {
		return "", fmt.Errorf("the savepoint %s was not stored", id)
	}
	store, err := s.openStore(ctx, blocks.Shared, run)
	if err != nil {
		return "", err
	}
	defer store.Close()
	for _, t := range r.Trees {
		if _, err := validateTree(store, t); err != nil {
			return "", s.explainStoreError(err)
		}
	}
	data, stored := r.Sizes()
	what := "the savepoint"
	if r.Safety {
		what = "the safety savepoint"
	}
	return fmt.Sprintf("%s %s holds %s, and needed %s of disk", what, r.Label(), formatBytes(data), formatBytes(stored)), nil
}
