package ring

// Each direct move is the best of a sample, which ends at so many movable seats
// or possible moves. Looking at all would make a plan quadratic in the segments.
const (
	sampleSeats = 32
	sampleMoves = 256
)

// choice is a possible direct move.
type choice struct {
	seat, taker int
	cost        price
	strain      float64
}

func (c choice) beats(other choice) bool {
	return c.cost < other.cost || c.cost == other.cost && c.strain < other.strain
}

// giver is a member, or nobody, with seats to spare.
type giver struct {
	member int
	cursor int // where in its seats the next sample starts
	stuck  bool
}

// moveDirectly passes seats straight from givers to takers while it can, and
// returns how many it passed.
func (b *balancer) moveDirectly(r round) int {
	givers := make([]giver, 0, len(b.seats))
	for m := nobody; m < len(b.quotas); m++ {
		if b.surplus(m, r.above) > 0 {
			givers = append(givers, giver{member: m})
		}
	}
	pace := b.pace(r.below)
	moves := 0
	for moves < r.moves {
		g := b.nextGiver(givers, r.above)
		if g == nil {
			break
		}
		best := b.choose(g, r, pace)
		if best.taker == nobody {
			g.stuck = true
			continue
		}
		b.move(best.seat, best.taker)
		moves++
	}
	return moves
}

// pace returns, for each member, the urgency of each seat that it lacks. It
// makes all takers fill up at the same time: one that was left for last would
// find that it already sits in the segments still on offer.
func (b *balancer) pace(below bound) []float64 {
	pace := make([]float64, len(b.quotas))
	var takers, total float64
	for m := range pace {
		if lack := float64(-b.surplus(m, below)); lack > 0 {
			pace[m] = 1 / lack
			takers++
			total += lack
		}
	}
	for m := range pace {
		pace[m] *= total / takers
	}
	return pace
}

// nextGiver returns nobody while seats are vacant, then the member with the
// most to spare, and at last nil.
func (b *balancer) nextGiver(givers []giver, above bound) *giver {
	var next *giver
	most := 0
	for i := range givers {
		g := &givers[i]
		if surplus := b.surplus(g.member, above); !g.stuck && surplus > most {
			if g.member == nobody {
				return g
			}
			next, most = g, surplus
		}
	}
	return next
}

// choose returns the best move among a sample of g's seats. Its taker is nobody
// if none of g's seats can move.
func (b *balancer) choose(g *giver, r round, pace []float64) choice {
	seats, wanted, moves := b.of(g.member), sampleSeats, 0
	if g.member == nobody {
		wanted = 1 // every vacancy must be filled, so only the taker is open
	}
	best := choice{taker: nobody, cost: unlimited}
	for seen := 0; seen < len(seats) && wanted > 0 && moves < sampleMoves; seen++ {
		// Going backwards, the cursor is not disturbed when a seat leaves the list.
		if g.cursor--; g.cursor < 0 || g.cursor >= len(seats) {
			g.cursor = len(seats) - 1
		}
		seat, movesBefore := seats[g.cursor], moves
		others := b.beside(seat)
		b.takers(seat, others, r.limit, func(m int, cost price) {
			lack := -b.surplus(m, r.below)
			if lack <= 0 {
				return
			}
			moves++
			strain := b.rules.strain(seat/b.width, g.member, m, others) - float64(lack)*pace[m]
			if c := (choice{seat, m, cost, strain}); c.beats(best) {
				best = c
			}
		})
		if moves > movesBefore {
			wanted--
		}
	}
	return best
}
