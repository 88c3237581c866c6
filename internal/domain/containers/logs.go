package containers

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"arbiter/internal/fault"
	"arbiter/internal/system/docker"
	"arbiter/internal/system/secret"
)

// The bounds of a log read.
const (
	DefaultTail = 200
	MaxTail     = 5000
	// maxLogBytes keeps one read within what an agent can take in.
	maxLogBytes = 256 << 10
)

// Line is one line of a container's output.
type Line struct {
	Container string    `json:"container" mask:"name"`
	At        time.Time `json:"at"`
	Text      string    `json:"text"`
}

// Logs are the last lines of some containers, in order of time.
type Logs struct {
	Lines []Line `json:"lines"`
	// Truncated means that older lines were dropped to keep within the size limit.
	Truncated bool `json:"truncated"`
}

// Logs reads the last tail lines over all the containers.
func (s *Service) Logs(ctx context.Context, of []docker.Container, tail int) (Logs, error) {
	var lines []Line
	if err := s.stream(ctx, of, docker.LogQuery{Tail: tail}, func(line Line) { lines = append(lines, line) }); err != nil {
		return Logs{}, err
	}
	slices.SortStableFunc(lines, func(a, b Line) int { return a.At.Compare(b.At) })
	lines = lines[max(0, len(lines)-tail):]
	size := 0
	for i, line := range slices.Backward(lines) {
		if size += len(line.Text); size > maxLogBytes {
			return Logs{Lines: lines[i+1:], Truncated: true}, nil
		}
	}
	return Logs{Lines: lines}, nil
}

// Follow passes on each container's last tail lines, then new ones, until all have stopped or ctx ends.
func (s *Service) Follow(ctx context.Context, of []docker.Container, tail int, emit func(Line)) error {
	return s.stream(ctx, of, docker.LogQuery{Tail: tail, Follow: true}, emit)
}

func (s *Service) stream(ctx context.Context, of []docker.Container, query docker.LogQuery, emit func(Line)) error {
	if query.Tail < 1 || query.Tail > MaxTail {
		return fault.New(fault.Invalid, "tail must be from 1 to %d, not %d", MaxTail, query.Tail)
	}
	// One container can print another's secret, so all are learned before any line is passed on.
	details := make([]docker.Details, len(of))
	for i, c := range of {
		var err error
		if details[i], err = s.Inspect(ctx, c); err != nil {
			return err
		}
	}
	var turn sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	for i, c := range of {
		group.Go(func() error {
			inKey := false
			return s.Engine.Logs(ctx, c.ID, details[i], query, func(line docker.LogLine) {
				// Masking sees one line at a time, so a private key's later lines have to be recognised here.
				if strings.Contains(line.Text, "PRIVATE KEY-----") {
					inKey = strings.LastIndex(line.Text, "-----BEGIN") > strings.LastIndex(line.Text, "-----END")
				} else if inKey {
					line.Text = secret.Mask
				}
				turn.Lock()
				defer turn.Unlock()
				emit(Line{c.Name, line.At, line.Text})
			})
		})
	}
	return group.Wait()
}
