package ring

import (
	"math"
	"slices"
)

// unbounded is above any height.
const unbounded = math.MaxFloat64

// copyLeveler returns a leveler of the present copies, with the light segments placed.
func (p *problem) copyLeveler(bytes *scale, band float64) *leveler {
	heavy, light := bytes.split()
	seats, _ := p.keep()
	if len(light) > 0 {
		for i, chain := range p.only(light).placeCopies() {
			copy(seats[light[i]*p.width:], chain)
		}
	}
	l := newLeveler(bytes, seats, p.width, heavy, band)
	l.may = func(seat, m int) bool { return p.layout.admits(m, l.beside(seat), p.width) }
	if p.holders != nil {
		l.cheap = func(seat, m int) bool { return p.price(seat/p.width, m) < dear }
	}
	return l
}

// headLeveler returns a leveler of the heads of chains, with the light segments' placed.
func (p *problem) headLeveler(calls *scale, chains [][]int, band float64) *leveler {
	heavy, light := calls.split()
	heads, _ := p.heirs(chains)
	if len(light) > 0 {
		for i, head := range p.only(light).placeHeads(pick(chains, light)) {
			heads[light[i]] = head
		}
	}
	l := newLeveler(calls, heads, 1, heavy, band)
	l.may = func(segment, m int) bool { return slices.Contains(chains[segment], m) }
	return l
}

// moveCopiesForCalls is for busy segments that have too few owners between them. It
// lets other members take their heads, each with its copy, and then evens out the bytes
// again. If that is a clear gain it changes chains. It returns the heads either way.
func (ms *Measures) moveCopiesForCalls(p *problem, chains [][]int, heads []int, band float64) []int {
	callsBefore := ms.callScale(p, heads)
	if callsBefore.totalExcess() < clearGain {
		return heads
	}
	bytesBefore := ms.byteScale(p, chains)
	busy, _ := callsBefore.split()
	large, _ := bytesBefore.split()
	calls := newLeveler(ms.callScale(p, nil), slices.Clone(heads), 1, busy, band)
	copies := newLeveler(ms.byteScale(p, nil), slices.Concat(chains...), p.width, large, band)
	admits := func(seat, m int) bool { return p.layout.admits(m, copies.beside(seat), p.width) }
	headSeat := func(segment int) int { return segment*p.width + slices.Index(chains[segment], heads[segment]) }

	calls.cheap = func(segment, m int) bool { return slices.Contains(chains[segment], m) }
	calls.may = func(segment, m int) bool { return calls.cheap(segment, m) || admits(headSeat(segment), m) }
	calls.level()
	for segment, m := range calls.holder {
		if !calls.cheap(segment, m) {
			copies.move(headSeat(segment), m)
		}
	}

	if copies.gain(bytesBefore) != nobody {
		leads := func(seat int) bool { return calls.holder[seat/p.width] == copies.holder[seat] }
		copies.may = func(seat, m int) bool {
			return admits(seat, m) && (!leads(seat) || calls.height(m, calls.size(seat/p.width)) <= 1+callTolerance)
		}
		copies.moved = func(seat, taker int) {
			if leads(seat) {
				calls.move(seat/p.width, taker)
			}
		}
		copies.level()
	}
	if callsBefore.gain(calls.scale) == nobody || copies.gain(bytesBefore) != nobody {
		return heads
	}
	copy(chains, copies.rows())
	return calls.holder
}

// only returns the problem of placing some of the segments by themselves.
func (p *problem) only(segments []int) *problem {
	part := *p
	part.before = pick(p.before, segments)
	if p.holders != nil {
		part.holders = pick(p.holders, segments)
	}
	part.setQuotas(p.copyWeights)
	return &part
}

func pick(rows [][]int, indexes []int) [][]int {
	picked := make([][]int, len(indexes))
	for i, index := range indexes {
		picked[i] = rows[index]
	}
	return picked
}
