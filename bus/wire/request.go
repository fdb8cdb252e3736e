package wire

import "github.com/pushgrid/pushgrid/bus/kv"

// CallID names a call, and stays the same however often the call is sent.
type CallID struct {
	// Session is random, and not 0. Number rises within it.
	Session, Number uint64
	// Oldest is the number of the session's oldest unfinished call in this segment.
	// The results of earlier ones may be forgotten.
	Oldest uint64
	// Born is the call's birth stamp. Stamps need only be comparable: no promise
	// depends on their being the right time.
	Born uint64
}

func (id *CallID) append(dst []byte) []byte {
	dst = AppendUint(AppendFixed(dst, id.Session), id.Number)
	return AppendUint(AppendUint(dst, id.Number-id.Oldest), id.Born)
}

func (r *Reader) callID() CallID {
	id := CallID{Session: r.Fixed(), Number: r.Uint()}
	age := r.Uint()
	id.Oldest, id.Born = id.Number-age, r.Uint()
	if id.Session == 0 || age > id.Number {
		r.fail()
	}
	return id
}

// Request is one attempt at a call. A KindRequests frame is a run of them.
type Request struct {
	ID      CallID
	Attempt uint8
	// Epoch is the segment's as the sender knows it, and Generation the segment's
	// when the call was born.
	Epoch, Generation uint64
	// Ops is as AppendOps wrote it.
	Ops []byte

	// Room is the kv.ResultSize that the caller has room for. A caller that states it
	// takes a large answer in pieces. It is 0 in format 1, and then so is the rest.
	Room int
	// Size, unless 0, is the length of Ops that were left out, and Segment what they
	// address. The head asks for their pieces if it needs them, once it can take them.
	Size, Segment int
	// Run is the one that the call belongs to, if any.
	Run Run
}

// These are set in the byte of a request's attempt if fields of format 2 follow.
const withRoom, withRun = 1 << 7, 1 << 6

// Append appends q to a frame.
func (q *Request) Append(frame []byte) []byte {
	frame = append(q.ID.append(begin(frame, KindRequests)), q.Attempt|bit(q.Room > 0, withRoom)|bit(q.Run != Run{}, withRun))
	if q.Run != (Run{}) {
		frame = q.Run.Append(frame)
	}
	if q.Room > 0 {
		if frame = AppendUint(AppendUint(frame, uint64(q.Room)), uint64(q.Size)); q.Size > 0 {
			frame = AppendUint(frame, uint64(q.Segment))
		}
	}
	return AppendBytes(AppendUint(AppendUint(frame, q.Epoch), q.Generation), q.Ops)
}

// ReadRequests visits the requests in frame, up to the first that is malformed.
func ReadRequests(frame []byte, visit func(Request)) error {
	r := openFrame(frame, KindRequests)
	for r.More() {
		q := Request{ID: r.callID(), Attempt: r.Byte()}
		if q.Attempt&withRun != 0 {
			q.Attempt, q.Run = q.Attempt&^withRun, r.Run()
		}
		if q.Attempt&withRoom != 0 {
			q.Attempt &^= withRoom
			if q.Room, q.Size = r.Index(), r.size(); q.Size > 0 {
				q.Segment = r.Index()
			}
			if q.Room == 0 {
				r.fail()
			}
		}
		if q.Epoch, q.Generation, q.Ops = r.Uint(), r.Uint(), r.Bytes(); !r.failed {
			visit(q)
		}
	}
	return r.Err()
}

// Response answers one Request. A KindResponses frame is a run of them.
type Response struct {
	Number  uint64
	Attempt uint8
	// Refused says that this attempt was not run, and Code why. Otherwise Code and
	// Results are the outcome of the call.
	Refused bool
	Code    kv.Code
	// DiskFull comes with kv.ErrFull, if that is for lack of disk space.
	DiskFull bool
	// Floor comes with kv.ErrForgotten: the newest birth stamp that was forgotten.
	Floor uint64
	// Results is as AppendResults wrote it.
	Results []byte

	// The rest answers only a request that states its Room.

	// Needs, unless 0, is why the attempt was Refused: the Room that its results take.
	Needs int
	// Size, unless 0, is the length of Results that were left out. The caller is to
	// ask for the pieces of Transfer.
	Size     int
	Transfer uint64
	// Share, unless 0, makes this no answer, but word of how many bytes of operations
	// the caller may have in flight to this head without being asked for them.
	Share int
}

// The forms of a Response.
const (
	formOutcome byte = iota
	formRefusal
	formNeeds
	formInPieces
	formShare
	// Release 0.1.0 reads formDiskFull as formRefusal.
	formDiskFull
)

// Append appends p to a frame.
func (p *Response) Append(frame []byte) []byte {
	frame = append(AppendUint(begin(frame, KindResponses), p.Number), p.Attempt)
	switch {
	case p.Needs > 0:
		return AppendUint(append(frame, formNeeds), uint64(p.Needs))
	case p.Share > 0:
		return AppendUint(append(frame, formShare), uint64(p.Share))
	case p.Size > 0:
		return AppendFixed(AppendUint(append(frame, formInPieces), uint64(p.Size)), p.Transfer)
	}
	frame = append(frame, max(bit(p.Refused, formRefusal), bit(p.DiskFull, formDiskFull)), byte(p.Code))
	return AppendBytes(AppendUint(frame, p.Floor), p.Results)
}

// ReadResponses visits the responses in frame, up to the first that is malformed.
func ReadResponses(frame []byte, visit func(Response)) error {
	r := openFrame(frame, KindResponses)
	for r.More() {
		p := Response{Number: r.Uint(), Attempt: r.Byte()}
		switch form := r.Byte(); form {
		case formOutcome, formRefusal, formDiskFull:
			p.Refused, p.DiskFull = form != formOutcome, form == formDiskFull
			p.Code, p.Floor, p.Results = r.Code(), r.Uint(), r.Bytes()
		case formNeeds:
			p.Refused, p.Needs = true, r.Index()
		case formInPieces:
			if p.Size, p.Transfer = r.size(), r.Fixed(); p.Size == 0 {
				r.fail()
			}
		case formShare:
			if p.Share = r.Index(); p.Share == 0 {
				r.fail()
			}
		default:
			r.fail()
		}
		if !r.failed {
			visit(p)
		}
	}
	return r.Err()
}

// begin starts frame with its kind, if it is empty.
func begin(frame []byte, kind Kind) []byte {
	if len(frame) == 0 {
		return append(frame, byte(kind))
	}
	return frame
}

// FrameSize is the size at which a frame takes no more. nats-server allocates for each
// message that straddles two of its 64 KiB reads, so small ones cost it a third less by the byte.
const FrameSize = 12 << 10

// Emptied returns a buffer whose bytes have been sent, for another to use,
// unless a large value has stretched it.
func Emptied(frame []byte) []byte {
	const stretched = 64 << 10
	if cap(frame) > stretched {
		return nil
	}
	return frame[:0]
}
