package events

import (
	"slices"

	"github.com/pushgrid/pushgrid/ring"
)

// NewView returns the event that makes target the next view of s.
func NewView(s *State, by ring.ID, target ring.Table) *View {
	view := &View{By: by, Number: s.View + 1, Revision: s.Revision}
	for i := range s.Members {
		if m := &s.Members[i]; !m.Down {
			view.Members = append(view.Members, m.ID)
		}
	}
	view.Target = target.Indexes(view.Members)
	return view
}

func (e *View) fold(s *State) bool {
	if e.Number != s.View+1 || e.Revision != s.Revision || len(s.Survivors(e.Members)) < len(e.Members) {
		return false
	}
	target, err := fromIndexes(e.Target, e.Members, s.Grid.Segments, s.Grid.Owners)
	if err != nil {
		return false
	}
	s.View, s.Planned, s.Reason = e.Number, e.Revision, e.Reason
	for i, owners := range target {
		g := &s.Segments[i]
		if slices.Equal(g.Target, owners) {
			continue
		}
		g.Target = owners
		g.Epoch++
		if len(g.Chain) == 0 { // It has never had an owner, so there is nothing to push.
			g.Chain = owners
		}
	}
	return true
}

func (e *Handover) fold(s *State) bool {
	return s.rechain(e.Segments, func(g *Segment) ring.Owners {
		if !g.Moving() {
			return nil
		}
		s.noteConfirmed(g.Gains())
		return g.Target
	})
}

func (e *Shrink) fold(s *State) bool {
	return s.Live(e.By) && s.rechain(e.Segments, func(g *Segment) ring.Owners {
		if !g.Chain.Has(e.By) || s.Whole(g) {
			return nil
		}
		return s.Survivors(g.Chain)
	})
}

func (e *Resume) fold(s *State) bool {
	if r := e.Resumption(s); r != nil {
		s.remember(r)
	}
	return s.Live(e.By) && s.rechain(e.Segments, func(g *Segment) ring.Owners {
		if s.Available(g) || !s.Names(g, &s.Member(e.By).Node) {
			return nil
		}
		return ring.Owners{e.By}
	})
}

func (e *Lost) fold(s *State) bool {
	return s.rechain(e.Segments, func(g *Segment) ring.Owners {
		if s.Available(g) || len(g.Target) == 0 {
			return nil
		}
		g.Generation++
		return g.Target
	})
}

// rechain gives each segment that is still at its stated epoch the chain that next
// returns for it, unless that is nil.
func (s *State) rechain(segments []At, next func(*Segment) ring.Owners) (applied bool) {
	for _, at := range segments {
		g := s.at(at)
		if g == nil {
			continue
		}
		if chain := next(g); chain != nil {
			g.Chain, applied = chain, true
			g.Epoch++
		}
	}
	s.forget()
	return applied
}

// at returns a segment if it is still at the stated epoch, and otherwise nil.
func (s *State) at(at At) *Segment {
	if at.Segment < 0 || at.Segment >= len(s.Segments) || s.Segments[at.Segment].Epoch != at.Epoch {
		return nil
	}
	return &s.Segments[at.Segment]
}
