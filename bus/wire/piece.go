package wire

import "github.com/pushgrid/pushgrid/bus/kv"

const (
	// MaxPiece bounds a Piece's length.
	MaxPiece = 64 << 10
	// MaxPieces bounds the pieces in one frame.
	MaxPieces = 64
	// maxEncoded bounds the encoded operations or results of a call.
	maxEncoded = kv.MaxCallSize + 64*kv.MaxCallOps
)

// Piece is a part of a call's operations or results, or asks for one. A KindPiecesToHead
// or KindPiecesToCaller frame is a run of them.
type Piece struct {
	// Session and Number are those of the call's id.
	Session, Number uint64
	// Transfer is chosen by the head, so that the pieces of two answers cannot mix.
	Transfer uint64
	Offset   int
	// A piece has either Data, or the Length that it asks for. With neither, it says
	// that the call has ended, whatever its Transfer.
	Length int
	Data   []byte
}

// Append appends p to a frame of a kind.
func (p *Piece) Append(frame []byte, kind Kind) []byte {
	frame = AppendFixed(AppendUint(AppendFixed(begin(frame, kind), p.Session), p.Number), p.Transfer)
	return AppendBytes(AppendUint(AppendUint(frame, uint64(p.Offset)), uint64(p.Length)), p.Data)
}

// ReadPieces visits the pieces in frame, up to the first that is malformed.
func ReadPieces(frame []byte, visit func(Piece)) error {
	kind := KindPiecesToHead
	if KindOf(frame) == KindPiecesToCaller {
		kind = KindPiecesToCaller
	}
	r := openFrame(frame, kind)
	for n := 0; r.More(); n++ {
		p := Piece{Session: r.Fixed(), Number: r.Uint(), Transfer: r.Fixed(), Offset: r.size(), Length: r.Index(), Data: r.Bytes()}
		if n == MaxPieces || p.Length > MaxPiece {
			r.fail()
		}
		if !r.failed {
			visit(p)
		}
	}
	return r.Err()
}

// size reads a length or an offset within the encoded operations or results of a call.
func (r *Reader) size() int {
	size := r.Index()
	if size > maxEncoded {
		r.fail()
		return 0
	}
	return size
}
