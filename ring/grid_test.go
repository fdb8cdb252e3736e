package ring_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/ring"
	"github.com/pushgrid/pushgrid/tests/norace"
)

const defaultSegments = 1024

// id returns the ID of the nth member, counting from 1.
func id(n int) (id ring.ID) {
	binary.BigEndian.PutUint32(id[:], uint32(n))
	return id
}

func ids(ns ...int) (owners ring.Owners) {
	for _, n := range ns {
		owners = append(owners, id(n))
	}
	return owners
}

// grid follows a table through changes of membership.
type grid struct {
	testing.TB
	owners  int
	members []ring.Member
	table   ring.Table
	joined  int
}

func newGrid(tb testing.TB, segments, owners int) *grid {
	return &grid{TB: tb, owners: owners, table: make(ring.Table, segments)}
}

// eachOwners runs test for one to three owners, with a seed that its name gives.
func eachOwners(t *testing.T, test func(t *testing.T, owners int, random *rand.Rand)) {
	norace.Sequential(t)
	for owners := 1; owners <= 3; owners++ {
		t.Run(fmt.Sprintf("owners=seed=%d", owners), func(t *testing.T) {
			test(t, owners, rand.New(rand.NewPCG(uint64(owners), 0)))
		})
	}
}

// add gives m a fresh ID and makes it a member, without planning.
func (g *grid) add(m ring.Member) ring.ID {
	g.joined++
	m.ID = id(g.joined)
	g.members = append(g.members, m)
	return m.ID
}

// addEqual adds n members of equal weight and no topology.
func (g *grid) addEqual(n int) {
	for range n {
		g.add(ring.Member{Weight: 1})
	}
}

func (g *grid) remove(i int) ring.Member {
	m := g.members[i]
	g.members = slices.Delete(g.members, i, i+1)
	return m
}

// plan moves to the target table, checking what must hold of any plan.
func (g *grid) plan() ring.Difference {
	g.Helper()
	old := g.table
	g.table = ring.Plan(old, g.members, g.owners)
	require.Len(g, g.table, len(old))
	g.requireDiverse()
	require.Empty(g, ring.Diff(g.table, ring.Plan(g.table, g.members, g.owners)), "planning again")
	return ring.Diff(old, g.table)
}

// requireDiverse checks that each segment has the right number of owners, in as
// many sites, racks, machines and members as there can be.
func (g *grid) requireDiverse() {
	g.Helper()
	domains := map[ring.ID][4]string{}
	var everyone ring.Owners
	for _, m := range g.members {
		if m.Weight > 0 {
			rack := m.Topology.Site + "/" + m.Topology.Rack
			machine := rack + "/" + m.Topology.Machine
			if m.Topology.Machine == "" {
				machine = m.ID.String()
			}
			domains[m.ID] = [4]string{m.Topology.Site, rack, machine, m.ID.String()}
			everyone = append(everyone, m.ID)
		}
	}
	var seen []string
	span := func(owners ring.Owners) (span [4]int) {
		for level := range span {
			seen = seen[:0]
			for _, o := range owners {
				if d, ok := domains[o]; ok && !slices.Contains(seen, d[level]) {
					seen = append(seen, d[level])
				}
			}
			span[level] = min(len(seen), g.owners)
		}
		return span
	}
	want := span(everyone)
	for segment, owners := range g.table {
		if got := span(owners); got != want || len(owners) != want[3] {
			g.Fatalf("segment %d has owners %v in %v sites, racks, machines and members; want %v", segment, owners, got, want)
		}
	}
}

// load counts each member's copies and heads, in the order of g.members.
func (g *grid) load() (copies, heads []int) {
	index := map[ring.ID]int{}
	for i, m := range g.members {
		index[m.ID] = i
	}
	copies, heads = make([]int, len(g.members)), make([]int, len(g.members))
	for _, owners := range g.table {
		heads[index[owners.Head()]]++
		for _, o := range owners {
			copies[index[o]]++
		}
	}
	return copies, heads
}

// requireEven checks that no member has two copies or two heads more than another.
func (g *grid) requireEven() {
	g.Helper()
	copies, heads := g.load()
	require.LessOrEqual(g, spread(copies), 1, "copies %v", copies)
	require.LessOrEqual(g, spread(heads), 1, "heads %v", heads)
}

// assertLoad checks each member's copies and heads to within one.
func (g *grid) assertLoad(wantCopies, wantHeads []float64) {
	g.Helper()
	copies, heads := g.load()
	assert.InDeltaSlice(g, wantCopies, copies, 0.999999, "copies %v", copies)
	assert.InDeltaSlice(g, wantHeads, heads, 0.999999, "heads %v", heads)
}

func (g *grid) segmentsOf(member ring.ID) (segments []int) {
	for segment, owners := range g.table {
		if owners.Has(member) {
			segments = append(segments, segment)
		}
	}
	return segments
}

func spread(counts []int) int { return slices.Max(counts) - slices.Min(counts) }

// churn grows the grid from 1 member to 100 and shrinks it to 1 again, with
// random steps the other way. It calls join or leave for each step.
func (g *grid) churn(random *rand.Rand, join func(), leave func(i int)) {
	for _, goal := range []int{100, 1} {
		for n := len(g.members); n != goal; n = len(g.members) {
			onward := random.IntN(8) > 0
			if n <= 1 || n < 100 && onward == (n < goal) {
				join()
			} else {
				leave(random.IntN(n))
			}
		}
	}
}

// randomTopology draws from so many sites, racks and machines, and from unknown ones.
func randomTopology(random *rand.Rand, sites, racks, machines int) ring.Topology {
	name := func(n int) string { return "abcdefgh"[:random.IntN(n+1)] }
	return ring.Topology{Site: name(sites), Rack: name(racks), Machine: name(machines)}
}
