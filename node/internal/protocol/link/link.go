// Package link turns core NATS, which may drop any message, into ordered and
// flow-controlled lanes between pairs of incarnations. A lane loses nothing for as
// long as both are live, so the protocols above it retry only when an epoch changes.
//
// Messages are batched by what has queued up between two calls of Flush. Nothing is
// sent twice on a guess: a sender that hears no acknowledgement asks what is missing.
package link

import (
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/ring"
)

const (
	// Window bounds the unacknowledged bytes of a lane that does not adapt, and so what
	// NATS has to buffer.
	Window = 1 << 20
	// A frame that a message has stretched past largestFrame is cut into pieces.
	largestFrame = 512 << 10
	pieceSize    = 192 << 10
	// ackBytes of unacknowledged input earn an acknowledgement of their own. Less
	// waits for a frame going the other way, or for the next tick.
	ackBytes = 128 << 10

	pollAfter  = 100 * time.Millisecond
	stuckAfter = 500 * time.Millisecond
)

// Outgoing is a frame that is to be published to a member, on the connection for Lane.
type Outgoing struct {
	To   ring.ID
	Lane wire.Lane
	Data []byte
}

// Links holds the lanes of one incarnation.
type Links struct {
	self  ring.ID
	now   time.Duration
	peers map[ring.ID]*[wire.Lanes]lane
	// all has every lane in a fixed order, and busy those with something to send.
	all, busy      []*lane
	spare          [wire.Lanes][][]byte
	spareBytes     [wire.Lanes]int
	paused, adapts bool
}

// New returns the links of self, which has no peers yet.
func New(self ring.ID) *Links { return &Links{self: self, peers: map[ring.ID]*[wire.Lanes]lane{}} }

// Advance sets the monotonic time for the methods that follow.
func (ls *Links) Advance(now time.Duration) { ls.now = now }

// SetPeers opens lanes to the given members, and abandons those to any others.
func (ls *Links) SetPeers(ids []ring.ID) {
	peers := make(map[ring.ID]*[wire.Lanes]lane, len(ids))
	ls.all = nil
	for _, id := range ids {
		lanes := ls.peers[id]
		if lanes == nil {
			lanes = new([wire.Lanes]lane)
			for kind := range wire.Lanes {
				lanes[kind] = lane{links: ls, peer: id, kind: kind}
			}
		}
		peers[id] = lanes
		for kind := range lanes {
			ls.all = append(ls.all, &lanes[kind])
		}
	}
	ls.peers = peers
	ls.busy = slices.DeleteFunc(ls.busy, func(l *lane) bool { return peers[l.peer] == nil })
}

// Send queues m, with its body and number from fill if that is not nil. A message
// to anyone but a peer is dropped. A long body is kept, and must not be changed.
func (ls *Links) Send(to ring.ID, kind wire.Lane, m wire.Message, fill wire.Filler) {
	if lanes := ls.peers[to]; lanes != nil {
		lanes[kind].write(&m, fill)
	}
}

// Backlog returns the bytes on a lane that the peer has not acknowledged, and
// whether it has stopped acknowledging them.
func (ls *Links) Backlog(to ring.ID, kind wire.Lane) (bytes int, stuck bool) {
	lanes := ls.peers[to]
	if lanes == nil {
		return 0, true
	}
	l := &lanes[kind]
	return l.queued + len(l.open), l.queued > 0 && ls.now-l.progressed > stuckAfter
}

// Adapt has the windows of the bulk lanes follow their paths, once every peer
// acknowledges timed frames at once. It cannot be undone.
func (ls *Links) Adapt(peersCan bool) { ls.adapts = ls.adapts || peersCan }

// BulkWindow returns how many bytes the bulk lane to a peer may have in flight at present.
func (ls *Links) BulkWindow(to ring.ID) int {
	if lanes := ls.peers[to]; lanes != nil {
		return lanes[wire.Bulk].limit()
	}
	return 0
}

// Receive takes a KindLink frame, and visits the messages that it completes.
func (ls *Links) Receive(frame []byte, visit func(from ring.ID, m wire.Message)) error {
	h, payload, err := wire.ReadLink(frame)
	lanes := ls.peers[h.From]
	if err != nil || lanes == nil || h.To != ls.self {
		return err
	}
	l := &lanes[h.Lane]
	l.acknowledged(h)
	if payload, err = l.accept(h, payload); err != nil {
		return err
	}
	return wire.ReadMessages(payload, func(m wire.Message) {
		m.Buffer = wire.LinkHeaderSize + cap(payload)
		visit(h.From, m)
	})
}

// PauseBulk withholds acknowledgements on the bulk lanes, which stops their senders
// within a window.
func (ls *Links) PauseBulk(paused bool) {
	if ls.paused == paused {
		return
	}
	ls.paused = paused
	for _, l := range ls.all {
		l.owe(0)
	}
}

// Tick acknowledges what no frame has, and asks after what nobody has acknowledged.
func (ls *Links) Tick() {
	idle := true
	for _, l := range ls.all {
		idle = idle && l.queued == 0
		if l.queued == 0 && ls.now-l.progressed > forgetAfter {
			l.window = nil
		}
		switch {
		case l.sent > 0 && ls.now-max(l.progressed, l.polled) >= pollAfter:
			l.polled = ls.now
			l.owe(wire.LinkPoll)
		case l.told < l.received:
			l.owe(0)
		}
	}
	if idle {
		clear(ls.spare[wire.Bulk:])
		clear(ls.spareBytes[wire.Bulk:])
	}
}

// Pending reports whether Flush has something to send.
func (ls *Links) Pending() bool { return len(ls.busy) > 0 }

// Flush emits what may be sent now. A frame's bytes are reused once the peer has
// acknowledged it.
func (ls *Links) Flush(emit func(Outgoing)) {
	for _, l := range ls.busy {
		l.listed = false
		l.flush(emit)
	}
	ls.busy = ls.busy[:0]
}

// buffer returns an empty frame with room for its header.
func (ls *Links) buffer(kind wire.Lane) []byte {
	if last := len(ls.spare[kind]) - 1; last >= 0 {
		b := ls.spare[kind][last]
		ls.spare[kind] = slices.Delete(ls.spare[kind], last, last+1)
		ls.spareBytes[kind] -= cap(b)
		return b[:wire.LinkHeaderSize]
	}
	return make([]byte, wire.LinkHeaderSize, 512)
}

func (ls *Links) recycle(l *lane, b []byte) {
	if kind := l.kind; ls.spareBytes[kind]+cap(b) <= 2*max(Window, l.limit()) {
		ls.spareBytes[kind] += cap(b)
		ls.spare[kind] = append(ls.spare[kind], b)
	}
}
