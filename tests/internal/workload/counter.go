package workload

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

const counterPrefix = "counter:"

// checkCounter judges the increments of a key, and the read that follows them all.
// Their sums give their order, so no search is needed.
func checkCounter(calls []call) error {
	final, increments := calls[len(calls)-1], calls[:len(calls)-1]
	total, err := strconv.ParseInt(cmp.Or(final.value, "0"), 10, 64)
	if err != nil {
		return err
	}
	answered := slices.DeleteFunc(slices.Clone(increments), func(c call) bool { return c.unknown })
	if total < int64(len(answered)) || total > int64(len(increments)) {
		return fmt.Errorf("it is %d, after %d increments and %d whose outcome is unknown", total, len(answered), len(increments)-len(answered))
	}
	slices.SortFunc(answered, func(a, b call) int { return cmp.Compare(a.sum, b.sum) })
	var previous, latest call
	for _, c := range answered {
		switch {
		case c.sum <= previous.sum:
			return fmt.Errorf("two increments have one sum:\n  %v\n  %v", previous, c)
		case c.sum > total:
			return fmt.Errorf("it has fallen to %d since\n  %v", total, c)
		case c.ended < latest.began:
			return fmt.Errorf("a later increment has a smaller sum:\n  %v\n  %v", c, latest)
		case c.began > latest.began:
			latest = c
		}
		previous = c
	}
	return nil
}
