package rehash

import (
	"slices"

	"github.com/pushgrid/pushgrid/bus/wire"
)

// Writes have outrun a push when the records that it forwards leave its pages no turn
// on the lane. From then until the handover the head admits only as many bytes of
// writes as the pusher allows: half of what the lane delivers, or all of it while the
// lane has time to spare. So the writers slow down but go on, and the push ends.

// maxBacklog is the backlog, beyond the window, at which writes are taken to be outrunning a receiver.
const maxBacklog = 8 << 20

// idleAllowance is for a lane so idle that its window says nothing of its path.
const idleAllowance = 1 << 20

// noteForwarded counts a record that h has forwarded behind a backlog.
func (p *Pusher) noteForwarded(h *push, size, backlog int) {
	h.forwarded += int64(size)
	behind := backlog > h.outlet.window+maxBacklog || h.phase == pushStreaming && h.forwarded > max(maxBacklog, h.replica.Bytes())
	if behind && !h.outrun {
		h.outrun, h.outlet.outrun = true, append(h.outlet.outrun, h)
		p.allow(h, 0)
	}
}

// shareDelivered allows the writes that o's lane has made room for since the last call.
func (p *Pusher) shareDelivered(o *outlet) {
	backlog, _ := p.host.Backlog(o.to)
	delivered := o.backlog - backlog
	if o.backlog = backlog; backlog >= o.window/2 {
		delivered /= 2
	}
	if delivered > 0 {
		p.share(o, delivered)
	}
}

// Tick keeps writes slowed for the pushes that they have outrun, unless a receiver is
// stuck. An empty lane delivers nothing, so it is allowed at least a window's worth instead.
func (p *Pusher) Tick() {
	for _, o := range p.outlets {
		switch backlog, stuck := p.host.Backlog(o.to); {
		case stuck:
			o.letWritesGo()
		case backlog < min(p.limits.Turn, o.window/2):
			p.share(o, max(o.window, min(p.limits.Window, idleAllowance)))
		default:
			p.share(o, 0)
		}
	}
}

func (o *outlet) letWritesGo() {
	for _, h := range o.outrun {
		h.outrun = false
	}
	o.outrun = nil
}

// share divides so many bytes of writes among o's segments that have been outrun.
func (p *Pusher) share(o *outlet, bytes int) {
	o.outrun = slices.DeleteFunc(o.outrun, func(h *push) bool { return h.phase == pushVoid })
	for _, h := range o.outrun {
		p.allow(h, bytes/len(o.outrun))
	}
}

// allow adds to the writes that h can forward, and tells the head how many more all
// of the segment's pushes can.
func (p *Pusher) allow(h *push, bytes int) {
	h.allowed = min(h.allowed+bytes, maxBacklog)
	pushes, least := p.pushes[h.segment], h.allowed
	for _, other := range pushes {
		if other.outrun {
			least = min(least, other.allowed)
		}
	}
	for _, other := range pushes {
		other.allowed = max(other.allowed-least, 0)
	}
	head := p.host.State().Segments[h.segment].Chain.Head()
	p.host.Send(head, wire.Message{Verb: wire.Outrun, Segment: h.segment, Epoch: h.epoch, Number: uint64(least)})
}
