package ring_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/ring"
	"github.com/pushgrid/pushgrid/tests/norace"
)

const mib = 1 << 20

// measuredGrid is a grid that is planned by measure.
type measuredGrid struct {
	*grid
	ring.Measures
}

// newMeasuredGrid has so many equal members, and the table that counting gives them.
func newMeasuredGrid(tb testing.TB, members, owners int) *measuredGrid {
	g := &measuredGrid{newGrid(tb, defaultSegments, owners), ring.Measures{Capacity: map[ring.ID]int64{}, NegligibleBytes: mib / 2, NegligibleCalls: 50}}
	g.addEqual(members)
	g.grid.plan()
	return g
}

// tags spreads a total over so many random segments, in parts that fall as 1/n.
func tags(random *rand.Rand, count int, total float64) []float64 {
	sizes, harmonic := make([]float64, defaultSegments), 0.0
	for n := range count {
		harmonic += 1 / float64(n+1)
	}
	for n := range count {
		sizes[random.IntN(len(sizes))] += total / harmonic / float64(n+1)
	}
	return sizes
}

// even spreads a total over all segments, to within a tenth.
func even(random *rand.Rand, total float64) []float64 {
	sizes := make([]float64, defaultSegments)
	for segment := range sizes {
		sizes[segment] = total / defaultSegments * (0.9 + 0.2*random.Float64())
	}
	return sizes
}

func total(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum
}

// adopt moves to a table, and returns the bytes that have to be pushed.
func (g *measuredGrid) adopt(table ring.Table) (pushed float64) {
	g.Helper()
	for _, move := range ring.Diff(g.table, table) {
		if g.Bytes != nil {
			pushed += g.Bytes[move.Segment] * float64(len(move.Gains()))
		}
	}
	g.table = table
	g.requireDiverse()
	return pushed
}

func (g *measuredGrid) plan() (pushed float64) { return g.adopt(g.Plan(g.table, g.members, g.owners)) }

// rebalance takes every gain that there is, which must be few, and returns them.
func (g *measuredGrid) rebalance() (gains []ring.Gain, pushed float64) {
	g.Helper()
	for {
		table, gain := g.Rebalance(g.table, g.members, g.owners)
		if table == nil {
			return gains, pushed
		}
		gains, pushed = append(gains, gain), pushed+g.adopt(table)
		require.Less(g, len(gains), 6, "it does not come to rest: %v", gains)
	}
}

// loads returns each member's bytes and calls, in the order of g.members.
func (g *measuredGrid) loads() (bytes, calls []float64) {
	bytes, calls = make([]float64, len(g.members)), make([]float64, len(g.members))
	for i, m := range g.members {
		for _, segment := range g.segmentsOf(m.ID) {
			if g.Bytes != nil {
				bytes[i] += g.Bytes[segment]
			}
			if g.Calls != nil && g.table[segment].Head() == m.ID {
				calls[i] += g.Calls[segment]
			}
		}
	}
	return bytes, calls
}

// requireLevel checks the highest of loads against their mean, or the largest segment.
func (g *measuredGrid) requireLevel(loads, sizes []float64, limit float64) {
	g.Helper()
	least := max(total(loads)/float64(len(loads)), slices.Max(sizes))
	require.LessOrEqual(g, slices.Max(loads)/least, limit, "%.0f", loads)
}

func TestSkewedSegmentsAreBalanced(t *testing.T) {
	eachOwners(t, func(t *testing.T, owners int, random *rand.Rand) {
		for range 100 {
			g := newMeasuredGrid(t, 6, owners)
			g.Bytes = tags(random, 60, 600*mib)
			before, _ := g.loads()
			gains, pushed := g.rebalance()
			bytes, _ := g.loads()
			if gains == nil {
				g.requireLevel(bytes, g.Bytes, 1.08)
				continue
			}
			g.requireLevel(bytes, g.Bytes, 1.03)
			require.Len(t, gains, 1)
			require.Equal(t, ring.Bytes, gains[0].Measure)
			require.Less(t, pushed, total(before)/2)
			copies, _ := g.load()
			require.Less(t, spread(copies), 60, "empty segments stay spread by number")
		}
	})
}

