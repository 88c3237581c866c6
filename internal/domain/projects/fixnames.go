package projects

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"arbiter/internal/fault"
	"arbiter/internal/system/compose"
)

// rename makes all the renames in one place: a project's name in .env if it can, and anything else in Arbiter's section.
func (f *fixer) rename(ctx context.Context, renames []compose.Rename) error {
	amend, err := f.model.Renaming(ctx, renames)
	if err != nil {
		return err
	}
	ways := overrideWays
	if renames[0].Kind == compose.ProjectName {
		inEnv := func(m *compose.Model, _ compose.Amendment) (compose.Edits, error) {
			return m.SetProjectName(renames[0].To)
		}
		ways = append([]way{{target: Source, place: inEnv}}, ways...)
	}
	causes := []string{fmt.Sprintf("no edit changes the %s %s", nounOf[renames[0].Kind], renames[0].Value)}
	for _, mayTouchTracked := range []bool{false, true} {
		for _, w := range ways {
			if w.lastResort && !mayTouchTracked {
				continue
			}
			edits, err := w.place(f.model, amend)
			if err == nil {
				err = f.permit(ctx, w, mayTouchTracked, edits)
			}
			if err == nil {
				err = f.accept(ctx, edits, func(edited *compose.Model) error { return f.model.ProveRenames(edited, renames) })
			}
			if err == nil {
				return nil
			} else if worthTelling(err) && !slices.Contains(causes, err.Error()) {
				causes = append(causes, err.Error())
			}
		}
	}
	return fault.New(fault.Unfixable, "%s", strings.Join(causes, "\n  ")).Try("Remove one of these obstacles, or change the name by hand.")
}
