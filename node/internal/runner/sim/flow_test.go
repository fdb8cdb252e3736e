package sim_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/flow"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
	"github.com/pushgrid/pushgrid/ring"
)

// These stories run with the limits of real nodes.
const large, medium = 3 << 20, 256 << 10

// volume counts the bytes that go from one endpoint to another.
func (s *story) volume(sender, receiver *sim.Endpoint) *int {
	bytes := new(int)
	s.drops = append(s.drops, func(from, to *sim.Endpoint, frame []byte) bool {
		if from == sender && to == receiver {
			*bytes += len(frame)
		}
		return false
	})
	return bytes
}

// dropIf loses the frames to a receiver that match.
func (s *story) dropIf(receiver *sim.Endpoint, matches func(frame []byte) bool) *fault {
	f := new(fault)
	s.drops = append(s.drops, func(_, to *sim.Endpoint, frame []byte) bool { return f.strikes(to == receiver && matches(frame)) })
	return f
}

func onLane(lane wire.Lane) func([]byte) bool {
	return func(frame []byte) bool {
		h, _, err := wire.ReadLink(frame)
		return err == nil && h.Lane == lane
	}
}

// piecesAfter matches the frames of pieces that follow the first n.
func piecesAfter(n int) func([]byte) bool {
	return func(frame []byte) bool {
		if kind := wire.KindOf(frame); kind != wire.KindPiecesToHead && kind != wire.KindPiecesToCaller {
			return false
		}
		n--
		return n < 0
	}
}

// direct makes a call of several operations through a node. It is not in the history.
type direct struct{ pending }

func (d *direct) Finished(call *kv.Call) { d.Call = call }

func submit(n *sim.Node, room int, ops ...kv.Op) *pending {
	d := new(direct)
	n.Machine().Router().Submit(&kv.Call{Ops: ops, Room: room}, d)
	return &d.pending
}

func TestALargeValueTravelsOnceHoweverOftenItsCallIsRetried(t *testing.T) {
	for _, size := range []int{medium, large} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			s, a, b, _ := pairAndSpare(t)
			c, value := s.client(), strings.Repeat("v", size)
			sent, stuck := s.volume(&c.Endpoint, &a.Endpoint), s.dropIf(&b.Endpoint, func(frame []byte) bool { return wire.KindOf(frame) == wire.KindLink })
			write := begin(c, put("k", value))
			s.waits(write, 2*time.Second, "the record has yet to arrive")
			stuck.mend()
			s.result(write)
			require.InEpsilon(t, size, *sent, 0.01)

			received := s.volume(&a.Endpoint, &c.Endpoint)
			s.expect(c, "k", value)
			require.InEpsilon(t, size, *received, 0.01)
		})
	}
}

func TestOnlyThePiecesThatWereLostAreSentAgain(t *testing.T) {
	s, a, _, _ := pairAndSpare(t)
	c, value := s.client(), strings.Repeat("v", large)
	for _, step := range []struct {
		op       kv.Op
		from, to *sim.Endpoint
	}{{put("k", value), &c.Endpoint, &a.Endpoint}, {get("k"), &a.Endpoint, &c.Endpoint}} {
		loss := s.dropIf(step.to, piecesAfter(40))
		arrived, call := s.volume(step.from, step.to), begin(c, step.op)
		s.waits(call, time.Second, "pieces are missing")
		loss.mend()
		s.result(call)
		require.InEpsilon(t, large, *arrived, 0.01)
	}
}

func TestThePiecesOfTwoAnswersDoNotMix(t *testing.T) {
	s, a, _, _ := pairAndSpare(t)
	c := s.client()
	s.do(a, put("k", strings.Repeat("1", large)))
	loss, read := s.dropIf(&c.Endpoint, piecesAfter(40)), begin(c, get("k"))
	s.await("half of the answer has come", loss.struck)

	isolated := s.dropIf(&a.Endpoint, func(frame []byte) bool { return wire.KindOf(frame) == wire.KindRequests })
	s.do(a, put("k", strings.Repeat("2", large)))
	s.Run(4 * time.Second) // The head gives its answer up, and later makes another.
	loss.mend()
	isolated.mend()
	require.Equal(t, large, strings.Count(string(s.result(read).Value), "2"))
}

