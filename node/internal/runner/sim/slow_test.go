package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/health"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
	"github.com/pushgrid/pushgrid/ring"
)

const tenMbit = 1_250_000

var (
	far     = sim.Slowness{Delay: 400 * time.Millisecond}
	starved = sim.Slowness{Stopped: time.Second}
	thin    = sim.Slowness{BytesPerSecond: tenMbit}
)

const filled = 16

// slowGrid returns a filled grid of so many nodes, and a client that keeps it busy.
func slowGrid(t *testing.T, size, owners int) (*story, []*sim.Node, *writer) {
	s := tell(t, sim.Setup{Owners: owners, Segments: 8})
	for range size {
		s.node()
	}
	s.fill(s.Nodes[0], filled)
	w := &writer{story: s, client: s.client()}
	for i := range filled {
		key, _ := numbered(filled + i)
		w.write(key)
	}
	return s, s.Nodes, w
}

// writer repeats writes, each a moment after the last has finished.
type writer struct {
	*story
	client       *sim.Client
	done, failed int
	paused       bool
}

func (w *writer) write(key string) {
	if w.paused {
		w.After(moment, func() { w.write(key) })
		return
	}
	w.client.Call(increment(key), func(call *kv.Call) {
		if w.done++; call.Err != nil {
			w.failed++
		}
		w.After(2*moment, func() { w.write(key) })
	})
}

func (w *writer) rate() int {
	before := w.done
	w.Run(2 * time.Second)
	return w.done - before
}

func impaired(n *sim.Node) bool { return n.Machine().Impaired() != "" }

func (s *story) awaitOut(n *sim.Node) {
	s.t.Helper()
	s.await(n.Name+" is out", func() bool { return impaired(n) })
}

// requireTimesOut requires each node to have been out or down so many times.
func (s *story) requireTimesOut(times ...uint64) {
	s.t.Helper()
	for i, n := range s.Nodes {
		require.Equal(s.t, times[i], status(n).Counters.Rejoins, n.Name)
	}
}

// runAvailable lets time pass, during which every segment has to have a live owner.
func (s *story) runAvailable(d time.Duration) {
	s.t.Helper()
	state := &s.Log.State
	require.False(s.t, s.Until(d, func() bool {
		return slices.ContainsFunc(state.Segments, func(g events.Segment) bool { return !state.Available(&g) })
	}), "a segment is unavailable")
}

func TestASlowMemberIsOutUntilItIsWell(t *testing.T) {
	for reason, slowness := range map[string]sim.Slowness{
		"a round trip through NATS takes it 800ms": far,
		"a round trip through NATS takes it":       {RouteDelay: 400 * time.Millisecond},
		"its process is kept from running":         starved,
		"its link to NATS is full at about 10":     thin,
		"its data connection to NATS is down":      {DataDown: true},
	} {
		t.Run(reason, func(t *testing.T) {
			s, nodes, w := slowGrid(t, 4, 2)
			before, slow := w.rate(), nodes[0]
			slow.Slowness = slowness
			s.runAvailable(8 * time.Second)
			require.Greater(t, w.rate(), before*8/10)
			require.Contains(t, status(slow).Impaired, reason)
			require.False(t, status(slow).Ready)
			require.True(t, health.Judge(&s.Log.State, nil).Has(health.Impaired))

			w.paused = true // A thin link is no wider for being idle.
			require.False(t, s.Until(2*time.Minute, func() bool { return !impaired(slow) }))
			slow.Slowness, w.paused = sim.Slowness{}, false
			s.settle()
			require.NotEmpty(t, slow.Machine().Copies())
			require.Zero(t, w.failed)
			s.requireTimesOut(1, 0, 0, 0)
			s.expectFilled(slow, filled)
		})
	}
}

func TestSlownessThatMostShareTakesOutNobody(t *testing.T) {
	for name, c := range map[string]struct {
		sim.Slowness
		nodes int
	}{
		"all are far": {far, 4}, "three are far": {far, 3},
		"all are starved": {starved, 4}, "three are starved": {starved, 3}, "all are thin": {thin, 4},
		"all are farther than the time of detection": {sim.Slowness{Delay: 900 * time.Millisecond}, 4},
	} {
		t.Run(name, func(t *testing.T) {
			s, nodes, _ := slowGrid(t, 4, 2)
			for _, n := range nodes[:c.nodes] {
				n.Slowness = c.Slowness
				n.Delay /= 2 // A sudden delay of seconds cannot be told from silence.
			}
			s.Run(3 * time.Second)
			for _, n := range nodes[:c.nodes] {
				n.Slowness = c.Slowness
			}
			s.Run(time.Minute)
			s.requireTimesOut(0, 0, 0, 0)
		})
	}
}

func TestReadsAreConfirmedThroughTheChainWhenAllAreTooFarForALease(t *testing.T) {
	s, nodes, w := slowGrid(t, 3, 2)
	for _, n := range nodes {
		n.Slowness = far
	}
	s.Run(10 * time.Second)
	s.expectFilled(nodes[0], filled)
	require.Zero(t, w.failed)
	require.Equal(t, health.Slow, nodes[0].Machine().Findings()[0].Cause)

	joiner := s.node(func(n *sim.Node) { n.Slowness = far })
	require.NotEmpty(t, joiner.Machine().Copies(), "segments still move")
}

