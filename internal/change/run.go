package change

import (
	"context"
	"fmt"
	"slices"
	"time"

	"arbiter/internal/system/secret"
)

const (
	awaitInterval = 50 * time.Millisecond
	// quietWait is how long a check may wait before it says what for.
	quietWait = 2 * time.Second
)

// Run is what a step may use of the run that it is part of.
type Run struct {
	// Secrets must learn of any secret that the step's own text could contain.
	Secrets *secret.Masker

	say       func(string)
	addresses []Address
	awaiting  time.Time
}

// Say reports progress.
func (r *Run) Say(text string) { r.say(text) }

// Reachable records where the services that a step started can be reached.
func (r *Run) Reachable(addresses []Address) {
	for _, address := range addresses {
		if !slices.Contains(r.addresses, address) {
			r.addresses = append(r.addresses, address)
		}
	}
}

// Waited is how long the current Await has gone on.
func (r *Run) Waited() time.Duration { return time.Since(r.awaiting) }

// Await polls a check for as long as it returns NotYet and patience lasts.
func (r *Run) Await(ctx context.Context, patience time.Duration, check func() error) error {
	r.awaiting = time.Now()
	for said := ""; ; {
		err := check()
		if !IsNotYet(err) {
			return err
		}
		if r.Waited() >= patience {
			return fmt.Errorf("%s after %s", err.Error(), patience)
		}
		if r.Waited() > quietWait && err.Error() != said {
			said = err.Error()
			r.Say("waiting: " + said)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(awaitInterval):
		}
	}
}
