package route

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/ring"
)

// Outgoing is a KindRequests or KindPiecesToHead frame on its way to a head.
type Outgoing struct {
	To ring.ID
	// Writes says that the frame belongs on the head's write subject.
	Writes bool
	Data   []byte
}

// send makes a new attempt at f, or leaves it to wait if its segment has no head.
func (r *Router) send(f *flight) {
	r.release(f)
	w := r.ways[f.segment]
	if w == nil {
		r.stale, f.due = true, r.now+firstRetry
		return
	}
	if f.path = &w.short; max(len(f.request.Ops), f.needs, f.call.Room) > r.Limits.Piece {
		f.path = &w.long
	}
	if !r.isLocal(f.path.head.id) {
		r.enqueue(f)
		return
	}
	q := r.attempt(f)
	q.Room = max(cmp.Or(f.call.Room, math.MaxInt32), f.needs)
	r.Local.Serve(q)
}

func (r *Router) isLocal(head ring.ID) bool { return r.Local != nil && r.Local.ID() == head }

// attempt returns f's request, to be sent now.
func (r *Router) attempt(f *flight) wire.Request {
	route, q := r.table.Routes[f.segment], &f.request
	if f.open == 0 { // No attempt can have been applied, so the call may be born again.
		q.ID.Born = max(uint64(r.Started+r.now.Milliseconds()), r.floor+1)
		q.Generation = route.Generation
	}
	q.ID.Oldest = r.listOf(f).first.request.ID.Number
	q.Epoch = route.Epoch
	q.Attempt = min(q.Attempt+1, lastAttempt)
	f.open |= 1 << q.Attempt
	f.queued, f.sent, f.due = false, r.now, r.now+f.pollTime+f.patience
	return *q
}

// remoteAttempt is attempt for a head in another process. It takes of the window.
func (r *Router) remoteAttempt(f *flight) wire.Request {
	q, room := r.attempt(f), r.roomFor(f)
	if r.table.Format >= 2 {
		q.Room = room
		size, h := len(q.Ops), f.path.head
		if size > r.Limits.Whole || size > r.Limits.Piece && (q.Attempt > 1 || 2*(h.unasked+size) > r.shareAt(h)) {
			q.Ops, q.Size, q.Segment = nil, size, f.segment
		}
		f.mayBeKept = f.mayBeKept || q.Size > 0 || room > r.Limits.Whole
	}
	if f.due += time.Duration(len(q.Ops)) * slowestByte; f.pollTime > 0 {
		return q // Idle waiters would fill the window.
	}
	// Of what goes in pieces, only so much is in flight.
	f.cost = len(q.Ops) + min(q.Size, r.Limits.Ahead) + min(room, r.Limits.Ahead)
	f.path.inFlight += f.cost
	r.inFlight += f.cost
	f.unasked = len(q.Ops)
	f.path.unasked += f.unasked
	f.path.head.unasked += f.unasked
	return q
}

// roomFor returns the room to keep for f's results. Too little costs a round trip, and
// too much keeps other calls out of the window. So a read gets a few times what reads
// have brought lately, and more while there are few calls.
func (r *Router) roomFor(f *flight) int {
	if f.needs > 0 {
		return f.needs
	}
	valueSize := min(max(4*r.valueSize, r.Limits.Window/4/len(r.flights)), r.Limits.Whole/2)
	room := kv.LikelyResultSize(f.call.Ops, valueSize)
	return min(room, cmp.Or(f.call.Room, room))
}

// inPieces reports whether f's head keeps track of it, for as long as it is asked after.
func (r *Router) inPieces(f *flight) bool {
	return r.table.Format >= 2 && (f.answer != nil || max(len(f.request.Ops), f.needs) > r.Limits.Whole)
}

// Pending reports whether Flush has something to send.
func (r *Router) Pending() bool {
	return r.sendable || len(r.splitsDue) > 0 || r.releaseDue || len(r.pieces) > 0
}

// Flush appends to frames the requests that have queued up, as far as the window
// allows, and the pieces that are due. It reuses the buffers of any frames beyond the
// slice's length.
func (r *Router) Flush(frames []Outgoing) []Outgoing {
	r.advanceSplits()
	if r.releaseDue {
		r.releaseResults()
	}
	if r.sendable {
		r.busy = slices.DeleteFunc(r.busy, func(h *head) bool {
			frames = r.drain(h, frames)
			return len(h.busy) == 0
		})
		r.sendable = false
	}
	return r.framePieces(frames)
}

func (r *Router) drain(h *head, frames []Outgoing) []Outgoing {
	// These are the frames being filled, if they are not negative.
	reads, writes := -1, -1
	h.busy = slices.DeleteFunc(h.busy, func(p *path) bool {
		taken := 0
		for ; taken < len(p.queue); taken++ {
			f := p.queue[taken]
			if f.path != p || !f.queued {
				continue
			}
			if !r.admits(f) {
				break
			}
			open := &reads
			if f.writes {
				open = &writes
			}
			if *open < 0 || len(frames[*open].Data) >= wire.FrameSize {
				*open, frames = len(frames), addFrame(frames, h.id, f.writes)
			}
			q := r.remoteAttempt(f)
			frames[*open].Data = q.Append(frames[*open].Data)
		}
		p.queue = slices.Delete(p.queue, 0, taken)
		return len(p.queue) == 0
	})
	return frames
}

func addFrame(frames []Outgoing, to ring.ID, writes bool) []Outgoing {
	last := len(frames)
	frames = slices.Grow(frames, 1)[:last+1]
	frames[last] = Outgoing{To: to, Writes: writes, Data: frames[last].Data[:0]}
	return frames
}
