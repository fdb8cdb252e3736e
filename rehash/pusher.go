package rehash

import (
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/ring"
)

const (
	// A member has fewOffers segments on their way to another or, if those would not
	// fill the path, up to maxOffers.
	fewOffers, maxOffers = 16, 256
	// refusalPause is how long a receiver without room is left alone.
	refusalPause = 250 * time.Millisecond
)

// Limits shapes the flow of a member's pushes.
type Limits struct {
	// Chunk is the size of a chunk, and Turn how much is read for one peer while calls wait.
	Chunk, Turn int
	// Window is the backlog, over all receivers, at which no more chunks are made even
	// if their paths could take them.
	Window int
	// Rate bounds the bytes of chunks a second, unless it is 0.
	Rate int64
}

// Pusher sends the segments of which a member is LAST_OWNER to their new owners.
//
// It takes no snapshot. It walks the live copy in order of position, and forwards
// each record that it applies on the same ordered lane. A page is therefore either
// sent after a write, and contains it, or before it, and is followed by it.
type Pusher struct {
	host   Host
	limits Limits
	// pushes holds each segment's, from the moment it is due until its epoch ends.
	pushes   map[int][]*push
	outlets  []*outlet
	view     uint64
	attempts uint64

	allowance  int64
	refilled   time.Duration
	bytesTotal int64
}

type pushPhase uint8

const (
	pushQueued pushPhase = iota
	pushOffered
	pushStreaming
	pushComplete
	pushVoid
)

// push takes one segment to one receiver, at one epoch.
type push struct {
	outlet  *outlet
	replica Source
	segment int
	epoch   uint64

	phase   pushPhase
	attempt uint64
	// size is the copy's when it was offered.
	size   int64
	cursor kv.Position
	// have numbers the fingerprints of the receiver's old copy, if it has one.
	have      map[uint64]int
	listed    int
	forwarded int64
	// Once writes have outrun the push, allowed is what it has room for and has not
	// yet told the head.
	outrun  bool
	allowed int
}

// outlet is all that goes to one receiver.
type outlet struct {
	to ring.ID
	// Segments that lack copies wait in urgent, and go first.
	urgent, waiting []*push
	active          []*push
	// window is the backlog at which no more chunks are made.
	window      int
	pausedUntil time.Duration
	progress    admin.Push

	// outrun has the pushes whose writes are slowed. backlog is the lane's as last
	// seen, with all that has been streamed since.
	outrun  []*push
	backlog int
	// sinceChunk counts the bytes of the records forwarded since the last chunk.
	sinceChunk int
}

// NewPusher returns a pusher with nothing to do.
func NewPusher(host Host, limits Limits) *Pusher {
	return &Pusher{host: host, limits: limits, pushes: map[int][]*push{}}
}

// Reconcile brings the pushes of a segment into line with the state.
func (p *Pusher) Reconcile(segment int) {
	s := p.host.State()
	g := &s.Segments[segment]
	receivers, old := PushSet(s, g, p.host.ID()), p.pushes[segment]
	if len(old) > 0 && old[0].epoch == g.Epoch && len(receivers) > 0 {
		return
	}
	for _, h := range old {
		h.phase = pushVoid
	}
	delete(p.pushes, segment)
	for _, to := range receivers {
		h := &push{outlet: p.outlet(to), replica: p.host.Source(segment), segment: segment, epoch: g.Epoch}
		p.pushes[segment] = append(p.pushes[segment], h)
		if len(g.Chain) < len(g.Target) {
			h.outlet.urgent = append(h.outlet.urgent, h)
		} else {
			h.outlet.waiting = append(h.outlet.waiting, h)
		}
	}
}

// outlet returns the outlet for a new push. The first under a view starts the counts afresh.
func (p *Pusher) outlet(to ring.ID) *outlet {
	s := p.host.State()
	if p.view != s.View {
		p.view = s.View
		p.outlets = slices.DeleteFunc(p.outlets, func(o *outlet) bool { return !s.Live(o.to) })
		for _, o := range p.outlets {
			o.progress = admin.Push{To: o.progress.To}
		}
	}
	i := slices.IndexFunc(p.outlets, func(o *outlet) bool { return o.to == to })
	if i < 0 {
		i = len(p.outlets)
		p.outlets = append(p.outlets, &outlet{to: to, progress: admin.Push{To: s.Name(to)}})
	}
	return p.outlets[i]
}

// Receive takes a receiver's answer to an offer.
func (p *Pusher) Receive(from ring.ID, m wire.Message) error {
	pushes := p.pushes[m.Segment]
	i := slices.IndexFunc(pushes, func(h *push) bool {
		return h.outlet.to == from && h.attempt == m.Number && (h.phase == pushOffered || m.Verb == wire.Refuse)
	})
	if i < 0 {
		return nil
	}
	h, o := pushes[i], pushes[i].outlet
	switch m.Verb {
	case wire.Have:
		return h.noteHave(m.Body)
	case wire.Accept:
		h.phase, o.progress.Blocked = pushStreaming, ""
	default:
		o.progress.Blocked, o.pausedUntil = string(m.Body), p.host.Now()+refusalPause
		h.requeue()
	}
	return nil
}

func (h *push) requeue() {
	o := h.outlet
	*h = push{outlet: o, replica: h.replica, segment: h.segment, epoch: h.epoch}
	same := func(other *push) bool { return other == h }
	o.active, o.outrun = slices.DeleteFunc(o.active, same), slices.DeleteFunc(o.outrun, same)
	o.waiting = append(o.waiting, h)
}

// Forward passes on a record that the member has just applied.
func (p *Pusher) Forward(segment int, seq uint64, record []byte) {
	for _, h := range p.pushes[segment] {
		if h.cursor == 0 {
			continue // Every page is still to come.
		}
		backlog, stuck := p.host.Backlog(h.outlet.to)
		if backlog > h.outlet.window+maxBacklog && stuck {
			h.requeue() // Neither memory nor writes are to pay for a frozen receiver.
			continue
		}
		p.stream(h, wire.Message{Verb: wire.Forward, Number: seq, Body: record}, nil)
		h.outlet.sinceChunk += len(record)
		if wire.IsFence(record) { // Writes wait for it.
			p.host.Send(h.outlet.to, wire.Message{Verb: wire.Overtake, Segment: segment, Epoch: h.epoch, Number: seq, Body: record})
		}
		if !stuck {
			p.noteForwarded(h, len(record), backlog)
		}
	}
}

// Busy reports whether any segment is to be pushed, or awaits its handover.
func (p *Pusher) Busy() bool { return len(p.pushes) > 0 }

// BytesSent returns the bytes of all chunks sent so far.
func (p *Pusher) BytesSent() int64 { return p.bytesTotal }

// Progress describes the pushes under the latest view that needed any.
func (p *Pusher) Progress() []admin.Push {
	all := []admin.Push{}
	for _, o := range p.outlets {
		progress := o.progress
		for _, h := range slices.Concat(o.urgent, o.waiting, o.active) {
			if h.phase < pushComplete {
				progress.SegmentsLeft++
				progress.BytesLeft += int64(float64(h.replica.Bytes()) * float64(kv.End-h.cursor) / float64(kv.End))
			}
		}
		if progress.SegmentsLeft == 0 {
			progress.Blocked = ""
		}
		if progress.SegmentsLeft+progress.SegmentsDone > 0 {
			all = append(all, progress)
		}
	}
	return all
}
