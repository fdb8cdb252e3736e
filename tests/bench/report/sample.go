// Package report turns repeated measurements into Markdown tables of medians,
// spreads and ratios.
package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// Sample holds one measurement from each run.
type Sample []float64

// Median returns the middle of a sample that is not empty.
func (s Sample) Median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// Max returns the largest of a sample that is not empty.
func (s Sample) Max() float64 { return slices.Max(s) }

// Sum adds the measurements up.
func (s Sample) Sum() (sum float64) {
	for _, v := range s {
		sum += v
	}
	return sum
}

// Unit says how to show a sample.
type Unit struct {
	suffix string
	scale  float64
	// summed is for faults, which a median would hide.
	summed bool
	// rate is for what is the better the more there is of it.
	rate bool
}

// The units. Times are given in seconds, sizes in bytes and shares as fractions.
var (
	Seconds      = Unit{suffix: " s", scale: 1}
	Milliseconds = Unit{suffix: " ms", scale: 1e3}
	Bytes        = Unit{suffix: " B", scale: 1}
	Megabytes    = Unit{suffix: " MB", scale: 1e-6}
	Bandwidth    = Unit{suffix: " MB/s", scale: 1e-6, rate: true}
	PerSecond    = Unit{suffix: "/s", scale: 1, rate: true}
	Percent      = Unit{suffix: "%", scale: 100}
	Count        = Unit{scale: 1}
	Total        = Unit{suffix: " in all", scale: 1, summed: true}
)

// Comparison returns the plainest way to compare two samples of the unit.
func (u Unit) Comparison() Target {
	if u == Seconds {
		return Speedup
	}
	return Ratio
}

// centre is the one number that stands for a sample.
func (u Unit) centre(s Sample) float64 {
	if u.summed {
		return s.Sum()
	}
	return s.Median()
}

func (u Unit) format(v float64) string { return Number(v*u.scale) + u.suffix }

func (u Unit) describe(s Sample) string {
	if len(s) == 0 {
		return ""
	}
	text, least, most := u.format(u.centre(s)), slices.Min(s), slices.Max(s)
	if u.summed || least == most {
		return text
	}
	return fmt.Sprintf("%s (%s to %s)", text, Number(least*u.scale), Number(most*u.scale))
}

// Number shows three significant digits, or all before the point, grouped by commas.
func Number(v float64) string {
	if v < 0 {
		return "-" + Number(-v)
	}
	if v < 999.5 {
		return strconv.FormatFloat(v, 'g', 3, 64)
	}
	digits := strconv.FormatFloat(math.Round(v), 'f', 0, 64)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}