func TestASmallWriteOvertakesALargeRecordOnlyOfAnotherSegment(t *testing.T) {
	s := tell(t, sim.Setup{Segments: 2})
	a, b := s.node(), s.node()
	s.view(owners(a, b), owners(a, b))
	s.settle()
	key, slow := s.keyIn(0, "k"), s.dropIf(&b.Endpoint, onLane(wire.Large))
	first := begin(a, put(key, strings.Repeat("v", large)))
	s.await("the large record is on its way", slow.struck)

	second, other := begin(a, put(key, "small")), begin(a, put(s.keyIn(1, "k"), "small"))
	require.True(t, s.Until(moment, other.answered))
	s.waits(second, time.Second, "its record is to follow the large one")
	slow.mend()
	require.Less(t, s.result(first).Version, s.result(second).Version)
	s.expect(b, key, "small")
}

func TestAStuckChainHoldsUpOnlyItself(t *testing.T) {
	s := tell(t, sim.Setup{Segments: 2})
	a, b, c := s.node(), s.node(), s.node()
	s.view([]ring.Owners{owners(a, b), owners(a, c)}...)
	s.settle()
	client := s.client()
	stuck := s.dropIf(&b.Endpoint, func(frame []byte) bool { return wire.KindOf(frame) == wire.KindLink })
	var writes []*pending
	for i := range 200 {
		value := strings.Repeat("v", []int{medium, medium, 20 << 10, large}[i%4])
		writes = append(writes, begin([]sim.Caller{client, a, c}[i%3], put(s.keyIn(0, fmt.Sprint(i, "-")), value)))
	}
	s.Run(2 * time.Second)
	require.Less(t, a.Machine().Replica(0).Bytes(), int64(flow.Default().Uncommitted), "bytes that are not committed")

	for _, size := range []int{1, medium, large} {
		for _, caller := range []sim.Caller{client, a, c} {
			require.True(t, s.Until(moment, begin(caller, put(s.keyIn(1, "k"), strings.Repeat("w", size))).answered), "a write of %d bytes", size)
		}
	}
	stuck.mend()
	for _, write := range writes {
		s.result(write)
	}
}

func TestLargeCallsThatAreAbandonedHoldUpNobody(t *testing.T) {
	s, a, _, c := pairAndSpare(t)
	value := strings.Repeat("v", large)
	slow := s.dropIf(&c.Endpoint, piecesAfter(0))
	var numbers []uint64
	for i := range 3 {
		call := &kv.Call{Ops: []kv.Op{put(fmt.Sprint(i), value)}}
		numbers = append(numbers, c.Machine().Router().Submit(call, new(direct)))
	}
	s.await("the head has asked for pieces", slow.struck)
	other := begin(a, put("k", value))
	s.waits(other, moment, "its chain has enough under way")

	for _, number := range numbers {
		c.Machine().Router().Abandon(number, context.Canceled)
	}
	require.True(t, s.Until(2*moment, other.answered))
}

func TestAHeadSendsNoMoreThanItsCallerHasRoomFor(t *testing.T) {
	s, a, _, _ := pairAndSpare(t)
	c := s.client()
	s.do(a, put("k", strings.Repeat("v", medium)))
	sent := s.volume(&a.Endpoint, &c.Endpoint)
	behind := s.dropIf(&c.Endpoint, func(frame []byte) bool { return len(frame) > medium })
	var reads []*pending
	for range 100 {
		reads = append(reads, begin(c, get("k")))
	}
	s.Run(moment)
	require.Less(t, *sent, flow.Default().Window)

	behind.mend()
	for _, read := range reads {
		require.Len(t, s.result(read).Value, medium)
	}
}

