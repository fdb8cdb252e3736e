package rehash

import (
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
)

// Each part of a rehash sees a copy of a segment in its own way. The copies know
// nothing of this package.

// Source is a complete copy as a push reads it, in the order of its positions.
type Source interface {
	Generation() uint64
	// Epoch is the last at which the copy was known to be right.
	Epoch() uint64
	// Seq is the last record applied.
	Seq() uint64
	Len() int
	Bytes() int64
	Position(space kv.Space, key []byte) kv.Position
	// ReadAhead reports whether Walk and Export can begin at a position without waiting for
	// the disk, and PrepareAt whether they can at each of several. If not, the pages are
	// fetched, and the member is pumped when they have come.
	ReadAhead(from kv.Position) bool
	PrepareAt(positions []kv.Position) bool
	Walk(from kv.Position, visit func(kv.Entry) bool) kv.Position
	Export(dst []byte, from kv.Position, budget int) (chunk []byte, next kv.Position)
	// AppendLedger appends the calls that the copy remembers.
	AppendLedger(dst []byte) []byte
}

// Sink is a new copy as a push fills it.
type Sink interface {
	Bytes() int64
	Import(chunk []byte, buffer int) error
	// ReadAhead is as in Source, for a Put. Prepare is its like for the first of some records.
	ReadAhead(from kv.Position) bool
	Prepare(records []wire.Message) bool
	Put(e kv.Entry)
	// Preview applies a record's changes, as far as they lie before a position.
	Preview(seq uint64, record []byte, before kv.Position) error
	// Drop gives the copy up. Complete makes it the member's own, in place of any other.
	Drop()
	Complete(seq uint64, ledger []byte) error

	// Follow applies the record after Seq to the complete copy. Committed is the
	// last that is durable.
	Follow(seq uint64, record []byte) (wire.Marks, error)
	Seq() uint64
	Committed() uint64
}

// Head is the first copy of a chain, as a handover steers it.
type Head interface {
	// Fence writes a fence, unless the member may not yet answer for the segment.
	Fence() (seq uint64, ok bool)
	// Committed is the last record that is durable on all owners.
	Committed() uint64

	// Slow makes writes wait once they have used up their allowance, to which it adds.
	// ReadOnly makes them all wait. Seal says that a HANDOVER may be in the log already,
	// so that reads too go on only if they would be right under either chain. Each ends
	// the others, and Open ends all.
	Slow(allowance int)
	ReadOnly()
	Seal()
	Open()
}
