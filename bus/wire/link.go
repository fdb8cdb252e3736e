package wire

import "github.com/pushgrid/pushgrid/ring"

// Lane is one of the ordered streams between a pair of members.
type Lane uint8

// The lanes. Control has a connection of its own, so that neither a push, on Bulk, nor
// a large record, on Large, delays a small write. Large is used from format 2 on.
const (
	Control Lane = iota
	Bulk
	Large
	Lanes
)

// LinkFlags qualify a LinkHeader.
type LinkFlags uint8

// The flags of a LinkHeader.
const (
	// LinkData says that the frame has a payload, and is number Seq of its lane.
	LinkData LinkFlags = 1 << iota
	// LinkMore says that the payload goes on in the next frame.
	LinkMore
	// LinkPoll asks whether all frames up to Seq have arrived.
	LinkPoll
	// LinkGap asks for all frames after Ack to be sent again.
	LinkGap
	// LinkTimed asks for the frame to be acknowledged at once, from format 2 on.
	LinkTimed
)

// LinkHeader starts a KindLink frame. The payloads of a lane are a run of Messages.
type LinkHeader struct {
	From, To ring.ID
	Lane     Lane
	Flags    LinkFlags
	// Ack is the last frame that the sender has received in the other direction.
	Seq, Ack uint64
}

// LinkHeaderSize is fixed, so that a frame can be filled before its header is known.
const LinkHeaderSize = 3 + 2*len(ring.ID{}) + 2*8

// Put writes h over the first LinkHeaderSize bytes of frame.
func (h *LinkHeader) Put(frame []byte) {
	frame = append(frame[:0], byte(KindLink), byte(h.Lane), byte(h.Flags))
	AppendFixed(AppendFixed(append(append(frame, h.From[:]...), h.To[:]...), h.Seq), h.Ack)
}

// ReadLink decodes a KindLink frame.
func ReadLink(frame []byte) (h LinkHeader, payload []byte, err error) {
	r := openFrame(frame, KindLink)
	h = LinkHeader{Lane: Lane(r.Byte()), Flags: LinkFlags(r.Byte()), From: r.id(), To: r.id(), Seq: r.Fixed(), Ack: r.Fixed()}
	if h.Lane >= Lanes {
		r.fail()
	}
	payload = r.Rest()
	return h, payload, r.Err()
}
