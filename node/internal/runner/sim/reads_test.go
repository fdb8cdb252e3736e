package sim_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

func TestALaterOwnerAnswersItsOwnClientsReads(t *testing.T) {
	s, a, b, _ := pairAndSpare(t)
	s.drop(wire.KindRequests)
	s.expect(b, "k", "old")
	s.do(a, put("k", "new"))
	s.expect(b, "k", "new")
	s.do(a, remove("k"))
	s.expect(b, "k", absent)
}

func TestALaterOwnerAnswersItsOwnClientsScans(t *testing.T) {
	s, a, b, _ := pairAndSpare(t)
	s.drop(wire.KindRequests)
	keys := func() (keys []string) {
		for _, e := range s.result(s.aside(b, kv.Op{Kind: kv.Scan, Number: 10})).Entries {
			keys = append(keys, string(e.Key))
		}
		return keys
	}
	s.do(a, put("new", "v"))
	s.do(a, remove("k"))
	require.Equal(t, []string{"new"}, keys())
}

func TestEntriesThatANodeReadsFromItsOwnCopyOutlastItsNextRead(t *testing.T) {
	s, a, _, _ := pairAndSpare(t)
	s.do(a, put("other", "new"))
	load := func(key string) []kv.Entry {
		return s.result(s.aside(a, kv.Op{Kind: kv.Load, Key: []byte(key)})).Entries
	}
	first, second := load("k"), load("other")
	require.Equal(t, []string{"old", "new"}, []string{string(first[0].Value), string(second[0].Value)})
}

func TestAScanWaitsForTheWriteThatItSees(t *testing.T) {
	for name, op := range map[string]kv.Op{"a put": put("new", "v"), "a delete": remove("k")} {
		t.Run(name, func(t *testing.T) {
			s, a, b, _ := pairAndSpare(t)
			s.delay(wire.Replicate, a, b)
			begin(a, op)
			s.waits(s.aside(a, kv.Op{Kind: kv.Scan, Number: 10}), moment, "a shows a write that its crash would undo")
		})
	}
}

func TestAHeadWaitsOutTheLeaseOfALaterOwner(t *testing.T) {
	s, a, b, _ := pairAndSpare(t)
	s.delay(wire.Replicate, a, b)
	write := begin(a, put("k", "new"))

	b.Lagging = true
	s.accuse(a, id(b))
	require.NoError(t, s.outcome(write))
	s.expect(b, "k", "new")
}

func TestALaterOwnerLeavesAMovingSegmentToTheHead(t *testing.T) {
	s, a, b, c := pairAndSpare(t)
	s.aim(a, c)
	s.await("b knows of the move", func() bool { return b.Machine().State().Segments[0].Moving() })
	b.Lagging = true
	s.awaitChain(a, c)
	s.do(a, put("k", "new"))
	s.expect(b, "k", "new")
}

func TestALaterOwnerLeavesAStoredSegmentToTheHead(t *testing.T) {
	s := tell(t, sim.Setup{})
	a, b := s.storeNode(), s.node()
	s.place(a, b)
	s.do(a, put("k", "old"))

	a.Stalled = true
	begin(a, put("k", "new"))
	s.await("b has the write", func() bool { return b.Machine().Replica(0).Seq() == a.Machine().Replica(0).Seq() })
	s.waits(begin(b, get("k")), moment, "b answers with a value that a crash would take back")
}
