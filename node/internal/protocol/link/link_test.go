package link_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/protocol/link"
	"github.com/pushgrid/pushgrid/ring"
)

var a, b = ring.ID{0xa}, ring.ID{0xb}

// pair is two members' links, and the frames on their way between them.
type pair struct {
	t     *testing.T
	rand  *rand.Rand
	now   time.Duration
	links map[ring.ID]*link.Links
	// loss, duplication and delay are chances for each frame in each round.
	loss, duplication, delay float64
	flying                   []link.Outgoing
	frames, bytes            int
	// sent and received count the messages of each stream.
	sent, received map[stream]uint64
}

type stream struct {
	from ring.ID
	lane wire.Lane
}

func newPair(t *testing.T, seed uint64) *pair {
	p := &pair{
		t: t, rand: rand.New(rand.NewPCG(seed, 0)), links: map[ring.ID]*link.Links{a: link.New(a), b: link.New(b)},
		sent: map[stream]uint64{}, received: map[stream]uint64{},
	}
	p.links[a].SetPeers([]ring.ID{b})
	p.links[b].SetPeers([]ring.ID{a})
	return p
}

func body(number uint64, size int) []byte { return bytes.Repeat([]byte{byte(number)}, size) }

// send queues a message that says which it is, and how large.
func (p *pair) send(from, to ring.ID, lane wire.Lane, size int) {
	number := p.sent[stream{from, lane}]
	p.sent[stream{from, lane}]++
	p.links[from].Send(to, lane, wire.Message{Segment: int(lane), Epoch: uint64(size), Number: number, Body: body(number, size)}, nil)
}

func (p *pair) receive(from ring.ID, m wire.Message) {
	s := stream{from, wire.Lane(m.Segment)}
	require.Equal(p.t, p.received[s], m.Number, "a message is lost, repeated or out of order")
	require.True(p.t, bytes.Equal(body(m.Number, int(m.Epoch)), m.Body), "a message is damaged")
	p.received[s]++
}

// round lets one tick pass.
func (p *pair) round() {
	p.now += 50 * time.Millisecond
	for _, id := range []ring.ID{a, b} {
		p.links[id].Advance(p.now)
		p.links[id].Tick()
		p.links[id].Flush(func(f link.Outgoing) {
			p.frames, p.bytes, f.Data = p.frames+1, p.bytes+len(f.Data), bytes.Clone(f.Data)
			p.flying = append(p.flying, f)
		})
	}
	p.flying = slices.DeleteFunc(p.flying, func(f link.Outgoing) bool {
		if p.rand.Float64() < p.delay {
			return false
		}
		if p.rand.Float64() >= p.loss {
			require.NoError(p.t, p.links[f.To].Receive(f.Data, p.receive))
		}
		return p.rand.Float64() >= p.duplication
	})
}

func (p *pair) rounds(n int) {
	for range n {
		p.round()
	}
}

func (p *pair) backlog(from, to ring.ID) (total int) {
	for lane := range wire.Lanes {
		queued, _ := p.links[from].Backlog(to, lane)
		total += queued
	}
	return total
}

// drain requires all that was sent to arrive, and to be acknowledged.
func (p *pair) drain() {
	for end := p.now + time.Hour; p.backlog(a, b)+p.backlog(b, a) > 0; p.round() {
		require.Less(p.t, p.now, end, "a lane is stuck")
	}
	require.Equal(p.t, p.sent, p.received)
}

func TestEachMessageArrivesOnceAndInOrder(t *testing.T) {
	for seed := range uint64(10) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			p := newPair(t, seed)
			p.links[a].Adapt(seed%2 == 0)
			p.loss, p.duplication, p.delay = p.rand.Float64()/2, p.rand.Float64()/3, p.rand.Float64()/2
			for range 400 {
				ends, size := []ring.ID{a, b, a}[p.rand.IntN(2):], p.rand.IntN(100)
				if p.rand.IntN(50) == 0 {
					size = p.rand.IntN(2 * link.Window)
				}
				p.send(ends[0], ends[1], wire.Lane(p.rand.IntN(2)), size)
				p.links[ends[1]].PauseBulk(p.rand.IntN(4) == 0)
				p.rounds(p.rand.IntN(2))
			}
			p.links[a].PauseBulk(false)
			p.links[b].PauseBulk(false)
			p.drain()
		})
	}
}

func TestWhatHasQueuedUpSharesAFrame(t *testing.T) {
	p := newPair(t, 0)
	for range 400 {
		p.send(a, b, wire.Control, 10)
	}
	p.round()
	require.Equal(t, 1, p.frames)
	p.drain()
}

func TestASilentPeerIsSentOneWindowAndNothingTwice(t *testing.T) {
	p := newPair(t, 0)
	p.loss = 1
	p.send(a, b, wire.Bulk, 8*link.Window)
	p.rounds(100)
	require.InDelta(t, link.Window, p.bytes, link.Window/4)
	_, stuck := p.links[a].Backlog(b, wire.Bulk)
	require.True(t, stuck)

	p.loss = 0
	p.drain()
}

func TestAPausedReceiverStopsPushesButNotWrites(t *testing.T) {
	p := newPair(t, 0)
	p.links[b].PauseBulk(true)
	for range 100 {
		p.send(a, b, wire.Bulk, link.Window/10)
		p.send(a, b, wire.Control, link.Window/10)
	}
	p.rounds(100)
	require.EqualValues(t, 100, p.received[stream{a, wire.Control}])
	require.LessOrEqual(t, p.received[stream{a, wire.Bulk}], uint64(12))

	p.links[b].PauseBulk(false)
	p.drain()
}

func TestAMessageWaitsUntilItsReceiverKnowsTheSender(t *testing.T) {
	p := newPair(t, 0)
	p.links[b].SetPeers(nil)
	p.send(a, b, wire.Control, 10)
	p.rounds(10)
	require.Empty(t, p.received)

	p.links[b].SetPeers([]ring.ID{a})
	p.drain()
}

func TestALaneToAFormerPeerIsAbandoned(t *testing.T) {
	p := newPair(t, 0)
	p.send(a, b, wire.Control, 10)
	p.links[a].SetPeers(nil)
	p.send(a, b, wire.Control, 10)
	p.rounds(10)
	require.Zero(t, p.frames)
}
