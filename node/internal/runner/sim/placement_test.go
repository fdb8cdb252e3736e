package sim_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

// measuredGrid begins a story with so many nodes, 256 segments unless setup says
// otherwise, and a planner that heeds a thousandth of the bytes and a tenth of the
// calls that a real one does.
func measuredGrid(t *testing.T, nodes int, setup sim.Setup) *story {
	if setup.Segments == 0 {
		setup.Segments = 256
	}
	setup.Tune = func(tuning *core.Tuning) {
		tuning.CheckpointEvery = 256
		tuning.Placement.NegligibleBytes /= 1024
		tuning.Placement.NegligibleCalls /= 10
	}
	s := tell(t, setup)
	for range nodes {
		s.node()
	}
	return s
}

const tags = 60

// taggedKeys returns keys in hash tags whose sizes fall as 1/n, from so many keys.
func taggedKeys(largest int) (keys []string) {
	for tag := 1; tag <= tags; tag++ {
		for i := range largest / tag {
			keys = append(keys, fmt.Sprintf("{tag%d}%d", tag, i))
		}
	}
	return keys
}

func plainKeys(count int) (keys []string) {
	for i := range count {
		key, _ := numbered(i)
		keys = append(keys, key)
	}
	return keys
}

func (s *story) write(keys []string) {
	s.t.Helper()
	for _, key := range keys {
		s.do(s.Nodes[0], put(key, strings.Repeat("v", 40)))
	}
}

// load makes so many calls a second from a client of its own, until stop is called.
// They stay out of the history, which would grow too long to check.
func (s *story) load(perSecond int, next func(i int) kv.Op) (stop func()) {
	c, stopped := s.client(), false
	var call func(i int)
	call = func(i int) {
		if !stopped {
			c.CallUnrecorded(next(i))
			s.After(time.Second/time.Duration(perSecond), func() { call(i + 1) })
		}
	}
	call(0)
	return func() { stopped = true }
}

// reading returns gets that go through keys in a scattered order.
func reading(keys []string) func(int) kv.Op {
	return func(i int) kv.Op { return get(keys[i*7919%len(keys)]) }
}

// peak returns the highest of the running nodes' values, as a multiple of their mean.
func (s *story) peak(value func(*sim.Node) float64) float64 {
	var values []float64
	total := 0.0
	for _, n := range s.Nodes {
		if n.Machine() != nil {
			values, total = append(values, value(n)), total+value(n)
		}
	}
	return slices.Max(values) * float64(len(values)) / total
}

func bytesOn(n *sim.Node) float64 { return float64(status(n).Bytes) }

// callPeak is the peak of the calls that the nodes run in the next ten seconds.
func (s *story) callPeak() float64 {
	before := map[*sim.Node]uint64{}
	for _, n := range s.Nodes {
		before[n] = status(n).Counters.Reads
	}
	s.Run(10 * time.Second)
	return s.peak(func(n *sim.Node) float64 { return float64(status(n).Counters.Reads - before[n]) })
}

// staysQuiet requires that nothing is appended for ten minutes, in each of which do is called.
func (s *story) staysQuiet(do func()) {
	s.t.Helper()
	s.settle()
	position := s.Log.State.Position
	for end := s.Now() + 10*time.Minute; s.Now() < end && s.Err() == nil; s.Run(time.Minute) {
		do()
	}
	require.NoError(s.t, s.Err())
	require.Equal(s.t, position, s.Log.State.Position, "the latest view: %+v", s.Log.State.Reason)
}

func TestSkewedHashTagsAreBalancedAndStaySoThroughAJoinAndALeave(t *testing.T) {
	s := measuredGrid(t, 6, sim.Setup{})
	keys := taggedKeys(600)
	s.write(keys)
	require.Greater(t, s.peak(bytesOn), 1.2)

	s.Run(30 * time.Second)
	require.LessOrEqual(t, s.peak(bytesOn), 1.03)
	require.Equal(t, events.ForBytes, s.Log.State.Reason.Cause)
	require.InDelta(t, s.peak(bytesOn), status(s.Nodes[0]).Placement.Balance.Bytes.Ratio, 0.001)
	s.staysQuiet(func() {})

	joiner := s.node()
	require.Equal(t, events.ForMembers, s.Log.State.Reason.Cause)
	require.LessOrEqual(t, s.peak(bytesOn), 1.08)
	require.Positive(t, status(joiner).Bytes)

	s.Nodes[0].Crash() // Its deputy plans from here on.
	s.settle()
	require.LessOrEqual(t, s.peak(bytesOn), 1.08)
	s.CheckCopies()
}

