package chain

import (
	"maps"
	"time"

	"github.com/pushgrid/pushgrid/bus/flow"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/ring"
)

// NATS disconnects a member for which too much is waiting. So the callers that send
// more than a trickle are each told their share of what may be on its way.

// sender is a caller that was last told of a share at a time.
type sender struct {
	share int
	told  time.Duration
}

// ServeFrame serves the requests in a frame.
func (s *Set) ServeFrame(from Caller, frame []byte, mayWrite bool) error {
	first, batch := true, s.expected.requests[:0]
	err := wire.ReadRequests(frame, func(q wire.Request) {
		if first && q.Room > 0 && len(frame)+q.Size > s.Limits.Trivial {
			s.tellShare(from, q.ID.Number)
		}
		if first, batch = false, append(batch, q); len(batch) == WarmBatch {
			batch = s.serveAll(from, batch, mayWrite)
		}
	})
	s.expected.requests = s.serveAll(from, batch, mayWrite)
	return err
}

// serveAll returns batch emptied.
func (s *Set) serveAll(from Caller, batch []wire.Request, mayWrite bool) []wire.Request {
	if segments := len(s.host.State().Segments); len(batch) > 1 && segments > 0 {
		for i := range batch {
			op := wire.FirstOp(batch[i].Ops)
			s.Expect(ring.SegmentOf(ring.Slot(op.Key), segments), &op)
		}
		s.Warm()
	}
	for _, q := range batch {
		s.Serve(from, q, mayWrite)
	}
	clear(batch)
	return batch[:0]
}

// tellShare keeps a caller up to date. It knows the head by an unanswered call's number.
func (s *Set) tellShare(to Caller, number uint64) {
	last, known := s.senders[to]
	senders := len(s.senders)
	if !known {
		senders++
	}
	share := max(s.Limits.Unasked/senders, 1)
	if !known || share < last.share*3/4 || s.host.Now()-last.told > flow.ShareLife/2 {
		s.senders[to] = sender{share, s.host.Now()}
		s.host.Respond(to, wire.Response{Number: number, Share: share})
	}
}

func (s *Set) forgetSenders() {
	maps.DeleteFunc(s.senders, func(_ Caller, last sender) bool { return s.host.Now()-last.told > flow.ShareLife })
}
