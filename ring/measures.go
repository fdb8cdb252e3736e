package ring

import "slices"

// Measures is what the segments hold and serve, and what the members can hold.
type Measures struct {
	// Bytes gives the size of each segment, and Calls its calls a second. Either may be nil.
	Bytes []float64 `json:"bytes"`
	Calls []float64 `json:"calls"`
	// Capacity gives the bytes that a member can hold. One that is left out has no limit.
	Capacity map[ID]int64 `json:"capacity"`
	// Nothing is moved to relieve a member of less than these, unless it is short of room.
	NegligibleBytes float64 `json:"negligible_bytes"`
	NegligibleCalls float64 `json:"negligible_calls"`
}

// A plan evens out the members that are further than a band from their fair shares.
// One that follows a change of members has the wider band, so that it moves little else.
const (
	planBand      = 0.04
	rebalanceBand = 0.015
)

// Plan is like the function [Plan], whose table it returns where that is about as good.
// Otherwise it balances copies by bytes and then heads by calls. The topology still
// comes first, and a member's share is cut to what it can hold.
func (ms *Measures) Plan(present Table, members []Member, owners int) Table {
	p := ms.newProblem(present, members, owners)
	if p == nil {
		return make(Table, len(present))
	}
	chains := p.placeCopies()
	if counted := ms.byteScale(p, chains); counted.matters() {
		l := p.copyLeveler(ms.byteScale(p, nil), planBand)
		l.level()
		// Even counts are not worth restoring at the cost of many more bytes.
		const thrift = 1.25
		if counted.gain(l.scale) != nobody || p.pushed(chains, ms.Bytes) > thrift*p.pushed(l.rows(), ms.Bytes)+ms.NegligibleBytes {
			chains = l.rows()
		}
	}
	return ms.finish(p, present, chains, planBand)
}

// Rebalance returns a table that is clearly better balanced than present, which is to
// have been planned for the same members, and says in what. It returns nil if it finds none.
func (ms *Measures) Rebalance(present Table, members []Member, owners int) (Table, Gain) {
	p := ms.newProblem(present, members, owners)
	if p == nil || slices.ContainsFunc(p.before, func(chain []int) bool { return len(chain) != p.width || slices.Contains(chain, nobody) }) {
		return nil, Gain{}
	}
	before, chains := ms.scales(p, p.before), cloneRows(p.before)
	if before.bytes.totalExcess()+before.calls.totalExcess() < clearGain {
		return nil, Gain{}
	}
	l := p.copyLeveler(ms.byteScale(p, nil), rebalanceBand)
	if l.level(); before.bytes.gain(l.scale) != nobody {
		chains = l.rows()
	}
	target := ms.finish(p, present, chains, rebalanceBand)
	if gain := before.gain(ms.scales(p, chains), p.members); gain.Measure != "" {
		return target, gain
	}
	return nil, Gain{}
}

func (ms *Measures) newProblem(present Table, members []Member, owners int) *problem {
	p := newProblem(present, members, owners)
	if p != nil {
		p.setQuotas(ms.limitWeights(p))
	}
	return p
}

// finish chooses the heads of chains, which it changes to match the table that it returns.
func (ms *Measures) finish(p *problem, present Table, chains [][]int, band float64) Table {
	heads := p.placeHeads(chains)
	if counted := ms.callScale(p, heads); counted.matters() {
		l := p.headLeveler(ms.callScale(p, nil), chains, band)
		if l.level(); counted.gain(l.scale) != nobody {
			heads = l.holder
		}
		heads = ms.moveCopiesForCalls(p, chains, heads, band)
	}
	p.order(chains, heads)
	return p.table(present, chains)
}

// pushed returns the bytes that have to be pushed to reach chains.
func (p *problem) pushed(chains [][]int, sizes []float64) (bytes float64) {
	for segment, chain := range chains {
		for _, m := range chain {
			if !slices.Contains(p.before[segment], m) {
				bytes += sizes[segment]
			}
		}
	}
	return bytes
}

func headsOf(chains [][]int) []int {
	heads := slices.Repeat([]int{nobody}, len(chains))
	for segment, chain := range chains {
		if len(chain) > 0 {
			heads[segment] = chain[0]
		}
	}
	return heads
}

func cloneRows(rows [][]int) [][]int {
	clone, all := make([][]int, len(rows)), slices.Concat(rows...)
	for i, row := range rows {
		clone[i], all = all[:len(row):len(row)], all[len(row):]
	}
	return clone
}
