package link

import (
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/ring"
)

// largestMessage leaves room for a record with a call's changes and its results.
const largestMessage = 3 * kv.MaxCallSize

// lane is both directions of one stream with one peer.
type lane struct {
	links  *Links
	peer   ring.ID
	kind   wire.Lane
	listed bool

	// open is the frame being filled. The sealed ones are numbered from acked+1, and
	// the first sent of them are on their way.
	open           []byte
	sealed         []frame
	acked          uint64
	sent           int
	queued, flying int
	progressed     time.Duration
	polled         time.Duration
	// window is nil unless the lane adapts and is in use. Of the frames in flight, timing
	// are timed, and untimed bytes follow the last of those.
	window          *window
	timing, untimed int

	// received is the last frame taken in order, and told the last acknowledged.
	received, told uint64
	untold         int
	gapTold        bool
	partial        []byte
	owing          bool
	owed           wire.LinkFlags
}

type frame struct {
	// A piece of a long message is copied into data only when it is first sent.
	data  []byte
	piece []byte
	flags wire.LinkFlags
	sends int
	// A timed frame was first sent at sentAt, which made flying bytes in flight.
	sentAt time.Duration
	flying int
}

func (f *frame) size() int {
	if f.data == nil {
		return wire.LinkHeaderSize + len(f.piece)
	}
	return len(f.data)
}

func (l *lane) list() {
	if !l.listed {
		l.listed = true
		l.links.busy = append(l.links.busy, l)
	}
}

// owe notes that the peer is to be sent a header, with these flags.
func (l *lane) owe(flags wire.LinkFlags) {
	l.owing, l.owed = true, l.owed|flags
	l.list()
}

func (l *lane) write(m *wire.Message, fill wire.Filler) {
	if l.open == nil {
		l.open = l.links.buffer(l.kind)
		l.list()
	}
	switch {
	case fill != nil:
		l.open = m.AppendFilled(l.open, fill)
	case len(m.Body) <= largestFrame:
		l.open = m.Append(l.open)
	default:
		l.enqueue(frame{data: m.AppendUpToBody(l.open), flags: wire.LinkData | wire.LinkMore})
		l.enqueuePieces(m.Body)
		l.open = nil
		l.list()
	}
	if len(l.open) >= wire.FrameSize {
		l.seal()
	}
}

func (l *lane) seal() {
	if len(l.open) <= largestFrame {
		l.enqueue(frame{data: l.open, flags: wire.LinkData})
	} else {
		l.enqueuePieces(l.open[wire.LinkHeaderSize:])
	}
	l.open = nil
}

func (l *lane) enqueuePieces(payload []byte) {
	for piece := range slices.Chunk(payload, pieceSize) {
		l.enqueue(frame{piece: piece, flags: wire.LinkData | wire.LinkMore})
	}
	l.sealed[len(l.sealed)-1].flags = wire.LinkData
}

func (l *lane) enqueue(f frame) {
	if l.queued == 0 {
		l.progressed = l.links.now
	}
	l.sealed = append(l.sealed, f)
	l.queued += f.size()
}

// limit returns how many bytes may be in flight.
func (l *lane) limit() int {
	switch {
	case l.window != nil:
		return l.window.size
	case l.adapts():
		return firstWindow
	}
	return Window
}

func (l *lane) adapts() bool { return l.kind == wire.Bulk && l.links.adapts }

func (l *lane) flush(emit func(Outgoing)) {
	if l.open != nil && l.queued < l.limit() {
		l.seal()
	}
	for ; l.sent < len(l.sealed) && l.flying < l.limit(); l.sent++ {
		// An earlier send may still be reading the frame, so only the first writes to it.
		if l.sealed[l.sent].sends == 0 {
			l.finishNext()
		}
		f := &l.sealed[l.sent]
		f.sends++
		l.flying += len(f.data)
		emit(Outgoing{l.peer, l.kind, f.data})
	}
	if l.owing && (l.owed != 0 || l.told < l.ackable()) {
		header, via := make([]byte, wire.LinkHeaderSize), wire.Control
		if l.owed&wire.LinkPoll != 0 {
			via = l.kind // A poll must not overtake the frames that it asks about.
		}
		l.stamp(header, l.owed, l.acked+uint64(l.sent))
		emit(Outgoing{l.peer, via, header})
	}
	l.owing, l.owed = false, 0
}

// finishNext readies the next frame for its first send.
func (l *lane) finishNext() {
	if l.adapts() {
		if l.window == nil {
			l.window = newWindow()
		}
		l.cutNext(l.window.largestPayload())
		l.timeNext()
	}
	f := &l.sealed[l.sent]
	if f.data == nil {
		f.data, f.piece = append(l.links.buffer(l.kind), f.piece...), nil
	}
	l.stamp(f.data, f.flags, l.acked+uint64(l.sent)+1)
}

