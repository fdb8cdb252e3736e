package admin

import "github.com/pushgrid/pushgrid/events"

// MembersOf lists the live members of s with their shares, oldest first.
func MembersOf(s *events.State) []Member {
	members := []Member{}
	for i := range s.Members {
		m := &s.Members[i]
		if m.Down {
			continue
		}
		share := Member{
			Name: m.Name, ID: m.ID, Topology: m.Topology, Weight: m.Weight, RESP: m.RESP, HTTP: m.HTTP,
			Durable: m.Durable(), Leaving: m.Leaving, Held: s.Held(m.Name), Impaired: m.Impaired,
		}
		for _, g := range s.Segments {
			if g.Chain.Has(m.ID) {
				share.Copies++
			}
			if g.Chain.Head() == m.ID {
				share.Heads++
			}
			if g.Target.Has(m.ID) {
				share.Target++
			}
		}
		members = append(members, share)
	}
	return members
}

// SegmentsOf counts the segments of s by condition.
func SegmentsOf(s *events.State) Segments {
	counts := Segments{Total: len(s.Segments)}
	for i := range s.Segments {
		g := &s.Segments[i]
		live := len(s.Survivors(g.Chain))
		counts.MissingCopies += s.Grid.Owners - live
		switch {
		case live == 0:
			counts.Unavailable++
		case g.Moving():
			counts.Moving++
		}
	}
	return counts
}
