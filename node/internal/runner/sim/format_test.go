package sim_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

func TestTheFormatRisesWhenTheLastOldNodeHasGone(t *testing.T) {
	s := tell(t, sim.Setup{})
	s.Outdated = true
	a := s.node()
	s.do(a, put("k", "old"))
	s.Outdated = false
	b := s.node()
	s.Run(patience)
	require.Equal(t, 1, s.Log.State.Grid.Format)

	a.Leave()
	s.await("the format rises", func() bool { return s.Log.State.Grid.Format == events.Format })
	s.await("a has gone", func() bool { return a.Machine() == nil })
	s.expect(b, "k", "old")

	s.Outdated = true
	a.Start()
	s.await("the old release stops", func() bool { return a.Machine() == nil })
	require.ErrorIs(t, a.Exit, events.ErrFormat)
}

func TestTheNumberOfCopiesChangesByARehash(t *testing.T) {
	s, a, _, c := pairAndSpare(t)
	for _, owners := range []int{3, 1, 2} {
		s.land(&events.Owners{Owners: owners, Revision: s.Log.State.Revision})
		s.do(a, increment("n"))
		s.settle()
		require.Len(t, s.segment().Chain, owners)
		s.expect(a, "k", "old")

		c.Leave() // Its flag still says 2.
		s.await("c has gone", func() bool { return c.Machine() == nil })
		s.join(c)
	}
}