func TestManyCallersTogetherSendAHeadLittleUnasked(t *testing.T) {
	s, a, _, _ := pairAndSpare(t)
	clients := make([]*sim.Client, 60)
	for i := range clients {
		clients[i] = s.AddClient()
	}
	s.Run(time.Second)
	value := strings.Repeat("v", 16<<10)
	for i := range 2 * len(clients) {
		s.do(clients[i%len(clients)], put("k", value))
	}

	waiting := 0
	behind := s.dropIf(&a.Endpoint, func(frame []byte) bool {
		waiting += len(frame)
		return wire.KindOf(frame) == wire.KindRequests
	})
	var writes []*pending
	for i := range 60 * 30 {
		writes = append(writes, begin(clients[i%60], put(fmt.Sprint(i), value)))
	}
	s.Run(moment)
	require.Less(t, waiting, flow.Default().Unasked)
	behind.mend()
	for _, write := range writes {
		s.result(write)
	}
}

func TestASmallReadTakesOneRoundTrip(t *testing.T) {
	s, a, _, _ := pairAndSpare(t)
	c := s.client()
	s.do(a, put("k", strings.Repeat("v", 16<<10)))
	requests := 0
	s.dropIf(&a.Endpoint, func(frame []byte) bool {
		_ = wire.ReadRequests(frame, func(wire.Request) { requests++ }) // Other frames have none.
		return false
	})
	s.do(c, get("k"))
	require.Equal(t, 1, requests)
}

func TestAWriteWithoutRoomForItsResultsIsNotApplied(t *testing.T) {
	s, a, _, c := pairAndSpare(t)
	s.do(a, put("k", strings.Repeat("v", medium)))
	for _, n := range []*sim.Node{a, c} {
		call := submit(n, medium-1, get("k"), remove("k"))
		require.ErrorIs(t, s.outcome(call), kv.ErrNoRoom)
		require.Equal(t, medium, call.Needs)
		require.True(t, holds(a, "k"))
	}
}

func TestResultsAreRememberedOnlyUntilTheirCallerHasThem(t *testing.T) {
	s, a, b, c := pairAndSpare(t)
	var calls []*pending
	for i := range 100 {
		key, _ := numbered(i)
		s.result(submit(a, 0, put(key, strings.Repeat("v", []int{medium, large}[i%10/9]))))
	}
	for i := range 100 {
		key, _ := numbered(i)
		calls = append(calls, submit(c, 0, get(key), remove(key)))
	}
	for _, call := range calls {
		require.True(t, s.result(call).Found)
	}
	s.Run(moment)
	for _, owner := range []*sim.Node{a, b} {
		require.Less(t, len(owner.Machine().Replica(0).AppendLedger(nil)), 1000)
	}
}

func TestALargeCallMakesWayForTheReleaseThatItWaitsFor(t *testing.T) {
	s := tell(t, sim.Setup{Tune: func(t *core.Tuning) { // With these even a release is large.
		t.Flow.Whole, t.Flow.Piece, t.Flow.Ahead, t.Flow.Trivial, t.Flow.Remembered = 4, 4, 16, 3, 60
	}})
	a, c := s.node(), s.node()
	s.place(a)
	value := strings.Repeat("v", 200)
	s.result(submit(a, 0, put("k", value)))
	first, second := submit(c, 0, get("k"), put("k", value)), submit(c, 0, get("k"), put("k", value))
	require.True(t, s.Until(time.Second, func() bool { return first.finished() && second.finished() }))
	require.NoError(t, errors.Join(first.Err, second.Err))
}

func TestARetryOfACallWhoseResultsWereDroppedIsNotToldThatItFailed(t *testing.T) {
	s, a, _, c := pairAndSpare(t)
	s.result(submit(a, 0, put("big", strings.Repeat("v", 5<<20))))
	ran := s.dropIf(&c.Endpoint, func(frame []byte) bool { return wire.KindOf(frame) == wire.KindResponses && !holds(a, "big") })
	call := submit(c, 0, get("big"), remove("big"))
	s.await("the call has run", ran.struck)
	silent := s.dropIf(&a.Endpoint, func(frame []byte) bool { return wire.KindOf(frame) == wire.KindRequests })
	s.await("the results are dropped", func() bool { return len(a.Machine().Replica(0).AppendLedger(nil)) < 1000 })
	ran.mend()
	silent.mend()
	require.ErrorIs(t, s.outcome(call), kv.ErrOutcomeUnknown)
	require.ErrorIs(t, call.Err, kv.ErrForgotten)
}
