package core

import (
	"errors"
	"fmt"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/protocol/chain"
	"github.com/pushgrid/pushgrid/ring"
)

// parcel is a message that is yet to be delivered.
type parcel struct {
	from ring.ID
	wire.Message
}

// Receive takes a frame from another node, and keeps its bytes. Responses to any
// requests in it go to replyTo.
func (m *Machine) Receive(frame []byte, replyTo chain.Caller) {
	switch wire.KindOf(frame) {
	case wire.KindHeartbeat:
		m.count(m.hear(frame))
	case wire.KindLink:
		m.active = true
		m.count(m.links.Receive(frame, m.gather))
		m.deliverGathered()
		m.scheduleRehash()
	case wire.KindResponses, wire.KindPiecesToCaller:
		m.count(m.router.Receive(frame))
	case wire.KindParts:
		m.count(m.watcher.Receive(frame))
	default:
		m.Serve(frame, replyTo, true)
	}
}

// Serve takes a frame of requests, of their pieces, or of interests.
func (m *Machine) Serve(frame []byte, replyTo chain.Caller, mayWrite bool) {
	if replyTo == chain.Itself {
		m.malformed++
		return
	}
	m.active = true
	switch wire.KindOf(frame) {
	case wire.KindPiecesToHead:
		m.count(wire.ReadPieces(frame, func(p wire.Piece) { m.chains.TakePiece(replyTo, p, mayWrite) }))
	case wire.KindInterests:
		m.count(m.feeds.Receive(replyTo, frame))
	default:
		m.count(m.chains.ServeFrame(replyTo, frame, mayWrite))
	}
}

func (m *Machine) count(err error) {
	if err != nil {
		m.malformed++
	}
}

// gather keeps a message of a frame, so that the memory for several can be read ahead.
func (m *Machine) gather(from ring.ID, msg wire.Message) {
	if m.gathered = append(m.gathered, parcel{from, msg}); len(m.gathered) == chain.WarmBatch {
		m.deliverGathered()
	}
}

func (m *Machine) deliverGathered() {
	if len(m.gathered) > 1 {
		for i := range m.gathered {
			m.chains.ExpectMessage(&m.gathered[i].Message)
		}
		m.chains.Warm()
	}
	for _, p := range m.gathered {
		m.deliver(p.from, p.Message)
	}
	clear(m.gathered)
	m.gathered = m.gathered[:0]
}

// deliver hands a message to the part that it is for, if it is of the segment's
// present epoch. An earlier one is void: its sender will fold the change, and act on it.
func (m *Machine) deliver(from ring.ID, msg wire.Message) {
	if msg.Verb == wire.Ask || msg.Verb == wire.Report {
		m.exchangeFigures(from, msg)
		return
	}
	if msg.Verb == wire.Ended || msg.Verb == wire.Pause {
		m.stopIfUnread(from, m.runs.Receive(from, msg))
		return
	}
	if msg.Segment >= len(m.state.Segments) {
		m.malformed++
		return
	}
	switch epoch := m.state.Segments[msg.Segment].Epoch; {
	case msg.Epoch < epoch:
		return
	case msg.Epoch > epoch:
		m.parked[msg.Segment] = append(m.parked[msg.Segment], parcel{from, msg})
		return
	}
	switch msg.Verb {
	case wire.Replicate, wire.Ack:
		m.stopIfUnread(from, m.chains.Receive(from, msg))
	case wire.Offer, wire.Chunk, wire.Delta, wire.Complete, wire.Forward, wire.Overtake:
		if m.log.fault == nil { // A push replaces a copy.
			m.count(m.receiver.Receive(from, msg))
		}
	case wire.Have, wire.Accept, wire.Refuse:
		m.count(m.pusher.Receive(from, msg))
	case wire.Ready, wire.Confirm, wire.Outrun:
		m.handovers.Receive(from, msg)
	default:
		m.stopIfUnread(from, fmt.Errorf("it has the unknown verb %d", msg.Verb))
	}
}

// ErrUnreadable means that another member has sent what this one cannot read.
var ErrUnreadable = errors.New("cannot read a message")

// stopIfUnread ends the node's part. A lane sends nothing again that has arrived, so
// whatever follows from the message would otherwise wait for ever. The other owners
// go on without this one.
func (m *Machine) stopIfUnread(from ring.ID, cause error) {
	if cause != nil {
		m.malformed++
		m.fault = fmt.Errorf("%w from %s, which may run a newer version: %w", ErrUnreadable, m.state.Name(from), cause)
	}
}

func (m *Machine) unpark(segment int) {
	parcels := m.parked[segment]
	delete(m.parked, segment)
	for _, p := range parcels {
		if m.state.Live(p.from) {
			m.deliver(p.from, p.Message)
		}
	}
}

func (m *Machine) readLoopback() {
	messages := m.loopback
	m.loopback = nil
	for _, msg := range messages {
		m.deliver(m.node.ID, msg)
	}
}
