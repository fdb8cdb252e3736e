package ring

import (
	"math"
	"slices"
)

// Weights decide the members' shares for as long as that leaves each of them at most
// plannedFill full. Beyond that a member is filled no further until the others have
// caught up, so that in the end all run out of room together.
const plannedFill = 2.0 / 3

// capacities returns what each member can hold, and the part of that to plan for.
func (ms *Measures) capacities(p *problem) (capacities []float64, fill float64) {
	capacities = slices.Repeat([]float64{math.Inf(1)}, len(p.members))
	for m, member := range p.members {
		if capacity, known := ms.Capacity[member.ID]; known {
			capacities[m] = float64(max(capacity, 1))
		}
	}
	return capacities, max(plannedFill, sum(ms.Bytes)*float64(p.width)/sum(capacities))
}

// limitWeights returns the weights by which to divide copies: the members' own, unless
// those would overfill one of them.
func (ms *Measures) limitWeights(p *problem) []float64 {
	weights, bytes := p.weights(), sum(ms.Bytes)
	capacities, fill := ms.capacities(p)
	limit := func(m int) float64 { return fill * capacities[m] }
	// The topology may hand a member what it has kept from another, so this takes
	// rounds. They end in vain if it leaves no choice.
	const rounds, near = 16, 1.001
	for round := range rounds {
		shares, over := p.layout.shares(weights, bytes, p.width), false
		for m, share := range shares {
			if share > near*limit(m) {
				weights[m], over = max(weights[m]*limit(m)/share, lightest), true
			}
		}
		if !over {
			break
		}
		if round == 0 {
			weights = apportion(bytes*float64(p.width), p.weights(), limit)
			for m := range weights {
				weights[m] = max(weights[m], lightest)
			}
		}
	}
	return weights
}

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}
