package flow

import "github.com/pushgrid/pushgrid/bus/wire"

// Intake gathers the pieces of one transfer, in any order.
type Intake struct {
	// of names the call and the transfer.
	of    wire.Piece
	piece int
	ahead int // in pieces, like the counts below

	data    []byte
	have    []bool
	missing int
	// All before next have been asked for, and asked of them have yet to come.
	next, asked int
}

// NewIntake returns an intake of size bytes, for the call and the transfer that of names.
func NewIntake(limits Limits, of wire.Piece, size int) *Intake {
	pieces := (size + limits.Piece - 1) / limits.Piece
	return &Intake{
		of: of, piece: limits.Piece, ahead: min(limits.Ahead/limits.Piece, wire.MaxPieces),
		data: make([]byte, size), have: make([]bool, pieces), missing: pieces,
	}
}

// Transfer returns the transfer's number.
func (in *Intake) Transfer() uint64 { return in.of.Transfer }

// Hungry reports whether Ask is worth a frame.
func (in *Intake) Hungry() bool { return in.next < len(in.have) && in.asked <= in.ahead/2 }

// Ask appends to a frame the requests for the next pieces.
func (in *Intake) Ask(frame []byte, kind wire.Kind) []byte {
	for ; in.next < len(in.have) && in.asked < in.ahead; in.next++ {
		if p := in.of; !in.have[in.next] {
			p.Offset, p.Length = in.span(in.next)
			frame = p.Append(frame, kind)
			in.asked++
		}
	}
	return frame
}

// Rewind takes the pieces that were asked for, and have not come, to be lost.
func (in *Intake) Rewind() { in.next, in.asked = 0, 0 }

// Add takes a piece, and reports whether it was one that is missing.
func (in *Intake) Add(p wire.Piece) bool {
	i := p.Offset / in.piece
	if p.Transfer != in.of.Transfer || i >= len(in.have) || in.have[i] {
		return false
	}
	if offset, length := in.span(i); offset != p.Offset || length != len(p.Data) {
		return false
	}
	copy(in.data[p.Offset:], p.Data)
	in.have[i] = true
	if in.missing--; i < in.next {
		in.asked--
	}
	return true
}

// Whole returns the bytes once all have come, and nil until then.
func (in *Intake) Whole() []byte {
	if in.missing > 0 {
		return nil
	}
	return in.data
}

func (in *Intake) span(i int) (offset, length int) {
	return i * in.piece, min(in.piece, len(in.data)-i*in.piece)
}

// Cut returns the piece of whole that was asked for, unless there is none such.
func Cut(whole []byte, ask wire.Piece) (p wire.Piece, ok bool) {
	if ask.Length == 0 || ask.Offset+ask.Length > len(whole) {
		return p, false
	}
	ask.Length, ask.Data = 0, whole[ask.Offset:ask.Offset+ask.Length]
	return ask, true
}
