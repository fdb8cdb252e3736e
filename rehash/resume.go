package rehash

import (
	"slices"

	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

// Patience says what a member that could resume a segment still waits for.
type Patience uint8

// The kinds of patience, each of which waits for less than the one before.
const (
	// ForOwners waits for the other owners to say what they have, and for all members
	// to say what they know of the stores.
	ForOwners Patience = iota
	// ForSoundStore waits only if every owner that has returned is behind.
	ForSoundStore
	// ForNothing is at an operator's word.
	ForNothing
)

// Resumes returns the unavailable segments that self is to take up from its own copies.
// An intact copy will do at once. Otherwise the most advanced one is taken.
func Resumes(s *events.State, self ring.ID, patience Patience) []events.At {
	heard := s.Grid.Format < 2 || !slices.ContainsFunc(s.Members, func(m events.Member) bool {
		return !m.Down && !m.HasWitnessed(s.Member(self))
	})
	// A store that has no other to be compared with depends on what its peers have heard.
	witnessAway := slices.ContainsFunc(s.Members, func(m events.Member) bool {
		return m.Down && m.Durable() && !m.LastSync && s.Successor(&m) == nil
	})
	return recoveries(s, func(r events.Recovery) bool {
		switch {
		case r.Intact():
			return r.Of(self) != nil && r.Of(self).Intact
		case r.Returned[0].ID != self:
			return false
		case r.Behind():
			return patience == ForNothing
		}
		return patience > ForOwners || len(r.Absent) == 0 && heard && (len(r.Returned) > 1 || !witnessAway)
	})
}

// OwesWitness reports whether an owner waits for self to say what it knows of the stores.
func OwesWitness(s *events.State, self *events.Member) bool {
	return s.Grid.Format >= 2 && len(recoveries(s, func(r events.Recovery) bool {
		return !r.Intact() && slices.ContainsFunc(r.Returned, func(o events.Returned) bool { return !self.HasWitnessed(o.Member) })
	})) > 0
}

func recoveries(s *events.State, test func(events.Recovery) bool) (found []events.At) {
	for segment, r := range s.Recoveries() {
		if test(r) {
			found = append(found, events.At{Segment: segment, Epoch: s.Segments[segment].Epoch})
		}
	}
	return found
}
