package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/node/internal/protocol/liveness"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

func (s *story) expectUnavailable(c sim.Caller) {
	s.t.Helper()
	require.ErrorIs(s.t, s.outcome(begin(c, get("k"))), kv.ErrUnavailable)
	require.Zero(s.t, s.segment().Generation)
}

func TestAnAccusationDoesNotLandLate(t *testing.T) {
	s := tell(t, sim.Setup{})
	a, _, c := s.node(), s.node(), s.node()

	downs := s.refuse(events.TypeDown)
	c.Freeze()
	s.await("c is accused", downs.struck)
	c.Thaw()
	s.Run(time.Second)
	s.land(&events.Probe{By: id(a)})

	s.Log.Append(downs.appends[0])
	require.True(t, s.Log.State.Live(id(c)))
}

// Nobody else can append, so it is the minority's word that would count.
func TestAMinorityAccusesNobodyUntilItHasAppendedAndWaited(t *testing.T) {
	s := tell(t, sim.Setup{})
	a, b, c := s.node(), s.node(), s.node()
	s.refusals = append(s.refusals, func(by *sim.Node, _ core.Append) bool { return by != a })
	members := owners(a, b, c)

	probes := s.refuse(events.TypeProbe)
	s.drops = append(s.drops, func(from, to *sim.Endpoint, _ []byte) bool { return to == &a.Endpoint && from != to })
	s.Run(3 * liveness.Detection)
	require.Equal(t, members, s.Log.State.Survivors(members), "a accuses before any append has completed")

	probes.mend()
	s.Run(liveness.Detection - moment)
	require.Equal(t, members, s.Log.State.Survivors(members), "a accuses without waiting a detection period")

	s.await("a carries on alone", func() bool { return len(s.Log.State.Survivors(members)) == 1 })
}

// NATS reports both others absent, but one of them has been silent for longer.
func TestANodeBehindABrokenRouteAccusesNobodyQuickly(t *testing.T) {
	s, a, b, c := pairAndSpare(t)
	s.Run(liveness.Detection)
	downs := s.refuse(events.TypeDown)
	s.refusals = slices.Insert(s.refusals, 0, func(by *sim.Node, _ core.Append) bool { return by != a })

	s.sever(a, b)
	s.Run(liveness.Interval)
	s.sever(a, c)
	s.Run(liveness.Detection / 2)
	require.False(t, downs.struck())
}

func TestABusRestartEvictsNobody(t *testing.T) {
	s := tell(t, sim.Setup{})
	s.node()
	s.node()
	s.node()
	revision := s.Log.State.Revision

	for _, n := range s.Nodes {
		isolate(n, true)
	}
	s.Run(10 * time.Second)
	for _, n := range s.Nodes {
		isolate(n, false)
		s.Run(5 * moment)
	}
	s.Run(10 * time.Second)
	require.Equal(t, revision, s.Log.State.Revision)
}

func TestOwnersThatDieTogetherMayEachResume(t *testing.T) {
	for place, name := range []string{"the head", "the last owner"} {
		t.Run(name, func(t *testing.T) {
			s := tell(t, sim.Setup{})
			chain, c := []*sim.Node{s.storeNode(), s.storeNode()}, s.node()
			s.place(chain...)
			s.do(c, put("k", "v"))
			dead := owners(chain...)

			chain[0].Crash()
			chain[1].Crash()
			s.accuse(c, dead[0])
			s.Run(time.Second)
			s.accuse(c, dead[1])
			s.expectUnavailable(c)
			require.Equal(t, dead, s.segment().Chain)

			s.join(chain[place])
			s.expect(c, "k", "v")
		})
	}
}

// Until SHRINK is in the log, b may yet resume the segment from its own copy.
func TestAnOwnerShrinksTheChainBeforeItServesAlone(t *testing.T) {
	s := tell(t, sim.Setup{})
	a, b := s.node(), s.storeNode()
	s.place(a, b)

	shrinks := s.refuse(events.TypeShrink)
	s.accuse(a, id(b))
	b.Crash()
	write := begin(a, put("k", "v"))
	s.waits(write, time.Second, "a commits without an owner that the chain names")

	shrinks.mend()
	s.result(write)
}

// staleCopy leaves a with a copy that has k=old and has missed the rest, and a's process ended.
func staleCopy(t *testing.T) (s *story, a, b *sim.Node) {
	s = tell(t, sim.Setup{})
	a, b = s.storeNode(), s.storeNode()
	s.do(a, put("k", "old"))
	s.do(a, put("kept", "v"))
	s.do(a, put("deleted", "v"))
	a.Crash()
	s.awaitChain(b)
	s.do(b, put("k", "new"))
	s.do(b, remove("deleted"))
	return s, a, b
}

