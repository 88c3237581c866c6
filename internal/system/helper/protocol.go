// Package helper reaches the files of volumes, which belong to root and may sit in a virtual machine, by running
// Arbiter's own executable in a container beside them. It pulls nothing, and decides nothing about what is saved.
package helper

import (
	"arbiter/internal/system/blocks"
	"arbiter/internal/system/tree"
)

// Command is the hidden command that the container runs.
const Command = "__helper"

// protocol changes with these messages. A helper that is shipped beside the binary could be of another release.
const protocol = 1

// Both streams are CBOR sequences. There is one job at a time, and questions are answered in order.

// order goes to the helper, with one field set.
type order struct {
	Measure string        `cbor:"1,keyasint,omitempty"`
	Scan    *tree.Scan    `cbor:"2,keyasint,omitempty"`
	Restore *tree.Restore `cbor:"3,keyasint,omitempty"`
	Sync    string        `cbor:"4,keyasint,omitempty"`
	Answer  *answer       `cbor:"5,keyasint,omitempty"`
}

type answer struct {
	Has   bool          `cbor:"1,keyasint,omitempty"`
	Block *blocks.Block `cbor:"2,keyasint,omitempty"`
}

// report comes from the helper, with at most one field set. An empty one is a sign of life.
type report struct {
	Protocol int           `cbor:"1,keyasint,omitempty"`
	Has      *blocks.ID    `cbor:"2,keyasint,omitempty"`
	Get      *blocks.ID    `cbor:"3,keyasint,omitempty"`
	Piece    *blocks.Block `cbor:"4,keyasint,omitempty"`
	Listing  *blocks.Block `cbor:"5,keyasint,omitempty"`
	Advanced int64         `cbor:"6,keyasint,omitempty"`
	Done     *result       `cbor:"7,keyasint,omitempty"`
}

type result struct {
	Scanned tree.Scanned
	Room    tree.Room
	Error   string
}
