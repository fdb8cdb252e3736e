package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
	"github.com/pushgrid/pushgrid/ring"
)

// rollback is a story in which nodes with stores own the segment in order. k is "new",
// and was "old" when the backups were made.
type rollback struct {
	*story
	nodes   []*sim.Node
	backups map[*sim.Node]sim.Backup
}

func beginRollback(t *testing.T, setup sim.Setup, nodes int) *rollback {
	return rollbackIn(tell(t, setup), nodes)
}

func rollbackIn(world *story, nodes int) *rollback {
	s := &rollback{story: world, backups: map[*sim.Node]sim.Backup{}}
	for range nodes {
		s.nodes = append(s.nodes, s.storeNode())
	}
	s.view(slices.Repeat([]ring.Owners{owners(s.nodes[:s.Owners]...)}, s.Segments)...)
	s.settle()
	s.do(s.nodes[0], put("k", "old"))
	s.Run(time.Second)
	for _, n := range s.nodes {
		s.backups[n] = n.Backup()
	}
	return s
}

// overwrite leaves time for heartbeats to tell of the write, and overwriteUnheard does not.
func (s *rollback) overwrite() {
	s.overwriteUnheard()
	s.Run(time.Second)
}

func (s *rollback) overwriteUnheard() { s.do(s.nodes[0], put("k", "new")) }

// failAll ends every process, and rolls some stores back.
func (s *rollback) failAll(rolledBack ...*sim.Node) {
	for _, n := range s.nodes {
		n.Crash()
	}
	for _, n := range rolledBack {
		n.RollBack(s.backups[n])
	}
}

func (s *story) available() bool { return s.Log.State.Available(s.segment()) }

// staysUnavailable requires that the segment, once the log shows it without owners, is not resumed.
func (s *story) staysUnavailable(d time.Duration, why string) {
	s.t.Helper()
	s.await("the owners are down", func() bool { return !s.available() })
	require.False(s.t, s.Until(d, s.available), why)
}

// resumeAlone has the first node come back rolled back, long before the second.
func (s *rollback) resumeAlone() (resumed, late *sim.Node) {
	resumed, late = s.nodes[0], s.nodes[1]
	s.failAll(resumed)
	resumed.Start()
	s.awaitChain(resumed)
	return resumed, late
}

func TestTheMostAdvancedCopyIsResumed(t *testing.T) {
	for name, c := range map[string]struct {
		setup      sim.Setup
		rolledBack []int
	}{
		"the head went back":       {sim.Setup{}, []int{0}},
		"the last owner went back": {sim.Setup{}, []int{1}},
		"two of three went back":   {sim.Setup{Owners: 3}, []int{0, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			s := beginRollback(t, c.setup, 3)
			s.overwriteUnheard()
			s.failAll()
			for _, i := range c.rolledBack {
				s.nodes[i].RollBack(s.backups[s.nodes[i]])
				s.nodes[i].Start()
			}
			s.staysUnavailable(time.Second, "a store resumes without waiting for the other owners")
			for _, n := range s.nodes {
				n.Start()
			}
			s.settle()
			s.expect(s.nodes[0], "k", "new")
			for _, n := range s.nodes {
				require.Empty(t, n.Machine().Aside())
			}
		})
	}
}

func TestCopiesAreComparedAndSetAsideInAGridOfFormat1(t *testing.T) {
	old := tell(t, sim.Setup{})
	old.land(&events.Created{ID: uuid.Max, Format: 1, Segments: 1, Owners: 2, Eviction: events.EvictNone})
	old.refuse(events.TypeCheckpoint)
	s := rollbackIn(old, 2)
	a, b := s.nodes[0], s.nodes[1]
	s.overwriteUnheard()
	s.failAll(a)
	a.Start()
	s.staysUnavailable(time.Second, "a store resumes without waiting for the other owners")
	b.Start()
	s.settle()
	s.expect(a, "k", "new")

	s.backups[a] = a.Backup()
	s.do(a, put("k", "newer"))
	s.resumeAlone()
	b.Start()
	s.settle()
	require.Len(t, b.Machine().Aside(), 1)
	require.Equal(t, 1, s.Log.State.Grid.Format)
}

