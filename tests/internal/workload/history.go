package workload

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

type verb string

const (
	get       verb = "get"
	put       verb = "put"
	remove    verb = "delete"
	swap      verb = "swap"
	increment verb = "increment"
)

// call is an operation that had an effect or an answer, or may have had an effect.
type call struct {
	via  string
	verb verb
	key  string
	// value is what was written or read, and expect what a swap was to replace.
	value, expect string
	// matched says that a delete found its key, or a swap what it expected.
	matched bool
	sum     int64
	// unknown says that there was no answer. The call may take effect at any time
	// after it began, even after it ended, or never.
	unknown      bool
	began, ended time.Duration
}

func (c call) String() string {
	return fmt.Sprintf("%v to %v through %s: %s %q (expect %q, matched %t, sum %d, unknown %t)",
		c.began, c.ended, c.via, c.verb, c.value, c.expect, c.matched, c.sum, c.unknown)
}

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

	calls []call
}

// FailuresBeyond returns the failures of all clients but those with these Via names.
func (h *History) FailuresBeyond(excused ...string) []Failure {
	return slices.DeleteFunc(slices.Clone(h.Failures), func(f Failure) bool { return slices.Contains(excused, f.Via) })
}

// Slowest returns the longest wait for an answer, of all clients but those with
// these Via names.
func (h *History) Slowest(excused ...string) (slowest time.Duration) {
	for _, c := range h.calls {
		if !c.unknown && !slices.Contains(excused, c.via) {
			slowest = max(slowest, c.ended-c.began)
		}
	}
	return slowest
}

// Check returns an error unless the calls on each key are linearizable.
func (h *History) Check() error {
	var violations []error
	for key, calls := range h.byKey() {
		check := checkRegister
		if strings.HasPrefix(key, counterPrefix) {
			check = checkCounter
		}
		if err := check(calls); err != nil {
			violations = append(violations, fmt.Errorf("%s: %w", key, err))
		}
	}
	return errors.Join(violations...)
}

func (h *History) byKey() map[string][]call {
	calls := map[string][]call{}
	for _, c := range h.calls {
		calls[c.key] = append(calls[c.key], c)
	}
	return calls
}

func (h *History) keys() []string { return slices.Sorted(maps.Keys(h.byKey())) }
