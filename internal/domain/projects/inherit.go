package projects

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"arbiter/internal/domain/files"
	"arbiter/internal/system/compose"
	"arbiter/internal/system/disk"
	"arbiter/internal/system/git"
)

// inheritance is what a new worktree is offered from the main one: the files that its project reads and git did not bring.
type inheritance struct {
	main *compose.Model
	// originals are the main worktree's bytes, by the path of the copy.
	originals compose.Edits
	copies    compose.Edits
}

func (s *Service) inheritanceOf(ctx context.Context, p Project, profiles []string) inheritance {
	mainDir := familyOf(p.Path).main
	if mainDir == "" {
		return inheritance{}
	}
	from := unregistered(mainDir).Project
	main, err := s.load(ctx, from, s.request(from, false, profiles))
	if err != nil {
		return inheritance{} // then the worktree's own error, if it has one, says what is missing
	}
	heir := inheritance{main: main, originals: compose.Edits{}, copies: compose.Edits{}}
	mainFiles := newWorkspace(mainDir)
	for _, input := range main.Inputs {
		path := filepath.Join(p.Path, disk.Relative(mainDir, input.Path))
		// An override that Compose finds by its name is the main worktree's own affair; one that .env names is needed.
		needed := files.IsEnvFile(path) || main.Selection == compose.ByEnvFile && slices.Contains(main.Files, input.Path)
		content, _ := main.Content(input.Path)
		content = compose.WithOverrides(content, nil) // an active stack's are the main worktree's alone
		if _, err := os.Lstat(path); !needed || content == nil || !os.IsNotExist(err) || !disk.Within(mainDir, input.Path) {
			continue
		}
		if facts := mainFiles.factsOf(ctx, input.Path); facts.err == nil && !facts.tracked {
			heir.originals[path] = content
			// A path into the main worktree would share its data.
			heir.copies[path] = append([]byte{}, bytes.ReplaceAll(content, []byte(git.Root(mainDir)+"/"), []byte(git.Root(p.Path)+"/"))...)
		}
	}
	return heir
}

// retarget makes the copied URLs mean this checkout's services, where they meant the main worktree's on other ports.
// From there they follow any move, like the project's own.
func (heir inheritance) retarget(ctx context.Context, model *compose.Model) (*compose.Model, error) {
	if len(heir.copies) == 0 {
		return model, nil
	}
	var moves []compose.Move
	for _, theirs := range heir.main.Ports {
		for _, ours := range model.Ports {
			if ours.Service == theirs.Service && ours.Target == theirs.Target && ours.Protocol == theirs.Protocol && ours.First != theirs.First {
				moves = append(moves, compose.Move{Publication: theirs, To: ours.First})
			}
		}
	}
	links := slices.DeleteFunc(model.Links(heir.main, moves), func(link compose.Link) bool { return heir.copies[link.Place.File] == nil })
	if len(links) == 0 {
		return model, nil
	}
	return model.With(ctx, model.Follow(links))
}

func (heir inheritance) forecast(dir string) []string {
	var names []string
	for path := range heir.copies {
		names = append(names, disk.Relative(dir, path))
	}
	if slices.Sort(names); len(names) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("This worktree gets a copy of the main one's %s, changed as the diff shows", list(names))}
}
