package report

import "fmt"

// Target says how to compare a row's first side with the better of the others, which is
// called the second here, and what result is wanted.
type Target struct {
	relation relation
	bound    float64
	// inverse divides the second side by the first, to make times into a speed-up.
	inverse bool
	// absolute holds the first side itself against the bound, not the ratio.
	absolute bool
}

type relation string

const (
	atLeast relation = "at least"
	atMost  relation = "at most"
	under   relation = "under"
)

// Comparisons that ask for nothing.
var (
	// Ratio divides the first side by the second.
	Ratio = Target{}
	// Speedup divides the second side's time by the first's.
	Speedup = Target{inverse: true}
)

// None wants the first side to be zero.
var None = Target{relation: atMost, absolute: true}

// AsFast wants the first side's time to be so many times shorter than the second's.
func AsFast(times float64) Target { return Target{relation: atLeast, bound: times, inverse: true} }

// AtLeast wants the first side to be at least so many times the second.
func AtLeast(times float64) Target { return Target{relation: atLeast, bound: times} }

// AtMost wants the first side to be at most so many times the second.
func AtMost(times float64) Target { return Target{relation: atMost, bound: times} }

// Below wants the first side to be less than the second.
func Below() Target { return Target{relation: under, bound: 1} }

// Over wants the first side to be at least a value, whatever the second is.
func Over(value float64) Target { return Target{relation: atLeast, bound: value, absolute: true} }

// Under wants the first side to be less than a value, whatever the second is.
func Under(value float64) Target { return Target{relation: under, bound: value, absolute: true} }

func (t Target) met(v float64) bool {
	switch t.relation {
	case atLeast:
		return v >= t.bound
	case atMost:
		return v <= t.bound
	default:
		return v < t.bound
	}
}

func (t Target) formatRatio(ratio float64) string {
	if t.inverse {
		return Number(ratio) + "× as fast"
	}
	return Number(ratio) + "×"
}

func (t Target) describe(u Unit) string {
	switch {
	case t.relation == "":
		return ""
	case t == None:
		return "none"
	case t.absolute:
		return fmt.Sprint(t.relation, " ", u.format(t.bound))
	}
	return fmt.Sprint(t.relation, " ", t.formatRatio(t.bound))
}
