package ring

import (
	"cmp"
	"slices"
)

// order sorts each chain in place: its head, then the owners that stay, in
// their present order, then the new ones. A new owner is LAST_OWNER only where
// that evens out the role, since it decides who pushes in the next rehash.
func (p *problem) order(chains [][]int, heads []int) {
	last := p.width - 1
	lasts := make([]int, len(p.members))
	var open [][]int // chains that end in a new owner
	for segment, chain := range chains {
		before := p.before[segment]
		rank := func(m int) int {
			if m == heads[segment] {
				return -1
			}
			if i := slices.Index(before, m); i >= 0 {
				return i
			}
			return len(before)
		}
		slices.SortStableFunc(chain, func(a, b int) int { return cmp.Compare(rank(a), rank(b)) })
		lasts[chain[last]]++
		if last > 1 && rank(chain[last]) == len(before) {
			open = append(open, chain)
		}
	}

	burden := func(m int) float64 { return float64(lasts[m]) / max(p.copyQuota[m].share, 1) }
	for _, chain := range open {
		lasts[chain[last]]--
		if burden(chain[last-1]) < burden(chain[last]) {
			chain[last-1], chain[last] = chain[last], chain[last-1]
		}
		lasts[chain[last]]++
	}
}
