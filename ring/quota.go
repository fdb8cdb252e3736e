package ring

import "math"

// quota is a member's fair number of copies or heads. Either whole number next
// to it is fair enough, which leaves the balancer free to round whichever way
// moves least.
type quota struct {
	share     float64
	low, high int
}

func newQuotas(shares []float64) []quota {
	const noise = 1e-6 // a share this close to a whole number is that number
	quotas := make([]quota, len(shares))
	for m, share := range shares {
		quotas[m] = quota{share, int(share + noise), int(math.Ceil(share - noise))}
	}
	return quotas
}

// Weights are held between these, which keeps sums and ratios finite.
const lightest, heaviest = 1e-100, 1e100

func (p *problem) weights() []float64 {
	weights := make([]float64, len(p.members))
	for m, member := range p.members {
		weights[m] = min(max(member.Weight, lightest), heaviest)
	}
	return weights
}

// setQuotas divides copies by the given weights, and heads by the members' own. Some
// table always meets the quotas of copies; those of heads may be out of reach under a
// lopsided topology.
func (p *problem) setQuotas(copyWeights []float64) {
	segments := float64(len(p.before))
	shares := p.layout.shares(copyWeights, segments, p.width)
	p.copyWeights, p.copyQuota = copyWeights, newQuotas(shares)
	p.headQuota = newQuotas(apportion(segments, p.weights(), func(m int) float64 { return shares[m] }))
}

// shares divides all copies by weight, except that a cell gets at most one copy
// of each segment, and a zone at least one.
func (l layout) shares(weights []float64, segments float64, width int) []float64 {
	cellWeights, zoneWeights := l.cells.sum(weights), l.zones.sum(weights)
	shares := make([]float64, len(weights))
	raised := make([]bool, l.zones.count) // zones too light to earn their one copy
	for rest := width; ; {
		cellShares := apportion(float64(rest)*segments, cellWeights, func(int) float64 { return segments })
		for m, weight := range weights {
			if zone, cell := l.zones.of[m], l.cells.of[m]; raised[zone] {
				shares[m] = segments * weight / zoneWeights[zone]
			} else {
				shares[m] = cellShares[cell] * weight / cellWeights[cell]
			}
		}

		restBefore := rest
		for zone, share := range l.zones.sum(shares) {
			if !raised[zone] && share < segments {
				raised[zone] = true
				rest--
			}
		}
		if rest == restBefore {
			return shares
		}
		for m, zone := range l.zones.of {
			if raised[zone] {
				cellWeights[l.cells.of[m]] = 0
			}
		}
	}
}

// sum adds up the members' values by domain.
func (p partition) sum(values []float64) []float64 {
	sums := make([]float64, p.count)
	for m, value := range values {
		sums[p.of[m]] += value
	}
	return sums
}

// apportion divides total by weight. What exceeds a limit goes to the others.
func apportion(total float64, weights []float64, limit func(int) float64) []float64 {
	shares := make([]float64, len(weights))
	full := make([]bool, len(weights))
	for again := true; again; {
		again = false
		rest, restWeight := total, 0.0
		for i, weight := range weights {
			if full[i] {
				rest -= shares[i]
			} else {
				restWeight += weight
			}
		}
		for i, weight := range weights {
			if full[i] || weight == 0 {
				continue
			}
			shares[i] = max(rest, 0) * weight / restWeight
			if shares[i] > limit(i) {
				shares[i], full[i], again = limit(i), true, true
			}
		}
	}
	return shares
}
