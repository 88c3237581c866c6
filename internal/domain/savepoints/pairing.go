package savepoints

import (
	"slices"

	"arbiter/internal/fault"
)

// pair gives each saved volume its place here: where the same service has the same target, or failing that, the one of its name.
func (r *restoration) pair(covered coverage) error {
	gaps, free := covered.gaps, slices.Clone(covered.places)
	var unplaced []Volume
	for _, saved := range r.from.Stats {
		i := slices.IndexFunc(free, func(p Place) bool { return p.sharesUseWith(saved.Volume) })
		if i < 0 {
			unplaced = append(unplaced, saved.Volume)
			continue
		}
		r.step.Targets, free = append(r.step.Targets, Target{free[i], saved.Name}), slices.Delete(free, i, i+1)
	}
	for _, saved := range unplaced {
		if i := slices.IndexFunc(free, func(p Place) bool { return p.Name == saved.Name }); i >= 0 {
			r.step.Targets, free = append(r.step.Targets, Target{free[i], saved.Name}), slices.Delete(free, i, i+1)
		} else if !slices.ContainsFunc(covered.refused, func(p Place) bool { return p.sharesUseWith(saved) }) {
			gaps = append(gaps, Place{Volume: saved}.gap("is in the savepoint, but no container of the project mounts it now"))
		}
	}
	for _, p := range free {
		gaps = append(gaps, p.gap("is not in the savepoint, and keeps its data"))
	}
	for _, name := range r.only {
		if !slices.ContainsFunc(r.step.Targets, func(t Target) bool { return t.answersTo(name) }) {
			return fault.New(fault.NotFound, "the savepoint has no volume %q that can be restored", name).Try("It has %s.", list(labelsOf(r.step.places())))
		}
	}
	r.step.Targets = slices.DeleteFunc(r.step.Targets, func(t Target) bool {
		reason := r.reasonToSkip(t)
		if reason != "" {
			gaps = append(gaps, t.gap(reason))
		}
		return reason != ""
	})
	if r.report.NotCovered = gaps; len(r.step.Targets) == 0 {
		return fault.New(fault.InvalidProject, "nothing in %s can be restored into %s: %s", r.step.Called, r.Name, joinGaps(gaps))
	}
	return nil
}

func (t Target) answersTo(name string) bool {
	return t.isCalled(name) || t.Saved == name || slices.ContainsFunc(t.UsedBy, func(u Use) bool { return u.Service == name })
}

func (r *restoration) reasonToSkip(t Target) string {
	switch {
	case len(r.only) > 0 && !slices.ContainsFunc(r.only, t.answersTo):
		return "was not asked for, and keeps its data"
	case r.seeding && r.isShared(t):
		return "is shared with another checkout, whose data is never written to"
	}
	return ""
}
