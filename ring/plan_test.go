package ring_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/ring"
)

func TestNoEligibleMembers(t *testing.T) {
	present := ring.Table{ids(1), ids(1, 2)}
	assert.Equal(t, ring.Table{nil, nil}, ring.Plan(present, nil, 2))
	assert.Equal(t, ring.Table{nil, nil}, ring.Plan(present, []ring.Member{{ID: id(1)}}, 2))
}

func TestDuplicateMemberCountsOnce(t *testing.T) {
	m := ring.Member{ID: id(1), Weight: 1}
	require.Equal(t, ring.Table{ids(1)}, ring.Plan(make(ring.Table, 1), []ring.Member{m, m}, 2))
}

func TestCaps(t *testing.T) {
	at := func(site, machine string, weight float64) ring.Member {
		return ring.Member{Topology: ring.Topology{Site: site, Machine: machine}, Weight: weight}
	}
	for _, c := range []struct {
		name          string
		owners        int
		members       []ring.Member
		copies, heads []float64
	}{
		{
			"a heavy member holds each segment once", 2,
			[]ring.Member{at("", "", 8), at("", "", 3), at("", "", 1), at("", "", 0)},
			[]float64{1200, 900, 300, 0}, []float64{800, 300, 100, 0},
		},
		{
			"one shared machine constrains nothing", 2,
			[]ring.Member{at("", "m", 1), at("", "m", 1), at("", "m", 2)},
			[]float64{600, 600, 1200}, []float64{300, 300, 600},
		},
		{
			"a large site holds each segment once", 2,
			[]ring.Member{at("a", "", 1), at("a", "", 1), at("a", "", 2), at("b", "", 1), at("c", "", 1)},
			[]float64{300, 300, 600, 600, 600}, []float64{200, 200, 400, 200, 200},
		},
		{
			"a small site holds every segment", 3,
			[]ring.Member{at("a", "", 1), at("b", "", 1), at("b", "", 1), at("b", "", 1), at("b", "", 1)},
			[]float64{1200, 600, 600, 600, 600}, []float64{240, 240, 240, 240, 240},
		},
		{
			"sites and machines bind together", 3,
			[]ring.Member{at("a", "", 1), at("b", "m", 4), at("b", "m", 4), at("b", "", 1), at("b", "", 2)},
			[]float64{1200, 600, 600, 400, 800}, []float64{100, 400, 400, 100, 200},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := newGrid(t, 1200, c.owners)
			for _, m := range c.members {
				g.add(m)
				g.plan()
			}
			g.assertLoad(c.copies, c.heads)

			g.table = make(ring.Table, 1200)
			g.plan()
			g.assertLoad(c.copies, c.heads)
		})
	}
}

// eachSize runs test on planned grids of equal members, small and large.
func eachSize(t *testing.T, test func(g *grid)) {
	for owners := 1; owners <= 3; owners++ {
		for _, n := range []int{4, 5, 10, 30, 100} {
			t.Run(fmt.Sprintf("owners=%d/members=%d", owners, n), func(t *testing.T) {
				g := newGrid(t, defaultSegments, owners)
				g.addEqual(n)
				g.plan()
				test(g)
			})
		}
	}
}

func TestReturningMemberGetsItsSegmentsBack(t *testing.T) {
	eachSize(t, func(g *grid) {
		held := g.segmentsOf(g.remove(1).ID)
		g.plan()
		back := g.add(ring.Member{Weight: 1, OldCopies: held})
		moved := g.plan().Copies()

		g.requireEven()
		assert.Subset(g, held, g.segmentsOf(back))
		assert.Len(g, g.segmentsOf(back), moved, "only the returning member gains copies")
	})
}

func TestRestartUnderANewIDMovesNothingElse(t *testing.T) {
	eachSize(t, func(g *grid) {
		held := g.segmentsOf(g.remove(1).ID)
		back := g.add(ring.Member{Weight: 1, OldCopies: held})

		assert.Equal(g, len(held), g.plan().Copies())
		assert.Equal(g, held, g.segmentsOf(back))
	})
}

func TestJoinDisturbsLittleAndSpreadsThePushes(t *testing.T) {
	eachSize(t, func(g *grid) {
		pushes := map[ring.ID]int{}
		for _, m := range g.members {
			pushes[m.ID] = 0
		}
		joiner := g.add(ring.Member{Weight: 1})
		for _, move := range g.plan() {
			pushes[move.Pusher()] += len(move.Gains())
			assert.Equal(g, move.From.Without(move.Losses().Has), move.To.Without(move.Gains().Has), "order of those who stay")
			if move.To.Head() != move.From.Head() {
				assert.Equal(g, joiner, move.To.Head(), "only the joiner becomes a head")
			}
		}
		counts := slices.Collect(maps.Values(pushes))
		assert.LessOrEqual(g, spread(counts), 2+slices.Max(counts)/10, "pushes %v", counts)
	})
}

func TestMembersShareSegmentsWithManyPeers(t *testing.T) {
	eachSize(t, func(g *grid) {
		g.addEqual(2)
		g.plan()
		for _, m := range g.members {
			peers, places := map[ring.ID]bool{}, 0
			for _, segment := range g.segmentsOf(m.ID) {
				for _, o := range g.table[segment] {
					if o != m.ID {
						peers[o] = true
						places++
					}
				}
			}
			assert.GreaterOrEqual(g, len(peers), min(places, len(g.members)-1)*4/5)
		}
	})
}

func TestOneSegmentPerSlot(t *testing.T) {
	g := newGrid(t, ring.Slots, 2)
	g.addEqual(6)
	g.plan()
	g.addEqual(1)
	assert.Equal(t, 2*ring.Slots/7, g.plan().Copies())
	g.requireEven()
}

func BenchmarkPlan(b *testing.B) {
	equal := func(int, *rand.Rand) ring.Member { return ring.Member{Weight: 1} }
	racked := func(i int, _ *rand.Rand) ring.Member {
		return ring.Member{Weight: 1, Topology: ring.Topology{Site: strconv.Itoa(i % 2), Rack: strconv.Itoa(i % 10)}}
	}
	uneven := func(_ int, random *rand.Rand) ring.Member {
		return ring.Member{Weight: 0.5 + 3*random.Float64(), Topology: randomTopology(random, 2, 4, 8)}
	}
	for _, c := range []struct {
		name                      string
		segments, members, owners int
		member                    func(int, *rand.Rand) ring.Member
	}{
		{"100 equal", defaultSegments, 100, 2, equal},
		{"100 in racks", defaultSegments, 100, 3, racked},
		{"100 uneven", defaultSegments, 100, 2, uneven},
		{"100 uneven, a segment per slot", ring.Slots, 100, 3, uneven},
		{"7 on 16 segments", 16, 7, 2, equal},
	} {
		g := newGrid(b, c.segments, c.owners)
		random := rand.New(rand.NewPCG(1, 0))
		for i := range c.members + 1 {
			g.add(c.member(i, random))
		}
		run := func(change string, present ring.Table) {
			b.Run(c.name+"/"+change, func(b *testing.B) {
				for b.Loop() {
					ring.Plan(present, g.members[:c.members], c.owners)
				}
			})
		}
		run("from empty", g.table)
		run("from one", ring.Plan(g.table, g.members[:1], c.owners))
		run("join", ring.Plan(g.table, g.members[:c.members-1], c.owners))
		run("leave", ring.Plan(g.table, g.members, c.owners))
	}
}
