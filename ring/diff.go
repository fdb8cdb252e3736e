package ring

import "slices"

// Move is the change of one segment's owners, from OLD_CH to NEW_CH.
type Move struct {
	Segment  int
	From, To Owners
}

// Pusher returns the member that pushes to the new owners, if there are any:
// the old LAST_OWNER. It is the zero ID if the segment had no owner.
func (m Move) Pusher() ID { return m.From.Last() }

// Gains returns the members that need a copy.
func (m Move) Gains() Owners { return m.To.Without(m.From.Has) }

// Losses returns the members that invalidate their copy after the handover.
func (m Move) Losses() Owners { return m.From.Without(m.To.Has) }

func (m Move) affects(id ID) bool {
	was, is := slices.Index(m.From, id), slices.Index(m.To, id)
	if was < 0 || was != is {
		return was != is
	}
	wasLast, isLast := id == m.From.Last(), id == m.To.Last()
	return wasLast != isLast || wasLast && len(m.Gains()) > 0
}

// Difference lists the moves that lead from one table to another, by segment.
type Difference []Move

// Diff returns a move for each segment whose owners differ, if only in order.
// The tables must have the same number of segments.
func Diff(old, next Table) Difference {
	var d Difference
	for segment, from := range old {
		if to := next[segment]; !slices.Equal(from, to) {
			d = append(d, Move{Segment: segment, From: from, To: to})
		}
	}
	return d
}

// Affects reports whether id pushes, gains or loses a copy, takes another place
// in a chain, or starts or stops being its LAST_OWNER. An owner that keeps its
// place in a changing chain is not affected: it passes the fence on, or issues
// it if it is the head, but walks no keys.
func (d Difference) Affects(id ID) bool {
	return slices.ContainsFunc(d, func(m Move) bool { return m.affects(id) })
}

// Copies returns the number of copies that members gain.
func (d Difference) Copies() int {
	copies := 0
	for _, m := range d {
		copies += len(m.Gains())
	}
	return copies
}