// cutNext leaves the next frame a payload of at most size.
func (l *lane) cutNext(size int) {
	f := l.sealed[l.sent]
	payload := f.piece
	if f.data != nil {
		payload = f.data[wire.LinkHeaderSize:]
	}
	if len(payload) > size {
		l.sealed = slices.Replace(l.sealed, l.sent, l.sent+1,
			frame{piece: payload[:size], flags: wire.LinkData | wire.LinkMore}, frame{piece: payload[size:], flags: f.flags})
		l.queued += wire.LinkHeaderSize
	}
}

// timeNext makes the next frame a timed one, if one is due.
func (l *lane) timeNext() {
	f := &l.sealed[l.sent]
	if l.untimed += f.size(); l.timing == 0 || l.untimed >= l.window.stride() {
		f.flags, f.sentAt, f.flying = f.flags|wire.LinkTimed, l.links.now, l.flying+f.size()
		l.timing, l.untimed = l.timing+1, 0
	}
}

func (l *lane) stamp(data []byte, flags wire.LinkFlags, seq uint64) {
	l.told, l.untold = l.ackable(), 0
	h := wire.LinkHeader{From: l.links.self, To: l.peer, Lane: l.kind, Flags: flags, Seq: seq, Ack: l.told}
	h.Put(data)
}

func (l *lane) paused() bool { return l.kind == wire.Bulk && l.links.paused }

func (l *lane) ackable() uint64 {
	if l.paused() {
		return l.told
	}
	return l.received
}

// acknowledged takes what a header says about the frames sent to the peer.
func (l *lane) acknowledged(h wire.LinkHeader) {
	if h.Ack < l.acked || h.Ack-l.acked > uint64(len(l.sealed)) {
		return
	}
	done := int(h.Ack - l.acked)
	for i, f := range l.sealed[:done] {
		l.queued -= f.size()
		if i < l.sent {
			l.flying -= len(f.data)
		}
		if f.sends == 1 {
			l.links.recycle(l, f.data)
		}
		if f.flags&wire.LinkTimed != 0 {
			// Of a frame that was sent again, nobody knows which copy has arrived.
			if l.timing--; f.sends == 1 {
				l.window.measure(f.sentAt, l.links.now, f.flying)
			}
		}
	}
	if done > 0 {
		l.sealed = slices.Delete(l.sealed, 0, done)
		l.acked, l.sent, l.progressed = h.Ack, max(0, l.sent-done), l.links.now
	}
	if h.Flags&wire.LinkGap != 0 {
		l.sent, l.flying = 0, 0
	}
	if l.sent < len(l.sealed) || l.open != nil {
		l.list()
	}
}

// accept takes what a frame brings, and returns the whole messages that are next in order.
func (l *lane) accept(h wire.LinkHeader, payload []byte) ([]byte, error) {
	switch data := h.Flags&wire.LinkData != 0; {
	case h.Flags&wire.LinkPoll != 0:
		l.answer(h.Seq > l.received)
	case !data || h.Seq <= l.received:
	case h.Seq > l.received+1:
		if !l.gapTold {
			l.answer(true)
		}
	default:
		l.received, l.gapTold = h.Seq, false
		if l.untold += len(payload); l.untold >= ackBytes || h.Flags&wire.LinkTimed != 0 {
			l.owe(0)
		}
		return l.assemble(payload, h.Flags&wire.LinkMore != 0)
	}
	return nil, nil
}

// answer tells the peer how far its frames have arrived, even if it has been told before.
func (l *lane) answer(gap bool) {
	switch {
	case l.paused():
	case gap:
		l.gapTold = true
		l.owe(wire.LinkGap)
	default:
		l.told = 0
		l.owe(0)
	}
}

func (l *lane) assemble(payload []byte, more bool) ([]byte, error) {
	if l.partial == nil && !more {
		return payload, nil
	}
	if len(l.partial) > largestMessage {
		l.partial = nil
		return nil, wire.ErrMalformed
	}
	if l.partial == nil {
		l.partial = make([]byte, 0, len(payload)+int(min(wire.Missing(payload), largestMessage)))
	}
	if len(l.partial)+len(payload) > cap(l.partial) {
		l.partial = slices.Grow(l.partial, len(l.partial)+len(payload))
	}
	if l.partial = append(l.partial, payload...); more {
		return nil, nil
	}
	whole := l.partial
	l.partial = nil
	return whole, nil
}
