package layer

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"time"

	"arbiter/internal/fault"
	"arbiter/internal/system/blocks"
	"arbiter/internal/system/docker"
	"arbiter/internal/system/tree"
)

// capabilityXattr is the only extended attribute that Docker puts in an archive, and capabilityRecord its name there.
const (
	capabilityXattr  = "security.capability"
	capabilityRecord = "SCHILY.xattr." + capabilityXattr
)

// tarTypes has the kinds of file that a layer's tree holds. Sockets, pipes and devices are left out.
var tarTypes = map[tree.Kind]byte{tree.File: tar.TypeReg, tree.Directory: tar.TypeDir, tree.Symlink: tar.TypeSymlink}

// reader turns a container's files into entries.
type reader struct {
	engine docker.Engine
	id     string
	found  files
	store  tree.BlockStore
	// hashOnly stores no pieces, and headersOnly does not even read them.
	hashOnly, headersOnly bool
}

// errCutShort means that the engine's archive broke off, as it does when a file shrinks while it is sent.
var errCutShort = errors.New("the engine's copy was cut short")

// read adds a path to r.found if it exists, and those below it that wantsBelow accepts. wantsBelow may be nil.
func (r reader) read(ctx context.Context, p string, wantsBelow func(string) bool) (err error) {
	const attempts = 3
	for range attempts {
		err = r.engine.CopyFrom(ctx, r.id, "/"+p, func(archive io.Reader) error {
			return r.readArchive(tar.NewReader(archive), parentOf(p), wantsBelow)
		})
		if !errors.Is(err, errCutShort) {
			break
		}
	}
	if err != nil && !fault.Is(err, fault.NotFound) {
		return fmt.Errorf("read %q: %w", "/"+p, err)
	}
	return nil
}

func (r reader) readArchive(archive *tar.Reader, dir string, wantsBelow func(string) bool) error {
	buffer := make([]byte, tree.PieceSize)
	for first := true; first || wantsBelow != nil; first = false {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("%w: %w", errCutShort, err)
		}
		p := relative(path.Join(dir, header.Name)) //nolint:gosec // it names a path in the container; nothing is extracted
		if !first && !wantsBelow(p) {
			continue
		}
		e := entryOf(p, header)
		if header.Typeflag == tar.TypeLink {
			target := relative(path.Join(dir, header.Linkname)) //nolint:gosec // as above
			if original := r.found[target]; original != nil {
				e = new(*original)
				e.Path = p
			}
		} else if err := r.readPieces(archive, e, buffer); err != nil {
			return err
		}
		if e != nil {
			r.found[p] = e
		}
	}
	return nil
}

// entryOf returns nil for a type that is not among tarTypes.
func entryOf(p string, header *tar.Header) *tree.Entry {
	for kind, flag := range tarTypes {
		if header.Typeflag != flag {
			continue
		}
		e := &tree.Entry{
			Path: p, Kind: kind, Mode: uint32(header.Mode & 0o7777), UID: uint32(header.Uid), GID: uint32(header.Gid),
			Modified: tree.Time{Seconds: header.ModTime.Unix()}, Size: header.Size, Target: header.Linkname,
		}
		if value := header.PAXRecords[capabilityRecord]; value != "" {
			e.Xattrs = []tree.Xattr{{Name: capabilityXattr, Value: []byte(value)}}
		}
		return e
	}
	return nil
}

// readPieces reads the content of an entry, which may be nil.
func (r reader) readPieces(from io.Reader, e *tree.Entry, buffer []byte) error {
	for offset := int64(0); e != nil && offset < e.Size && !r.headersOnly; offset += tree.PieceSize {
		content := buffer[:min(tree.PieceSize, e.Size-offset)]
		if _, err := io.ReadFull(from, content); err != nil {
			return fmt.Errorf("%w: %w", errCutShort, err)
		}
		piece := tree.Piece{Offset: offset, Length: int64(len(content)), ID: blocks.Sum(content)}
		e.Pieces = append(e.Pieces, piece)
		r.store.Advance(piece.Length)
		if r.hashOnly {
			continue
		}
		has, err := r.store.Has(piece.ID)
		if err == nil && !has {
			err = r.store.Put(blocks.Compress(piece.ID, content))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// upload unpacks in the container the archive that fill writes.
func (l *Layer) upload(ctx context.Context, fill func(*tar.Writer) error) error {
	return l.engine.CopyTo(ctx, l.container.ID, func(to io.Writer) error {
		archive := tar.NewWriter(to)
		if err := fill(archive); err != nil {
			return err
		}
		return archive.Close()
	})
}

func writeEntry(archive *tar.Writer, e *tree.Entry, store tree.BlockStore) error {
	header := &tar.Header{
		Typeflag: tarTypes[e.Kind], Name: e.Path, Linkname: e.Target, Size: e.Size, Mode: int64(e.Mode),
		Uid: int(e.UID), Gid: int(e.GID), ModTime: time.Unix(e.Modified.Seconds, 0), Format: tar.FormatPAX,
	}
	for _, xattr := range e.Xattrs {
		if xattr.Name == capabilityXattr {
			header.PAXRecords = map[string]string{capabilityRecord: string(xattr.Value)}
		}
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	for _, piece := range e.Pieces {
		block, err := store.Get(piece.ID)
		if err != nil {
			return err
		}
		content, err := block.Content(nil)
		if err != nil {
			return err
		}
		if _, err := archive.Write(content); err != nil {
			return err
		}
		store.Advance(piece.Length)
	}
	return nil
}

// remove tries to delete a path, with all below it. The engine has no request for that. But it clears a path before it unpacks
// a hard link there, and a link to itself can then not be made. The request thus always fails, and only reading the path again
// shows whether it worked.
func (l *Layer) remove(ctx context.Context, p string) {
	_ = l.upload(ctx, func(archive *tar.Writer) error {
		return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeLink, Name: p, Linkname: p, Format: tar.FormatPAX})
	})
}
