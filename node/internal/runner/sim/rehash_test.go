package sim_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
	"github.com/pushgrid/pushgrid/ring"
)

func (s *story) nodes(count int) {
	for range count {
		s.AddNode(false).Start()
	}
	s.settle()
}

func (s *story) leave(n *sim.Node) {
	s.t.Helper()
	n.Leave()
	s.await(n.Name+" has stopped", func() bool { return n.Machine() == nil })
}

func pushed(nodes ...*sim.Node) (bytes int64) {
	for _, n := range nodes {
		bytes += status(n).Counters.PushedBytes
	}
	return bytes
}

func TestOnlyTheLastOwnersOfWhatMovesWalkAndPush(t *testing.T) {
	s := tell(t, sim.Setup{Segments: 8})
	s.nodes(8)
	s.fill(s.Nodes[0], 100)
	old, before := slices.Clone(s.Nodes), s.Log.State.Chains()
	walks := map[*sim.Node]int{}
	for _, n := range old {
		walks[n] = n.Walks()
	}

	joiner := s.node()
	var pushers ring.Owners
	for segment, chain := range s.Log.State.Chains() {
		if chain.Has(id(joiner)) {
			pushers = append(pushers, before[segment].Last())
		}
	}
	require.NotEmpty(t, pushers)
	require.Less(t, len(pushers), len(old))
	for _, n := range old {
		require.Equal(t, pushers.Has(id(n)), n.Walks() > walks[n], "whether %s has walked", n.Name)
		require.Equal(t, pushers.Has(id(n)), pushed(n) > 0, "whether %s has pushed", n.Name)
	}
	s.expectFilled(joiner, 100)
	s.CheckCopies()
}

func TestAReturningNodeIsSentOnlyWhatDiffers(t *testing.T) {
	s := tell(t, sim.Setup{})
	a := s.storeNode()
	s.fill(a, 200)
	b := s.storeNode()
	whole := status(b).Counters.ReceivedBytes

	b.Crash()
	s.awaitChain(a)
	s.do(a, put("meanwhile", "v"))
	s.join(b)
	require.Less(t, status(b).Counters.ReceivedBytes, whole/10)
	require.True(t, holds(b, "meanwhile"))
	s.CheckCopies()
}

// heldRestart stops one of three nodes with stores under a hold of 20 s.
func heldRestart(t *testing.T) (s *story, away *sim.Node, others []*sim.Node) {
	s = tell(t, sim.Setup{Segments: 6})
	others, away = []*sim.Node{s.storeNode(), s.storeNode()}, s.storeNode()
	s.fill(away, 100)
	before := pushed(others...)

	s.hold(away, 20)
	s.Run(moment)
	s.leave(away)
	require.NoError(t, away.Exit)
	s.Run(15 * time.Second)
	s.expectFilled(others[0], 100)
	require.Equal(t, before, pushed(others...), "data has moved during the hold")
	require.Positive(t, status(others[0]).Segments.MissingCopies)
	return s, away, others
}

func TestARestartUnderAHoldMovesNoData(t *testing.T) {
	s, away, others := heldRestart(t)
	received := func() int64 {
		return status(others[0]).Counters.ReceivedBytes + status(others[1]).Counters.ReceivedBytes
	}
	before := received()

	s.join(away)
	require.Equal(t, before, received())
	require.Less(t, status(away).Counters.ReceivedBytes, status(away).Bytes/10)
	s.CheckCopies()
}

func TestAHoldRunsOut(t *testing.T) {
	s, _, others := heldRestart(t)
	s.Run(6 * time.Second)
	require.Zero(t, status(others[0]).Segments.MissingCopies)
	s.CheckCopies()
}

// flood writes large values to one key, one after another, until stop is called.
func (s *story) flood(c sim.Caller) (stop func()) {
	stopped, value := false, strings.Repeat("x", 256<<10)
	var next func()
	next = func() {
		if write := begin(c, put("flood", value)); !stopped {
			s.when(write.finished, next)
		}
	}
	next()
	return func() { stopped = true }
}

func (s *story) when(reached func() bool, do func()) {
	s.After(time.Millisecond, func() {
		if reached() {
			do()
		} else {
			s.when(reached, do)
		}
	})
}

// Forwarded writes fill the window, so that the pages would get hardly a turn.
func TestAPushEndsThoughWritesOutrunIt(t *testing.T) {
	s := tell(t, sim.Setup{Owners: 1})
	a, b := s.node(), s.node()
	s.place(a)
	s.fill(a, 400)

	s.Weather.Jitter = 2 * time.Millisecond
	stop := s.flood(a)
	s.aim(b)
	s.await("the push ends or writes are held", func() bool { return s.segment().Chain.Has(id(b)) || status(a).Counters.Writes > 1000 })
	stop()
	require.Equal(t, owners(b), s.segment().Chain)
	s.expectFilled(b, 400)
}

