package wire

import "encoding/binary"

// Verb says what a Message is, and so what its Number and Body mean.
type Verb uint8

// Along a chain.
const (
	// Replicate passes on the Record in Body, whose sequence number is Number. If it
	// names an Asker, LAST_OWNER is to answer that.
	Replicate Verb = iota + 1
	// Ack says that every later owner has the records up to Number.
	Ack
)

// From a pusher to a receiver.
const (
	// Offer begins attempt Number at a push. Body has the segment's size.
	Offer Verb = iota + 16
	// Chunk has the exported pages from the previous position up to position Number.
	Chunk
	// Delta takes the place of a Chunk when the receiver has an old copy.
	Delta
	// Complete follows the last chunk. The copy is now at sequence number Number,
	// and Body has the calls that it remembers.
	Complete
	// Forward passes on a Record that the pusher has applied, like Replicate.
	Forward
	// Overtake repeats the Forward of a fence on the control lane, ahead of other
	// segments' chunks. It counts only if the receiver has all records before it.
	Overtake
)

// From a receiver to a pusher, in answer to attempt Number.
const (
	// Have lists fingerprints of the entries in the receiver's old copy.
	Have Verb = iota + 32
	// Accept starts the chunks.
	Accept
	// Refuse gives a reason in Body.
	Refuse
)

// To a segment's head.
const (
	// Ready says that a receiver has caught up.
	Ready Verb = iota + 48
	// Confirm says that a receiver has the fence with sequence number Number.
	Confirm
	// Outrun says that writes are outrunning a push. Number is how many more bytes of
	// them the head may admit.
	Outrun
)

// Between a member and one that proposes views, from format 2. These are about no
// segment, and hold at any epoch.
const (
	// Ask asks for a Report.
	Ask Verb = iota + 64
	// Report has the sender's Figures in Body.
	Report
)

// About runs. These too need format 2, and hold at any epoch.
const (
	// Ended says that the sender's runs before Number have ended, but for those in Body,
	// each given as its distance from Number.
	Ended Verb = iota + 80
	// Pause asks a member to begin no run for a while.
	Pause
)

// Message is what one member tells another about a segment at one epoch.
type Message struct {
	Verb    Verb
	Segment int
	Epoch   uint64
	Number  uint64
	Body    []byte
	Asker   Asker
	// Buffer is the size of the buffer in which Body arrived. It is not sent.
	Buffer int
}

// Asker is an attempt at a call, and the subject on which it awaits its Response.
// The zero value is nobody.
type Asker struct {
	Subject string
	Attempt uint8
}

// Append appends m to the payload of a lane.
func (m *Message) Append(dst []byte) []byte { return append(m.AppendUpToBody(dst), m.Body...) }

// AppendUpToBody appends all of m but its body, which has to follow.
func (m *Message) AppendUpToBody(dst []byte) []byte {
	return binary.LittleEndian.AppendUint32(m.appendHead(dst), uint32(len(m.Body)))
}

// Filler appends a message's body where it is to be sent from, which saves a copy,
// and returns the message's number.
type Filler func(dst []byte) (extended []byte, number uint64)

// AppendFilled is like Append, but takes the body and the number from fill.
func (m *Message) AppendFilled(dst []byte, fill Filler) []byte {
	dst = append(m.appendHead(dst), 0, 0, 0, 0)
	body := len(dst)
	dst, number := fill(dst)
	binary.LittleEndian.PutUint64(dst[body-12:], number)
	binary.LittleEndian.PutUint32(dst[body-4:], uint32(len(dst)-body))
	return dst
}

func (m *Message) appendHead(dst []byte) []byte {
	dst = AppendUint(AppendUint(append(dst, byte(m.Verb)), uint64(m.Segment)), m.Epoch)
	if m.Verb == Replicate {
		dst = append(AppendUint(append(dst, m.Asker.Attempt), uint64(len(m.Asker.Subject))), m.Asker.Subject...)
	}
	return AppendFixed(dst, m.Number)
}

// ReadMessages visits the messages in payload, up to the first that is malformed.
func ReadMessages(payload []byte, visit func(Message)) error {
	r := NewReader(payload)
	for r.More() {
		var m Message
		if m.Body = r.take(r.upToBody(&m)); !r.failed {
			visit(m)
		}
	}
	return r.Err()
}

// Missing returns how many bytes the last body in payload lacks.
func Missing(payload []byte) int64 {
	for r := NewReader(payload); r.More(); {
		size := r.upToBody(new(Message))
		if missing := int64(size) - int64(len(r.rest)); missing > 0 {
			return missing
		}
		r.take(size)
	}
	return 0
}

func (r *Reader) upToBody(m *Message) (bodySize uint64) {
	m.Verb, m.Segment, m.Epoch = Verb(r.Byte()), r.Index(), r.Uint()
	if m.Verb == Replicate {
		m.Asker = Asker{Attempt: r.Byte(), Subject: string(r.Bytes())}
	}
	m.Number = r.Fixed()
	if size := r.take(4); size != nil {
		return uint64(binary.LittleEndian.Uint32(size))
	}
	return 0
}
