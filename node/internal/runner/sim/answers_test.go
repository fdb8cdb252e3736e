package sim_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

func TestLastOwnerAnswersAWriteItself(t *testing.T) {
	s, a, b, c := pairAndSpare(t)
	acks := s.delay(wire.Ack, b, a)
	write := begin(c, put("k", "new"))
	require.True(t, s.Until(moment, write.answered))

	read := begin(a, get("k"))
	s.waits(read, moment, "the head cannot know yet which value to show")
	acks.mend()
	require.Equal(t, "new", string(s.result(read).Value))
}

func TestLastOwnerAnswersItsOwnClientWithoutTheBus(t *testing.T) {
	s, _, b, _ := pairAndSpare(t)
	s.drop(wire.KindResponses)
	s.do(b, put("k", "new"))
}

func TestTheHeadAnswersAWriteThatAnEpochOvertakes(t *testing.T) {
	s, a, b, c := pairAndSpare(t)
	records := s.delay(wire.Replicate, a, b)
	write := begin(c, put("k", "new"))
	s.await("the record is held up", records.struck)

	s.drop(wire.KindRequests) // so no retry can fetch the answer
	s.aim(a, c)
	s.Run(moment)
	records.mend()
	require.NoError(t, s.outcome(write))
}

func TestTheHeadAnswersAWriteToAStoredSegment(t *testing.T) {
	s := tell(t, sim.Setup{})
	a, b := s.storeNode(), s.node()
	s.place(a, b)
	a.Stalled = true
	s.waits(begin(b, put("k", "new")), moment, "a write is answered that a crash would take back")
}
