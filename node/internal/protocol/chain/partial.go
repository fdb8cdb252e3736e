package chain

import (
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/ring"
)

// A run writes each slot with one call, so a call on several slots could find a part of
// it, however long its answer were withheld. Such a call lets go of its locks, which the
// run may need, and is tried again when the run has ended. If it then meets another, it has
// the origins pause their runs, so that it does not starve.

// seesSeveralSlots reports whether c may look at keys of more than one.
func (s *Set) seesSeveralSlots(c *call) bool { return c.spans || kv.Spans(s.ops, ring.Slots) }

// noteRuns follows a look at a key of the guard's own segment.
func (g *guard) noteRuns(entry kv.Entry, found bool) {
	from := entry.Version
	if !found { // Its version is only a bound.
		from = 0
	}
	g.runs = append(g.runs, g.replica.runsBetween(from, entry.Version)...)
}

// meetsRuns reports whether c, as the guard has found it, is to wait for runs.
func (s *Set) meetsRuns(c *call) bool {
	runs := slices.Concat(s.guard.runs, c.transaction.Runs())
	if s.allEnded(runs) || !s.seesSeveralSlots(c) {
		return false
	}
	if c.runs != nil {
		s.Runs.Pause(runs)
	}
	c.runs = runs
	c.transaction.Yield()
	return s.waitsForRuns(runs)
}

// waitsForRuns reports whether any of runs is open, and if so has the calls woken when one ends.
func (s *Set) waitsForRuns(runs wire.Runs) bool {
	open := !s.allEnded(runs)
	s.withheld.calls = s.withheld.calls || open
	return open
}