func TestTheMostAdvancedCopyIsResumedAfterAReseed(t *testing.T) {
	s := beginRollback(t, sim.Setup{}, 2)
	s.overwrite()
	s.failAll(s.nodes[0])
	s.Log.Delete()
	s.nodes[0].Start()
	s.nodes[1].Start()
	s.Run(time.Second)
	s.Log.Reseed()
	s.settle()
	s.expect(s.nodes[0], "k", "new")
}

func TestALongerCopyFromAnEarlierEpochIsNotTheBetter(t *testing.T) {
	s := beginRollback(t, sim.Setup{}, 2)
	a, b := s.nodes[0], s.nodes[1]
	lost := s.delay(wire.Replicate, a, b)
	for _, key := range []string{"u", "v", "w", "x", "y", "z"} {
		begin(a, put(key, "never committed"))
	}
	s.Run(moment)
	s.backups[a] = a.Backup()
	s.restart(a)
	lost.mend()
	s.overwrite()

	s.failAll(a)
	a.Start()
	b.Start()
	require.Greater(t, a.Machine().Replica(0).Seq(), b.Machine().Replica(0).Seq())
	s.settle()
	s.expect(a, "k", "new")
}

// Otherwise a later owner that went back could have the later epoch, and lack the record.
func TestARecordIsCommittedInANewEpochOnlyOnceThatIsDurable(t *testing.T) {
	s := beginRollback(t, sim.Setup{}, 3)
	a, b, c := s.nodes[0], s.nodes[1], s.nodes[2]
	isolate(c, true)
	lost := s.delay(wire.Replicate, a, b)
	write := begin(a, put("k", "new"))
	s.Run(moment)

	a.Stalled = true
	s.aim(a, c)
	s.Run(moment)
	lost.mend()
	s.waits(write, time.Second, "the head's store has the record, but under the earlier epoch")
	a.Stalled = false
	s.result(write)
}

func TestAStoreThatIsKnownToBeBehindResumesNothing(t *testing.T) {
	for name, fail := range map[string]func(s *rollback, owner, other *sim.Node){
		"it said how far it was when it stopped": func(s *rollback, owner, other *sim.Node) {
			other.Crash()
			s.settle()
			s.overwriteUnheard()
			owner.Leave()
			s.await("it stops", func() bool { return owner.Machine() == nil })
		},
		"the member that declared it down had heard": func(s *rollback, owner, other *sim.Node) {
			s.overwrite()
			owner.Crash()
			s.await("it is down", func() bool { return !s.available() })
			other.Crash()
		},
		"a running member has heard": func(s *rollback, _, other *sim.Node) {
			s.overwrite()
			other.Lagging = true
			s.After(2*time.Second, func() { other.Lagging = false })
		},
		"a member that restarts had heard": func(s *rollback, owner, other *sim.Node) {
			s.view(owners(owner), owners(other))
			s.settle()
			s.overwrite()
			other.Crash()
			s.After(sim.ResumeAfter-time.Second/2, other.Start) // By then it has been declared down.
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := beginRollback(t, sim.Setup{Owners: 1, Segments: 2}, 2)
			owner := s.nodes[0]
			fail(s, owner, s.nodes[1])
			owner.RollBack(s.backups[owner])
			owner.Start()
			s.staysUnavailable(patience, "a store that is behind has resumed")
			require.Positive(t, status(owner).Recovery.Behind)

			s.ForceResume()
			s.settle()
			s.expect(owner, "k", "old")
		})
	}
}

func TestAStoreFromBeforeAHandoverIsKnownToBeBehind(t *testing.T) {
	s := tell(t, sim.Setup{Owners: 1})
	a, b := s.node(), s.AddNode(true)
	empty := b.Backup()
	s.join(b)
	s.place(b)
	s.do(b, put("k", "v"))

	a.Crash()
	b.RollBack(empty)
	b.Start()
	s.staysUnavailable(patience, "a store that lacks the copy has resumed")
}

