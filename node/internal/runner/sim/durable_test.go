package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

func (s *story) restart(n *sim.Node) {
	s.t.Helper()
	n.Crash()
	n.Stalled = false
	n.Start()
	s.settle()
}

func TestAWriteIsAcknowledgedOnlyOnceItIsDurableEverywhere(t *testing.T) {
	for place, name := range []string{"at the head", "at the last owner"} {
		t.Run(name, func(t *testing.T) {
			s := tell(t, sim.Setup{})
			chain := []*sim.Node{s.storeNode(), s.storeNode()}
			s.place(chain...)

			chain[place].Stalled = true
			write := begin(chain[0], put("k", "v"))
			s.waits(write, time.Second, "a crash would lose an acknowledged write")
			chain[place].Stalled = false
			s.result(write)

			chain[1-place].Crash()
			s.restart(chain[place])
			s.expect(chain[place], "k", "v")
		})
	}
}

func TestAFenceIsConfirmedOnlyOnceTheCopyIsDurable(t *testing.T) {
	s := tell(t, sim.Setup{Owners: 1})
	a, b := s.storeNode(), s.storeNode()
	s.place(a)
	s.do(a, put("k", "v"))

	b.Stalled = true
	s.aim(b)
	s.Run(time.Second)
	require.Equal(t, owners(a), s.segment().Chain, "the only copy is in b's memory")

	b.Stalled = false
	s.awaitChain(b)
	a.Crash()
	s.restart(b)
	s.expect(b, "k", "v")
}

func TestARetryAfterARestartGetsTheFirstResult(t *testing.T) {
	s := tell(t, sim.Setup{Owners: 1})
	a := s.storeNode()
	call, mend := s.unanswered(increment("n"))

	s.restart(a)
	mend()
	require.EqualValues(t, 1, s.result(call).Number)
	s.expect(a, "n", "1")
}

func TestARestartKeepsTheStampOfWhatWasForgotten(t *testing.T) {
	s := tell(t, sim.Setup{Owners: 1, Remember: time.Second})
	a := s.storeNode()
	call, mend := s.unanswered(increment("n"))
	s.Run(2 * time.Second)

	s.restart(a)
	mend()
	require.ErrorIs(t, s.outcome(call), kv.ErrOutcomeUnknown)
	s.expect(a, "n", "1")
}

func TestACopyComesBackWithItsPlaceInHistory(t *testing.T) {
	s := tell(t, sim.Setup{Owners: 1})
	s.leave(s.node())
	a := s.storeNode()
	version := s.do(a, put("k", "v")).Version
	epoch := s.segment().Epoch

	a.Crash()
	a.Start()
	stored := a.Machine().Replica(0)
	require.Equal(t, []uint64{1, epoch, version}, []uint64{stored.Generation(), stored.Epoch(), stored.Seq()})
	s.settle()
	s.expect(a, "k", "v")
}

// unanswered has a client's write applied, and loses the answer and all retries until mend is called.
func (s *story) unanswered(op kv.Op) (call *pending, mend func()) {
	s.t.Helper()
	c, answers := s.client(), s.drop(wire.KindResponses)
	call = begin(c, op)
	s.await("the answer is lost", answers.struck)
	answers.mend()
	return call, s.drop(wire.KindRequests).mend
}

// A log that is reseeded from the stores would otherwise let b resume the segment.
func TestAHeadActsOnANewChainOnlyOnceItsStoreHasIt(t *testing.T) {
	s := tell(t, sim.Setup{})
	a, b := s.storeNode(), s.storeNode()
	s.place(a, b)

	a.Stalled = true
	s.accuse(a, id(b))
	b.Crash()
	s.awaitChain(a)
	read := begin(a, get("k"))
	s.waits(read, time.Second, "a serves a chain that its store does not know of")
	a.Stalled = false
	s.result(read)
}