// The former head still gets answers to its heartbeats, which were on their way.
func TestAReadWithoutALeaseWaitsForTheChain(t *testing.T) {
	s, a, b, c := pairAndSpare(t)
	s.refuse(events.TypeDown)
	a.Delay = 900 * time.Millisecond
	s.Run(4 * time.Second)
	a.Lagging = true
	s.accuse(c, id(a))
	s.awaitChain(b)
	s.overtake(a, b)
}

func TestTheOnlyOwnerKeepsItsSegmentsUntilItHasHandedThemOver(t *testing.T) {
	for name, slowness := range map[string]sim.Slowness{"far": far, "starved": starved} {
		t.Run(name, func(t *testing.T) {
			s, nodes, w := slowGrid(t, 3, 1)
			nodes[0].Slowness = slowness
			s.runAvailable(time.Minute)
			require.Empty(t, nodes[0].Machine().Copies())
			require.Zero(t, w.failed)
			s.expectFilled(nodes[1], filled)
		})
	}
}

func TestAFarOwnerHandsOverThoughFewWritesFillItsWindow(t *testing.T) {
	s := tell(t, sim.Setup{Owners: 1, Segments: 1})
	a, b, _ := s.node(), s.node(), s.node()
	s.place(a)
	s.fill(a, 4*filled)
	a.Slowness = far
	for at := time.Duration(0); at < time.Minute; at += 20 * time.Millisecond {
		s.After(at, func() { start(a, put("steady", "v")) })
	}
	s.runAvailable(time.Minute)
	require.Empty(t, a.Machine().Copies())
	s.expectFilled(b, 4*filled)
}

func TestBothOwnersOfASegmentMayBeOut(t *testing.T) {
	s, nodes, _ := slowGrid(t, 4, 2)
	s.view(slices.Repeat([]ring.Owners{owners(nodes[0], nodes[1])}, 8)...)
	s.settle()
	nodes[0].Slowness, nodes[1].Slowness = far, far
	s.runAvailable(time.Minute)
	require.Empty(t, slices.Concat(nodes[0].Machine().Copies(), nodes[1].Machine().Copies()))
	s.requireTimesOut(1, 1, 0, 0)
	s.expectFilled(nodes[2], filled)
}

func TestOfTwoMembersTheSlowOneGoesAndReturnsWhenItIsNeeded(t *testing.T) {
	s, nodes, w := slowGrid(t, 2, 2)
	slow, well := nodes[0], nodes[1]
	slow.Slowness = far
	s.Run(20 * time.Second)
	s.requireTimesOut(1, 0)

	w.paused = true
	well.Leave()
	s.await("the other has left", func() bool { return well.Machine() == nil })
	require.NoError(t, well.Exit)
	require.False(t, impaired(slow))
	s.expectFilled(slow, filled)
}

func TestEachRelapseKeepsAMemberOutForLonger(t *testing.T) {
	s, nodes, w := slowGrid(t, 3, 2)
	w.paused = true
	var last time.Duration
	for range 3 {
		nodes[0].Slowness = starved
		s.awaitOut(nodes[0])
		nodes[0].Slowness = sim.Slowness{}
		began := s.Now()
		require.True(t, s.Until(5*time.Minute, func() bool { return !impaired(nodes[0]) }))
		require.Greater(t, s.Now()-began, 3*last)
		last = s.Now() - began
	}
}

func TestOnePauseOrABusySpellTakesOutNobody(t *testing.T) {
	s, nodes, _ := slowGrid(t, 4, 2)
	nodes[0].Freeze()
	s.Run(2500 * time.Millisecond)
	nodes[0].Thaw()
	nodes[1].BytesPerSecond = 2 * tenMbit
	s.Run(6 * time.Second)
	nodes[1].BytesPerSecond = 0
	s.Run(10 * time.Second)
	s.requireTimesOut(0, 0, 0, 0)
}

func TestAMemberThatIsDownAgainAndAgainStaysOut(t *testing.T) {
	s, nodes, w := slowGrid(t, 3, 2)
	w.paused = true
	for i := range 6 {
		nodes[0].Freeze()
		s.Run(4 * time.Second)
		nodes[0].Thaw()
		s.Run(2 * time.Second)
		require.Equal(t, i == 0, s.Log.State.Owns(id(nodes[0])))
	}
	s.settle()
}

// The successor is the last owner of a segment whose head is down, but does not know it.
func TestASuccessorWaitsOutTheLeasesOfTheMemberThatItReplaces(t *testing.T) {
	s, a, b, c := pairAndSpare(t)
	s.node()
	s.place(a, b)
	out := s.refuse(events.TypeDown)
	s.refuse(events.TypeShrink)
	b.DataDown = true
	s.await("b wants to go", out.struck)
	b.DataDown, a.Lagging = false, true
	s.drop(wire.KindLink)
	s.accuse(c, id(a))
	s.land(out.appends[0].Event)
	s.awaitOut(b)
	s.overtake(a, b)
}

func TestAFarSuccessorIsNotTakenForDead(t *testing.T) {
	s := tell(t, sim.Setup{})
	s.node()
	s.node()
	s.Run(5 * time.Second)
	slow := s.node()
	slow.Delay = time.Second
	s.awaitOut(slow)
	s.Run(5 * time.Second)
	s.requireTimesOut(0, 0, 1)
}
