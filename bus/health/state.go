package health

import (
	"fmt"
	"slices"

	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

// findingsInLog returns what the folded log shows by itself.
func findingsInLog(s *events.State) (findings []Finding) {
	live, staying := map[ring.ID]bool{}, 0
	for i := range s.Members {
		m := &s.Members[i]
		if live[m.ID] = !m.Down; m.Staying() {
			staying++
		}
	}
	var unavailable, short, moving []int
	for i := range s.Segments {
		g := &s.Segments[i]
		switch copies := len(g.Chain.Without(func(id ring.ID) bool { return !live[id] })); {
		case len(g.Chain) == 0: // It is new, and waits for its first view.
		case copies == 0:
			unavailable = append(unavailable, i)
		case copies < s.Grid.Owners:
			short = append(short, i)
		case g.Moving():
			moving = append(moving, i)
		}
	}
	if findings, unavailable = recoveries(s, unavailable); len(unavailable) > 0 {
		findings = append(findings, Finding{
			Cause: Unavailable, Segments: unavailable, Nodes: downOwners(s, unavailable),
			Detail: fmt.Sprintf("No owner is live for %d of %d segments", len(unavailable), len(s.Segments)),
		})
	}
	if short != nil {
		findings = append(findings, shortOfCopies(s, short, staying))
	}
	if moving != nil || len(findings) == 0 && s.Exists() && !s.Settled() {
		findings = append(findings, Finding{Cause: Rehashing, Segments: moving})
	}
	return append(findings, impairedMembers(s)...)
}

func impairedMembers(s *events.State) (findings []Finding) {
	for i := range s.Members {
		if m := &s.Members[i]; m.Impaired != "" && !m.Down {
			findings = append(findings, Finding{Cause: Impaired, Nodes: []string{m.Name}, Detail: m.Impaired})
		}
	}
	return findings
}

// recoveries returns findings for those of the unavailable segments that an owner has
// returned for, and the rest of them.
func recoveries(s *events.State, unavailable []int) (findings []Finding, rest []int) {
	behind := Finding{Cause: StoreBehind, Detail: "Segments are unavailable, since the stores that have returned lack writes that they once had"}
	waiting := Finding{Cause: AwaitingOwners, Detail: "Segments are unavailable until it is known which copy is the most advanced"}
	for _, segment := range unavailable {
		switch r := s.Recovery(segment); {
		case len(r.Returned) == 0:
			rest = append(rest, segment)
		case r.Behind():
			behind.Segments, behind.Nodes = append(behind.Segments, segment), append(behind.Nodes, r.Returned[0].Name)
		default:
			waiting.Segments = append(waiting.Segments, segment)
			for _, owner := range r.Absent {
				waiting.Nodes = append(waiting.Nodes, owner.Name)
			}
		}
	}
	return slices.DeleteFunc([]Finding{behind, waiting}, func(f Finding) bool { return f.Segments == nil }), rest
}

func downOwners(s *events.State, segments []int) (names []string) {
	for i := range s.Members {
		if m := &s.Members[i]; m.Down && slices.ContainsFunc(segments, func(g int) bool { return s.Segments[g].Chain.Has(m.ID) }) {
			names = append(names, m.Name)
		}
	}
	return names
}

// shortOfCopies tells copies that are on their way from those that wait for a node.
func shortOfCopies(s *events.State, segments []int, staying int) Finding {
	f := Finding{Cause: TooFewNodes, Segments: segments}
	for _, h := range s.Holds {
		if s.Named(h.Name) == nil {
			f.Nodes = append(f.Nodes, h.Name)
		}
	}
	switch {
	case f.Nodes != nil:
		f.Detail, f.Remedy = "A restart was announced, so no copies are made meanwhile", "Start the node again."
	case staying < s.Grid.Owners:
		f.Detail = fmt.Sprintf("The grid has nodes for %d of its %d copies", staying, s.Grid.Owners)
	default:
		f.Cause, f.Nodes = CopiesMissing, downOwners(s, segments)
	}
	return f
}
