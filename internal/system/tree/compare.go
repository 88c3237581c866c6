package tree

import (
	"cmp"

	"arbiter/internal/system/blocks"
)

// pairs visits every path of two trees in order. An entry is nil in the tree that does not have the path.
func pairs(source blocks.Source, from, to Tree, visit func(old, wanted *Entry) error) error {
	left, right := newReader(source, from), newReader(source, to)
	for left.ahead != nil || right.ahead != nil {
		var old, wanted *Entry
		if left.ahead != nil && (right.ahead == nil || comparePaths(left.ahead.Path, right.ahead.Path) <= 0) {
			old = left.next()
		}
		if right.ahead != nil && (old == nil || old.Path == right.ahead.Path) {
			wanted = right.next()
		}
		// A tree that could not be read must not pass for one that has ended.
		if err := cmp.Or(left.err, right.err); err != nil {
			return err
		}
		if err := visit(old, wanted); err != nil {
			return err
		}
	}
	return cmp.Or(left.err, right.err)
}

// How is the way in which a path differs.
type How string

// The ways.
const (
	Added    How = "added"
	Removed  How = "removed"
	Modified How = "modified"
	// Metadata means that the content is the same, and the owner, mode, attributes or time is not.
	Metadata How = "metadata"
)

// Difference is one path that two trees do not agree on.
type Difference struct {
	Path string
	How  How
	// Gained are the bytes that only the second tree has at the path, and Lost those that only the first has.
	Gained, Lost int64
}

// Compare visits the differences in order. A directory's time is not one, as it only echoes what happened inside.
func Compare(source blocks.Source, from, to Tree, visit func(Difference)) error {
	return pairs(source, from, to, func(old, wanted *Entry) error {
		switch {
		case old == nil:
			visit(Difference{wanted.Path, Added, wanted.Bytes(), 0})
		case wanted == nil:
			visit(Difference{old.Path, Removed, 0, old.Bytes()})
		case !old.sameContent(wanted):
			visit(Difference{old.Path, Modified, bytesOf(wanted.without(old)), bytesOf(old.without(wanted))})
		case !old.sameAccess(wanted) || old.Modified != wanted.Modified && old.Kind != Directory:
			visit(Difference{Path: old.Path, How: Metadata})
		}
		return nil
	})
}
