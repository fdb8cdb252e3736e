// Package linearize checks that the calls on a key, or on a few, can be put in one order that
// explains every result and respects real time. The simulator and the tests of real
// processes share it.
package linearize

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/pushgrid/pushgrid/bus/kv"
)

const (
	timeout = time.Minute
	// shownCalls is how many calls an error lists on each side of a violation.
	shownCalls = 8
)

// Call is a Get, Put, Delete or Increment that had an answer or may have had an effect.
// No value is empty.
type Call struct {
	By     string
	Op     kv.Op
	Result kv.Result
	// Began and Ended are on any clock that all calls share.
	Began, Ended int64
	// Unknown says that there was no answer. The call may take effect at any time
	// after it began, even after it ended, or never.
	Unknown bool
	// Partial says that Result lacks what not every interface tells: Found and Version.
	Partial bool
}

func (c Call) String() string {
	name := map[kv.Kind]string{kv.Get: "get", kv.Put: "put", kv.Delete: "delete", kv.Increment: "increment"}[c.Op.Kind]
	text := fmt.Sprintf("[%d,%d] %s: %s %s %s if=%d %s ttl=%d", c.Began, c.Ended, c.By, name, c.Op.Key, c.Op.Value, c.Op.If, c.Op.Expect, c.Op.Expiry.Millis)
	if c.Unknown {
		return text + ": no answer"
	}
	r := c.Result
	return fmt.Sprintf("%s: found=%t applied=%t %s %d version %d", text, r.Found, r.Applied, r.Value, r.Number, r.Version)
}

// History is all that happened to one key, which started absent.
type History struct {
	Calls []Call
	// Losses are the times at which the key's segment was declared LOST.
	Losses []int64
	// Evictable says that the key may vanish at any moment.
	Evictable bool
}

// Check returns an error, with the calls concerned, unless the history is linearizable.
func (h History) Check() error {
	var operations []porcupine.Operation
	for i, c := range h.Calls {
		operations = append(operations, operation(&h.Calls[i], c.Began, c.Ended, c.Unknown))
	}
	for _, at := range h.Losses {
		operations = append(operations, operation((*Call)(nil), at, at, false))
	}
	return check(registerModel(h.Evictable), operations, h.Calls, func(c Call) bool { return c.Unknown })
}

func operation[C Call | Transaction](call *C, began, ended int64, unknown bool) porcupine.Operation {
	if unknown {
		ended = math.MaxInt64
	}
	return porcupine.Operation{Input: call, Call: began, Return: ended}
}

// check takes operations that begin with one for each of calls.
func check[C Call | Transaction](model porcupine.Model, operations []porcupine.Operation, calls []C, unknown func(C) bool) error {
	switch porcupine.CheckOperationsTimeout(model, operations, timeout) {
	case porcupine.Ok:
		return nil
	case porcupine.Illegal:
		// Recording the orders slows the search, so only a failure pays for it.
		_, info := porcupine.CheckOperationsVerbose(model, operations, timeout)
		return fmt.Errorf("not linearizable:\n%s", around(calls, unknown, info.PartialLinearizations()[0]))
	default:
		return fmt.Errorf("%d calls could not be checked in %v", len(calls), timeout)
	}
}

// around lists the calls near the first that the longest of some orders leaves out.
func around[C Call | Transaction](calls []C, unknown func(C) bool, orders [][]int) string {
	var longest []int
	for _, order := range orders {
		if len(order) > len(longest) {
			longest = order
		}
	}
	stuck := 0
	for stuck < len(calls) && (unknown(calls[stuck]) || slices.Contains(longest, stuck)) {
		stuck++
	}
	var text strings.Builder
	for _, c := range calls[max(0, stuck-shownCalls):min(len(calls), stuck+shownCalls)] {
		fmt.Fprintf(&text, "  %v\n", c)
	}
	return text.String()
}
