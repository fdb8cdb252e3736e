package chain

import (
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
)

// A call is resolved before it is known to fit, since that changes nothing. These are
// the tests that it then has to pass.

// admits reports whether r's chain can take more. If not, c is to wait for that.
func (r *Replica) admits(c *call) bool {
	if !r.set.admits(r.chainLoad) {
		c.behind = r.chainLoad
	}
	return c.behind == nil
}

// refuseUnlessRoom tells a caller that has no room for results of a size how much it
// needs, and reports whether it did.
func (s *Set) refuseUnlessRoom(c *call, size int) (refused bool) {
	if refused = c.Room > 0 && size > c.Room; refused {
		s.host.Respond(c.from, wire.Response{Number: c.ID.Number, Attempt: c.Attempt, Refused: true, Needs: size})
	}
	return refused
}

// takeTurn reports whether c may put so many bytes on a load now. If not, it is to
// wait among the large calls.
func (s *Set) takeTurn(c *call, l *load, bytes int) bool {
	// While the large calls are woken, one that has waited may be about to go.
	if bytes <= s.Limits.Piece || c.admitted || (c.inTurn || !s.woken || len(s.large.byKey) == 0) && s.admitsLong(charge{l, bytes}) {
		return true
	}
	c.turn = charge{l, bytes}
	return false
}

// maySend reports whether a read may be answered now with results of a size.
func (r *Replica) maySend(c *call, size int, settled bool) bool {
	switch s := r.set; {
	case size <= s.Limits.Trivial:
		return true
	case !settled && (!r.admits(c) || !s.takeTurn(c, r.chainLoad, size)):
		return false
	case c.from == Itself: // A front end has taken the room.
		return true
	case c.Room > 0 && size > s.Limits.Whole:
		return s.takeTurn(c, &s.loads.held, size)
	case s.unsent >= s.Limits.Unsent:
		s.woken = true
		return false
	}
	return true
}

func changeSize(changes []kv.Change) (size int) {
	for i := range changes {
		size += len(changes[i].Key) + len(changes[i].Value)
	}
	return size
}
