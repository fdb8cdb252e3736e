package ring

import (
	"math"
	"slices"
)

const (
	// A member may be so far above its fair share of bytes, and of calls, for good.
	byteTolerance = 0.05
	callTolerance = 0.10
	// clearGain is the least part of a fair share, beyond that, for which anything is moved.
	clearGain = 0.03
	// crowdedCost is how much more a byte counts on a member that is short of room.
	crowdedCost = 100
)

// Measure names something that members can have too much of.
type Measure string

// The measures. Room is bytes, on a member that is close to its capacity while others are not.
const (
	Room  Measure = "room"
	Bytes Measure = "bytes"
	Calls Measure = "calls"
)

// Gain says what a better table does for the member that it relieves most.
type Gain struct {
	Measure Measure
	Member  ID
	// Before and After are parts of its capacity for Room, and else of its fair share.
	Before, After float64
}

// scale weighs the members' loads of bytes, or of calls, against their fair shares.
type scale struct {
	sizes      []float64 // by segment
	load, fair []float64 // by member
	// A member is short of room above its ceiling. Calls have neither of these.
	ceiling, capacity     []float64
	tolerance, negligible float64
}

func newScale(p *problem, sizes []float64, quotas []quota) *scale {
	n := len(p.members)
	if sizes == nil {
		sizes = make([]float64, len(p.before))
	}
	s := &scale{sizes: sizes, load: make([]float64, n), fair: make([]float64, n), ceiling: slices.Repeat([]float64{math.Inf(1)}, n)}
	mean := sum(sizes) / float64(len(sizes))
	for m, q := range quotas {
		const least = 1e-9 // keeps ratios finite
		s.fair[m] = max(q.share*mean, least)
	}
	return s
}

// byteScale returns a scale that is loaded with the copies of chains.
func (ms *Measures) byteScale(p *problem, chains [][]int) *scale {
	s := newScale(p, ms.Bytes, p.copyQuota)
	s.tolerance, s.negligible = byteTolerance, ms.NegligibleBytes
	var fill float64
	s.capacity, fill = ms.capacities(p)
	for m, capacity := range s.capacity {
		// Where all are full, as in a cache, nobody is shorter of room than the rest.
		s.ceiling[m] = max(capacity*(1+fill)/2, s.fair[m]*(1+byteTolerance+clearGain))
	}
	for segment, chain := range chains {
		for _, m := range chain {
			s.add(m, s.sizes[segment])
		}
	}
	return s
}

// callScale returns a scale that is loaded with the calls of heads.
func (ms *Measures) callScale(p *problem, heads []int) *scale {
	s := newScale(p, ms.Calls, p.headQuota)
	s.tolerance, s.negligible = callTolerance, ms.NegligibleCalls
	for segment, m := range heads {
		s.add(m, s.sizes[segment])
	}
	return s
}

func (s *scale) add(m int, size float64) {
	if m != nobody {
		s.load[m] += size
	}
}

// height returns m's load, with so much more, as a multiple of its fair share.
func (s *scale) height(m int, more float64) float64 {
	load := s.load[m] + more
	if load > s.ceiling[m] {
		return load/s.fair[m] + crowdedCost*(load/s.ceiling[m]-1)
	}
	return load / s.fair[m]
}

func (s *scale) crowded(m int) bool { return s.load[m] > s.ceiling[m] }

func (s *scale) excess(m int) float64 { return max(0, s.height(m, 0)-1-s.tolerance) }

func (s *scale) totalExcess() (total float64) {
	for m := range s.load {
		total += s.excess(m)
	}
	return total
}

// matters reports whether any member has enough for a gain to be possible.
func (s *scale) matters() bool {
	for m, load := range s.load {
		if load > s.negligible || s.crowded(m) {
			return true
		}
	}
	return false
}

// gain returns the member that after relieves most, or nobody unless after is clearly
// better both for that member and in all.
func (s *scale) gain(after *scale) (relieved int) {
	relieved, most := nobody, clearGain
	if s.totalExcess()-after.totalExcess() < clearGain {
		return nobody
	}
	for m := range s.load {
		relief := s.excess(m) - after.excess(m)
		if relief >= most && (s.crowded(m) || s.load[m]-after.load[m] >= s.negligible) {
			relieved, most = m, relief
		}
	}
	return relieved
}

// scales weighs one table in both ways.
type scales struct{ bytes, calls *scale }

func (ms *Measures) scales(p *problem, chains [][]int) scales {
	return scales{ms.byteScale(p, chains), ms.callScale(p, headsOf(chains))}
}

// gain says what after is clearly better in, if anything. Bytes come before calls.
func (b scales) gain(after scales, members []Member) Gain {
	describe := func(measure Measure, m int, from, to *scale, unit []float64) Gain {
		part := func(s *scale) float64 { return math.Round(100*s.load[m]/unit[m]) / 100 }
		return Gain{measure, members[m].ID, part(from), part(to)}
	}
	switch m := b.bytes.gain(after.bytes); {
	case m != nobody && b.bytes.crowded(m):
		return describe(Room, m, b.bytes, after.bytes, b.bytes.capacity)
	case m != nobody:
		return describe(Bytes, m, b.bytes, after.bytes, b.bytes.fair)
	}
	if m := b.calls.gain(after.calls); m != nobody && after.bytes.gain(b.bytes) == nobody {
		return describe(Calls, m, b.calls, after.calls, b.calls.fair)
	}
	return Gain{}
}
