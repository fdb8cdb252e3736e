package workload

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
)

const (
	checkTimeout = time.Minute
	// shownCalls is how many calls an error lists on each side of a violation.
	shownCalls = 8
)

// register is a key whose state is its value, or "" while it is absent.
var register = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, _ any) (bool, any) { return input.(call).apply(state.(string)) },
}

// apply reports whether c can have met a key that held a value, and what that leaves.
func (c call) apply(held string) (possible bool, next string) {
	switch c.verb {
	case put:
		return true, c.value
	case remove:
		return c.unknown || c.matched == (held != ""), ""
	case swap:
		if held == c.expect {
			return c.unknown || c.matched, c.value
		}
		return c.unknown || !c.matched, held
	default:
		return c.value == held, held
	}
}

func checkRegister(calls []call) error {
	operations := make([]porcupine.Operation, len(calls))
	for i, c := range calls {
		operations[i] = porcupine.Operation{Input: c, Call: int64(c.began), Return: int64(c.ended)}
		if c.unknown { // Taking effect after all the rest is the same as never.
			operations[i].Return = math.MaxInt64
		}
	}
	switch result, info := porcupine.CheckOperationsVerbose(register, operations, checkTimeout); result {
	case porcupine.Ok:
		return nil
	case porcupine.Illegal:
		return fmt.Errorf("not linearizable:\n%s", around(calls, info.PartialLinearizations()[0]))
	default:
		return fmt.Errorf("%d calls could not be checked in %v", len(calls), checkTimeout)
	}
}

// around lists the calls near the first that the longest of some orders leaves out.
func around(calls []call, orders [][]int) string {
	var longest []int
	for _, order := range orders {
		if len(order) > len(longest) {
			longest = order
		}
	}
	stuck := 0
	for stuck < len(calls) && (calls[stuck].unknown || slices.Contains(longest, stuck)) {
		stuck++
	}
	var text strings.Builder
	for _, c := range calls[max(0, stuck-shownCalls):min(len(calls), stuck+shownCalls)] {
		fmt.Fprintf(&text, "  %+v\n", c)
	}
	return text.String()
}
