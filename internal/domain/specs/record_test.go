package specs

import (
	"os"
	"syscall"
	"testing"

	"arbiter/internal/testkit"
)

func TestAPipeInPlaceOfAFolderIsNotWaitedFor(t *testing.T) {
	l := open(t.TempDir(), "")
	testkit.Must(t, os.Mkdir(l.Docs, 0o755))
	testkit.Must(t, syscall.Mkfifo(l.Folders()[0], 0o600))
	if l.InUse() {
		t.Error("a pipe was taken for a ledger")
	}
	if _, err := l.Records(); err == nil {
		t.Error("a pipe was taken for an empty folder")
	}
}
