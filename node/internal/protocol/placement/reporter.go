package placement

import (
	"bytes"
	"time"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/protocol/chain"
	"github.com/pushgrid/pushgrid/ring"
)

// Reporter sends one member's figures to those that propose views. It sends nothing
// while they stay the same.
type Reporter struct {
	host     Host
	chains   *chain.Set
	interval time.Duration

	// calls has each segment's calls a minute, over the interval that ended at counted.
	calls   []uint64
	counted time.Duration

	// body was last sent, by the incarnation from, to these members.
	body []byte
	from ring.ID
	to   [2]ring.ID
	// capacity is as last reported, and room the most that there has been since.
	capacity, room int64
}

// NewReporter returns a reporter of the copies in chains.
func NewReporter(host Host, chains *chain.Set, limits Limits) *Reporter {
	return &Reporter{host: host, chains: chains, interval: limits.Interval}
}

// Tick reports if an interval has passed, or there is somebody new to tell.
func (r *Reporter) Tick() {
	s, elapsed := r.host.State(), r.host.Now()-r.counted
	if r.calls == nil {
		r.calls = make([]uint64, len(s.Segments))
	}
	if to := proposers(s); measured(s) && (to != r.to || r.from != r.host.ID()) {
		r.body, r.from, r.to = nil, r.host.ID(), to
		r.report(false)
	}
	if elapsed < r.interval {
		return
	}
	r.counted += elapsed
	for segment := range r.calls {
		r.calls[segment] = 0
		if replica := r.chains.Replica(segment); replica != nil {
			r.calls[segment] = uint64(float64(replica.TakeCalls()) / elapsed.Minutes())
		}
	}
	r.report(false)
}

// WatchRoom reports at once, and at each further step, as the last quarter of the
// member's room goes. Writes can take it well within an interval.
func (r *Reporter) WatchRoom() {
	const steps = 64
	room := r.chains.Store.Room()
	if r.room = max(r.room, room); room < r.capacity/4 && r.room-room > r.capacity/steps {
		r.report(true)
	}
}

// Answer sends the figures as they are now to a member that has asked for them.
func (r *Reporter) Answer(to ring.ID) {
	r.host.Send(to, wire.Message{Verb: wire.Report, Body: r.figures().Append(nil)})
	r.body = nil // The next report is to replace them, even if it is like the last.
}

func (r *Reporter) report(crowded bool) {
	f := r.figures()
	f.Crowded, r.capacity, r.room = crowded, f.Capacity, r.chains.Store.Room()
	body := f.Append(nil)
	if bytes.Equal(body, r.body) {
		return
	}
	r.body = body
	for _, id := range r.to {
		if id != (ring.ID{}) {
			r.host.Send(id, wire.Message{Verb: wire.Report, Body: body})
		}
	}
}

func (r *Reporter) figures() *wire.Figures {
	f, held := &wire.Figures{}, int64(0)
	for c := range r.chains.Owned {
		f.Segments = append(f.Segments, wire.SegmentFigures{Segment: c.Segment, Bytes: uint64(c.Bytes), CallsPerMinute: r.callsOn(c.Segment)})
		held += c.Bytes
	}
	f.Capacity = max(r.chains.Store.Capacity(), held)
	return f
}

func (r *Reporter) callsOn(segment int) uint64 {
	if segment >= len(r.calls) {
		return 0
	}
	return r.calls[segment]
}

// Capacity returns how many bytes of entries the member could hold when it last looked.
func (r *Reporter) Capacity() int64 { return r.capacity }

// Calls returns how many calls a second the member ran in the last interval.
func (r *Reporter) Calls() float64 {
	var calls uint64
	for _, c := range r.calls {
		calls += c
	}
	return perSecond(calls)
}

func perSecond(perMinute uint64) float64 { return float64(perMinute) / time.Minute.Seconds() }