func TestAStaleCopyIsNeverServed(t *testing.T) {
	s, a, b := staleCopy(t)
	b.Crash()
	a.Start()
	s.Run(10 * time.Second)
	s.expectUnavailable(a)

	s.join(b)
	s.expect(a, "k", "new")
}

func TestAStaleCopyIsKeptWhileNoOwnerRuns(t *testing.T) {
	s, a, b := staleCopy(t)
	s.refuse(events.TypeView)
	c := s.AddNode(false)
	c.Start()
	a.Start()
	s.await("both have joined", func() bool { return a.Machine().Joined() && c.Machine().Joined() })

	s.accuse(c, id(b))
	b.Crash()
	s.aim(c)
	s.Run(time.Second)
	require.True(t, holds(a, "kept"))
}

func TestAStaleCopyIsKeptUntilTheChainIsFull(t *testing.T) {
	s, a, b := staleCopy(t)
	handovers, views := s.refuse(events.TypeHandover), s.refuse(events.TypeView)
	c := s.AddNode(false)
	a.Start()
	c.Start()
	s.await("both have joined", func() bool { return a.Machine().Joined() && c.Machine().Joined() })
	s.aim(b, c)
	s.Run(time.Second)
	require.True(t, holds(a, "kept"))

	handovers.mend()
	views.mend()
	s.settle()
	require.Zero(t, a.Stored())
}

func TestADeletedKeyDoesNotComeBackWithAnOldCopy(t *testing.T) {
	s, a, b := staleCopy(t)
	s.join(a)
	s.place(a, b)
	s.expect(a, "deleted", absent)
	s.expect(a, "k", "new")
	s.expect(a, "kept", "v")
}

func TestANodeServesNothingUntilItHasJoined(t *testing.T) {
	s := tell(t, sim.Setup{Owners: 1})
	a, b := s.node(), s.node()
	s.place(a)
	s.do(a, put("k", "v"))

	joins := s.refuse(events.TypeJoin)
	s.accuse(b, id(a))
	s.await("a tries to join again", joins.struck)
	require.Empty(t, a.Machine().Copies(), "a still acts as an owner")
	s.expectUnavailable(a)

	joins.mend()
	s.settle()
	s.expect(a, "k", "v")
}

func TestANodeDeletesNothingUntilItHasJoined(t *testing.T) {
	s, a, _ := staleCopy(t)
	s.node()

	joins := s.refuse(events.TypeJoin)
	a.Start()
	s.await("a has read the log", joins.struck)
	require.True(t, holds(a, "kept"))
}

func TestANamesakeProvesNothing(t *testing.T) {
	s := tell(t, sim.Setup{Owners: 1})
	a := s.node()
	s.do(a, put("k", "v"))

	isolate(a, true)
	namesake := s.AddNode(false)
	namesake.Alias = a.Name
	namesake.Start()
	s.await("the namesake has replaced a", namesake.Machine().Joined)
	s.Run(5 * time.Second)
	s.expectUnavailable(namesake)

	// On its return, the displaced node hands over what it holds, and stops.
	isolate(a, false)
	s.await("a has stopped", func() bool { return a.Machine() == nil })
	require.NoError(t, a.Exit)
	s.expect(namesake, "k", "v")
}

func TestLostIsAutomaticOnlyWhenEveryOwnerIsProvedDead(t *testing.T) {
	s := tell(t, sim.Setup{})
	a, b := s.node(), s.node()
	before := s.do(a, put("k", "v")).Version

	a.Crash()
	b.Crash()
	a.Start()
	s.Run(10 * time.Second)
	s.expectUnavailable(a)

	s.join(b)
	s.expect(a, "k", absent)
	require.Greater(t, s.do(a, put("k", "w")).Version, before)
}

func TestAnOwnerThatStopsWithAStoreIsWaitedFor(t *testing.T) {
	s := tell(t, sim.Setup{Owners: 1})
	a := s.storeNode()
	s.do(a, put("k", "v"))
	a.Leave()
	s.await("a has stopped", func() bool { return a.Machine() == nil })

	b := s.AddNode(false)
	b.LostAfter = time.Second
	b.Start()
	s.Run(10 * time.Second)
	s.expectUnavailable(b)

	s.join(a)
	s.expect(b, "k", "v")
}

func TestLostAfterGivesUpOnOwnersWithoutAStore(t *testing.T) {
	const lostAfter = 10 * time.Second
	s := tell(t, sim.Setup{})
	a, b, c := s.node(), s.node(), s.node(func(n *sim.Node) { n.LostAfter = lostAfter })
	s.place(a, b)
	s.do(c, put("k", "v"))

	s.accuse(c, id(a), id(b))
	a.Crash()
	b.Crash()
	s.Run(lostAfter - moment)
	require.Zero(t, s.segment().Generation)
	s.Run(time.Second)
	require.EqualValues(t, 1, s.segment().Generation)
	s.expect(c, "k", absent)
}
