package rehash

import (
	"slices"

	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

// Target returns the table that the next view of s is to set.
func Target(s *events.State, measures *ring.Measures) ring.Table {
	if len(s.Holds) > 0 {
		return heldTarget(s)
	}
	// Planning from the last target leaves pushes under way alone.
	return measures.Plan(lastTarget(s), Staying(s), s.Grid.Owners)
}

// Staying returns the members that may be given segments.
func Staying(s *events.State) (members []ring.Member) {
	for i := range s.Members {
		if m := &s.Members[i]; m.Staying() {
			members = append(members, ring.Member{ID: m.ID, Topology: m.Topology, Weight: m.Weight, OldCopies: m.OldCopies})
		}
	}
	return members
}

// lastTarget returns the target table. Where that has lost a member, it fills in an
// owner that was about to give the segment up, and so has a copy already.
func lastTarget(s *events.State) ring.Table {
	base := s.Targets()
	for i, g := range s.Segments {
		for _, id := range g.Chain {
			if len(base[i]) < s.Grid.Owners && !base[i].Has(id) && s.Live(id) {
				base[i] = append(slices.Clip(base[i]), id)
			}
		}
	}
	return base
}

// heldTarget moves no data. It only puts the members that will restart last.
func heldTarget(s *events.State) ring.Table {
	held := func(id ring.ID) bool { return s.Held(s.Member(id).Name) }
	table := lastTarget(s)
	for i, owners := range table {
		others := owners.Without(held)
		table[i] = slices.Concat(others, owners.Without(others.Has))
	}
	return table
}
