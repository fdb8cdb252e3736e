package events

import "github.com/pushgrid/pushgrid/ring"

// An impaired member is alive, but so slow that the grid is better off without it. It
// is given no segments until it is well again.

// Recover says that an impaired member is well again.
type Recover struct {
	Member ring.ID `json:"member"`
}

// TypeRecover is the type of Recover.
const TypeRecover Type = "RECOVER"

// Type returns TypeRecover.
func (*Recover) Type() Type { return TypeRecover }

func (e *Recover) fold(s *State) bool {
	m := s.Member(e.Member)
	if m == nil || m.Down || m.Impaired == "" {
		return false
	}
	m.Impaired, s.Holds = "", nil
	s.revise()
	return true
}

// impair is a DOWN, a JOIN and a RESUME in one step. The other owners go on without the
// member at once, and a segment that has no other live owner is never without one.
func (e *Down) impair(s *State) bool {
	m := s.Member(e.By)
	if s.Grid.Format < 2 || m == nil || m.Down || m.Leaving || m.Impaired != "" ||
		s.Member(e.Successor) != nil || e.Reason == "" || validateLabel(e.Reason) != nil {
		return false
	}
	if staying, impaired := s.Strength(); m.Staying() && staying-1 < impaired+1 {
		return false
	}
	successor := Member{Node: m.Node, Joined: s.Position, Impaired: e.Reason, Stored: m.Stored}
	successor.ID, successor.OldCopies = e.Successor, nil
	m.Down = true
	for i := range s.Segments {
		if g := &s.Segments[i]; g.Chain.Has(e.By) && !s.Available(g) {
			g.Chain = ring.Owners{e.Successor}
			g.Epoch++
		}
	}
	s.Members, s.Holds = append(s.Members, successor), nil
	s.learn(e.Syncs)
	s.revise()
	return true
}

// Strength counts the members that may be given segments, and those that could if
// they were not impaired.
func (s *State) Strength() (staying, impaired int) {
	for _, m := range s.Members {
		if m.Staying() {
			staying++
		} else if m.Impaired = ""; m.Staying() {
			impaired++
		}
	}
	return staying, impaired
}

// recallImpaired takes the impaired members back when they are the majority: the rest
// are too few to stand in for them, or there is nobody else to hand segments to.
func (s *State) recallImpaired() {
	if staying, impaired := s.Strength(); staying < impaired {
		for i := range s.Members {
			s.Members[i].Impaired = ""
		}
	}
}
