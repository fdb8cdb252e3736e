package route

import (
	"maps"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/ring"
)

// window bounds the unanswered bytes sent to one head. One call may exceed it.
const window = 8 << 20

// head is a node to which calls have been sent.
type head struct {
	id    ring.ID
	heard time.Duration
	// queue holds flights to be framed, and some that have since gone elsewhere.
	queue    []*flight
	inFlight int
	listed   bool
}

// Outgoing is a KindRequests frame on its way to a head.
type Outgoing struct {
	To ring.ID
	// Writes says that the frame belongs on the head's write subject.
	Writes bool
	Data   []byte
}

// send makes a new attempt at f, or leaves it to wait if its segment has no head.
func (r *Router) send(f *flight) {
	r.release(f)
	id := r.table.Routes[f.segment].Head
	if id == (ring.ID{}) {
		r.stale, f.due = true, r.now+firstRetry
		return
	}
	h := r.heads[id]
	if h == nil {
		h = &head{id: id, heard: r.now - firstRetry}
		r.heads[id] = h
	}
	f.head = h
	if r.Local != nil && r.Local.ID() == id {
		r.attempt(f)
		r.Local.Serve(f.request)
		return
	}
	f.queued = true
	h.queue = append(h.queue, f)
	if !h.listed {
		h.listed = true
		r.busy = append(r.busy, h)
	}
}

// attempt readies f's request to be sent now.
func (r *Router) attempt(f *flight) {
	route, q := r.table.Routes[f.segment], &f.request
	if f.open == 0 { // No attempt can have been applied, so the call may be born again.
		q.ID.Born = max(uint64(r.Started+r.now.Milliseconds()), r.floor+1)
		q.Generation = route.Generation
	}
	q.ID.Oldest = r.bySegment[f.segment].first.request.ID.Number
	q.Epoch = route.Epoch
	q.Attempt = min(q.Attempt+1, lastAttempt)
	f.open |= 1 << q.Attempt
	f.queued = false
	f.due = r.now + f.patience + time.Duration(len(q.Ops))*slowestByte
	f.head.inFlight += len(q.Ops)
}

// release parts f from its head.
func (r *Router) release(f *flight) {
	if f.head != nil && !f.queued {
		f.head.inFlight -= len(f.request.Ops)
	}
	f.head, f.queued = nil, false
}

// Pending reports whether Flush may have something to send.
func (r *Router) Pending() bool { return len(r.busy) > 0 }

// Flush appends to frames the requests that have queued up, as far as each head's
// window allows. Responses open the windows, so it is to be called after them too.
// It reuses the buffers of any frames beyond the slice's length.
func (r *Router) Flush(frames []Outgoing) []Outgoing {
	busy := r.busy[:0]
	for _, h := range r.busy {
		frames = r.drain(h, frames)
		if h.listed = len(h.queue) > 0; h.listed {
			busy = append(busy, h)
		}
	}
	r.busy = busy
	return frames
}

func (r *Router) drain(h *head, frames []Outgoing) []Outgoing {
	// These are the frames being filled, if they are not negative.
	reads, writes := -1, -1
	taken := 0
	for ; taken < len(h.queue) && h.inFlight < window; taken++ {
		f := h.queue[taken]
		if f.head != h || !f.queued {
			continue
		}
		open := &reads
		if f.writes {
			open = &writes
		}
		if *open < 0 || len(frames[*open].Data) >= wire.FrameSize {
			*open, frames = len(frames), slices.Grow(frames, 1)[:len(frames)+1]
			frames[*open] = Outgoing{To: h.id, Writes: f.writes, Data: frames[*open].Data[:0]}
		}
		r.attempt(f)
		frames[*open].Data = f.request.Append(frames[*open].Data)
	}
	h.queue = slices.Delete(h.queue, 0, taken)
	return frames
}

func (r *Router) forgetIdleHeads() {
	maps.DeleteFunc(r.heads, func(_ ring.ID, h *head) bool {
		return h.inFlight == 0 && !h.listed && r.now-h.heard > time.Minute
	})
}
