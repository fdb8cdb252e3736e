package sim_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

func TestASpliceIsAppliedOnceOnEitherSideOfAPushsCursor(t *testing.T) {
	const keys, filler = 12, "some bytes to begin with"
	slowPushes := func(t *core.Tuning) { t.Push.Rate, t.LeafSize = 1000, sim.TinyLeaves }
	for name, tc := range map[string]struct {
		stores, returns bool
		cold            float64
	}{
		"pages":       {},
		"cold pages":  {stores: true, cold: 0.9},
		"deltas":      {stores: true, returns: true},
		"cold deltas": {stores: true, returns: true, cold: 0.9},
	} {
		t.Run(name, func(t *testing.T) {
			s := tell(t, sim.Setup{Tune: slowPushes, Cold: tc.cold})
			a, b := s.join(s.AddNode(tc.stores)), s.AddNode(tc.stores)
			for i := range keys {
				s.say(a, fmt.Sprint("SET key", i), filler)
			}
			if s.say(a, "RPUSH list", members(40)...); tc.returns {
				s.join(b).Crash()
				s.awaitChain(a)
				s.say(a, "RPUSH list", members(40)...)
			}
			// A misfit would have the push refused and made again, which would hide it.
			refusals, forwarded := s.delay(wire.Refuse, b, a), 0
			s.drops = append(s.drops, func(_, _ *sim.Endpoint, frame []byte) bool {
				if m := b.Machine(); m != nil && carries(frame, wire.Forward) && b.Stored() > 0 && !s.segment().Chain.Has(id(b)) {
					forwarded++
				}
				return false
			})
			b.Start()
			rounds := 0
			for ; rounds == 0 || !s.Settled(); rounds++ {
				for i := range keys {
					s.say(a, fmt.Sprint("APPEND key", i, " +"))
				}
				s.say(a, "LMOVE list list LEFT RIGHT")
				s.Run(20 * time.Millisecond)
				require.False(t, refusals.struck())
			}
			require.Greater(t, forwarded, 3*keys)
			s.CheckCopies()
			s.CheckTrees()
			s.leave(a)
			for i := range keys {
				require.Equal(t, filler+strings.Repeat("+", rounds), string(s.say(b, fmt.Sprint("GET key", i)).Bytes))
			}
		})
	}
}

func TestOnlyTheEditOfALargeStringTravels(t *testing.T) {
	s, a, b, c := pairAndSpare(t)
	noise := make([]byte, medium)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	s.say(a, "SET large", string(noise))
	records, answers := s.volume(&a.Endpoint, &b.Endpoint), s.volume(&a.Endpoint, &c.Endpoint)
	for _, command := range []string{
		"APPEND large tail", "SETRANGE large 1 edit", "EXPIRE large 100", "PERSIST large", "SETBIT large 0 1",
		"BITFIELD large SET u8 0 33 INCRBY u4 100000 1", "GETBIT large 7", "BITCOUNT large", "GETRANGE large 0 4",
	} {
		s.say(c, command)
		require.Less(t, *records+*answers, medium/32, command)
	}
	s.leave(a)
	require.Equal(t, "!edit", string(s.say(c, "GETRANGE large 0 4").Bytes))
	require.Equal(t, "tail", string(s.say(c, "GETRANGE large -4 -1").Bytes))
}

func TestNoSpliceIsWrittenInFormat1(t *testing.T) {
	s := tell(t, sim.Setup{})
	s.Outdated = true
	a, b := s.node(), s.node()
	s.place(a, b)
	changes := 0
	s.dropIf(&b.Endpoint, func(frame []byte) bool {
		if _, payload, err := wire.ReadLink(frame); err == nil {
			_ = wire.ReadMessages(payload, func(m wire.Message) { // Only records matter.
				rec, _ := wire.ReadRecord(m.Body)
				for c := range rec.Changes() {
					changes++
					require.False(t, c.Spliced && m.Verb == wire.Replicate)
				}
			})
		}
		return false
	})
	const text = "long enough for an edit to be the shorter"
	s.say(a, "SET s", text)
	s.say(a, "APPEND s !")
	s.say(a, "EXPIRE s 100")
	require.Equal(t, 3, changes)
	require.Equal(t, text+"!", string(s.say(b, "GET s").Bytes))
}

func TestARecordThatHasWaitedAndDoesNotFitStopsItsMember(t *testing.T) {
	m := stopAt(t, wire.Complete)
	a, b := m.Nodes[0], m.Nodes[1]
	record := func(ahead uint64, c kv.Change) wire.Message {
		number := b.Machine().Replica(0).Seq() + ahead
		return wire.Message{Verb: wire.Replicate, Epoch: m.segment().Epoch, Number: number, Body: new(wire.Record).Encode([]kv.Change{c})}
	}
	second, first := record(2, kv.Change{Spliced: true, Key: []byte("key0")}), record(1, kv.Removal(kv.Deleted, 0, []byte("key0")))
	m.forge(a, b, first.Append(second.Append(nil)))
	require.ErrorIs(t, b.Machine().Fault(), core.ErrUnreadable)
}

func TestAHeadRefusesATransactionsPartThatDoesNotFit(t *testing.T) {
	s := openBank(t, false)
	unlocks := s.commitHalfway()
	var unlock kv.Op
	s.drops = append([]func(_, _ *sim.Endpoint, frame []byte) bool{func(_, _ *sim.Endpoint, frame []byte) bool {
		_ = wire.ReadRequests(frame, func(q wire.Request) { // Other frames have no operations.
			if ops, _ := wire.ReadOps(nil, q.Ops); len(ops) > 0 && ops[0].Kind == kv.Unlock {
				unlock = kv.Op{Kind: kv.Unlock, Segment: ops[0].Segment, Version: ops[0].Version}
			}
		})
		return false
	}}, s.drops...)
	s.await("the part is sent again", func() bool { return unlock.Kind == kv.Unlock })
	edit := kv.Change{Spliced: true, Key: []byte(y)}
	for _, misfit := range [][]kv.Change{
		{{Spliced: true, Key: []byte(y), Value: kv.Splices{}.Add(0, 2, nil)}},
		{{Spliced: true, Key: []byte("{c}absent")}},
		{kv.Removal(kv.Deleted, 0, []byte(y)), edit},
	} {
		unlock.Value = new(wire.Record).Encode(misfit)
		require.ErrorIs(t, s.outcome(s.aside(s.c, unlock)), kv.ErrInvalid)
	}
	unlocks.mend()
	s.rest()
	s.expect(s.a, "1", "1", "0")
}

func TestATransactionNeedsRoomForWhatASpliceLeaves(t *testing.T) {
	s := tell(t, sim.Setup{Segments: 2, MaxMemory: 4000})
	a, b := s.node(memoryOf(1<<20)), s.node()
	s.view(owners(a), owners(b))
	s.settle()
	s.say(a, "SET d", strings.Repeat("v", 3000))
	s.Run(time.Second)
	require.NotEqual(t, s.SegmentOf([]byte("b")), s.SegmentOf([]byte("d")))
	require.NoError(t, s.outcome(s.give(a, []string{"INCR", "b"}, []string{"APPEND", "d", "edit"})))
	require.ErrorIs(t, s.outcome(s.give(a, []string{"INCR", "b"}, []string{"SETRANGE", "d", "5000", "edit"})), kv.ErrFull)
}
