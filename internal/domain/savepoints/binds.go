package savepoints

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"arbiter/internal/system/disk"
	"arbiter/internal/system/git"
)

// A bind is a directory of the user's own machine. A rollback must never revert someone's source code or documents.

// isPlaceholder is true of a file whose only job is to get its directory into git.
func isPlaceholder(path string) bool {
	return slices.Contains([]string{".gitkeep", ".keep", ".gitignore", ".empty", ".placeholder"}, filepath.Base(path))
}

// isVacant is false for a directory that this user cannot read.
func isVacant(dir string) bool {
	entries, err := os.ReadDir(dir)
	return errors.Is(err, fs.ErrNotExist) || err == nil && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !isPlaceholder(e.Name()) })
}

// cannotSave says why not even a label can make data of a path.
func (v *survey) cannotSave(dir string) string {
	info, err := os.Stat(dir)
	switch {
	case v.Engine.Endpoint.Remote():
		return "is on the engine's machine"
	case err == nil && !info.IsDir():
		return "is not a directory"
	case disk.Within(dir, disk.RealPath(v.StoreDir)):
		return "holds Arbiter's own state"
	}
	return ""
}

// notData says why a directory might be somebody's work, or nothing if it is plainly the containers'.
func (v *survey) notData(ctx context.Context, dir string, readOnly bool) (string, error) {
	checkout := git.Find(v.Path)
	switch {
	case readOnly:
		return "is mounted read-only", nil
	case dir == v.Path:
		return "is the project's own directory", nil
	case !disk.Within(v.Path, dir):
		return "is outside the project" + optIn, nil
	case checkout == nil:
		return "is not in a git repository, so it could be source code" + optIn, nil
	case git.Root(dir) != checkout.Root || holdsRepository(dir, 2):
		return "is or holds another git repository" + optIn, nil
	}
	// Asking about a file inside covers "data/", "data/*" and a .gitignore of its own.
	rule, err := checkout.Rule(ctx, filepath.Join(dir, "any new file"))
	if err != nil || rule == "" || rule[0] == '!' {
		return "is not ignored by git" + optIn, err
	}
	visible, err := checkout.Visible(ctx, dir)
	if i := slices.IndexFunc(visible, func(path string) bool { return !isPlaceholder(path) }); i >= 0 {
		return "holds " + visible[i] + ", which git does not ignore" + optIn, nil
	}
	return "", err
}

// holdsRepository looks so many levels down, as far as this user may.
func holdsRepository(dir string, depth int) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return e.Name() == ".git" || e.IsDir() && depth > 0 && holdsRepository(filepath.Join(dir, e.Name()), depth-1)
	})
}

func isMissing(dir string) bool {
	_, err := os.Lstat(dir)
	return errors.Is(err, fs.ErrNotExist)
}
