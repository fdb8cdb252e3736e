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
	// Window returns how many bytes the path to a member can have in flight at present.
	Window(to ring.ID) int
	// Answering reports whether all of owners go on answering heartbeats.
	Answering(owners ring.Owners) bool

	// Append tries once to add an event to the log.
	Append(e events.Event)
	LogHealthy() bool

	// Source returns the member's complete copy of a segment, or nil.
	Source(segment int) Source
	// Stage returns a new, empty copy that takes no part in anything until it is Complete.
	Stage(segment int) Sink
	// Head returns the copy of a segment that the member leads.
	Head(segment int) Head
	// Invalidate drops the member's complete copy of a segment.
	Invalidate(segment int)
	// Room returns how many more bytes the member can take, and its memory limit.
	Room() (room, limit int64)
	// Exhausted reports whether its disk is too full even for what has been given room.
	Exhausted() bool
}

// Repeat is how long to wait for an append to show in the log before making it again.
const Repeat = 500 * time.Millisecond
