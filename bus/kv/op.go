// Package kv is the vocabulary of the grid: the operations that every interface
// is built on, their results and their errors.
package kv

import "context"

// Limits on what one call may carry.
const (
	MaxKeySize   = 64 << 10
	MaxValueSize = 32 << 20
	// MaxCallSize bounds the keys and values of one call, and those of its results.
	MaxCallSize = 128 << 20
	MaxCallOps  = 1 << 17
)

// Condition is a set of tests that must all hold for an operation to be applied.
type Condition uint16

// The tests of a Condition.
const (
	IfAbsent Condition = 1 << iota
	IfPresent
	// IfVersion holds if the key has Op.Version. An absent key has version 0.
	IfVersion
	// IfValue holds if the key has the value Op.Expect.
	IfValue
	IfNoDeadline
	IfDeadline
	// IfLater and IfSooner compare the new deadline with the key's. Having no
	// deadline counts as the latest of all.
	IfLater
	IfSooner
	// IfString holds unless the key has another type, which is then an ErrWrongType.
	IfString
)

// ExpiryMode says how to read an Expiry.
type ExpiryMode uint8

// The modes of an Expiry.
const (
	// Never removes the deadline. Operations that edit a value keep it instead.
	Never ExpiryMode = iota
	// Keep leaves the deadline as it is.
	Keep
	// After counts Millis from now, by the head's clock.
	After
	// At takes Millis as Unix time.
	At
)

// Expiry says when a key is to expire. The zero value is "never".
type Expiry struct {
	Mode   ExpiryMode
	Millis int64
}

// Op is one operation. Each Kind says which fields it reads.
type Op struct {
	Kind Kind
	If   Condition
	// Compressed says that the Value of a Put is as Compress returns it. Callers leave
	// that to their executor.
	Compressed bool
	// Space is the key space of Key, and ToSpace that of a destination.
	Space, ToSpace Space
	Key            []byte
	Value          []byte
	Expect         []byte
	Version        uint64
	Number         int64
	Expiry         Expiry
	Segment        int
	Cursor         Position
}

// NeedsString reports whether op is refused if its key has another type.
func (op *Op) NeedsString() bool { return op.Kind.is(needsString) || op.If&(IfString|IfValue) != 0 }

// NeedsValue reports whether op cannot be resolved without its key's value.
func (op *Op) NeedsValue() bool { return !op.Kind.is(blind) || op.If&IfValue != 0 }

// Overwrites reports whether op sets its key in a way that depends on nothing that it finds.
func (op *Op) Overwrites() bool { return op.Kind == Put && op.If == 0 && op.Expiry.Mode != Keep }

// OnOneKey reports whether op looks at its Key and no other.
func (op *Op) OnOneKey() bool { return op.Kind.is(onKey) && !op.Kind.is(hasDestination|strays) }

// Subject returns the key whose version is in op's result.
func (op *Op) Subject() []byte {
	if op.Kind.is(hasDestination) {
		return op.Value
	}
	return op.Key
}

// Position is a place in a segment, whose entries are ordered by a 32-bit hash
// of their keys. It means the same on every owner.
type Position uint64

// End is the position just past a segment's last entry.
const End Position = 1 << 32

// Entry is a key with all that the grid keeps about it.
type Entry struct {
	Key   []byte
	Value []byte
	// Version rises with every change and never goes back, even after a delete.
	Version uint64
	// Deadline is the Unix time of expiry in milliseconds, or 0 for none.
	Deadline int64
	Traits
}

// Expired reports whether the deadline has passed at Unix millisecond now.
func (e Entry) Expired(now int64) bool { return e.Deadline != 0 && e.Deadline <= now }

// Result is the outcome of one operation.
type Result struct {
	// Code is not OK if this operation alone was refused, as with ErrNotInteger.
	Code Code
	// Found says that the key existed before the operation.
	Found bool
	// Applied says that a write's condition held and it took effect.
	Applied bool
	// Type is that of the key that was found.
	Type Type
	// Compressed says that Value has yet to be expanded, which an executor does.
	Compressed bool
	Value      []byte
	// Version and Deadline are the key's after the operation.
	Version  uint64
	Deadline int64
	Number   int64
	Cursor   Position
	Entries  []Entry
}

// Call is a list of operations. They run in order, as one atomic step.
type Call struct {
	Ops []Op
	// Divisible lets a call on several slots run slot by slot in a grid of format 1, which
	// otherwise refuses it with ErrCrossSlot.
	Divisible bool
	// Ordered is set on all calls of a Do, or on none. Each only Overwrites keys of one slot,
	// and nobody sees any before all have ended. Only a member of a grid of format 2 can
	// do that: any other executor refuses them all with ErrCrossSlot.
	Ordered bool
	// Results has one result for each operation if Err is nil. Their bytes belong
	// to the caller. An executor reuses the slice's capacity.
	Results []Result
	// Arena, unless nil, may be given the bytes of Results. Calls that share one must
	// go to the same Do.
	Arena *Arena
	// Room, unless 0, is the ResultSize that the caller has room for. A call whose
	// results would be larger may end with ErrNoRoom, and Needs then says their size.
	Room, Needs int
	// Err matches either ErrNotApplied or ErrOutcomeUnknown.
	Err error
}

// Executor runs calls against a grid.
type Executor interface {
	// Do runs the calls concurrently and returns when each has its Results or its
	// Err. It keeps none of the caller's bytes.
	Do(ctx context.Context, calls []Call)
	// Segments returns the number of segments in the grid.
	Segments() int
}
