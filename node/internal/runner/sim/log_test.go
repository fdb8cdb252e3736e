package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

func TestADamagedLogFreezesTheGridUntilItIsReseeded(t *testing.T) {
	// Each damage is done while c lags.
	for name, damage := range map[string]struct {
		do    func(s *story, a, b *sim.Node)
		cause string
	}{
		"a deletion": {func(s *story, _, _ *sim.Node) { s.Log.Delete() }, "deleted"},
		"a hole": {func(s *story, a, _ *sim.Node) {
			s.land(&events.Probe{By: id(a)})
			s.land(&events.Probe{By: id(a)})
			s.Log.Purge()
		}, events.ErrHole.Error()},
		"a rewind": {func(s *story, a, _ *sim.Node) {
			before := s.Log.State.Clone()
			s.land(&events.Probe{By: id(a)})
			s.Run(moment)
			s.Log.Rewind(before)
		}, "rewound"},
		"a fork": {func(s *story, a, b *sim.Node) {
			before := s.Log.State.Clone()
			s.land(&events.Probe{By: id(a)})
			s.Run(moment)
			s.Log.Rewind(before)
			s.land(&events.Probe{By: id(b)})
		}, events.ErrForked.Error()},
	} {
		t.Run(name, func(t *testing.T) {
			s := tell(t, sim.Setup{})
			a, b, c := s.node(), s.node(), s.node()
			s.place(b, c)
			s.fill(a, 10)

			c.Lagging = true
			damage.do(s, a, b)
			c.Lagging = false
			s.Run(time.Second)
			var faults string
			for _, n := range s.Nodes {
				require.NotEmpty(t, status(n).Log.Fault, n.Name)
				faults += status(n).Log.Fault
			}
			require.Contains(t, faults, damage.cause)

			// Calls go on. Nothing else does, whatever happens and whatever the log says.
			appended := s.Log.Traffic.Messages
			a.Freeze()
			s.Run(10 * time.Second)
			a.Thaw()
			require.Equal(t, appended, s.Log.Traffic.Messages)
			if len(s.Log.Entries()) > 0 {
				s.aim(a, b)
			}
			s.Run(time.Second)
			s.do(a, put("k", "v"))
			require.Equal(t, []int{0, 1, 1}, []int{a.Stored(), b.Stored(), c.Stored()})

			s.Log.Reseed()
			s.settle()
			s.place(a, b)
			s.expectFilled(a, 10)
			s.CheckCopies()
		})
	}
}

func TestTheStateAndTheLogStayBounded(t *testing.T) {
	s := tell(t, sim.Setup{Segments: 4})
	s.nodes(4)
	s.fill(s.Nodes[0], 10)

	var largestState, longestLog int
	for round := 0; s.Log.State.Revision < 2000; round++ {
		n := s.Nodes[round%len(s.Nodes)]
		if round%3 == 0 {
			n.Crash()
		} else {
			s.leave(n)
		}
		n.LoseLockFile()
		s.join(n)
		largestState = max(largestState, len(events.Encode(&events.Checkpoint{State: &s.Log.State})))
		longestLog = max(longestLog, len(s.Log.Entries()))
	}
	t.Logf("after %d entries: at most %d retained, and %d bytes of state", s.Log.State.Position, longestLog, largestState)
	require.Less(t, largestState, 2000)
	require.Less(t, longestLog, 150)
	s.expectFilled(s.Nodes[0], 10)
	s.CheckCopies()
}
