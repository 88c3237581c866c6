package projects

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"arbiter/internal/fault"
	"arbiter/internal/system/compose"
)

// Target limits where a fix is written. Empty leaves the choice to Arbiter.
type Target string

// The targets.
const (
	Source   Target = "source"
	Override Target = "override"
)

// A way is one kind of edit that can move a port.
type way struct {
	target Target
	// what completes "is not moved by".
	what  string
	draft func(*compose.Model, []compose.Move) (compose.Edits, error)
	// lastResort is tried only once tracked files may be edited.
	lastResort bool
}

// ways are tried in order on files that git does not track, and then in order again on those that it does.
var ways = []way{
	{target: Source, what: "setting its variable", draft: (*compose.Model).SetVariables},
	{target: Source, what: "changing its digits", draft: (*compose.Model).ChangeDigits},
	{target: Override, what: "an override file", draft: (*compose.Model).OverrideByName},
	{target: Override, what: "a file added to COMPOSE_FILE", draft: (*compose.Model).OverrideByList},
	{target: Override, what: "a section in the Compose file", draft: (*compose.Model).OverrideInPlace, lastResort: true},
}

var errTracked = errors.New("git tracks the file")

// fixer finds edits that make a set of moves and provably nothing else.
type fixer struct {
	files *workspace
	// start is the project before the moves, and model is the project with the edits accepted so far.
	start, model *compose.Model
	target       Target
	// overrides says why the installed Compose cannot use an override, if it cannot.
	overrides func() error
	// setbacks say why a way that might have been expected was not taken.
	setbacks []string
}

func (f *fixer) fix(ctx context.Context, moves []compose.Move) error {
	left := slices.Clone(moves)
	for _, mayTouchTracked := range []bool{false, true} {
		for _, w := range ways {
			if len(left) > 0 && (f.target == "" || f.target == w.target) && (mayTouchTracked || !w.lastResort) {
				left = f.take(ctx, w, mayTouchTracked, left)
			}
		}
	}
	if len(left) > 0 {
		hint := "Remove one of these obstacles, or change the port by hand."
		if f.target != "" {
			hint = "Leave the choice of file to Arbiter, or change the port by hand."
		}
		move := left[0]
		cause := fmt.Sprintf("%s: no edit moves %s off port %d and changes nothing else", move.Origin.Place, move.Service, move.First)
		return fault.New(fault.Unfixable, "%s", strings.Join(append([]string{cause}, f.setbacks...), "\n  ")).Try("%s", hint)
	}
	f.followLinks(ctx, moves)
	return nil
}

// take makes as many of the moves as one way can, and returns the rest. It tries them all at once, since each proof
// loads the project; then those that share a number, which may share a variable; then one by one.
func (f *fixer) take(ctx context.Context, w way, mayTouchTracked bool, moves []compose.Move) (left []compose.Move) {
	var possible []compose.Move
	for _, move := range moves {
		if _, err := f.draft(ctx, w, mayTouchTracked, []compose.Move{move}); err != nil {
			left = append(left, move)
			f.setback(w, move, err)
		} else {
			possible = append(possible, move)
		}
	}
	var divide func(moves []compose.Move)
	divide = func(moves []compose.Move) {
		err := f.attempt(ctx, w, mayTouchTracked, moves)
		if err != nil && len(moves) == 1 {
			left = append(left, moves[0])
			f.setback(w, moves[0], err)
		} else if err != nil {
			for _, part := range split(moves) {
				divide(part)
			}
		}
	}
	if len(possible) > 0 {
		divide(possible)
	}
	return left
}

func split(moves []compose.Move) [][]compose.Move {
	byNumber := map[uint16][]compose.Move{}
	for _, move := range moves {
		byNumber[move.To] = append(byNumber[move.To], move)
	}
	if len(byNumber) == 1 {
		return slices.Collect(slices.Chunk(moves, 1))
	}
	var parts [][]compose.Move
	for _, number := range slices.Sorted(maps.Keys(byNumber)) {
		parts = append(parts, byNumber[number])
	}
	return parts
}

func (f *fixer) draft(ctx context.Context, w way, mayTouchTracked bool, moves []compose.Move) (compose.Edits, error) {
	edits, err := w.draft(f.model, moves)
	if err == nil {
		err = f.files.permit(ctx, edits, mayTouchTracked)
	}
	if err == nil && w.target == Override {
		err = f.overrides()
	}
	return edits, err
}

func (f *fixer) attempt(ctx context.Context, w way, mayTouchTracked bool, moves []compose.Move) error {
	edits, err := f.draft(ctx, w, mayTouchTracked, moves)
	if err != nil {
		return err
	}
	edited, err := f.model.With(ctx, edits)
	if err == nil {
		err = f.model.Prove(edited, moves)
	}
	if err == nil {
		f.model = edited
	}
	return err
}

// setback notes each cause once, however many ports and ways it stops.
func (f *fixer) setback(w way, move compose.Move, err error) {
	cause := ": " + err.Error() + "."
	told := slices.ContainsFunc(f.setbacks, func(text string) bool { return strings.HasSuffix(text, cause) })
	if !told && !errors.Is(err, compose.ErrNotApplicable) && !errors.Is(err, errTracked) {
		f.setbacks = append(f.setbacks, fmt.Sprintf("Port %d of %s is not moved by %s%s", move.First, move.Service, w.what, cause))
	}
}

// followLinks points localhost URLs in env files at the new ports. One that would change more than a URL should,
// such as a health check that runs inside the container, is left as it is.
func (f *fixer) followLinks(ctx context.Context, moves []compose.Move) {
	follow := func(links []compose.Link) bool {
		edits := f.model.Follow(links)
		for path := range edits {
			if _, editedAnyway := f.model.Edits()[path]; f.files.permit(ctx, compose.Edits{path: nil}, editedAnyway) != nil {
				return false
			}
		}
		edited, err := f.model.With(ctx, edits)
		if err != nil || f.start.Prove(edited, moves) != nil {
			return false
		}
		f.model = edited
		return true
	}
	links := f.model.Links(f.start, moves)
	if len(links) == 0 || follow(links) {
		return
	}
	for _, link := range links {
		// Found afresh each time, since an accepted edit shifts the bytes after it.
		follow(slices.DeleteFunc(f.model.Links(f.start, moves), func(other compose.Link) bool { return other.Variable != link.Variable }))
	}
}
