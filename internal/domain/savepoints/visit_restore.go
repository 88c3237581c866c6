package savepoints

import (
	"context"
	"fmt"
	"slices"

	"arbiter/internal/fault"
	"arbiter/internal/system/helper"
	"arbiter/internal/system/tree"
)

// checkRoom refuses a restore that would fill the disk, on which even its revert might then not start.
func (v *visit) checkRoom(ctx context.Context, from record, targets []Target) error {
	var growth int64
	for i, t := range targets {
		room, err := v.helper.Measure(ctx, helper.Dir(i), vault{v, i, newMeter(v.progress, "Measuring", 0)})
		if err != nil {
			return err
		}
		v.found[i].Size = room.Size
		saved := from.Stats[slices.IndexFunc(from.Stats, func(s Stat) bool { return s.Name == t.Saved })]
		if growth += max(saved.SizeBytes-room.Size, 0); growth > room.Free {
			return fault.New(fault.Failed, "restoring %s needs %s more, and its disk has %s free", t.Label(), size(growth), size(room.Free)).Try("Make room, then try again.")
		}
	}
	return nil
}

// checkSaved reads every block that the targets could need. Which of them differ is known only once the project has stopped.
func (v *visit) checkSaved(ctx context.Context, from record, targets []Target) error {
	for _, t := range targets {
		saved := from.treeOf(t.Saved)
		if saved == nil {
			return fmt.Errorf("the savepoint %s does not hold %s", from.Label(), t.Saved)
		} else if err := v.check(ctx, t.Label(), saved); err != nil {
			return fmt.Errorf("the savepoint %s cannot be restored: %w", from.Label(), err)
		}
	}
	return nil
}

func (v *visit) restore(ctx context.Context, index int, to tree.Tree) (written int64, err error) {
	d, err := compare(v.listings, v.found[index].Tree, to, nil)
	if err != nil {
		return 0, err
	}
	job := tree.Restore{Dir: helper.Dir(index), From: v.found[index].Tree, To: to}
	return d.BytesAdded, v.helper.Restore(ctx, job, vault{v, index, newMeter(v.progress, "Restoring "+v.places[index].Label(), d.BytesAdded)})
}
