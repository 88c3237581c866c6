package change

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
)

// Gauge is how far a job that moves bytes has got. It is shown and not kept, so it goes through a file and not the journal.
type Gauge struct {
	Label string
	// Total is an estimate, and zero if there is none.
	Done, Total int64
	Elapsed     time.Duration
}

// Rate is in bytes a second.
func (g Gauge) Rate() int64 {
	return int64(float64(g.Done) / max(g.Elapsed, time.Millisecond).Seconds())
}

func (g Gauge) String() string {
	amount := humanize.Bytes(uint64(g.Done))
	if g.Total >= g.Done {
		amount += " of " + humanize.Bytes(uint64(g.Total))
	}
	return fmt.Sprintf("%s: %s, %s/s", g.Label, amount, humanize.Bytes(uint64(g.Rate())))
}

func (s *Service) gaugeFile(id ID) string { return filepath.Join(s.LockDir, "gauge-"+string(id)) }

// Show tells whoever watches the run how far it has got.
func (r *Run) Show(g Gauge) {
	encoded, _ := json.Marshal(g)
	_ = os.WriteFile(r.execution.service.gaugeFile(r.execution.id), encoded, 0o600) // progress only
}

// gauge is false if there is none, or if it is just being written.
func (s *Service) gauge(id ID) (g Gauge, ok bool) {
	encoded, err := os.ReadFile(s.gaugeFile(id))
	ok = err == nil && json.Unmarshal(encoded, &g) == nil
	return g, ok
}
