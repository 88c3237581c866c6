package tree

import "arbiter/internal/system/blocks"

// Vault is where a scan puts blocks and a restore gets them. Any number of goroutines may use it.
type Vault interface {
	blocks.Source
	Has(id blocks.ID) (bool, error)
	// Put takes a piece of a file, and PutListing a block of the tree itself.
	Put(b blocks.Block) error
	PutListing(b blocks.Block) error
	// Advance is told of each so many bytes that have been dealt with.
	Advance(bytes int64)
}

// Scan asks for a directory to be described.
type Scan struct {
	Dir string
	// Earlier is a tree of the same directory. The vault is taken to have its pieces, and a file is not read if its stamp is the same.
	Earlier Tree
	// Still says that no process has a file open, so that stamps can be made. Writes through a mapping need not change one.
	Still bool
	// HashOnly sends no pieces.
	HashOnly bool
}

// Scanned is the result of a scan.
type Scanned struct {
	Tree Tree
	Totals
	// Size counts holes too, as progress does.
	Size int64
}

// Room is the size of a directory's files, holes included, and the bytes that root can still add to its file system.
type Room struct{ Size, Free int64 }

// Restore asks for a directory that is now From to become To.
type Restore struct {
	Dir      string
	From, To Tree
}
