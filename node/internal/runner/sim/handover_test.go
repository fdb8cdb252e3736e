package sim_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

// seal moves the segment towards a target, up to where its head appends a HANDOVER that is lost.
func (s *story) seal(target ...*sim.Node) *fault {
	s.t.Helper()
	handover := s.refuse(events.TypeHandover)
	s.aim(target...)
	s.await("the head appends HANDOVER", handover.struck)
	return handover
}

func TestAHeadThatHandsOverItsRoleHoldsReads(t *testing.T) {
	s, a, b, _ := pairAndSpare(t)
	handover := s.seal(b, a)
	a.Lagging = true
	s.Log.Append(handover.appends[0])
	s.waits(begin(a, get("k")), moment, "a reads although b may be the head")
}

// The HANDOVER lands unseen by a, whose lease from b is then worth nothing.
func TestAHeadThatStaysNeedsLeasesFromTheTargetToo(t *testing.T) {
	s, a, b, c := pairAndSpare(t)
	handover := s.seal(a, c)
	s.expect(a, "k", "old") // Reads go on.
	a.Lagging, b.Lagging = true, true
	s.Log.Append(handover.appends[0])
	s.accuse(c, id(a))
	s.aim(c)
	s.awaitChain(c)
	s.overtake(a, c)
}

func TestAHeadHoldsWritesForAsLongAsItsHandoverMayLand(t *testing.T) {
	s, a, b, c := pairAndSpare(t)
	handover := s.seal(a, c)
	s.delay(wire.Forward, b, c)
	write := begin(a, put("fresh", "v"))
	s.waits(write, 6*time.Second, "a takes a write that c, which may be an owner, lacks")

	s.Log.Append(handover.appends[0])
	s.result(write)
	require.True(t, holds(c, "fresh"))
}

func TestAHeadRepeatsAHandoverThatIsLost(t *testing.T) {
	s, a, _, c := pairAndSpare(t)
	s.seal(a, c).mend()
	s.awaitChain(a, c)
}

func TestANewEpochVoidsAFenceAndItsHandover(t *testing.T) {
	s, a, b, c := pairAndSpare(t)
	handover := s.seal(a, c)
	s.aim(a, b)
	s.do(a, put("fresh", "v"))

	s.delay(wire.Offer, b, c)
	s.aim(a, c)
	s.Log.Append(handover.appends[0])
	require.Equal(t, owners(a, b), s.segment().Chain, "the late HANDOVER counts")
}

func TestAHeadGivesUpAFenceThatIsNotConfirmed(t *testing.T) {
	s, a, b, c := pairAndSpare(t)
	fence := s.delay(wire.Forward, b, c)
	s.aim(a, c)
	s.await("the fence is on its way", fence.struck)
	write := begin(a, put("fresh", "v"))
	s.waits(write, moment, "the segment is not READ_ONLY")
	s.result(write)

	fence.mend()
	s.awaitChain(a, c)
	require.True(t, holds(c, "fresh"))
}

func TestAHandoverWaitsUntilTheOldOwnersHaveTheFence(t *testing.T) {
	s, a, b, _ := pairAndSpare(t)
	records := s.delay(wire.Replicate, a, b)
	write := begin(a, put("fresh", "v"))
	s.aim(b, a)
	s.Run(time.Second)
	require.Equal(t, owners(a, b), s.segment().Chain, "b leads without a record that a has")

	records.mend()
	s.result(write)
	s.awaitChain(b, a)
}

// The push that c is ready with belongs to an epoch that has passed.
func TestWordFromAnEarlierEpochIsVoid(t *testing.T) {
	s, a, b, c := pairAndSpare(t)
	ready := s.delay(wire.Ready, c, a)
	s.aim(a, c)
	s.await("c is ready", ready.struck)
	s.aim(a, b)
	s.do(a, put("fresh", "v"))
	s.delay(wire.Offer, b, c)
	s.aim(a, c)
	s.Run(moment)

	before := a.Machine().Replica(0).Seq()
	ready.mend()
	s.Run(time.Second)
	require.Equal(t, before, a.Machine().Replica(0).Seq(), "a has sent a fence for a push that has not begun")
}

func TestANewEpochVoidsAStagedPush(t *testing.T) {
	s, a, b, c := pairAndSpare(t)
	s.fill(a, 50)

	end := s.delay(wire.Complete, b, c)
	s.aim(a, c)
	s.await("most pages have arrived", end.struck)
	require.Equal(t, 1, c.Stored())

	s.aim(c, a)
	s.await("c drops what it had staged", func() bool { return c.Stored() == 0 })
	end.mend()
	s.awaitChain(c, a)
	s.expectFilled(c, 50)
}

// A view that leaves the segment alone has c look at a copy that no chain gives it.
func TestAConfirmedCopyIsKeptUntilTheLogDecides(t *testing.T) {
	s, a, b, c := pairAndSpare(t)
	s.do(a, put("fresh", "v"))

	handover := s.seal(c, b)
	s.aim(c, b)
	s.Run(moment)
	require.True(t, holds(c, "fresh"))

	handover.mend()
	s.awaitChain(c, b)
	s.expect(c, "fresh", "v")
}

func TestATargetCutShortIsNotHandedOver(t *testing.T) {
	s, a, b, c := pairAndSpare(t)
	s.delay(wire.Offer, b, c)
	s.aim(a, c)
	views := s.refuse(events.TypeView)
	s.accuse(a, id(c))
	c.Crash()
	s.Run(2 * time.Second)
	require.Equal(t, owners(a), s.segment().Target)
	require.Equal(t, owners(a, b), s.segment().Chain, "a move has lowered the number of copies")

	views.mend()
	s.settle()
	require.ElementsMatch(t, owners(a, b), s.segment().Chain)
}

func TestATargetCutShortByARestartIsFilledFromTheChain(t *testing.T) {
	s := tell(t, sim.Setup{})
	a, b, c := s.node(), s.node(), s.storeNode()
	s.place(a, b)

	s.delay(wire.Offer, b, c)
	s.aim(a, c)
	s.hold(c, 60)
	s.accuse(c, id(c))
	c.Crash()
	s.settle()
	require.Equal(t, owners(a, b), s.segment().Chain, "a move has lowered the number of copies")
}

// The second push already contains the fence, so c has none to confirm.
func TestAPushThatStartsAgainDuringAFenceStillEnds(t *testing.T) {
	s, a, b, c := pairAndSpare(t)
	ready := s.delay(wire.Ready, c, a)
	s.aim(a, c)
	s.await("c is ready", ready.struck)
	writes := s.delay(wire.Forward, b, c)
	s.do(a, put("k", "small"))
	s.Run(time.Second)
	for range 10 {
		s.do(a, put("k", strings.Repeat("x", 1<<20)))
	}

	before := a.Machine().Replica(0).Seq()
	ready.mend()
	s.await("a sends a fence", func() bool { return a.Machine().Replica(0).Seq() > before })
	writes.mend()
	s.awaitChain(a, c)
}

func TestAMoveEndsAlthoughEachConfirmationTakesSeconds(t *testing.T) {
	s := tell(t, sim.Setup{Owners: 1, Segments: 1})
	a, b := s.storeNode(), s.storeNode()
	s.place(a)
	s.do(a, put("k", "v"))
	b.SyncTime = 5 * time.Second
	s.aim(b)
	require.True(t, s.Until(2*time.Minute, func() bool { return s.segment().Chain.Head() == id(b) }))
	b.SyncTime = 0
	s.expect(b, "k", "v")
}