func TestTheRightStoreResumesAfterAWrongOneWasTried(t *testing.T) {
	s := beginRollback(t, sim.Setup{Owners: 1}, 2)
	owner := s.nodes[0]
	s.overwrite()
	right := owner.Backup()
	owner.RollBack(s.backups[owner])
	owner.Start()
	s.staysUnavailable(patience, "a store that is behind has resumed")

	owner.RollBack(right)
	owner.Start()
	s.settle()
	s.expect(owner, "k", "new")
}

func TestAStoreThatStoppedCleanlyWaitsForNobody(t *testing.T) {
	s := beginRollback(t, sim.Setup{}, 2)
	a, b := s.nodes[0], s.nodes[1]
	s.refuse(events.TypeView)
	s.refuse(events.TypeShrink)
	b.Crash()
	a.Leave()
	s.await("it stops", func() bool { return a.Machine() == nil })

	a.Start()
	require.True(t, s.Until(sim.ResumeAfter/2, func() bool { return slices.Equal(s.segment().Chain, owners(a)) }))
	require.Empty(t, s.Log.State.Resumptions)
}

func TestABetterCopyThatReturnsLateIsSetAside(t *testing.T) {
	for name, heard := range map[string]bool{"with proof of the rollback": true, "without": false} {
		t.Run(name, func(t *testing.T) {
			s := beginRollback(t, sim.Setup{}, 2)
			if s.overwriteUnheard(); heard {
				s.Run(time.Second)
			}
			a, b := s.resumeAlone()
			s.do(a, put("other", "since"))
			s.restart(a)

			b.Start()
			s.settle()
			s.restart(b)
			aside := status(b).Recovery.Aside
			require.Equal(t, []int{0}, aside.Segments)
			require.Equal(t, heard, aside.RolledBack)
			s.expect(b, "k", "old")
		})
	}
}

func TestAnOperatorRestoresACopyThatWasSetAside(t *testing.T) {
	s := beginRollback(t, sim.Setup{}, 2)
	s.overwrite()
	a, b := s.resumeAlone()
	version := s.do(a, put("other", "since")).Version
	b.Start()
	s.settle()

	// It fails after the log has the decision, and before its store has.
	b.Stalled = true
	b.RestoreAside()
	s.awaitChain(b)
	s.restart(b)
	s.expect(a, "k", "new")
	s.expect(a, "other", absent)
	require.Greater(t, s.do(a, put("other", "again")).Version, version)
	require.Empty(t, a.Machine().Aside())
	require.Empty(t, b.Machine().Aside())
}

func TestAnOperatorDiscardsACopyThatWasSetAside(t *testing.T) {
	s := beginRollback(t, sim.Setup{}, 2)
	s.overwrite()
	_, b := s.resumeAlone()
	b.Start()
	s.settle()

	b.DiscardAside()
	s.Run(moment)
	s.restart(b)
	require.Empty(t, b.Machine().Aside())
	s.expect(b, "k", "old")
}

func TestAFormerOwnerKeepsItsCopyWhenAnOlderStoreIsResumed(t *testing.T) {
	s := beginRollback(t, sim.Setup{}, 2)
	a, b := s.nodes[0], s.nodes[1]
	s.overwriteUnheard()
	b.Crash()
	s.awaitChain(a)
	s.failAll(a)
	a.Start()
	s.staysUnavailable(patience, "a store that is behind has resumed")

	s.ForceResume()
	s.awaitChain(a)
	b.Start()
	s.settle()
	b.RestoreAside()
	s.awaitChain(b)
	s.settle()
	s.expect(a, "k", "new")
}

func TestALateOwnerWithNothingMoreRaisesNoAlarm(t *testing.T) {
	s := beginRollback(t, sim.Setup{}, 2)
	a, b := s.nodes[0], s.nodes[1]
	s.overwrite()
	s.failAll()
	b.Start()
	s.awaitChain(b)
	s.do(b, put("k", "newer"))

	a.Start()
	s.settle()
	require.Empty(t, a.Machine().Aside())
}
