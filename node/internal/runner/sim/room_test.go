package sim_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

// fillUp writes keys until one is refused for lack of room, and returns how many fitted.
func (s *story) fillUp(c sim.Caller) (keys int) {
	s.t.Helper()
	for ; ; keys++ {
		if err := s.outcome(begin(c, put(numbered(keys)))); err != nil {
			require.ErrorIs(s.t, err, kv.ErrFull)
			return keys
		}
	}
}

func TestAFullNodeThatWasFrozenGetsItsCopiesBack(t *testing.T) {
	for name, segments := range map[string]int{"one segment": 1, "many segments": 16} {
		t.Run(name, func(t *testing.T) {
			s := tell(t, sim.Setup{Segments: segments, MaxMemory: 8000})
			a, b := s.node(), s.node()
			keys := s.fillUp(a)

			b.Freeze()
			s.Run(5 * time.Second)
			require.Equal(t, segments, status(a).Segments.MissingCopies)
			b.Thaw()
			s.await("b has its copies back", func() bool {
				require.LessOrEqual(t, status(b).Memory.Used, b.MaxMemory)
				return s.Settled()
			})
			s.CheckCopies()
			s.expectFilled(b, keys)
		})
	}
}

func (s *story) requireNoEviction() {
	s.t.Helper()
	for _, n := range s.Nodes {
		require.Zero(s.t, status(n).Counters.Evicted, "keys evicted by %s", n.Name)
	}
}

// The keys take 47 bytes each, so three nodes are half full with 4,000.
const largeMemory, smallMemory, halfFull = 256_000, 32_000, 4000

func withAndWithoutEviction(t *testing.T, tell func(*testing.T, sim.Setup)) {
	for _, eviction := range []events.Eviction{events.EvictNone, events.EvictLFU} {
		t.Run(string(eviction), func(t *testing.T) { tell(t, sim.Setup{Eviction: eviction, MaxMemory: largeMemory}) })
	}
}

func TestASmallJoinerGetsWhatItCanHold(t *testing.T) {
	withAndWithoutEviction(t, func(t *testing.T, setup sim.Setup) {
		s := measuredGrid(t, 3, setup)
		keys := plainKeys(halfFull * 19 / 10)
		s.write(keys[:halfFull])

		small := s.node(memoryOf(smallMemory))
		require.InEpsilon(t, smallMemory*2/3, status(small).Bytes, 0.15)
		s.requireNoEviction()

		s.write(keys[halfFull:])
		s.settle()
		s.requireNoEviction()
		s.CheckCopies()
	})
}

// The log is so slow that the small node is full before a rehash can relieve it.
func TestWritesWaitForASmallNodeToBeRelieved(t *testing.T) {
	withAndWithoutEviction(t, func(t *testing.T, setup sim.Setup) {
		s := measuredGrid(t, 3, setup)
		small := s.node(memoryOf(smallMemory))
		handovers := s.refuse(events.TypeHandover)
		s.when(func() bool { return status(small).Bytes > smallMemory*99/100 }, func() { s.After(moment, handovers.mend) })
		// Writes to the segments that are on their way out would wait for the handover anyway.
		for _, key := range plainKeys(halfFull) {
			if handovers.mended || !s.Log.State.Segments[s.SegmentOf([]byte(key))].Moving() {
				s.write([]string{key})
			}
		}
		require.True(t, handovers.mended)
		s.settle()
		s.requireNoEviction()
	})
}

func TestWritesWaitForTheViewThatRelievesASmallNode(t *testing.T) {
	withAndWithoutEviction(t, func(t *testing.T, setup sim.Setup) {
		s := measuredGrid(t, 3, setup)
		small := s.node(memoryOf(smallMemory))
		// A link is slow, so that the oldest member hears of it only when the node is full.
		reports := s.delay(wire.Report, small, s.Nodes[0])
		s.when(func() bool { return status(small).Bytes > smallMemory*99/100 }, func() { s.After(moment, reports.mend) })
		for _, key := range plainKeys(halfFull) {
			if reports.mended || !s.Log.State.Segments[s.SegmentOf([]byte(key))].Chain.Has(id(s.Nodes[0])) {
				s.do(s.Nodes[1], put(key, strings.Repeat("v", 40)))
			}
		}
		require.True(t, reports.mended)
		s.settle()
		s.requireNoEviction()
	})
}

func TestAHeadWithNothingToEvictHasTheOtherHeadsMakeRoom(t *testing.T) {
	s := tell(t, sim.Setup{Segments: 2, Eviction: events.EvictLFU, MaxMemory: 8000})
	a, b := s.node(), s.node()
	s.view(owners(a, b), owners(b, a))
	s.settle()
	in := func(segment int) []string {
		return slices.DeleteFunc(plainKeys(1000), func(key string) bool { return s.SegmentOf([]byte(key)) != segment })
	}
	s.write(in(1))
	s.do(a, put(in(0)[0], strings.Repeat("v", 100)))
	s.Run(time.Second)
	require.LessOrEqual(t, status(a).Memory.Used, a.MaxMemory)
}

func TestAViewWaitsToLearnAJoinersCapacity(t *testing.T) {
	s := measuredGrid(t, 3, sim.Setup{Eviction: events.EvictLFU, MaxMemory: largeMemory})
	s.write(plainKeys(halfFull))
	small := s.AddNode(false)
	small.MaxMemory = smallMemory
	var reports []*fault
	for _, n := range s.Nodes[:3] {
		reports = append(reports, s.delay(wire.Report, small, n))
	}
	small.Start()
	s.Run(time.Second)
	require.False(t, s.Log.State.Current())

	for _, f := range reports {
		f.mend()
	}
	s.settle()
	s.requireNoEviction()
}
