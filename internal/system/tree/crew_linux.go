package tree

import (
	"context"
	"runtime"
	"sync"
)

// backlog bounds the files that are open at once.
const backlog = 128

// crew works on pieces in parallel, and finishes files one by one in the order in which they were begun.
type crew struct {
	ctx    context.Context
	fail   context.CancelCauseFunc
	pieces chan func(buffer []byte)
	files  chan *task
}

// task is the work on one file.
type task struct {
	pending sync.WaitGroup
	// finish runs once all its pieces are done, unless the work has failed. release always runs.
	finish  func() error
	release func()
}

// withCrew runs lead, which hands out the work, and returns the first error of anyone.
func withCrew(ctx context.Context, lead func(*crew) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	c := &crew{ctx, fail, make(chan func([]byte), backlog), make(chan *task, backlog)}
	var group sync.WaitGroup
	// More workers than cores, as each also waits for the disk and for the vault.
	for range min(4*runtime.GOMAXPROCS(0), 24) {
		group.Go(func() {
			buffer := make([]byte, PieceSize)
			for piece := range c.pieces {
				piece(buffer)
			}
		})
	}
	group.Go(func() {
		for t := range c.files {
			t.pending.Wait()
			c.try(t.finish)
			t.release()
		}
	})
	c.try(func() error { return lead(c) })
	close(c.pieces)
	close(c.files)
	group.Wait()
	return context.Cause(ctx)
}

// try does nothing once anything has failed.
func (c *crew) try(work func() error) {
	if c.ctx.Err() == nil {
		if err := work(); err != nil {
			c.fail(err)
		}
	}
}

// begin does count pieces of a file, then finish, then release.
func (c *crew) begin(count int, piece func(i int, buffer []byte) error, finish func() error, release func()) error {
	t := &task{finish: finish, release: release}
	for i := 0; i < count && c.ctx.Err() == nil; i++ {
		t.pending.Add(1)
		c.pieces <- func(buffer []byte) {
			c.try(func() error { return piece(i, buffer) })
			t.pending.Done()
		}
	}
	c.files <- t
	return context.Cause(c.ctx)
}
