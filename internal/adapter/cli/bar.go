package cli

import (
	"fmt"
	"strings"
	"time"

	"arbiter/internal/change"
)

// bar is the one line of stderr that is drawn over.
type bar struct {
	drawn bool
	// logged is when a line was last written in its place.
	logged time.Time
}

// showGauge draws a bar in a terminal, and elsewhere writes a line now and then.
func (s *session) showGauge(g change.Gauge) {
	const cells, logInterval = 20, 2 * time.Second
	p := s.printerFor(s.Stderr)
	switch {
	case s.log == nil && p.width > 0 && s.env["TERM"] != "dumb":
		full := int(min(cells*g.Done/max(g.Total, 1), cells))
		text := []rune(g.String())
		for len(text) > 0 && displayWidth(string(text)) > p.width-cells-4 { // a line that wraps could not be drawn over
			text = text[1:]
		}
		fmt.Fprintf(s.Stderr, "\r\x1b[K  %s%s %s", p.paint(cyan, strings.Repeat("█", full)), p.paint(dim, strings.Repeat("░", cells-full)), string(text))
		s.bar.drawn = true
	case time.Since(s.bar.logged) < logInterval:
	case s.log != nil:
		s.bar.logged = time.Now()
		s.log.Info(g.Label, "event", change.Measured, "bytes", g.Done, "total_bytes", g.Total, "bytes_per_second", g.Rate())
	default:
		s.bar.logged = time.Now()
		fmt.Fprintln(s.Stderr, "  "+g.String())
	}
}

func (s *session) eraseBar() {
	if s.bar.drawn {
		fmt.Fprint(s.Stderr, "\r\x1b[K")
		s.bar.drawn = false
	}
}
