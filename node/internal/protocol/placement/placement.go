// Package placement decides when to propose a view, and from which figures. Each
// member's [Reporter] tells the two oldest what it holds, serves and can hold. The
// [Planner] there gives those figures to package ring, and keeps enough of their past to
// tell a lasting imbalance from a burst.
//
// No safety rests on any of it: whatever table a view sets is reached by an ordinary rehash.
package placement

import (
	"time"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

// Host is the member on which a Reporter and a Planner run.
type Host interface {
	ID() ring.ID
	Now() time.Duration
	State() *events.State
	// Send delivers a message to a live member, in order, once.
	Send(to ring.ID, m wire.Message)
}

// Limits says how closely a grid is watched.
type Limits struct {
	// Interval is the time between reports, and between the planner's samples of them.
	Interval time.Duration
	// Nothing is moved to relieve a member of fewer bytes, or calls a second, than these.
	NegligibleBytes, NegligibleCalls float64
}

// DefaultLimits returns the limits that nodes run with.
func DefaultLimits() Limits {
	return Limits{Interval: 2 * time.Second, NegligibleBytes: 512 << 10, NegligibleCalls: 50}
}

// measured reports whether all members of a grid can exchange figures.
func measured(s *events.State) bool { return s.Grid.Format >= 2 }

// proposers returns the oldest live member and its deputy. Either may be zero.
func proposers(s *events.State) (ids [2]ring.ID) {
	found := ids[:0]
	for i := 0; i < len(s.Members) && len(found) < len(ids); i++ {
		if m := &s.Members[i]; !m.Down {
			found = append(found, m.ID)
		}
	}
	return ids
}
