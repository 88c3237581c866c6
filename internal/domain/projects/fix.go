package projects

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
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
	what string
	// A way has one of these: it edits the project's own lines, or places Arbiter's section.
	edit  func(*compose.Model, []compose.Move) (compose.Edits, error)
	place func(*compose.Model, compose.Amendment) (compose.Edits, error)
	// lastResort is tried only once tracked files may be edited.
	lastResort bool
}

var (
	sourceWays = []way{
		{target: Source, what: "setting its variable", edit: (*compose.Model).SetVariables},
		{target: Source, what: "changing its digits", edit: (*compose.Model).ChangeDigits},
	}
	overrideWays = []way{
		{target: Override, what: "an override file", place: (*compose.Model).OverrideByName},
		{target: Override, what: "a file added to COMPOSE_FILE", place: (*compose.Model).OverrideByList},
		{target: Override, what: "a section in the Compose file", place: (*compose.Model).OverrideInPlace, lastResort: true},
	}
)

var errTracked = errors.New("git tracks the file")

// fixer finds edits that make a set of moves or renames, and provably nothing else.
type fixer struct {
	files *workspace
	// model is the project with the edits accepted so far.
	model *compose.Model
	// ways are tried in order on files that git does not track, and then in order again on those that it does.
	ways   []way
	target Target
	// version is that of the installed Compose.
	version func(context.Context) (compose.Version, error)
	// setbacks say why a way that might have been expected was not taken.
	setbacks []string
}

func (p *preparation) newFixer(model *compose.Model) *fixer {
	f := &fixer{files: newWorkspace(p.project.Path), model: model, ways: slices.Concat(sourceWays, overrideWays), target: p.Write, version: p.ComposeVersion}
	f.files.copies = p.heir.originals
	if p.Part != nil {
		f.files.labelFrom = filepath.Dir(p.project.Path)
		// A stack hands each .env back as it found it, so its lasting edits go elsewhere if they can.
		f.ways = slices.Concat(overrideWays[:1], sourceWays, overrideWays[1:])
	}
	return f
}

func (f *fixer) fix(ctx context.Context, moves []compose.Move) error {
	before := f.model
	left := slices.Clone(moves)
	for _, mayTouchTracked := range []bool{false, true} {
		for _, w := range f.ways {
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
	f.followLinks(ctx, before, moves)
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
	var edits compose.Edits
	var err error
	if w.edit != nil {
		edits, err = w.edit(f.model, moves)
	} else {
		edits, err = w.place(f.model, f.model.Moving(moves))
	}
	if err == nil {
		err = f.permit(ctx, w, mayTouchTracked, edits)
	}
	return edits, err
}

func (f *fixer) permit(ctx context.Context, w way, mayTouchTracked bool, edits compose.Edits) error {
	if err := f.files.permit(ctx, edits, mayTouchTracked); err != nil || w.target != Override {
		return err
	}
	// With no Compose installed, the one to come will be new enough.
	if version, _ := f.version(ctx); !version.HasOverrideTag() {
		return fmt.Errorf("that needs Compose 2.24.4, and this is %d.%d.%d", version[0], version[1], version[2])
	}
	return nil
}

// accept keeps edits if the project that they give passes the proof.
func (f *fixer) accept(ctx context.Context, edits compose.Edits, prove func(edited *compose.Model) error) error {
	edited, err := f.model.With(ctx, edits)
	if err == nil {
		err = prove(edited)
	}
	if err == nil {
		f.model = edited
	}
	return err
}

func worthTelling(err error) bool {
	return !errors.Is(err, compose.ErrNotApplicable) && !errors.Is(err, errTracked)
}

func (f *fixer) attempt(ctx context.Context, w way, mayTouchTracked bool, moves []compose.Move) error {
	edits, err := f.draft(ctx, w, mayTouchTracked, moves)
	if err != nil {
		return err
	}
	return f.accept(ctx, edits, func(edited *compose.Model) error { return f.model.Prove(edited, moves) })
}

// setback notes each cause once, however many ports and ways it stops.
func (f *fixer) setback(w way, move compose.Move, err error) {
	cause := ": " + err.Error() + "."
	told := slices.ContainsFunc(f.setbacks, func(text string) bool { return strings.HasSuffix(text, cause) })
	if !told && worthTelling(err) {
		f.setbacks = append(f.setbacks, fmt.Sprintf("Port %d of %s is not moved by %s%s", move.First, move.Service, w.what, cause))
	}
}

// followLinks points localhost URLs in env files at the new ports. One that would change more than a URL should,
// such as a health check that runs inside the container, is left as it is.
func (f *fixer) followLinks(ctx context.Context, before *compose.Model, moves []compose.Move) {
	follow := func(links []compose.Link) bool {
		edits := f.model.Follow(links)
		for path := range edits {
			if _, editedAnyway := f.model.Edits()[path]; f.files.permit(ctx, compose.Edits{path: nil}, editedAnyway) != nil {
				return false
			}
		}
		return f.accept(ctx, edits, func(edited *compose.Model) error { return before.Prove(edited, moves) }) == nil
	}
	// Found afresh each time, since an accepted edit shifts the bytes after it. Copies are retargeted as a whole, later.
	links := func(variable string) []compose.Link {
		return slices.DeleteFunc(f.model.Links(before, moves), func(link compose.Link) bool {
			return f.files.copies[link.Place.File] != nil || variable != "" && link.Variable != variable
		})
	}
	if all := links(""); len(all) > 0 && !follow(all) {
		for _, link := range all {
			follow(links(link.Variable))
		}
	}
}
