package sim_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

// Were a to answer "absent" and die, b, whose clock is behind, would bring the key back.
func TestAReadCommitsAnExpiryBeforeItAnswers(t *testing.T) {
	s := tell(t, sim.Setup{})
	a, b := s.node(), s.node()
	s.place(a, b)
	op := put("k", "v")
	op.Expiry = kv.Expiry{Mode: kv.After, Millis: time.Hour.Milliseconds()}
	s.do(a, op)

	records := s.delay(wire.Replicate, a, b)
	a.Skew = 2 * time.Hour
	read := begin(a, get("k"))
	s.waits(read, moment, "a says that the key has expired while b still has it")

	records.mend()
	require.False(t, s.result(read).Found)
	a.Crash()
	s.expect(b, "k", absent)
}

func TestAReadWaitsForTheWriteThatItSees(t *testing.T) {
	for name, op := range map[string]kv.Op{"a put": put("k", "new"), "a delete": remove("k")} {
		t.Run(name, func(t *testing.T) {
			s := tell(t, sim.Setup{})
			a, b := s.node(), s.node()
			s.place(a, b)
			s.do(a, put("k", "old"))
			s.do(a, put("other", "v"))

			s.delay(wire.Replicate, a, b)
			begin(a, op)
			s.waits(begin(a, get("k")), moment, "a shows a write that its crash would undo")
			s.expect(a, "other", "v")
			a.Crash()
			s.expect(b, "k", "old")
		})
	}
}

func TestARetryAtANewHeadGetsTheFirstResult(t *testing.T) {
	s := tell(t, sim.Setup{})
	a, b, c, d := s.node(), s.node(), s.node(), s.node()
	s.place(a, b)
	call, mend := s.unanswered(increment("n"))

	s.place(c, d)
	mend()
	require.EqualValues(t, 1, s.result(call).Number)
	s.expect(c, "n", "1")
}

func TestARetryOfAForgottenCallIsNotAppliedAgain(t *testing.T) {
	for name, moves := range map[string]bool{"at the same head": false, "after a push": true} {
		t.Run(name, func(t *testing.T) {
			s := tell(t, sim.Setup{Owners: 1, Remember: time.Second})
			head, other := s.node(), s.node()
			s.place(head)
			call, mend := s.unanswered(increment("n"))
			s.Run(2 * time.Second)
			if moves {
				head = other
				s.place(head)
			}

			mend()
			require.ErrorIs(t, s.outcome(call), kv.ErrForgotten)
			require.ErrorIs(t, call.Err, kv.ErrOutcomeUnknown)
			s.expect(head, "n", "1")
		})
	}
}

func TestACallFromBeforeLostIsNotAppliedAgain(t *testing.T) {
	s := tell(t, sim.Setup{Owners: 1})
	a := s.node()
	call, mend := s.unanswered(increment("n"))

	s.restart(a)
	require.EqualValues(t, 1, s.segment().Generation)
	mend()
	require.ErrorIs(t, s.outcome(call), kv.ErrOutcomeUnknown)
	s.expect(a, "n", absent)
}

// keyIn returns a key of a segment.
func (s *story) keyIn(segment int, prefix string) string {
	for s.SegmentOf([]byte(prefix)) != segment {
		prefix += "x"
	}
	return prefix
}

// overfill has two heads each spend all the room of the last owner that they share.
func overfill(t *testing.T) (s *story, head, last *sim.Node) {
	s = tell(t, sim.Setup{Segments: 2})
	a, b, c := s.node(), s.node(), s.node(memoryOf(1000))
	s.view(owners(a, c), owners(b, c))
	s.settle()
	s.do(a, put(s.keyIn(0, "small"), "v"))
	s.Run(time.Second)

	value := strings.Repeat("v", 800)
	first, second := begin(a, put(s.keyIn(0, "k"), value)), begin(b, put(s.keyIn(1, "k"), value))
	s.result(first)
	s.result(second)
	s.Run(time.Second)
	return s, a, c
}

func TestALaterOwnerAppliesARecordEvenWhenFull(t *testing.T) {
	_, _, last := overfill(t)
	require.Greater(t, status(last).Memory.Used, status(last).Memory.Limit)
}

func TestAHeadRefusesOnBehalfOfTheFullestOwner(t *testing.T) {
	s, head, _ := overfill(t)
	err := s.outcome(begin(head, put(s.keyIn(0, "more"), "v")))
	require.ErrorIs(t, err, kv.ErrFull)
	require.ErrorIs(t, err, kv.ErrNotApplied)
}

func TestADeletePassesWhenAnOwnerIsFull(t *testing.T) {
	s, head, _ := overfill(t)
	require.True(t, s.do(head, remove(s.keyIn(0, "small"))).Applied)
}

func TestAHeadEvictsOnBehalfOfTheFullestOwner(t *testing.T) {
	s := tell(t, sim.Setup{Eviction: events.EvictLFU})
	a, b := s.node(), s.node(memoryOf(1000))
	s.place(a, b)

	for i := range 100 {
		s.do(a, put(numbered(i)))
		require.LessOrEqual(t, status(b).Memory.Used, int64(1100))
	}
	require.Positive(t, status(a).Counters.Evicted)
	require.Zero(t, status(b).Counters.Evicted)
	s.CheckCopies()
}
