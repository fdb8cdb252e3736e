package ring

import (
	"cmp"
	"slices"
)

// These bound the work of a leveler.
const (
	maxPasses = 6
	// It tries at most maxExchanges, each with so many seats and as many takers.
	maxExchanges  = 16
	exchangeWidth = 3
)

// leveler evens out a scale by moving seats, where a balancer only counts them. Each
// move leaves both of its members lower than the higher of them was.
type leveler struct {
	*scale
	seating
	// heavy has the seats that it moves, largest first.
	heavy []int
	// band is how far from its fair share a member is left alone.
	band float64
	// may reports whether m may take a seat. cheap, unless nil, says whether that
	// costs less than usual, and moved, unless nil, is told of each move.
	may, cheap func(seat, m int) bool
	moved      func(seat, taker int)

	// journal has the moves that an exchange may have to undo.
	journal []move
	// far marks the members that were outside the band when the pass began.
	far []bool
}

type move struct{ seat, giver int }

// split sets apart the light segments, which are too small to weigh. They are spread
// by number, since any of them may yet grow.
func (s *scale) split() (heavy, light []int) {
	const lighter = 16 // times, than the mean
	limit := sum(s.sizes) / float64(len(s.sizes)) / lighter
	for segment, size := range s.sizes {
		if size > limit {
			heavy = append(heavy, segment)
		} else {
			light = append(light, segment)
		}
	}
	return heavy, light
}

// newLeveler loads an empty scale with the seats of holder.
func newLeveler(s *scale, holder []int, width int, heavy []int, band float64) *leveler {
	l := &leveler{scale: s, seating: newSeating(holder, width, len(s.load)), band: band, far: make([]bool, len(s.load))}
	for seat, m := range holder {
		s.add(m, l.size(seat))
	}
	for _, segment := range heavy {
		for i := range width {
			l.heavy = append(l.heavy, segment*width+i)
		}
	}
	slices.SortFunc(l.heavy, func(a, b int) int { return cmp.Or(cmp.Compare(l.size(b), l.size(a)), a-b) })
	return l
}

func (l *leveler) size(seat int) float64 { return l.sizes[seat/l.width] }

func (l *leveler) move(seat, taker int) {
	giver := l.holder[seat]
	l.journal = append(l.journal, move{seat, giver})
	if l.moved != nil {
		l.moved(seat, taker)
	}
	l.scale.add(giver, -l.size(seat))
	l.scale.add(taker, l.size(seat))
	l.give(seat, taker)
}

// lowest returns the member that would be lowest with seat, of those that may take it,
// are wanted and would stay under limit; or nobody.
func (l *leveler) lowest(seat int, limit float64, wanted func(seat, m int) bool) int {
	best, size := nobody, l.size(seat)
	for m := range l.load {
		if height := l.height(m, size); height < limit && m != l.holder[seat] && wanted(seat, m) && l.may(seat, m) {
			best, limit = m, height
		}
	}
	return best
}

func anybody(_, _ int) bool { return true }

// level fills the vacant seats, and then moves seats until that helps no more.
func (l *leveler) level() {
	l.fillVacancies()
	if l.cheap != nil && l.markFar() {
		l.fit(l.heavy, l.cheap)
	}
	for range maxPasses {
		if l.journal = l.journal[:0]; l.markFar() {
			l.relieve(l.heavy)
		}
		if len(l.journal) == 0 {
			break
		}
	}
	stuck := make([]bool, len(l.load))
	for range maxExchanges {
		highest, height := nobody, 1+l.band
		for m := range l.load {
			if !stuck[m] && l.height(m, 0) > height {
				highest, height = m, l.height(m, 0)
			}
		}
		if highest == nobody {
			return
		}
		stuck[highest] = !l.exchange(highest)
	}
}

func (l *leveler) fillVacancies() {
	for _, seat := range l.heavy {
		if l.holder[seat] != nobody {
			continue
		}
		taker := nobody
		if l.cheap != nil {
			taker = l.lowest(seat, 1+l.band, l.cheap)
		}
		if taker == nobody {
			taker = l.lowest(seat, unbounded, anybody)
		}
		l.move(seat, taker)
	}
}

// markFar reports whether any member is outside the band.
func (l *leveler) markFar() bool {
	for m := range l.far {
		l.far[m] = l.height(m, 0) > 1+l.band || l.height(m, 0) < 1-l.band
	}
	return slices.Contains(l.far, true)
}

// relieve passes on those of seats, which are largest first, that it helps to move:
// the large ones where they fit, and then the small ones wherever they do least harm.
func (l *leveler) relieve(seats []int) {
	l.fit(seats, anybody)
	for _, seat := range slices.Backward(seats) {
		l.offer(seat, unbounded, anybody)
	}
}

// fit makes the moves that take neither member much past its fair share.
func (l *leveler) fit(seats []int, wanted func(seat, m int) bool) {
	for _, seat := range seats {
		if l.height(l.holder[seat], -l.size(seat)) >= 1-l.band/2 {
			l.offer(seat, 1+l.band/2, wanted)
		}
	}
}

// offer passes a seat from a member above its fair share to one that stays under limit.
func (l *leveler) offer(seat int, limit float64, wanted func(seat, m int) bool) {
	giver := l.holder[seat]
	height := l.height(giver, 0)
	if height <= 1 {
		return
	}
	const noise = 1e-6 // keeps a seat from going to and fro
	taker := l.lowest(seat, min(limit, height-noise), func(seat, m int) bool { return (l.far[giver] || l.far[m]) && wanted(seat, m) })
	if taker != nobody {
		l.move(seat, taker)
	}
}

// exchange relieves a member whose seats are all too large for anybody, by having
// another take one and pass on some of its own. It reports whether it found a way.
func (l *leveler) exchange(giver int) bool {
	seats := l.heavyOf(giver)
	for _, seat := range slices.Backward(seats[max(0, len(seats)-exchangeWidth):]) {
		var tried []int
		for range exchangeWidth {
			taker := l.lowest(seat, unbounded, func(_, m int) bool { return !slices.Contains(tried, m) })
			if taker == nobody {
				break
			}
			if tried = append(tried, taker); l.tryExchange(seat, taker) {
				return true
			}
		}
	}
	return false
}

func (l *leveler) tryExchange(seat, taker int) bool {
	goal, others := l.height(l.holder[seat], 0)-l.band/2, l.heavyOf(taker)
	l.journal = l.journal[:0]
	l.move(seat, taker)
	l.markFar()
	l.relieve(others)
	moves := l.journal
	if !slices.ContainsFunc(moves, func(v move) bool { return max(l.height(v.giver, 0), l.height(l.holder[v.seat], 0)) > goal }) {
		return true
	}
	l.journal = nil
	for _, v := range slices.Backward(moves) {
		l.move(v.seat, v.giver)
	}
	return false
}

// heavyOf returns m's heavy seats, largest first.
func (l *leveler) heavyOf(m int) (seats []int) {
	for _, seat := range l.heavy {
		if l.holder[seat] == m {
			seats = append(seats, seat)
		}
	}
	return seats
}
