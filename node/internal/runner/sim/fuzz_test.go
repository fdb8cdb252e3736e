package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

// midPush is a grid caught in a move from [a b] to [a c], so that every part of a
// member has state to upset. It notes the last frame of each lane, to forge the next.
type midPush struct {
	*story
	last map[lane]uint64
}

type lane struct {
	from, to *sim.Endpoint
	kind     wire.Lane
}

// stopAt takes the move up to the first message with a verb. Its story has no
// checks at the end: a member that lies can break any promise, but must crash nobody.
func stopAt(t *testing.T, verb wire.Verb) *midPush {
	m := &midPush{newStory(t, sim.Setup{}), map[lane]uint64{}}
	moving, reached := false, false
	m.drops = append(m.drops, func(from, to *sim.Endpoint, frame []byte) bool {
		reached = reached || moving && carries(frame, verb)
		if h, _, err := wire.ReadLink(frame); err == nil && !reached && h.Flags&wire.LinkData != 0 {
			m.last[lane{from, to, h.Lane}] = h.Seq
		}
		return reached && wire.KindOf(frame) == wire.KindLink
	})
	a, b, c := m.node(), m.node(), m.node()
	m.place(a, b)
	m.fill(a, 3)
	moving = true
	m.aim(a, c)
	m.await("the move has come so far", func() bool { return reached })
	m.Run(time.Millisecond)
	m.drops = nil
	return m
}

// forge gives a member the next frame of a lane, with this payload.
func (m *midPush) forge(from, to *sim.Node, payload []byte) {
	frame := make([]byte, wire.LinkHeaderSize)
	h := wire.LinkHeader{From: id(from), To: id(to), Lane: wire.Bulk, Flags: wire.LinkData}
	h.Seq = m.last[lane{&from.Endpoint, &to.Endpoint, h.Lane}] + 1
	h.Put(frame)
	to.Machine().Receive(append(frame, payload...), "forger")
}

var stops = []wire.Verb{wire.Offer, wire.Accept, wire.Chunk, wire.Complete, wire.Ready, wire.Forward, wire.Confirm}

func FuzzAMemberSurvivesAnyMessage(f *testing.F) {
	record := (&wire.Record{Marks: wire.MarkFence}).Encode([]kv.Change{{Key: []byte("k")}})
	for stop := range stops {
		for _, verb := range append([]wire.Verb{wire.Replicate, wire.Ack, wire.Delta, wire.Have, wire.Refuse, wire.Outrun}, stops...) {
			for ends, body := range [][]byte{nil, record, {1}, {0, 1, 2}, record, {2}} {
				f.Add(uint8(stop), uint8(ends), uint8(verb), uint64(ends), body)
			}
		}
	}
	f.Fuzz(func(t *testing.T, stop, ends, verb uint8, number uint64, body []byte) {
		m := stopAt(t, stops[int(stop)%len(stops)])
		from, to := m.Nodes[ends%3], m.Nodes[(ends%3+1+ends/3%2)%3]
		message := wire.Message{Verb: wire.Verb(verb), Epoch: m.segment().Epoch, Number: number, Body: body}
		m.forge(from, to, message.Append(nil))
		m.Run(time.Second)
		requireSurvives(t, to)
	})
}

func FuzzAMemberSurvivesAnyFrame(f *testing.F) {
	for _, op := range []kv.Op{get("k"), increment("k"), {Kind: kv.Scan, Segment: 7}, {Kind: kv.Clear}, {}} {
		f.Add((&wire.Request{ID: wire.CallID{Session: 1, Born: 1}, Ops: wire.AppendOps(nil, []kv.Op{op})}).Append(nil))
	}
	f.Add((&wire.Response{Number: 1}).Append(nil))
	f.Add((&wire.Heartbeat{}).Frame())
	f.Add((&wire.Message{Verb: wire.Offer, Segment: 1}).Append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		m := stopAt(t, wire.Complete)
		for i, n := range m.Nodes {
			n.Machine().Receive(data, "forger")
			m.forge(m.Nodes[(i+2)%3], n, data)
		}
		m.Run(time.Second)
		for _, n := range m.Nodes {
			requireSurvives(t, n)
		}
	})
}

// requireSurvives lets a node stop only for a message on a lane that it cannot read.
func requireSurvives(t *testing.T, n *sim.Node) {
	t.Helper()
	if n.Machine() == nil {
		require.ErrorIs(t, n.Exit, core.ErrUnreadable)
	}
}

func TestAMemberThatCannotReadARecordStopsAndItsChainGoesOn(t *testing.T) {
	for name, message := range map[string]wire.Message{
		"an unknown verb": {Verb: 255},
		"an unknown mark": {Verb: wire.Replicate, Body: []byte{1 << 7}},
		"a splice of no entry": {Verb: wire.Replicate, Body: new(wire.Record).Encode([]kv.Change{
			{Spliced: true, Key: []byte("absent")},
		})},
		"a splice that cuts too much": {Verb: wire.Replicate, Body: new(wire.Record).Encode([]kv.Change{
			{Spliced: true, Key: []byte("key0"), Value: kv.Splices{}.Add(0, 41, nil)},
		})},
	} {
		t.Run(name, func(t *testing.T) {
			m := stopAt(t, wire.Complete)
			a, b := m.Nodes[0], m.Nodes[1]
			message.Epoch, message.Number = m.segment().Epoch, b.Machine().Replica(0).Seq()+1
			m.forge(a, b, message.Append(nil))
			require.ErrorIs(t, b.Machine().Fault(), core.ErrUnreadable)

			b.Crash()
			m.do(a, put("k", "new"))
			m.expectFilled(a, 3)
		})
	}
}

func TestWhatCannotBeReadIsCountedAndDropped(t *testing.T) {
	for name, payload := range map[string]func(epoch uint64) []byte{
		"half a message": func(uint64) []byte { return []byte{byte(wire.Chunk), 0} },
		"an unknown segment": func(epoch uint64) []byte {
			return (&wire.Message{Verb: wire.Ack, Segment: 1, Epoch: epoch}).Append(nil)
		},
		"an offer unasked": func(epoch uint64) []byte {
			return (&wire.Message{Verb: wire.Offer, Epoch: epoch, Body: []byte{0}}).Append(nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := stopAt(t, wire.Complete)
			a, c := m.Nodes[0], m.Nodes[2]
			m.forge(a, c, payload(m.segment().Epoch))
			for kind := range wire.KindTable + 2 {
				c.Machine().Receive([]byte{byte(kind), 0xff}, "forger")
			}
			require.EqualValues(t, wire.KindTable+3, status(c).Counters.Malformed)

			m.awaitChain(a, c)
			m.expectFilled(c, 3)
		})
	}
}
