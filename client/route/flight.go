package route

import (
	"time"

	"github.com/pushgrid/pushgrid/bus/flow"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/ring"
)

// flight is a call that has not finished.
type flight struct {
	call    *kv.Call
	waiter  Waiter
	request wire.Request
	segment int
	writes  bool
	// waits says that it concerns only a line, and pollTime how long its head may keep it.
	waits    bool
	pollTime time.Duration

	// path is where the latest attempt went or, if queued, is about to go.
	path   *path
	queued bool
	// cost is what the attempt takes of the window, and unasked of the head's share.
	cost, unasked int
	// needs is the room that a head has asked for, and answer one that comes in pieces.
	needs  int
	answer *flow.Intake
	// mayBeKept says that an attempt has left its head pieces to fetch, or to hand out.
	mayBeKept bool
	// open has a bit for each attempt that has not been refused.
	open uint64

	started, sent, due, patience time.Duration

	prev, next *flight
}

// blankFlight returns a flight that is zero but for an empty buffer for its operations.
func (r *Router) blankFlight() *flight {
	last := len(r.spare) - 1
	if last < 0 {
		return new(flight)
	}
	f := r.spare[last]
	r.spare[last], r.spare = nil, r.spare[:last]
	return f
}

func (r *Router) recycle(f *flight) {
	const maxSpares, maxSpareBytes = 4096, 4 << 20
	ops := wire.Emptied(f.request.Ops)
	if cap(ops)*len(r.spare) > maxSpareBytes || cap(ops) > r.Limits.Whole {
		ops = nil
	}
	if *f = (flight{request: wire.Request{Ops: ops}}); len(r.spare) < maxSpares {
		r.spare = append(r.spare, f)
	}
}

func dropHalf(flights []*flight) []*flight {
	clear(flights[len(flights)/2:])
	return flights[:len(flights)/2]
}

// inDoubt reports whether some attempt may have changed the grid, or may yet.
func (f *flight) inDoubt() bool { return f.writes && !f.waits && f.open != 0 }

// goesTo reports whether the latest attempt is at a head.
func (f *flight) goesTo(head ring.ID) bool { return f.path != nil && f.path.head.id == head }

// lastAttempt is the number that all attempts from then on share. Its refusals
// cannot be told apart, so they clear no doubt.
const lastAttempt = 63

func attemptBit(attempt uint8) uint64 {
	if attempt >= lastAttempt {
		return 0
	}
	return 1 << attempt
}

// flightList holds the flights of one segment, oldest first.
type flightList struct{ first, last *flight }

func (r *Router) listOf(f *flight) *flightList {
	if f.waits {
		return &r.awaiting
	}
	return &r.bySegment[f.segment]
}

func (l *flightList) appendNumbers(numbers []uint64) []uint64 {
	for f := l.first; f != nil; f = f.next {
		numbers = append(numbers, f.request.ID.Number)
	}
	return numbers
}

func (l *flightList) push(f *flight) {
	if f.prev = l.last; f.prev == nil {
		l.first = f
	} else {
		f.prev.next = f
	}
	l.last = f
}

func (l *flightList) remove(f *flight) {
	if f.prev == nil {
		l.first = f.next
	} else {
		f.prev.next = f.next
	}
	if f.next == nil {
		l.last = f.prev
	} else {
		f.next.prev = f.prev
	}
}
