package blocks

import (
	"bufio"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"time"
)

// A pack is a file of frames, then a slot for each, then a trailer.

const (
	packSuffix = ".pack"
	// draftSuffix marks a pack that only its writer knows of. One that outlives its writer is rubbish.
	draftSuffix = ".draft"
	// fullPack bounds what a sweep must copy to drop one block.
	fullPack = 32 << 20
)

var packMagic = [8]byte{'A', 'R', 'B', 'P', 'A', 'C', 'K', '1'}

type slot struct {
	ID ID
	// Length and CRC are the frame's. The CRC lets a block be checked without unpacking it.
	Size, Length, CRC uint32
}

const slotSize = len(ID{}) + 3*4

type trailer struct {
	Slots, CRC uint32
	Magic      [8]byte
}

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

type pack struct {
	path string
	// bytes is the size of its frames.
	bytes int64
}

// readSlots reads the table at the end of a pack.
func readSlots(path string) ([]slot, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	var t trailer
	raw, broken := make([]byte, binary.Size(t)), fmt.Errorf("%w: %s has lost its table", ErrDamaged, path)
	end := info.Size() - int64(len(raw))
	if end < 0 {
		return nil, broken
	}
	if _, err := file.ReadAt(raw, end); err != nil {
		return nil, err
	}
	_, _ = binary.Decode(raw, binary.LittleEndian, &t) // raw has the right size
	length := int64(t.Slots) * int64(slotSize)
	if t.Magic != packMagic || length > end {
		return nil, broken
	}
	raw = make([]byte, length)
	if _, err := file.ReadAt(raw, end-length); err != nil {
		return nil, err
	} else if checksum(raw) != t.CRC {
		return nil, broken
	}
	slots, number := make([]slot, t.Slots), binary.LittleEndian.Uint32
	for i := range slots {
		row := raw[i*slotSize:]
		slots[i] = slot{ID(row), number(row[32:]), number(row[36:]), number(row[40:])}
	}
	return slots, nil
}

// draft is a pack that is being filled.
type draft struct {
	*pack
	file  *os.File
	out   *bufio.Writer
	table []byte
}

// newDraft names packs so that they sort by age.
func newDraft(dir string) (*draft, error) {
	path := filepath.Join(dir, fmt.Sprintf("%016x-%.8s%s", time.Now().UnixNano(), rand.Text(), draftSuffix))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	return &draft{pack: &pack{path: path}, file: file, out: bufio.NewWriterSize(file, 256<<10)}, err
}

func (d *draft) add(s slot, frame []byte) error {
	d.table = append(d.table, s.ID[:]...)
	for _, number := range []uint32{s.Size, s.Length, s.CRC} {
		d.table = binary.LittleEndian.AppendUint32(d.table, number)
	}
	d.bytes += int64(len(frame))
	_, err := d.out.Write(frame)
	return err
}

// seal ends the file and puts it on the disk.
func (d *draft) seal() error {
	_, _ = d.out.Write(d.table) // Flush repeats the error
	_ = binary.Write(d.out, binary.LittleEndian, trailer{uint32(len(d.table) / slotSize), checksum(d.table), packMagic})
	return errors.Join(d.out.Flush(), d.file.Sync(), d.file.Close())
}