func TestSkewedCallsAreBalancedWithoutUnbalancingBytes(t *testing.T) {
	eachOwners(t, func(t *testing.T, owners int, random *rand.Rand) {
		for round := range 150 {
			g := newMeasuredGrid(t, 4+round%5, owners)
			g.Calls = tags(random, 60, 50_000)
			switch round % 3 {
			case 0:
				g.Bytes = even(random, 600*mib)
			case 1:
				g.Bytes = tags(random, 60, 600*mib)
			default: // The busy segments are the large ones.
				for _, calls := range g.Calls {
					g.Bytes = append(g.Bytes, calls*10_000)
				}
			}
			g.rebalance()
			bytes, calls := g.loads()
			g.requireLevel(bytes, g.Bytes, 1.1)
			g.requireLevel(calls, g.Calls, 1.2)
		}
	})
}

func TestCallsMoveNoCopiesWhereAnotherOwnerWillDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	g := newMeasuredGrid(t, 6, 2)
	g.Bytes, g.Calls = even(random, 600*mib), even(random, 10_000)
	for segment, owners := range g.table {
		if owners.Head() == id(1) {
			g.Calls[segment] *= 2
		}
	}
	gains, pushed := g.rebalance()
	require.Len(t, gains, 1)
	require.Equal(t, ring.Gain{Measure: ring.Calls, Member: id(1), Before: gains[0].Before, After: gains[0].After}, gains[0])
	require.InDelta(t, 1.71, gains[0].Before, 0.05)
	require.InDelta(t, 1, gains[0].After, 0.03)
	require.Zero(t, pushed)
}

func TestEvenAndTinyDataArePlannedByNumber(t *testing.T) {
	eachOwners(t, func(t *testing.T, owners int, random *rand.Rand) {
		for _, bytes := range [][]float64{nil, even(random, 600*mib), tags(random, 5, mib/2)} {
			g := newMeasuredGrid(t, 1, owners)
			g.Bytes, g.Calls = bytes, even(random, 50_000)
			for range 12 {
				g.Capacity[g.add(ring.Member{Weight: 1})] = 4096 * mib
				counted := ring.Plan(g.table, g.members, owners)
				g.plan()
				require.Equal(t, counted, g.table)
				gains, _ := g.rebalance()
				require.Empty(t, gains)
			}
		}
	})
}

func TestAJoinOrALeaveKeepsTheBalanceAndMovesLittle(t *testing.T) {
	eachOwners(t, func(t *testing.T, owners int, random *rand.Rand) {
		var pushed, least float64
		for range 40 {
			g := newMeasuredGrid(t, 6, owners)
			g.Bytes = tags(random, 60, 600*mib)
			for segment, size := range even(random, 400*mib) {
				g.Bytes[segment] += size
			}
			g.rebalance()
			check := func() {
				bytes, _ := g.loads()
				g.requireLevel(bytes, g.Bytes, 1.1)
			}

			g.addEqual(1)
			pushed += g.plan()
			least += total(g.Bytes) * float64(owners) / 7
			check()

			bytes, _ := g.loads()
			leaver := random.IntN(7)
			g.remove(leaver)
			pushed += g.plan()
			least += bytes[leaver]
			check()
		}
		t.Logf("%.2f times the least possible bytes are pushed", pushed/least)
		require.Less(t, pushed, 1.25*least)
	})
}

func TestBytesFollowWeights(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	g := newMeasuredGrid(t, 4, 2)
	g.add(ring.Member{Weight: 2})
	g.Bytes = tags(random, 200, 600*mib)
	g.plan()
	g.rebalance()
	bytes, _ := g.loads()
	require.InEpsilonSlice(t, []float64{200 * mib, 200 * mib, 200 * mib, 200 * mib, 400 * mib}, bytes, 0.08)
}

func TestASmallMemberIsNeverOverfilledAsTheDataGrows(t *testing.T) {
	eachOwners(t, func(t *testing.T, owners int, random *rand.Rand) {
		g := newMeasuredGrid(t, 5, owners)
		for _, m := range g.members {
			g.Capacity[m.ID] = 256 * mib
		}
		g.Capacity[g.add(ring.Member{Weight: 1})] = 32 * mib
		g.Bytes = even(random, 640*mib/float64(owners))
		g.plan()
		bytes, _ := g.loads()
		require.InEpsilon(t, 32*mib*2/3, bytes[5], 0.08)

		for total(bytes) < 0.9*(5*256+32)*mib {
			for segment := range g.Bytes {
				g.Bytes[segment] *= 1.02
			}
			g.rebalance()
			bytes, _ = g.loads()
			for i, m := range g.members {
				require.Less(t, bytes[i], float64(g.Capacity[m.ID]))
			}
		}
	})
}

