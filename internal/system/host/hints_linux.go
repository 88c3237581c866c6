package host

import (
	"encoding/binary"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// A hint says which descriptor held a socket when it was last searched for.
// Each is checked against /proc before it is believed, so a stale or torn file costs time and nothing else.
const hintSize = 16

func (m Machine) confirmedHints() map[uint64]descriptor {
	confirmed := map[uint64]descriptor{}
	hints, _ := os.ReadFile(m.HintFile)
	for ; len(hints) >= hintSize; hints = hints[hintSize:] {
		inode := binary.LittleEndian.Uint64(hints)
		at := descriptor{pid: int(binary.LittleEndian.Uint32(hints[8:])), fd: int(binary.LittleEndian.Uint32(hints[12:]))}
		if now, ok := socketInode(unix.AT_FDCWD, m.proc(strconv.Itoa(at.pid), "fd", strconv.Itoa(at.fd))); ok && now == inode {
			confirmed[inode] = at
		}
	}
	return confirmed
}

func (m Machine) saveHints(holders map[uint64]descriptor) {
	if m.HintFile == "" {
		return
	}
	var hints []byte
	for inode, at := range holders {
		hints = binary.LittleEndian.AppendUint64(hints, inode)
		hints = binary.LittleEndian.AppendUint32(hints, uint32(at.pid))
		hints = binary.LittleEndian.AppendUint32(hints, uint32(at.fd))
	}
	_ = os.WriteFile(m.HintFile, hints, 0o600) // without hints the next search is only slower
}
