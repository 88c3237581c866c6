package savepoints

import (
	"cmp"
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

// neededBy finds the blocks of some savepoints. After an error it has as many as could be found.
func neededBy(store *blocks.Store, all []record) (needed blocks.Set, err error) {
	needed, done := blocks.Set{}, blocks.Set{}
	for _, r := range all {
		for _, t := range r.Trees {
			if failure := t.Mark(store, needed, done); failure != nil {
				err = cmp.Or(err, fmt.Errorf("the savepoint %s of %s: %w", r.Label(), r.ComposeProject, failure))
			}
		}
	}
	return needed, err
}

// checker reads blocks to see that they are whole, each only once.
type checker struct {
	store    *blocks.Store
	progress Progress
	// unpack also checks each content against its hash, and not only the stored bytes against their checksum.
	unpack bool
	sound  blocks.Set
}

func (c *checker) check(ctx context.Context, label string, t tree.Tree) error {
	needed := blocks.Set{}
	if err := t.Mark(c.store, needed, blocks.Set{}); err != nil {
		return err
	}
	unread, total := make([]blocks.ID, 0, len(needed)), int64(0)
	for id := range needed {
		size, _, err := c.store.Stat(id)
		if err != nil {
			return err
		} else if !c.sound.Has(id) {
			unread, total = append(unread, id), total+int64(size)
		}
	}
	c.store.SortByPlace(unread)
	m, workers := newMeter(c.progress, "Checking "+label, total), min(runtime.GOMAXPROCS(0), 8)
	group, ctx := errgroup.WithContext(ctx)
	for worker := range workers {
		group.Go(func() error {
			buffer := make([]byte, tree.PieceSize)
			for i := worker; i < len(unread); i += workers {
				b, err := c.store.Get(unread[i])
				if err == nil && c.unpack {
					_, err = b.Content(buffer)
				}
				if err = cmp.Or(err, context.Cause(ctx)); err != nil {
					return err
				}
				m.advance(int64(b.Size))
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if len(needed) > len(c.sound) { // the larger set is kept, and not copied
		c.sound, needed = needed, c.sound
	}
	maps.Copy(c.sound, needed)
	return nil
}

// wellFormed checks that a tree stays inside its volume, and that the store has each piece at its right size.
func wellFormed(store *blocks.Store, t tree.Tree) (tree.Totals, error) {
	return t.Validate(store, func(p tree.Piece) error {
		size, _, err := store.Stat(p.ID)
		if err == nil && int64(size) != p.Length {
			err = fmt.Errorf("%w: block %s has the wrong size", blocks.ErrDamaged, p.ID)
		}
		return err
	})
}

// Verdict says whether a savepoint can be restored.
type Verdict struct {
	ID        string   `json:"id" mask:"name"`
	Name      string   `json:"name" mask:"name"`
	Safety    bool     `json:"safety_snapshot,omitempty"`
	SizeBytes int64    `json:"size_bytes"`
	OK        bool     `json:"ok"`
	Problems  []string `json:"problems" mask:"name"`
}

// Verify reads and hashes every block of the named savepoints. With no names it takes all of the project's in every session,
// and with no project all of the user's.
func (s *Service) Verify(ctx context.Context, scope Scope, references []string, progress Progress) ([]Verdict, error) {
	store, err := s.openStore(ctx, blocks.Shared, progress)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	chosen, err := s.findAll(ctx, scope, references)
	if len(references) == 0 {
		chosen, err = records(ctx, s.DB.Reader(), present+` AND ? IN ('', project_id)`, scope.Project.ID)
	}
	if err = cmp.Or(err, store.Refresh()); err != nil {
		return nil, err
	}
	c := &checker{store: store, progress: progress, unpack: true, sound: blocks.Set{}}
	var verdicts []Verdict
	for _, r := range chosen {
		verdict := Verdict{ID: r.ID, Name: r.Name, Safety: r.Safety}
		verdict.SizeBytes, _ = r.Sizes()
		for i, t := range r.Trees {
			_, err := wellFormed(store, t)
			if err == nil {
				err = c.check(ctx, r.Label(), t)
			}
			if errors.Is(err, blocks.ErrDamaged) {
				verdict.Problems = append(verdict.Problems, r.Stats[i].Label()+": "+err.Error())
			} else if err != nil {
				return nil, err
			}
		}
		verdict.OK = len(verdict.Problems) == 0
		verdicts = append(verdicts, verdict)
	}
	return verdicts, nil
}

// verifyStored looks at a new savepoint as the next command will find it.
func (s *Service) verifyStored(ctx context.Context, run *change.Run, id string) (string, error) {
	r, err := s.byID(ctx, id)
	if err != nil || r.Trees == nil {
		return "", cmp.Or(err, fmt.Errorf("the savepoint %s was not stored", id))
	}
	store, err := s.openStore(ctx, blocks.Shared, run)
	if err != nil {
		return "", err
	}
	defer store.Close()
	for _, t := range r.Trees {
		if _, err := wellFormed(store, t); err != nil {
			return "", s.explained(err)
		}
	}
	data, stored := r.Sizes()
	what := "the savepoint "
	if r.Safety {
		what = "the safety savepoint "
	}
	return fmt.Sprintf("%s%s holds %s, and added %s to the store", what, r.Label(), size(data), size(stored)), nil
}
