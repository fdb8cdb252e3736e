package chain

import (
	"slices"

	"github.com/pushgrid/pushgrid/bus/admin"
)

// A copy is set aside when its segment has been resumed from a less advanced one. It then
// takes no part in anything, and is kept until an operator restores or discards it.

// asideReason says why a copy is set aside. It is part of the copy's label.
type asideReason uint64

const (
	notAside asideReason = iota
	// asideInDoubt is for a copy whose further records may never have been acknowledged.
	asideInDoubt
	// asideAfterRollback is for one that was passed over by a store known to be behind.
	asideAfterRollback
)

// SetAside takes a segment's copy out of use. The member must not own the segment.
func (s *Set) SetAside(segment int, rolledBack bool) {
	r := s.replicas[segment]
	if r.aside = asideInDoubt; rolledBack {
		r.aside = asideAfterRollback
	}
	r.retire()
	s.replicas[segment], s.aside = nil, append(s.aside, r)
	s.held--
	r.changed()
}

// Aside returns the copies that are set aside. A segment may have several.
func (s *Set) Aside() []*Replica { return s.aside }

// DescribeAside sums up the copies that are set aside.
func (s *Set) DescribeAside() (sum admin.Aside) {
	for _, r := range s.aside {
		sum.Segments = append(sum.Segments, r.Segment())
		sum.Entries += r.keys()
		sum.Bytes += r.Bytes()
		sum.RolledBack = sum.RolledBack || r.aside == asideAfterRollback
	}
	slices.Sort(sum.Segments)
	sum.Segments = slices.Compact(sum.Segments)
	return sum
}

// DiscardAside drops the copies that are set aside, but for those that the log has
// restored and that this member has yet to resume.
func (s *Set) DiscardAside(resumable func(segment int) bool) {
	s.aside = slices.DeleteFunc(s.aside, func(r *Replica) bool {
		if s.host.State().WasRestored(r.Segment()) && resumable(r.Segment()) {
			return false
		}
		r.dropped = true
		r.Drop()
		return true
	})
}

// restore returns the copy with which a restored segment begins its generation: the
// last to have been in use of those set aside. It returns nil for any other segment.
func (s *Set) restore(segment int) (restored *Replica) {
	if !s.host.State().WasRestored(segment) {
		return nil
	}
	for _, r := range s.aside {
		if r.Segment() == segment && (restored == nil || r.Progress().Compare(restored.Progress()) > 0) {
			restored = r
		}
	}
	if restored != nil {
		s.aside = slices.DeleteFunc(s.aside, func(r *Replica) bool { return r == restored })
		restored.aside, restored.generation = notAside, s.host.State().Segments[segment].Generation
	}
	return restored
}
