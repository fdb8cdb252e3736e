package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

func ready(n *sim.Node) func() bool { return func() bool { return status(n).Ready } }

func TestNodesThatAreKilledInTurnOnceReadyLoseNothing(t *testing.T) {
	s := tell(t, sim.Setup{Segments: 6})
	nodes := []*sim.Node{s.node(), s.node(), s.node()}
	s.fill(nodes[0], 30)

	for _, n := range nodes {
		n.Crash()
		n.Start()
		s.await("it is ready", ready(n))
	}
	s.expectFilled(nodes[0], 30)
}

func TestANodeWaitsForCopiesThatAreMadeElsewhere(t *testing.T) {
	s, a, b, c := pairAndSpare(t)
	push := s.delay(wire.Offer, a, c)
	b.Crash()
	b.Weight, b.Alias = 0, "another"
	b.Start()
	require.False(t, s.Until(10*time.Second, ready(b)), "a has the only copy")

	push.mend()
	s.await("it is ready", ready(b))
	require.Len(t, s.segment().Chain, 2)
}

func TestANodeWithNothingToGetIsReadyAtOnce(t *testing.T) {
	s := tell(t, sim.Setup{})
	for _, weight := range []float64{0, 1, 0} {
		n := s.AddNode(false)
		n.Weight = weight
		n.Start()
		require.True(t, s.Until(time.Second, ready(n)))
	}
}

func TestANodeThatCanGetNoCopyBecomesReady(t *testing.T) {
	s := tell(t, sim.Setup{})
	s.fill(s.node(), 10)
	full := s.AddNode(false)
	full.MaxMemory = 1
	full.Start()
	require.True(t, s.Until(core.ReadyAfterStall+time.Second, ready(full)))
	require.Len(t, s.segment().Chain, 1)
}

func TestANodeIsNotReadyWhileTheLogHoldsUpItsCopies(t *testing.T) {
	s := tell(t, sim.Setup{})
	s.node()
	handovers := s.refuse(events.TypeHandover)
	n := s.AddNode(false)
	n.Start()
	s.await("the copy is pushed", handovers.struck)

	s.Log.Down = true
	require.False(t, s.Until(2*core.ReadyAfterStall, ready(n)))
	s.Log.Down = false
	handovers.mend()
	s.await("it is ready", ready(n))
}

func TestAStoreIsReadyOnceItHasResumed(t *testing.T) {
	s := beginRollback(t, sim.Setup{}, 2)
	s.failAll()
	s.nodes[0].Start()
	s.await("it is ready", ready(s.nodes[0]))
	require.True(t, s.available())
}
