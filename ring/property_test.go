package ring_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/ring"
	"github.com/pushgrid/pushgrid/tests/norace"
)

func TestJoinsAndLeavesStayEvenAndMoveLittle(t *testing.T) {
	eachOwners(t, func(t *testing.T, owners int, random *rand.Rand) {
		g := newGrid(t, defaultSegments, owners)
		step := func(minimum float64) {
			moved := g.plan().Copies()
			g.requireEven()
			require.LessOrEqual(t, float64(moved), 1.05*minimum, "copies moved to reach %d members", len(g.members))
		}
		g.churn(random, func() {
			g.addEqual(1)
			n := len(g.members)
			step(float64(defaultSegments*min(owners, n)) / float64(n))
		}, func(i int) {
			step(float64(len(g.segmentsOf(g.remove(i).ID))))
		})
	})
}

func TestFirstTableIsEven(t *testing.T) {
	eachOwners(t, func(t *testing.T, owners int, _ *rand.Rand) {
		for n := 1; n <= 100; n++ {
			g := newGrid(t, defaultSegments, owners)
			g.addEqual(n)
			g.plan()
			g.requireEven()
		}
	})
}

func TestOwnersStayDiverse(t *testing.T) {
	eachOwners(t, func(t *testing.T, owners int, random *rand.Rand) {
		for _, shape := range [][3]int{{0, 0, 1}, {0, 1, 8}, {1, 3, 2}, {3, 2, 2}} {
			g := newGrid(t, 64, owners)
			g.churn(random, func() {
				g.add(ring.Member{Topology: randomTopology(random, shape[0], shape[1], shape[2]), Weight: 0.1 + 4*random.Float64()})
				g.plan()
			}, func(i int) {
				g.remove(i)
				g.plan()
			})
		}
	})
}

func TestLoadFollowsWeight(t *testing.T) {
	eachOwners(t, func(t *testing.T, owners int, random *rand.Rand) {
		g := newGrid(t, 256, owners)
		step := func() {
			g.plan()
			total := 0.0
			for _, m := range g.members {
				total += m.Weight
			}
			var copies, heads []float64
			for _, m := range g.members {
				heads = append(heads, 256*m.Weight/total)
				copies = append(copies, 256*m.Weight/total*float64(owners))
			}
			if slices.Max(copies) <= 256 { // TestCaps covers the rest
				g.assertLoad(copies, heads)
			}
		}
		g.churn(random, func() {
			g.add(ring.Member{Weight: 0.5 + 3*random.Float64()})
			step()
		}, func(i int) {
			g.remove(i)
			step()
		})
	})
}

// Any table at all, with any members, must lead to a sound and stable plan.
func TestArbitraryInput(t *testing.T) {
	norace.Sequential(t)
	weights := []float64{1, 1, 1, 1, 2, 7, 0.01, 0, -1, 1e-300, math.Inf(1), math.NaN()}
	for seed := range uint64(5000) {
		random := rand.New(rand.NewPCG(seed, 0))
		g := newGrid(t, 1+random.IntN(16), 1+random.IntN(5))
		for range random.IntN(9) {
			g.add(ring.Member{
				Topology:  randomTopology(random, int(seed%3), int(seed/3%3), 2),
				Weight:    weights[random.IntN(len(weights))],
				OldCopies: []int{random.IntN(20) - 2, random.IntN(20) - 2},
			})
		}
		present, saved := g.table, slices.Clone(g.table)
		for segment := range present {
			for range random.IntN(6) {
				present[segment] = append(present[segment], id(random.IntN(11)))
			}
			saved[segment] = slices.Clone(present[segment])
		}

		g.plan()
		require.Equal(t, saved, present, "seed %d: the argument changed", seed)
		require.Equal(t, g.table, ring.Plan(present, g.members, g.owners), "seed %d: not deterministic", seed)
	}
}
