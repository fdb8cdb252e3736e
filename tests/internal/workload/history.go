package workload

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv/linearize"
)

// Failure is an error that a client was shown.
type Failure struct {
	Via string
	At  time.Duration
	Err error
}

func (f Failure) String() string {
	return fmt.Sprintf("at %v through %s: %v", f.At.Round(time.Millisecond), f.Via, f.Err)
}

// History is what the clients of a [Load] did and saw.
type History struct {
	Succeeded int
	Failures  []Failure

	// calls are timed in nanoseconds since the load began.
	calls []linearize.Call
}

// FailuresBeyond returns the failures of all clients but those with these Via names.
func (h *History) FailuresBeyond(excused ...string) []Failure {
	return slices.DeleteFunc(slices.Clone(h.Failures), func(f Failure) bool { return slices.Contains(excused, f.Via) })
}

// Slowest returns the longest wait for an answer, of all clients but those with
// these Via names.
func (h *History) Slowest(excused ...string) (slowest time.Duration) {
	for _, c := range h.calls {
		if !c.Unknown && !slices.Contains(excused, c.By) {
			slowest = max(slowest, time.Duration(c.Ended-c.Began))
		}
	}
	return slowest
}

// Check returns an error unless the calls on each key are linearizable.
func (h *History) Check() error {
	var violations []error
	for key, calls := range h.byKey() {
		if err := (linearize.History{Calls: calls}).Check(); err != nil {
			violations = append(violations, fmt.Errorf("%s: %w", key, err))
		}
	}
	return errors.Join(violations...)
}

func (h *History) byKey() map[string][]linearize.Call {
	calls := map[string][]linearize.Call{}
	for _, c := range h.calls {
		key := string(c.Op.Key)
		calls[key] = append(calls[key], c)
	}
	return calls
}

func (h *History) keys() []string { return slices.Sorted(maps.Keys(h.byKey())) }
