package sim_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

// overtake writes a key through the new head, and requires that the former one, which
// does not know that it has been replaced, no longer answers from its own copy.
func (s *story) overtake(former, head *sim.Node) {
	s.t.Helper()
	s.await("the new head has read the log", func() bool { return head.Machine().State().Position == s.Log.State.Position })
	s.do(head, put("k", "new"))
	s.waits(begin(former, get("k")), moment, "the former head answers with a stale value")
}

func TestACutOffHeadStopsAnswering(t *testing.T) {
	s, a, b, _ := pairAndSpare(t)
	isolate(a, true)
	s.await("b is the head", func() bool { return s.segment().Chain.Head() == id(b) })
	s.overtake(a, b)
}

// The former head still hears b's heartbeats, but finds no lease in them.
func TestANewHeadWaitsOutTheLeaseThatItGranted(t *testing.T) {
	s, a, b, _ := pairAndSpare(t)
	a.Lagging = true
	s.accuse(b, id(a))
	s.awaitChain(b)
	s.overtake(a, b)
}

// estranged is pairAndSpare, except that c has granted a no lease, and a has stopped reading the log.
func estranged(t *testing.T) (s *story, a, b, c *sim.Node) {
	s, a, b, c = pairAndSpare(t)
	s.refuse(events.TypeDown) // Neither is to evict the other before the story does.
	s.sever(a, c)
	s.Run(10 * moment)
	a.Lagging = true
	return s, a, b, c
}

// The next head, c, has nothing to wait for.
func TestANewHeadSendsNoFenceWhileItsLeaseMayRun(t *testing.T) {
	s, a, b, c := estranged(t)
	s.accuse(b, id(a))
	s.aim(c, b)
	s.awaitChain(c, b)
	s.overtake(a, c)
}

func TestARestartedOwnerWaitsOutTheLeasesOfItsLastProcess(t *testing.T) {
	s := tell(t, sim.Setup{})
	a, b := s.storeNode(), s.storeNode()
	s.place(a, b)
	s.do(a, put("k", "old"))

	s.refuse(events.TypeShrink)
	a.Lagging = true
	s.sever(a, b)
	b.Crash()
	b.Start()
	s.await("b is back", b.Machine().Joined)
	s.accuse(b, id(a))
	s.ForceResume() // It would otherwise wait longer still, to compare copies.
	s.awaitChain(b)
	s.overtake(a, b)
}

func TestARejoinedOwnerWaitsOutTheLeasesOfItsLastIncarnation(t *testing.T) {
	s, a, b, c := pairAndSpare(t)
	s.Run(10 * moment)

	a.Lagging = true
	s.accuse(c, id(a), id(b))
	s.await("b has resumed", func() bool { return len(s.segment().Chain) == 1 })
	s.overtake(a, b)
}

// The lease is from b, which has stopped, so c cannot know when it ends.
func TestAHeadWaitsOutALeaseAfterLost(t *testing.T) {
	s, a, b, c := estranged(t)
	s.accuse(c, id(a))
	s.accuse(b, id(b))
	b.Crash()
	a.WrittenOff = true
	s.aim(c)
	s.declareLost()
	s.overtake(a, c)
	require.EqualValues(t, 1, s.segment().Generation)
}
