package link_test

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/protocol/link"
	"github.com/pushgrid/pushgrid/ring"
)

const (
	mbit      = 1_000_000 / 8
	tick      = 50 * time.Millisecond
	chunkSize = 20 << 10
)

// path is a link with one queue, over which pushers send to b as fast as their windows
// allow. Acknowledgements come back with the same delay, but meet no queue.
type path struct {
	t     *testing.T
	rate  int
	delay time.Duration
	// jitter bounds a further delay of acknowledgements, which keep their order.
	jitter, lastAck time.Duration
	rand            *rand.Rand
	chunk           []byte

	now, busyUntil, nextTick time.Duration
	pushers                  []ring.ID
	links                    map[ring.ID]*link.Links
	arrivals                 []arrival

	// Since the last call of run: each pusher's bytes that have arrived, and the queue that
	// each frame has met.
	delivered map[ring.ID]int
	queues    []time.Duration
}

type arrival struct {
	at time.Duration
	link.Outgoing
}

func newPath(t *testing.T, rate int, delay time.Duration, pushers int) *path {
	p := &path{t: t, rate: rate, delay: delay, chunk: make([]byte, chunkSize), links: map[ring.ID]*link.Links{b: link.New(b)}}
	p.rand = rand.New(rand.NewPCG(1, 0))
	for range pushers {
		p.addPusher()
	}
	return p
}

func (p *path) addPusher() {
	id := ring.ID{1, byte(len(p.pushers))}
	p.pushers, p.links[id] = append(p.pushers, id), link.New(id)
	p.links[id].SetPeers([]ring.ID{b})
	p.links[id].Adapt(true)
	p.links[b].SetPeers(p.pushers)
}

// run returns the share of the path's rate that the pushes reach in a span of time.
func (p *path) run(span time.Duration) (use float64) {
	p.delivered, p.queues = map[ring.ID]int{}, nil
	for end := p.now + span; p.now < end; {
		if len(p.arrivals) == 0 || p.nextTick < p.arrivals[0].at {
			p.now, p.nextTick = p.nextTick, p.nextTick+tick
			for _, id := range append([]ring.ID{b}, p.pushers...) {
				p.step(id, (*link.Links).Tick)
			}
			continue
		}
		next := p.arrivals[0]
		p.now, p.arrivals = next.at, p.arrivals[1:]
		p.step(next.To, func(ls *link.Links) {
			require.NoError(p.t, ls.Receive(next.Data, func(from ring.ID, m wire.Message) {
				require.Len(p.t, m.Body, len(p.chunk))
				p.delivered[from] += len(m.Body)
				use += float64(len(m.Body)) / float64(p.rate) / span.Seconds()
			}))
		})
	}
	return use
}

// requireQueue wants half of the frames to meet a shorter queue than limit, and nine in
// ten one that is shorter than twice that.
func (p *path) requireQueue(limit time.Duration) {
	p.t.Helper()
	slices.Sort(p.queues)
	require.Less(p.t, p.queues[len(p.queues)/2], limit)
	require.Less(p.t, p.queues[len(p.queues)*9/10], 2*limit)
}

func (p *path) step(id ring.ID, input func(*link.Links)) {
	ls := p.links[id]
	ls.Advance(p.now)
	input(ls)
	for backlog, _ := ls.Backlog(b, wire.Bulk); id != b && backlog < ls.BulkWindow(b); backlog, _ = ls.Backlog(b, wire.Bulk) {
		ls.Send(b, wire.Bulk, wire.Message{Body: p.chunk}, nil)
	}
	ls.Flush(func(f link.Outgoing) {
		left := p.now
		if f.Data = bytes.Clone(f.Data); f.To == b {
			p.busyUntil = max(p.busyUntil, p.now) + time.Duration(len(f.Data))*time.Second/time.Duration(p.rate)
			left, p.queues = p.busyUntil, append(p.queues, p.busyUntil-p.now)
		} else if p.jitter > 0 {
			left = max(left+time.Duration(p.rand.Int64N(int64(p.jitter))), p.lastAck)
			p.lastAck = left
		}
		i, _ := slices.BinarySearchFunc(p.arrivals, left+p.delay+1, func(a arrival, at time.Duration) int { return cmp.Compare(a.at, at) })
		p.arrivals = slices.Insert(p.arrivals, i, arrival{left + p.delay, f})
	})
}

func TestAPushFillsAPathAndKeepsItsQueueShort(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		mbits, pushers int
		delay, queue   time.Duration
	}{
		"near":                     {1000, 1, ms / 10, 5 * ms},
		"long":                     {1000, 1, 10 * ms, 5 * ms},
		"long, with three pushers": {1000, 3, 10 * ms, 5 * ms},
		"long, with many pushers":  {1000, 11, 10 * ms, 7 * ms},
		"longer":                   {250, 1, 40 * ms, 15 * ms},
		"thin":                     {20, 3, 10 * ms, 20 * ms},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPath(t, c.mbits*mbit, c.delay, c.pushers)
			p.run(max(40*c.delay, 100*ms))
			use := p.run(max(100*c.delay, 200*ms))
			assert.Greater(t, use, 0.9)
			p.requireQueue(c.queue)
			assert.Len(t, p.delivered, c.pushers)
		})
	}
}

func TestAWindowOpensWithinTwelveRoundTrips(t *testing.T) {
	for _, jitter := range []time.Duration{0, 2 * time.Millisecond} {
		for _, pushers := range []int{1, 3} {
			p := newPath(t, 1000*mbit, 10*time.Millisecond, pushers)
			p.jitter = jitter
			p.run(240 * time.Millisecond)
			assert.Greater(t, p.run(time.Second), 0.9, "%d pushers, with a jitter of %v", pushers, jitter)
		}
	}
}

func TestDelaysThatAPushDoesNotCauseDoNotStarveIt(t *testing.T) {
	for _, delay := range []time.Duration{100 * time.Microsecond, 10 * time.Millisecond} {
		p := newPath(t, 1000*mbit, delay, 3)
		p.jitter = 10 * time.Millisecond
		use := p.run(2 * time.Second)
		assert.Greater(t, use, 0.8, "with a delay of %v", delay)
	}
}

// A lease lasts 700 ms from when it is asked for, and is asked for every 200 ms.
func TestAVeryThinPathStillCarriesHeartbeatsInTime(t *testing.T) {
	for _, size := range []int{chunkSize, 1 << 20} {
		p := newPath(t, mbit, 10*time.Millisecond, 3)
		p.chunk = make([]byte, size)
		use := p.run(2 * time.Minute)
		assert.Greater(t, use, 0.8)
		assert.Less(t, slices.Max(p.queues), 500*time.Millisecond)
	}
}

func TestAWindowFollowsAPathThatChanges(t *testing.T) {
	for name, change := range map[string]func(*path){
		"longer":  func(p *path) { p.delay *= 5 },
		"shorter": func(p *path) { p.delay /= 5 },
		"wider":   func(p *path) { p.rate *= 5 },
		"thinner": func(p *path) { p.rate /= 5 },
		"shared":  (*path).addPusher,
	} {
		t.Run(name, func(t *testing.T) {
			p := newPath(t, 100*mbit, 5*time.Millisecond, 1)
			p.run(time.Second)
			change(p)
			p.run(5 * time.Second)
			use := p.run(time.Second)
			assert.Greater(t, use, 0.9)
			p.requireQueue(15 * time.Millisecond)
			assert.Len(t, p.delivered, len(p.pushers))
		})
	}
}
