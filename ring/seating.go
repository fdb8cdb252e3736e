package ring

import "slices"

// seating records who has each seat. A seat is one of the things that a
// balancer hands out: a copy of a segment, or its headship. The seats of
// segment s are numbered from s*width.
type seating struct {
	width  int
	holder []int   // by seat: a member, or nobody
	seats  [][]int // by holder+1, so that vacant seats come first
	place  []int   // by seat: where it is in its holder's list
	others []int   // scratch
}

func newSeating(holder []int, width, members int) seating {
	s := seating{width: width, holder: holder, seats: make([][]int, members+1), place: make([]int, len(holder))}
	room := len(holder)/members + 1
	all := make([]int, room*len(s.seats))
	for i := range s.seats {
		s.seats[i] = all[i*room : i*room : (i+1)*room]
	}
	for seat, m := range holder {
		s.add(seat, m)
	}
	return s
}

// of returns the seats of m, or for nobody the vacant ones.
func (s *seating) of(m int) []int { return s.seats[m+1] }

// row returns the holders of a segment's seats.
func (s *seating) row(segment int) []int { return s.holder[segment*s.width : (segment+1)*s.width] }

// rows returns every segment's row.
func (s *seating) rows() [][]int { return slices.Collect(slices.Chunk(s.holder, s.width)) }

// beside returns the members in the other seats of seat's segment. The list is
// valid until the next call.
func (s *seating) beside(seat int) []int {
	s.others = s.others[:0]
	for i, m := range s.row(seat / s.width) {
		if m != nobody && i != seat%s.width {
			s.others = append(s.others, m)
		}
	}
	return s.others
}

// give passes seat from its holder to m.
func (s *seating) give(seat, m int) {
	from := s.holder[seat]
	list := s.of(from)
	last := list[len(list)-1]
	list[s.place[seat]], s.place[last] = last, s.place[seat]
	s.seats[from+1] = list[:len(list)-1]
	s.add(seat, m)
}

func (s *seating) add(seat, m int) {
	s.holder[seat], s.place[seat] = m, len(s.of(m))
	s.seats[m+1] = append(s.of(m), seat)
}
