package ring

import "slices"

// hop is the cheapest known way to pass a seat to a member.
type hop struct {
	cost price
	seat int // the seat it would take, or noSeat for a giver
	done bool
}

const noSeat = -1

// relay passes one seat from a giver to a taker through members that each take
// one seat and give up another. It finds the cheapest such path by Dijkstra's
// algorithm, and reports whether there was one.
func (b *balancer) relay(r round) bool {
	hops := make([]hop, len(b.quotas))
	for m := range hops {
		hops[m] = hop{cost: r.limit + 1, seat: noSeat}
		if b.surplus(m, r.above) > 0 {
			hops[m].cost = free
		}
	}
	limit := b.explore(hops, nobody, free, r.limit, r.below)
	for {
		m := b.nearest(hops, r)
		if m == nobody {
			return false
		}
		if b.surplus(m, r.below) < 0 {
			for m != nobody && hops[m].seat != noSeat {
				from := b.holder[hops[m].seat]
				b.move(hops[m].seat, m)
				m = from
			}
			return true
		}
		hops[m].done = true
		limit = b.explore(hops, m, hops[m].cost, limit, r.below)
	}
}

// nearest returns the unexplored member that is cheapest to reach, a taker if
// there is a tie, or nobody.
func (b *balancer) nearest(hops []hop, r round) int {
	best, cost := nobody, r.limit
	for m, h := range hops {
		if h.done || h.cost > cost {
			continue
		}
		if best == nobody || h.cost < cost || b.surplus(m, r.below) < 0 {
			best, cost = m, h.cost
		}
	}
	return best
}

// explore records the hops that open if from, reached at the cost spent, gives
// up a seat. It returns the limit on paths still worth finding: once a taker is
// in reach, only cheaper ones are.
func (b *balancer) explore(hops []hop, from int, spent, limit price, below bound) price {
	for _, seat := range b.of(from) {
		if limit < spent {
			break
		}
		b.takers(seat, b.besideAfter(hops, seat), limit-spent, func(m int, cost price) {
			if spent+cost < hops[m].cost {
				hops[m] = hop{cost: spent + cost, seat: seat}
				if b.surplus(m, below) < 0 {
					limit = min(limit, spent+cost-1)
				}
			}
		})
	}
	return limit
}

// besideAfter is beside, as it will be after the hops that lead to seat's
// holder. A path may cross a segment twice, and two moves that are each allowed
// may not be allowed together.
func (b *balancer) besideAfter(hops []hop, seat int) []int {
	others := b.beside(seat)
	for m := b.holder[seat]; m != nobody && hops[m].seat != noSeat; m = b.holder[hops[m].seat] {
		if taken := hops[m].seat; taken/b.width == seat/b.width {
			others = slices.DeleteFunc(others, func(o int) bool { return o == b.holder[taken] })
			others = append(others, m)
		}
	}
	return others
}