func TestAFrozenJoinerDoesNotStallWrites(t *testing.T) {
	s := tell(t, sim.Setup{Segments: 4})
	a, _ := s.node(), s.node()
	s.fill(a, 100)

	joiner := s.AddNode(false)
	joiner.Start()
	s.await("pages arrive", func() bool { return status(joiner).Counters.ReceivedBytes > 0 })
	joiner.Freeze()
	for i, end := 0, s.Now()+5*time.Second; s.Now() < end; i++ {
		write := begin(a, put(numbered(i%100)))
		require.True(t, s.Until(moment, write.answered), "a write waits at %v", s.Now())
		s.Run(20 * time.Millisecond)
	}

	joiner.Thaw()
	s.settle()
	s.CheckCopies()
}

func TestAReceiverWithoutRoomRefusesAndSaysWhy(t *testing.T) {
	s := tell(t, sim.Setup{Owners: 1})
	a, b := s.node(), s.node(memoryOf(1000))
	s.place(a)
	s.fill(a, 30)

	s.aim(b)
	s.Run(5 * time.Second)
	require.Equal(t, owners(a), s.segment().Chain)
	require.Zero(t, pushed(a))
	require.True(t, slices.ContainsFunc(status(a).Pushes, func(p admin.Push) bool {
		return p.To == b.Name && strings.Contains(p.Blocked, "memory limit")
	}), "%+v", status(a).Pushes)

	for i := 10; i < 30; i++ {
		key, _ := numbered(i)
		s.do(a, remove(key))
	}
	s.awaitChain(b)
	s.expectFilled(b, 10)
}

func TestALeaverWithNowhereToGoSaysSoAndKeepsItsStore(t *testing.T) {
	s := tell(t, sim.Setup{Segments: 4})
	a := s.storeNode()
	s.fill(a, 20)

	s.leave(a)
	require.ErrorContains(t, a.Exit, "4 segments were not handed over, 4 of them with no other live owner: no member is staying")
	s.join(a)
	s.expectFilled(a, 20)
}

func TestALeaverGivesUpWhenTheRestAreFull(t *testing.T) {
	s := tell(t, sim.Setup{Owners: 1})
	a, _ := s.storeNode(), s.node(memoryOf(100))
	s.place(a)
	s.fill(a, 20)

	s.leave(a)
	require.ErrorContains(t, a.Exit, "no progress")
	s.Run(5 * time.Second)
	require.Zero(t, s.segment().Generation)
}

func TestASecondNodeWithTheSameNameIsRefused(t *testing.T) {
	s := tell(t, sim.Setup{})
	a := s.node()
	first := id(a)

	namesake := s.AddNode(false)
	namesake.Alias = a.Name
	namesake.Start()
	s.await("the namesake has stopped", func() bool { return namesake.Machine() == nil })
	require.ErrorIs(t, namesake.Exit, core.ErrNameTaken)
	require.True(t, s.Log.State.Live(first))
}

func TestLargeGridsConverge(t *testing.T) {
	for _, size := range []int{3, 10, 30, 100} {
		t.Run(fmt.Sprint(size, " nodes"), func(t *testing.T) {
			s := tell(t, sim.Setup{Segments: core.DefaultSegments})
			s.nodes(size - 1)
			s.fill(s.Nodes[0], 50)
			log := s.Log.Traffic

			joiner := s.node()
			s.expectFilled(joiner, 50)
			s.CheckCopies()
			for _, m := range status(joiner).Members {
				require.InDelta(t, 2*core.DefaultSegments/size, m.Copies, 1)
			}
			t.Logf("one join: %d log entries, %d bytes", s.Log.Traffic.Messages-log.Messages, s.Log.Traffic.Bytes-log.Bytes)

			s.Run(moment)
			log, beats := s.Log.Traffic, s.Heartbeats()
			s.Run(time.Second)
			require.Equal(t, log, s.Log.Traffic, "a grid at rest writes to the log")
			t.Logf("at rest: each node receives %d heartbeats, %d bytes, a second",
				(s.Heartbeats().Messages-beats.Messages)/size, (s.Heartbeats().Bytes-beats.Bytes)/size)
		})
	}
}

func TestNoMessageIsSentAtRestButHeartbeats(t *testing.T) {
	s := tell(t, sim.Setup{Segments: 8})
	s.nodes(3)
	s.fill(s.Nodes[0], 20)
	s.Run(5 * time.Second) // until the members have reported that the calls are over

	links := s.drop(wire.KindLink)
	s.Run(5 * time.Second)
	require.False(t, links.struck())
}
