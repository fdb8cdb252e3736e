// Package wire is the binary form of what nodes and Go clients send each other
// over core NATS. Each NATS message is one frame, whose first byte gives its kind.
//
// Decoding never copies: decoded bytes alias the frame, which must not be reused.
package wire

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/pushgrid/pushgrid/ring"
)

// ErrMalformed is the error for any bytes that cannot be decoded.
var ErrMalformed = errors.New("malformed message")

// Kind is the first byte of a frame. A change of layout takes a new kind.
type Kind uint8

// The kinds of frames.
const (
	KindHeartbeat Kind = iota + 1
	KindLink
	KindRequests
	KindResponses
	KindTable
	// From format 2 on.
	KindChainTable
	KindPiecesToHead
	KindPiecesToCaller
	KindInterests
	KindParts
)

// KindOf returns the kind of frame, or 0 if it is empty.
func KindOf(frame []byte) Kind {
	if len(frame) == 0 {
		return 0
	}
	return Kind(frame[0])
}

// Reader takes values from the front of a buffer. After the first failure it
// returns zeros, so that a decoder checks Err once, at its end.
type Reader struct {
	rest   []byte
	failed bool
}

// NewReader returns a reader of data.
func NewReader(data []byte) Reader { return Reader{rest: data} }

// openFrame returns a reader of what follows the kind of frame.
func openFrame(frame []byte, kind Kind) Reader {
	r := NewReader(frame)
	if Kind(r.Byte()) != kind {
		r.fail()
	}
	return r
}

// More reports whether there is anything left to read.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Len returns the number of bytes that are left.
func (r *Reader) Len() int { return len(r.rest) }

// Err returns ErrMalformed if any read has failed.
func (r *Reader) Err() error {
	if r.failed {
		return ErrMalformed
	}
	return nil
}

func (r *Reader) fail() { r.rest, r.failed = nil, true }

func (r *Reader) take(n uint64) []byte {
	if n > uint64(len(r.rest)) {
		r.fail()
		return nil
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if b := r.take(1); b != nil {
		return b[0]
	}
	return 0
}

// Uint reads what AppendUint wrote.
func (r *Reader) Uint() uint64 {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

// Int reads what AppendInt wrote.
func (r *Reader) Int() int64 {
	v := r.Uint()
	return int64(v>>1) ^ -int64(v&1)
}

// Index reads what AppendUint wrote, as a number that fits an int anywhere.
func (r *Reader) Index() int {
	v := r.Uint()
	if v > math.MaxInt32 {
		r.fail()
		return 0
	}
	return int(v)
}

// Fixed reads what AppendFixed wrote.
func (r *Reader) Fixed() uint64 {
	if b := r.take(8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

// Bytes reads what AppendBytes wrote.
func (r *Reader) Bytes() []byte { return r.take(r.Uint()) }

// Rest reads all that is left.
func (r *Reader) Rest() []byte { return r.take(uint64(len(r.rest))) }

func (r *Reader) id() (id ring.ID) {
	copy(id[:], r.take(uint64(len(id))))
	return id
}

// AppendUint appends v in as few bytes as it needs.
func AppendUint(dst []byte, v uint64) []byte { return binary.AppendUvarint(dst, v) }

// AppendInt appends v in as few bytes as it needs.
func AppendInt(dst []byte, v int64) []byte { return binary.AppendVarint(dst, v) }

// AppendFixed appends v in eight bytes.
func AppendFixed(dst []byte, v uint64) []byte { return binary.LittleEndian.AppendUint64(dst, v) }

// AppendBytes appends b after its length.
func AppendBytes(dst, b []byte) []byte { return append(AppendUint(dst, uint64(len(b))), b...) }

// bit returns flag if set is true, and 0 otherwise.
func bit(set bool, flag byte) byte {
	if set {
		return flag
	}
	return 0
}