func TestASegmentGoesOnlyWhereItFits(t *testing.T) {
	for segment := range 12 {
		g := newMeasuredGrid(t, 4, 1)
		g.Capacity = map[ring.ID]int64{id(1): 90 * mib, id(2): 90 * mib, id(3): 90 * mib, id(4): 500 * mib}
		g.Bytes = make([]float64, defaultSegments)
		g.Bytes[segment] = 100 * mib
		g.rebalance()
		require.Equal(t, ids(4), g.table[segment])
	}
}

func TestTopologyComesBeforeCapacity(t *testing.T) {
	g := newMeasuredGrid(t, 0, 2)
	for i, capacity := range []int64{1000, 1000, 30, 90} {
		g.Capacity[g.add(ring.Member{Weight: 1, Topology: ring.Topology{Rack: fmt.Sprint(i / 2)}})] = capacity * mib
	}
	g.Bytes = even(rand.New(rand.NewPCG(1, 0)), 110*mib)
	g.plan()
	bytes, _ := g.loads()
	require.InEpsilonSlice(t, []float64{55 * mib, 55 * mib, 27.5 * mib, 82.5 * mib}, bytes, 0.06, "the small rack has a copy of everything, and fills evenly")
}

func TestAReturningMemberIsGivenItsOldCopies(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	g := newMeasuredGrid(t, 6, 2)
	for range defaultSegments {
		g.Bytes = append(g.Bytes, mib*math.Exp(1.5*random.NormFloat64()))
	}
	g.rebalance()
	old := g.segmentsOf(g.remove(0).ID)
	g.plan()
	returned := g.add(ring.Member{Weight: 1, OldCopies: old})
	g.plan()

	var kept, all float64
	for _, segment := range g.segmentsOf(returned) {
		if all += g.Bytes[segment]; slices.Contains(old, segment) {
			kept += g.Bytes[segment]
		}
	}
	require.Greater(t, kept, 0.7*all)
}

// Any table, members and measures must lead to a sound table, and to rest.
func TestArbitraryMeasures(t *testing.T) {
	norace.Sequential(t)
	weights := []float64{1, 1, 1, 1, 2, 7, 0.01, 0, 1e-300, math.Inf(1)}
	for seed := range uint64(5000) {
		random := rand.New(rand.NewPCG(seed, 0))
		g := &measuredGrid{newGrid(t, 1+random.IntN(24), 1+random.IntN(4)), ring.Measures{Capacity: map[ring.ID]int64{}}}
		for range random.IntN(9) {
			member := g.add(ring.Member{
				Topology:  randomTopology(random, int(seed%3), int(seed/3%3), 2),
				Weight:    weights[random.IntN(len(weights))],
				OldCopies: []int{random.IntN(20) - 2},
			})
			if random.IntN(4) > 0 {
				g.Capacity[member] = random.Int64N(1 << random.IntN(20))
			}
		}
		saved := slices.Clone(g.table)
		for segment := range g.table {
			for range random.IntN(6) {
				g.table[segment] = append(g.table[segment], id(random.IntN(11)))
			}
			saved[segment] = slices.Clone(g.table[segment])
			g.Bytes = append(g.Bytes, float64(random.IntN(1<<random.IntN(14))))
			g.Calls = append(g.Calls, float64(random.IntN(1<<random.IntN(14))))
		}

		present := g.table
		g.plan()
		require.Equal(t, saved, present, "seed %d: the argument changed", seed)
		require.Equal(t, g.table, g.Plan(present, g.members, g.owners), "seed %d: not deterministic", seed)
		g.rebalance()
	}
}

func BenchmarkPlanByMeasure(b *testing.B) {
	for _, members := range []int{6, 100} {
		random := rand.New(rand.NewPCG(1, 0))
		g := newMeasuredGrid(b, members, 2)
		g.Bytes, g.Calls = tags(random, 2000, 100_000*mib), tags(random, 2000, 1_000_000)
		b.Run(fmt.Sprint("rebalance/", members), func(b *testing.B) {
			for b.Loop() {
				g.Rebalance(g.table, g.members, g.owners)
			}
		})
		g.rebalance()
		g.addEqual(1)
		b.Run(fmt.Sprint("join/", members), func(b *testing.B) {
			for b.Loop() {
				g.Plan(g.table, g.members, g.owners)
			}
		})
	}
}
