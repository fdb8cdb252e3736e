package chain

import (
	"maps"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

// A store counts the syncs that change its copies, for each incarnation, and saves the
// count in the same commit. Members announce their counts once they are durable, and save
// each other's. A store that later counts less than anyone has heard was rolled back.

// syncCounts is what a member knows of its own store's counts and of its peers'.
type syncCounts struct {
	known events.Syncs
	// counting is the incarnation for which the running sync counts, if it does.
	counting ring.ID
	// unsaved says that a peer's count has risen since the last cut.
	unsaved bool
	// saved is a buffer for their stored form.
	saved []byte
}

// Syncs returns all the counts that the member knows. The Set goes on changing them.
func (s *Set) Syncs() events.Syncs { return s.syncs.known }

// OwnSyncs returns the count of the present incarnation.
func (s *Set) OwnSyncs() uint64 { return s.syncs.known[s.host.ID()] }

// HearSyncs takes the count that another store has announced.
func (s *Set) HearSyncs(from ring.ID, count uint64) {
	if count > s.syncs.known[from] {
		s.syncs.known[from], s.syncs.unsaved = count, true
	}
}

// ForgetSyncs drops the counts of those who are members no more.
func (s *Set) ForgetSyncs() {
	maps.DeleteFunc(s.syncs.known, func(id ring.ID, _ uint64) bool { return s.host.State().Member(id) == nil })
}

// saveSyncs adds the counts to the next commit. changed says that it changes some copy.
func (s *Set) saveSyncs(changed bool) {
	c, self := &s.syncs, s.host.ID()
	// A node that is no member acknowledges nothing.
	counts := changed && s.host.State().Live(self)
	if !counts && !c.unsaved {
		return
	}
	c.unsaved, c.saved = false, c.saved[:0]
	for id, count := range c.known {
		if !counts || id != self {
			c.saved = appendSyncs(c.saved, id, count)
		}
	}
	if counts {
		c.counting, c.saved = self, appendSyncs(c.saved, self, c.known[self]+1)
	}
	s.Store.SaveSyncs(c.saved)
}

// synced follows the commit that saveSyncs added to.
func (c *syncCounts) synced() {
	if c.counting != nobody {
		c.known[c.counting]++
		c.counting = nobody
	}
}

func appendSyncs(dst []byte, id ring.ID, count uint64) []byte {
	return wire.AppendUint(wire.AppendBytes(dst, id[:]), count)
}

func (c *syncCounts) load(saved []byte) error {
	in := wire.NewReader(saved)
	for in.More() {
		var id ring.ID
		copy(id[:], in.Bytes())
		c.known[id] = in.Uint()
	}
	return in.Err()
}
