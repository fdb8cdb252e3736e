package rehash

import (
	"slices"

	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

// PushSet returns the members to which self must push a segment. Only LAST_OWNER
// pushes, since it holds exactly what is committed.
func PushSet(s *events.State, g *events.Segment, self ring.ID) ring.Owners {
	if g.Chain.Last() != self || !g.Moving() || !s.Whole(g) {
		return nil
	}
	return g.Gains()
}

// Invalidates reports whether a member is to drop its copy of a segment, which it
// last knew to be right at the given epoch.
func Invalidates(s *events.State, g *events.Segment, self *events.Member, epoch uint64) bool {
	switch {
	case g.Epoch < epoch:
		return false // The copy knows more than this log does.
	case s.Names(g, &self.Node):
		return false // It owns the segment, or may be the one to resume it.
	case g.Target.Has(self.ID), !s.Current():
		return false // It has confirmed a push, or the copy may shorten one.
	}
	return s.Whole(g) && len(g.Chain) >= len(g.Target)
}

// Shrinks returns the segments from whose chains self is to drop the down members.
func Shrinks(s *events.State, self ring.ID) []events.At {
	return where(s, func(g *events.Segment) bool {
		return g.Chain.Has(self) && !s.Whole(g) && s.Survivors(g.Chain).Head() == self
	})
}

// Losses returns the segments that self is to start again, because gone is true of
// every owner.
func Losses(s *events.State, self ring.ID, gone func(*events.Member) bool) []events.At {
	return where(s, func(g *events.Segment) bool {
		return g.Target.Head() == self && !slices.ContainsFunc(g.Chain, func(id ring.ID) bool { return !gone(s.Member(id)) })
	})
}

func where(s *events.State, test func(*events.Segment) bool) (found []events.At) {
	for i := range s.Segments {
		if g := &s.Segments[i]; test(g) {
			found = append(found, events.At{Segment: i, Epoch: g.Epoch})
		}
	}
	return found
}
