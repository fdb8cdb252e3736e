package events

import (
	"slices"

	"github.com/pushgrid/pushgrid/ring"
)

// Rivals returns the live members that node cannot join beside: those with its
// name or its copies.
func (s *State) Rivals(node *Node) (rivals []ring.ID) {
	for i := range s.Members {
		if m := &s.Members[i]; !m.Down && (m.Name == node.Name || m.SharesCopies(node)) {
			rivals = append(rivals, m.ID)
		}
	}
	return rivals
}

func (e *Join) fold(s *State) bool {
	if !s.Exists() || e.Validate() != nil || !e.Reads(s.Grid.Format) || e.Seen < s.Forgotten || s.Member(e.ID) != nil {
		return false
	}
	if e.Impaired != "" && (s.Grid.Format < 2 || validateLabel(e.Impaired) != nil) {
		return false
	}
	rivals := s.Rivals(&e.Node)
	if slices.ContainsFunc(rivals, func(id ring.ID) bool { return !slices.Contains(e.Replaces, id) }) {
		return false
	}
	for i := range s.Members {
		m := &s.Members[i]
		buried := slices.Contains(e.Buries, m.Process)
		m.Stopped = m.Stopped || buried
		m.Down = m.Down || buried || slices.Contains(rivals, m.ID)
	}
	s.Members = append(s.Members, Member{Node: e.Node, Joined: s.Position, Leaving: e.Leaving, Impaired: e.Impaired, Stored: e.stored(s)})
	s.learn(e.Syncs)
	if s.Held(e.Name) {
		s.Holds = slices.DeleteFunc(s.Holds, func(h Held) bool { return h.Name == e.Name })
	} else {
		s.Holds = nil
	}
	s.revise()
	return true
}

func (e *Leave) fold(s *State) bool {
	m := s.Member(e.Member)
	if m == nil || m.Down || m.Leaving {
		return false
	}
	m.Leaving, s.Holds = true, nil
	s.revise()
	return true
}

func (e *Down) fold(s *State) (applied bool) {
	if e.Successor != (ring.ID{}) {
		return e.impair(s)
	}
	accuserLive := s.Live(e.By)
	for _, id := range e.Members {
		m, own := s.Member(id), id == e.By
		if m == nil || m.Stopped || !own && (m.Down || !accuserLive) {
			continue
		}
		m.Down, m.Stopped, applied = true, own, true
		if own {
			s.closeSyncs(&m.Node)
		}
		// A failure on top of a restart is no time to go without copies.
		if !s.Held(m.Name) {
			s.Holds = nil
		}
	}
	if applied {
		s.learn(e.Syncs)
		s.revise()
	}
	return applied
}

func (e *Probe) fold(s *State) bool { return s.Live(e.By) }

func (e *Reweigh) fold(s *State) bool {
	if e.Revision != s.Revision || !s.Live(e.Member) || ValidateWeight(e.Weight) != nil {
		return false
	}
	s.Member(e.Member).Weight, s.Holds = e.Weight, nil
	s.revise()
	return true
}

func (e *Hold) fold(s *State) bool {
	if e.Revision != s.Revision || !s.Live(e.Member) || ValidateHold(e.Seconds) != nil {
		return false
	}
	name := s.Member(e.Member).Name
	s.Holds = slices.DeleteFunc(s.Holds, func(h Held) bool { return h.Name == name })
	s.Holds = append(s.Holds, Held{Name: name, Seconds: e.Seconds, Since: s.Position})
	s.revise()
	return true
}

func (e *Release) fold(s *State) bool {
	if e.Revision != s.Revision || len(s.Holds) == 0 {
		return false
	}
	s.Holds = nil
	s.revise()
	return true
}

func (e *Owners) fold(s *State) bool {
	if s.Grid.Format < 2 || e.Revision != s.Revision || e.Owners == s.Grid.Owners || ValidateOwners(e.Owners) != nil {
		return false
	}
	s.Grid.Owners, s.OwnersChanged, s.Holds = e.Owners, true, nil
	s.revise()
	return true
}

// revise follows every change of membership.
func (s *State) revise() {
	s.Revision++
	s.recallImpaired()
	for i := range s.Segments {
		g := &s.Segments[i]
		if target := s.Survivors(g.Target); len(target) < len(g.Target) {
			g.Target = target
			g.Epoch++
		}
	}
	s.forget()
}

// forget drops the down members that no chain names, which keeps the state bounded.
func (s *State) forget() {
	s.Members = slices.DeleteFunc(s.Members, func(m Member) bool {
		if !m.Down || s.Owns(m.ID) {
			return false
		}
		s.Forgotten = max(s.Forgotten, m.Joined)
		return true
	})
	s.forgetStored()
}
