// Package rehash moves segments to their target owners, by one path for joins,
// leaves, crashes and merges. Nobody asks for state: each member derives its part
// from the folded log.
//
//  1. A [Pusher] on LAST_OWNER sends a segment's pages to a [Receiver] on each new
//     owner, and forwards the writes made meanwhile.
//  2. When the receivers have caught up, [Handovers] on the head makes the segment
//     READ_ONLY and sends a fence after the last write.
//  3. When all owners, old and new, have the fence, the head appends HANDOVER.
//  4. On HANDOVER the former owners find that [Invalidates] holds, and drop their copies.
//
// All three are state machines that reach the world through a [Host]. They are
// level-triggered: Reconcile compares one segment's state with the work under way,
// and a change of epoch voids that work.
package rehash

import (
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

// Host is the member on which a rehash runs.
type Host interface {
	ID() ring.ID
	Now() time.Duration
	State() *events.State

	// Send delivers a message to a live member, in order, once.
	Send(to ring.ID, m wire.Message)
	// Stream is Send on the bulk lane, with the body from fill if that is not nil.
	Stream(to ring.ID, m wire.Message, fill wire.Filler)
	// Backlog returns the bytes streamed that a member has yet to acknowledge, and
	// whether it has stopped acknowledging them.
	Backlog(to ring.ID) (bytes int, stuck bool)
	// Leased reports whether all of owners have answered a recent heartbeat.
	Leased(owners ring.Owners) bool

	// Append tries once to add an event to the log.
	Append(e events.Event)
	LogHealthy() bool

	// Replica returns the member's complete copy of a segment, or nil.
	Replica(segment int) Replica
	// Stage returns a new, empty copy that takes no part in anything until it is Complete.
	Stage(segment int) Replica
	// Fits reports whether the member can take a segment of some size, beside the
	// bytes that it has promised to others.
	Fits(size, promised int64) bool
}

// Replica is a copy of a segment, with its place in the segment's history.
type Replica interface {
	Pages
	Generation() uint64
	// Seq is the last record applied, and Committed the last that is durable here
	// and on all later owners.
	Seq() uint64
	Committed() uint64

	// AppendLedger appends the calls that the copy remembers.
	AppendLedger(dst []byte) []byte
	// Preview applies a record's changes, as far as they lie before a position.
	Preview(seq uint64, record []byte, before kv.Position) error
	// Complete makes a staged copy the member's own, in place of any other.
	Complete(seq uint64, ledger []byte) error
	// Follow applies the next record to a complete copy.
	Follow(seq uint64, record []byte) (wire.Marks, error)

	// Fence makes the head write a fence, unless it may not yet answer for the segment.
	Fence() (seq uint64, ok bool)
	SetGate(g Gate)
}

// Pages is the data of a copy, in the order of its positions.
type Pages interface {
	Len() int
	Bytes() int64
	Put(e kv.Entry)
	Position(key []byte) kv.Position
	Walk(from kv.Position, visit func(kv.Entry) bool) kv.Position
	Export(dst []byte, from kv.Position, budget int) (chunk []byte, next kv.Position)
	Import(chunk []byte, buffer int) error
	Drop()
}

// Gate says which calls a head lets through. The others wait.
type Gate uint8

// The positions of a gate.
const (
	Open Gate = iota
	// ReadOnly holds writes.
	ReadOnly
	// Sealed means that a HANDOVER may be in the log already. Reads go on only if
	// they would be right under either chain.
	Sealed
)

// Repeat is how long to wait for an append to show in the log before making it again.
const Repeat = 500 * time.Millisecond
