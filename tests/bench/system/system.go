// Package system runs Pushgrid and its peers as real processes, and makes them
// grow, shrink and fail in comparable ways.
package system

import (
	"context"
	"fmt"
	"time"

	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

// Owners is the number of copies of each key, in every replicated system here.
const Owners = 2

// founders is the number of nodes, or of primaries, that a system starts with.
const founders = 3

// patience is how long anything is waited for.
const patience = time.Minute

// Move describes a finished rehash.
type Move struct {
	// Took runs from the first action of an operator until all copies are in place.
	Took time.Duration
	// Running leaves out the time in which a joining process starts.
	Running time.Duration
	// Copies is how many copies of keys the joiners got.
	Copies int
}

// Usage adds up what the processes have consumed.
func Usage(processes ...*rig.Process) (total rig.Usage, err error) {
	for _, p := range processes {
		usage, err := p.Usage()
		if err != nil {
			return total, err
		}
		total.RSS += usage.RSS
		total.CPU += usage.CPU
	}
	return total, nil
}

// Await polls check until it returns nil. It gives up with the last complaint.
func Await(ctx context.Context, check func() error) error {
	const interval = 4 * time.Millisecond
	for began := time.Now(); ; time.Sleep(interval) {
		err := check()
		if err == nil {
			return nil
		}
		if ctx.Err() != nil || time.Since(began) > patience {
			return fmt.Errorf("after %v: %w", time.Since(began).Round(time.Second), err)
		}
	}
}
