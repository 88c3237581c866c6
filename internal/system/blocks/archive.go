package blocks

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"arbiter/internal/fault"
)

// An archive is a line that names its format, the number of its blocks, and each block as a heading and a frame.

const (
	archiveKind = "arbiter savepoint "
	archiveLine = archiveKind + "1\n"
)

type heading struct {
	ID           ID
	Size, Length uint32
}

// ArchiveWriter writes blocks as one stream.
type ArchiveWriter struct{ *bufio.Writer }

// NewArchiveWriter begins an archive of so many blocks. It must be flushed.
func NewArchiveWriter(w io.Writer, blocks int) ArchiveWriter {
	out := bufio.NewWriterSize(w, 1<<20)
	_, _ = out.Write(binary.LittleEndian.AppendUint64([]byte(archiveLine), uint64(blocks))) // it fits the buffer
	return ArchiveWriter{out}
}

// Add writes the next block.
func (w ArchiveWriter) Add(b Block) error {
	_ = binary.Write(w, binary.LittleEndian, heading{b.ID, uint32(b.Size), uint32(len(b.Frame))}) // the next write repeats the error
	_, err := w.Write(b.Frame)
	return err
}

// ReadArchive passes on each block with its content, once that has matched its hash. Both are good only during the call.
func ReadArchive(r io.Reader, see func(b Block, content []byte) error) error {
	line := make([]byte, len(archiveLine))
	if n, _ := io.ReadFull(r, line); !bytes.HasPrefix(line, []byte(archiveKind)) {
		return fault.New(fault.Damaged, "the file is not an exported savepoint").Try("Make one with `arbiter savepoint export`.")
	} else if n == len(line) && string(line) != archiveLine {
		return fault.New(fault.NewerSchema, "the file begins with %q, so a newer Arbiter wrote it, or it was changed on the way as if it were text", line)
	}
	var blocks uint64
	err := binary.Read(r, binary.LittleEndian, &blocks)
	if err == nil && blocks == 0 {
		err = io.EOF
	}
	frame, buffer := make([]byte, 2*MaxSize), make([]byte, MaxSize)
	for ; err == nil && blocks > 0; blocks-- {
		var h heading
		if err = binary.Read(r, binary.LittleEndian, &h); err != nil {
			break
		} else if int(h.Length) > len(frame) {
			return damaged(h.ID, "is larger than any can be")
		} else if _, err = io.ReadFull(r, frame[:h.Length]); err != nil {
			break
		}
		b := Block{ID: h.ID, Size: int(h.Size), Frame: frame[:h.Length]}
		content, err := b.Content(buffer)
		if err == nil {
			err = see(b, content)
		}
		if err != nil {
			return err
		}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w: it ends too soon", ErrDamaged)
	}
	return err
}
