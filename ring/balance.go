package ring

import "math"

// price is what it costs to have a member in a seat, compared with the present
// table. Two cheap seats cost more than a dear one, so a saving is never a
// reason to move more.
type price int

const (
	free  price = 0
	cheap price = 2
	dear  price = 3
	// unlimited is above the cost of any relay.
	unlimited price = math.MaxInt32 / 2
)

// rules tell a balancer what may move, and at what cost.
type rules interface {
	// price returns the price of seating m in segment.
	price(segment, m int) price
	// candidates appends to list those who may sit in segment beside others.
	// It may leave out any whose price is over limit.
	candidates(list []int, segment int, others []int, limit price) []int
	// strain breaks ties between moves of the same price, and the move with less is made. It
	// scores side effects, such as a change of head or more work for a busy pusher.
	strain(segment, giver, taker int, others []int) float64
	// moved announces a move.
	moved(segment, giver, taker int, others []int)
}

// balancer moves seats until each member is within its quota and no seat is
// vacant, or no sequence of moves gets closer to that. This is a minimum-cost
// flow problem. Nearly all of it yields to greedy moves straight from a member
// with too much to one with too little (direct.go); the few that remain take a
// shortest path through other members (relay.go).
type balancer struct {
	seating
	rules  rules
	quotas []quota

	offers []int // scratch
}

// bound picks one end of a quota.
type bound func(quota) int

func low(q quota) int  { return q.low }
func high(q quota) int { return q.high }

// round is a stage of balancing, in which members above one bound give seats to
// members below another.
type round struct {
	above, below bound
	limit        price // for each seat passed on
	moves        int   // at most
}

// settle balances the seats. It first makes the moves that it can at each of
// the bargain prices, which must ascend.
func (b *balancer) settle(bargains ...price) {
	for _, limit := range bargains {
		b.run(round{high, low, limit, math.MaxInt})
		// A move that mends only one member is no bargain if a dearer one
		// could have mended two.
		excess, lack := b.imbalance(high, low)
		b.run(round{high, high, limit, excess - lack})
		b.run(round{low, low, limit, lack - excess})
	}
	b.run(round{high, low, unlimited, math.MaxInt})
	b.run(round{high, high, unlimited, math.MaxInt})
	b.run(round{low, low, unlimited, math.MaxInt})
}

func (b *balancer) run(r round) {
	excess, lack := b.imbalance(r.above, r.below)
	r.moves = min(r.moves, excess, lack)
	if r.moves <= 0 {
		return
	}
	left := r.moves - b.moveDirectly(r)
	for left > 0 && b.relay(r) {
		left--
	}
}

// imbalance counts the seats held above one bound and those missing below another.
func (b *balancer) imbalance(above, below bound) (excess, lack int) {
	excess = b.surplus(nobody, above)
	for m := range b.quotas {
		excess += max(b.surplus(m, above), 0)
		lack += max(-b.surplus(m, below), 0)
	}
	return excess, lack
}

// surplus returns how far m is above a bound. Every vacant seat is surplus.
func (b *balancer) surplus(m int, over bound) int {
	if m == nobody {
		return len(b.of(nobody))
	}
	return len(b.of(m)) - over(b.quotas[m])
}

// takers yields each member that could take seat beside others for at most
// limit, with the cost: the rise in the seat's price. A fall counts as nothing,
// which keeps the search for relays simple at the rare expense of a move.
func (b *balancer) takers(seat int, others []int, limit price, yield func(m int, cost price)) {
	segment, giver, paid := seat/b.width, b.holder[seat], free
	if giver != nobody {
		paid = b.rules.price(segment, giver)
	}
	b.offers = b.rules.candidates(b.offers[:0], segment, others, limit+paid)
	for _, m := range b.offers {
		if cost := max(b.rules.price(segment, m)-paid, free); m != giver && cost <= limit {
			yield(m, cost)
		}
	}
}

func (b *balancer) move(seat, taker int) {
	b.rules.moved(seat/b.width, b.holder[seat], taker, b.beside(seat))
	b.give(seat, taker)
}
