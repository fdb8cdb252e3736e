package ring

import "slices"

// Balance says how evenly a table spreads bytes over copies, and calls over heads.
type Balance struct {
	Bytes Peak `json:"bytes"`
	Calls Peak `json:"calls,omitzero"`
}

// Peak describes the member that is furthest above its fair share of a measure. It is
// zero if there is none of that measure.
type Peak struct {
	Member ID `json:"member"`
	// Ratio is the member's load as a multiple of its fair share.
	Ratio float64 `json:"ratio"`
	// Floor, unless 0, is the least that Ratio can be, since Segment alone is so much
	// more than any member's share.
	Floor   float64 `json:"floor,omitempty"`
	Segment int     `json:"segment,omitempty"`
	// Excess adds up how far all members are above what is tolerated.
	Excess float64 `json:"-"`
}

// Of returns the peak of a measure.
func (b Balance) Of(measure Measure) Peak {
	if measure == Calls {
		return b.Calls
	}
	return b.Bytes
}

// Balance weighs a table.
func (ms *Measures) Balance(table Table, members []Member, owners int) Balance {
	p := ms.newProblem(table, members, owners)
	if p == nil {
		return Balance{}
	}
	scales := ms.scales(p, p.before)
	return Balance{scales.bytes.peak(p.members), scales.calls.peak(p.members)}
}

func (s *scale) peak(members []Member) (peak Peak) {
	for m, load := range s.load {
		if ratio := load / s.fair[m]; ratio > peak.Ratio {
			peak = Peak{Member: members[m].ID, Ratio: ratio}
		}
	}
	largest := slices.Max(s.sizes)
	if floor := largest / slices.Max(s.fair); floor > 1 {
		peak.Floor, peak.Segment = floor, slices.Index(s.sizes, largest)
	}
	peak.Excess = s.totalExcess()
	return peak
}
