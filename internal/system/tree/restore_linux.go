package tree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"arbiter/internal/system/blocks"
)

type restorer struct {
	Restore
	vault Vault
	root  *os.File
	// at serves the pass that is under way, and behind the files that it has finished.
	at, behind *cursor
}

// Run rewrites only what differs, and then looks at the result. Nothing else may be using the directory.
// If it fails, the directory is something in between, from which a new scan and restore lead to either tree.
func (job Restore) Run(ctx context.Context, vault Vault) error {
	root, err := os.Open(job.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	r := &restorer{job, vault, root, &cursor{root: root}, &cursor{root: root}}
	defer r.at.closeBelow(0)
	defer r.behind.closeBelow(0)

	// Clearing comes first, so that a restore never needs more room than the larger of the two trees.
	if err := r.clear(ctx); err != nil {
		return err
	}
	r.at.closeBelow(0)
	err = withCrew(ctx, func(c *crew) error {
		return pairs(vault, job.From, job.To, func(old, wanted *Entry) error {
			if wanted == nil {
				return nil
			} else if !stays(old, wanted) {
				old = nil
			}
			return at("write", wanted.Path, r.write(c, old, wanted))
		})
	})
	if err != nil {
		return err
	}
	return r.review()
}

// stays reports whether what is at a path can be mended in place. A file with other names cannot, as some may be outside the tree.
func stays(old, wanted *Entry) bool {
	return old != nil && wanted != nil && old.sameThing(wanted) && (!old.Linked || old.same(wanted))
}

func (r *restorer) clear(ctx context.Context) error {
	root, err := os.OpenRoot(r.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	removed := "/"
	return pairs(r.vault, r.From, r.To, func(old, wanted *Entry) error {
		switch {
		case old == nil || ctx.Err() != nil || strings.HasPrefix(old.Path, removed):
			return context.Cause(ctx)
		case !stays(old, wanted):
			removed = old.Path + "/"
			return root.RemoveAll(old.Path)
		case old.Kind == File && !old.sameContent(wanted):
			return at("shrink", old.Path, r.shrink(old, wanted))
		}
		return nil
	})
}

// shrink gives a file its size, and its holes.
func (r *restorer) shrink(old, wanted *Entry) error {
	n, err := r.at.node(old.Path)
	if err != nil {
		return err
	}
	fd, err := n.open(unix.O_WRONLY)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if err := unix.Ftruncate(fd, wanted.Size); err != nil {
		return err
	}
	for _, p := range old.without(wanted) {
		if over := wanted.pieceAt(p.Offset); p.Offset >= wanted.Size || over.Length >= min(p.end(), wanted.Size)-p.Offset {
			continue
		}
		length := p.Length
		if p.end() >= min(old.Size, wanted.Size) {
			length += PieceSize - 1 - (p.end()-1)%PieceSize // a file's last disk block goes only if all of it is punched
		}
		err := unix.Fallocate(fd, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, p.Offset, length)
		if errors.Is(err, unix.EOPNOTSUPP) {
			err = writeAt(fd, make([]byte, min(p.end(), wanted.Size)-p.Offset), p.Offset)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// write makes or mends one entry. Old is nil if nothing is there.
func (r *restorer) write(c *crew, old, wanted *Entry) error {
	if wanted.Kind != HardLink && old != nil && old.same(wanted) {
		return nil
	}
	n, err := r.at.node(wanted.Path)
	if err != nil {
		return err
	}
	switch {
	case wanted.Kind == HardLink:
		return r.link(n, wanted.Target)
	case wanted.Kind == File:
		return r.fill(c, n, old, wanted)
	case old != nil:
	case wanted.Kind == Directory:
		err = unix.Mkdirat(n.dir, n.name, 0o700)
	case wanted.Kind == Symlink:
		err = unix.Symlinkat(wanted.Target, n.dir, n.name)
	default:
		err = unix.Mknodat(n.dir, n.name, uint32(wanted.Kind)<<kindShift|0o600, int(wanted.Device))
	}
	if err != nil {
		return err
	}
	return n.setAccess(wanted)
}

func (r *restorer) link(n node, target string) error {
	to := &cursor{root: r.root}
	defer to.closeBelow(0)
	first, err := to.node(target)
	if err != nil {
		return err
	}
	if is, err := n.stat(); err == nil {
		if should, err := first.stat(); err != nil || is.Ino == should.Ino {
			return err
		}
		if err := unix.Unlinkat(n.dir, n.name, 0); err != nil {
			return err
		}
	}
	return unix.Linkat(first.dir, first.name, n.dir, n.name, 0)
}

func (r *restorer) fill(c *crew, n node, old, wanted *Entry) error {
	flags := unix.O_WRONLY
	if old == nil {
		flags |= unix.O_CREAT | unix.O_EXCL
	}
	fd, err := n.open(flags)
	if err != nil {
		return err
	}
	if old == nil && wanted.Bytes() < wanted.Size {
		if err := unix.Ftruncate(fd, wanted.Size); err != nil {
			_ = unix.Close(fd)
			return err
		}
	}
	pieces := wanted.without(old)
	return c.begin(len(pieces), func(i int, buffer []byte) error {
		return at("write", wanted.Path, r.put(fd, pieces[i], buffer))
	}, func() error { // last, as writing clears capabilities
		n, err := r.behind.node(wanted.Path)
		if err == nil {
			err = n.setAccess(wanted)
		}
		return at("finish", wanted.Path, err)
	}, func() { _ = unix.Close(fd) })
}

func (r *restorer) put(fd int, p Piece, buffer []byte) error {
	b, err := r.vault.Get(p.ID)
	if err != nil {
		return err
	}
	content, err := b.Content(buffer)
	if err != nil {
		return err
	} else if b.ID != p.ID || int64(len(content)) != p.Length {
		return fmt.Errorf("%w: block %s is not the piece at %d", blocks.ErrDamaged, b.ID, p.Offset)
	}
	defer r.vault.Advance(p.Length)
	return writeAt(fd, content, p.Offset)
}

func writeAt(fd int, content []byte, offset int64) error {
	for len(content) > 0 {
		n, err := unix.Pwrite(fd, content, offset)
		if err != nil {
			return err
		}
		content, offset = content[n:], offset+int64(n)
	}
	return nil
}

// review walks the directory beside the tree. It fails if a name, kind or size differs, and sets the times, now that nothing more will move them.
func (r *restorer) review() error {
	expected := newReader(r.vault, r.To)
	err := walk(r.Dir, func(n node, found *Entry, _ Stamp) error {
		wanted := expected.next()
		switch {
		case wanted == nil || wanted.Path != found.Path || !wanted.sameThing(found) || wanted.Size != found.Size:
			return errors.New("it is not as it was saved")
		case found.Modified != wanted.Modified || found.Accessed != wanted.Accessed || found.Kind == Symlink: // reading a link touches it
			return n.setTimes(wanted)
		}
		return nil
	})
	if err == nil && expected.ahead != nil {
		err = at("find", expected.ahead.Path, unix.ENOENT)
	}
	return cmp.Or(expected.err, err)
}

// Sync puts what has been written to a directory's file system on the disk.
func Sync(dir string) error {
	root, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return unix.Syncfs(int(root.Fd()))
}
