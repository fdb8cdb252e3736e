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
}

// Append appends q to a frame.
func (q *Request) Append(frame []byte) []byte {
	frame = append(q.ID.append(begin(frame, KindRequests)), q.Attempt)
	return AppendBytes(AppendUint(AppendUint(frame, q.Epoch), q.Generation), q.Ops)
}

// ReadRequests visits the requests in frame, up to the first that is malformed.
func ReadRequests(frame []byte, visit func(Request)) error {
	r := openFrame(frame, KindRequests)
	for r.More() {
		q := Request{ID: r.callID(), Attempt: r.Byte(), Epoch: r.Uint(), Generation: r.Uint(), Ops: r.Bytes()}
		if !r.failed {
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
	// Floor comes with kv.ErrForgotten: the newest birth stamp that was forgotten.
	Floor uint64
	// Results is as AppendResults wrote it.
	Results []byte
}

// Append appends p to a frame.
func (p *Response) Append(frame []byte) []byte {
	frame = append(AppendUint(begin(frame, KindResponses), p.Number), p.Attempt, bit(p.Refused, 1), byte(p.Code))
	return AppendBytes(AppendUint(frame, p.Floor), p.Results)
}

// ReadResponses visits the responses in frame, up to the first that is malformed.
func ReadResponses(frame []byte, visit func(Response)) error {
	r := openFrame(frame, KindResponses)
	for r.More() {
		p := Response{Number: r.Uint(), Attempt: r.Byte(), Refused: r.Byte() != 0, Code: r.Code(), Floor: r.Uint(), Results: r.Bytes()}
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