func TestSkewedCallsAreBalancedAndThenLeftAlone(t *testing.T) {
	for _, owners := range []int{1, 2} {
		t.Run(fmt.Sprint(owners, " owners"), func(t *testing.T) {
			s := measuredGrid(t, 4, sim.Setup{Owners: owners})
			s.write(plainKeys(3000))
			s.Run(30 * time.Second)
			s.load(200, reading(taggedKeys(120)))
			require.Greater(t, s.callPeak(), 1.25)

			s.Run(20 * time.Second)
			require.LessOrEqual(t, s.callPeak(), 1.1)
			require.LessOrEqual(t, s.peak(bytesOn), 1.08)
			require.Equal(t, events.ForCalls, s.Log.State.Reason.Cause)
			s.staysQuiet(func() {})
		})
	}
}

func TestAnEvenGridAppendsNothingUnderSteadyLoadAndBursts(t *testing.T) {
	s := measuredGrid(t, 4, sim.Setup{})
	keys := plainKeys(8000)
	s.write(keys)
	s.load(100, reading(keys))
	s.staysQuiet(func() {
		hot := []string{"{burst}", "{burst}2", "{other burst}"}
		s.do(s.Nodes[0], put(hot[0], strings.Repeat("v", 100_000)))
		stop := s.load(500, reading(hot[1:]))
		s.Run(8 * time.Second)
		stop()
		s.do(s.Nodes[0], remove(hot[0]))
	})
}

func TestAFullEvictingGridAppendsNothing(t *testing.T) {
	s := measuredGrid(t, 4, sim.Setup{Eviction: events.EvictLFU, MaxMemory: 100_000})
	keys := plainKeys(20_000)
	s.write(keys[:6000])
	s.load(50, func(i int) kv.Op { return put(keys[(6000+i)%len(keys)], strings.Repeat("v", 40)) })
	s.staysQuiet(func() {})
	require.Greater(t, status(s.Nodes[0]).Counters.Evicted, uint64(5000))
}

func TestATinyDataSetIsLeftAlone(t *testing.T) {
	s := tell(t, sim.Setup{Segments: 64})
	for range 5 {
		s.node()
	}
	s.write(taggedKeys(100))
	s.load(40, reading([]string{"{tag1}0"}))
	s.staysQuiet(func() {})

}

func TestNoFiguresAreSentInFormat1(t *testing.T) {
	s := tell(t, sim.Setup{Segments: 8})
	s.Outdated = true
	a, b := s.AddNode(false), s.AddNode(false)
	figures := []*fault{s.delay(wire.Ask, a, b), s.delay(wire.Report, a, b), s.delay(wire.Report, b, a)}
	s.join(a)
	s.join(b)
	s.fill(a, 20)
	s.Run(10 * time.Second)
	require.False(t, slices.ContainsFunc(figures, (*fault).struck))
	require.Zero(t, s.Log.State.Reason)
}

func TestBalanceWaitsForMissingCopies(t *testing.T) {
	s := measuredGrid(t, 5, sim.Setup{})
	s.write(plainKeys(100))
	offers := new(fault)
	s.drops = append(s.drops, func(_, _ *sim.Endpoint, frame []byte) bool { return offers.strikes(carries(frame, wire.Offer)) })
	s.Nodes[4].Crash()
	s.await("the copies are to be restored", offers.struck)
	view := s.Log.State.View

	s.write(taggedKeys(300))
	s.Run(time.Minute)
	require.Equal(t, view, s.Log.State.View)

	offers.mend()
	s.await("the bytes are balanced", func() bool { return s.Log.State.Reason.Cause == events.ForBytes })
}
