// Package tree describes a directory and all below it as blocks, compares two such trees, and makes a directory match one.
// Everything streams, so memory does not grow with the number of files. It never follows a symbolic link.
package tree

import (
	"bytes"
	"cmp"
	"slices"

	"arbiter/internal/system/blocks"
)

// PieceSize is where files are cut. Databases change pages in place, so fixed cuts find what stayed the same.
const PieceSize = 128 << 10

// Kind is what an entry is. Those that stat knows have its S_IFMT bits, shifted down.
type Kind uint8

// The kinds.
const (
	// HardLink is a further name for an earlier entry, and has nothing but its path and target.
	HardLink    Kind = 0
	FIFO        Kind = 0o01
	CharDevice  Kind = 0o02
	Directory   Kind = 0o04
	BlockDevice Kind = 0o06
	File        Kind = 0o10
	Symlink     Kind = 0o12
	Socket      Kind = 0o14
)

const kindShift = 12

// Entry is one name in a tree. Its strings are bytes, in no encoding.
type Entry struct {
	_ struct{} `cbor:",toarray"`
	// Path is relative, and empty for the root.
	Path string
	Kind Kind
	// Mode has the permission, set-id and sticky bits.
	Mode, UID, GID     uint32
	Modified, Accessed Time
	Size               int64
	// Target is a link's.
	Target string
	Device uint64
	// Linked is true if the file has other names, in the tree or outside it.
	Linked bool
	Xattrs []Xattr
	// Pieces are in order. Whatever they leave out of a file is a hole.
	Pieces []Piece
	// Stamp is set only if nothing had the file open when it was read.
	Stamp Stamp
}

// Time reaches further than nanoseconds in one number would.
type Time struct {
	_              struct{} `cbor:",toarray"`
	Seconds, Nanos int64
}

// Xattr is an extended attribute. ACLs and file capabilities are among them.
type Xattr struct {
	_     struct{} `cbor:",toarray"`
	Name  string
	Value []byte
}

// Piece is a run of a file's bytes that does not cross a multiple of PieceSize.
type Piece struct {
	_              struct{} `cbor:",toarray"`
	Offset, Length int64
	ID             blocks.ID
}

func (p Piece) end() int64 { return p.Offset + p.Length }

// Stamp changes whenever a file does, but for writes through a mapping that was already there.
type Stamp struct {
	_       struct{} `cbor:",toarray"`
	Inode   uint64
	Changed Time
}

// pieceAt finds the piece that starts at an offset.
func (e *Entry) pieceAt(offset int64) Piece {
	if e == nil {
		return Piece{}
	}
	i, found := slices.BinarySearchFunc(e.Pieces, offset, func(p Piece, offset int64) int { return cmp.Compare(p.Offset, offset) })
	if !found {
		return Piece{}
	}
	return e.Pieces[i]
}

// without returns the pieces that other, which may be nil, does not have.
func (e *Entry) without(other *Entry) []Piece {
	var pieces []Piece
	for _, p := range e.Pieces {
		if other.pieceAt(p.Offset) != p {
			pieces = append(pieces, p)
		}
	}
	return pieces
}

// Bytes is the size of a file without its holes.
func (e *Entry) Bytes() int64 { return bytesOf(e.Pieces) }

func bytesOf(pieces []Piece) (total int64) {
	for _, p := range pieces {
		total += p.Length
	}
	return total
}

func (e *Entry) sameThing(other *Entry) bool {
	return e.Kind == other.Kind && e.Target == other.Target && e.Device == other.Device
}

func (e *Entry) sameContent(other *Entry) bool {
	return e.sameThing(other) && e.Size == other.Size && slices.Equal(e.Pieces, other.Pieces)
}

func (e *Entry) sameAccess(other *Entry) bool {
	return e.Mode == other.Mode && e.UID == other.UID && e.GID == other.GID &&
		slices.EqualFunc(e.Xattrs, other.Xattrs, func(a, b Xattr) bool { return a.Name == b.Name && bytes.Equal(a.Value, b.Value) })
}

// same leaves out the time of last access, which merely reading changes.
func (e *Entry) same(other *Entry) bool {
	return e.sameContent(other) && e.sameAccess(other) && e.Modified == other.Modified
}

// comparePaths gives the order of a tree: a directory, then all below it, then its next sibling.
func comparePaths(a, b string) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] == '/':
			return -1
		case b[i] == '/':
			return 1
		default:
			return cmp.Compare(a[i], b[i])
		}
	}
	return cmp.Compare(len(a), len(b))
}
