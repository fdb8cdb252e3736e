package events

import (
	"iter"
	"maps"
	"slices"

	"github.com/pushgrid/pushgrid/ring"
)

// Returned is an owner of an unavailable segment that has come back as a new incarnation.
type Returned struct {
	*Member
	Progress Progress
	// Behind says that its store counts fewer syncs than it is known to have made. Intact
	// says that it cannot have lost any: its process has lived on, or it counts all that
	// it had when it stopped. If neither is set, nobody can tell.
	Behind, Intact bool
}

// Recovery is what the log knows of the copies from which a segment could be resumed.
type Recovery struct {
	// Returned has the most advanced copy first.
	Returned []Returned
	// Absent holds the owners that may have a copy of which the log knows nothing.
	Absent []*Member
}

// Successor returns the live member that has the copies of one that is down, or nil.
func (s *State) Successor(down *Member) *Member {
	if i := slices.IndexFunc(s.Members, func(m Member) bool { return !m.Down && m.SharesCopies(&down.Node) }); i >= 0 {
		return &s.Members[i]
	}
	return nil
}

// Recovery describes the owners of a segment that has no live one.
func (s *State) Recovery(segment int) (r Recovery) {
	for _, id := range s.Segments[segment].Chain {
		owner := s.Member(id)
		successor := s.Successor(owner)
		if successor == nil {
			if !owner.Gone() {
				r.Absent = append(r.Absent, owner)
			}
			continue
		}
		back := Returned{Member: successor, Intact: successor.Process == owner.Process}
		if stored := back.Stored; stored != nil {
			back.Progress = stored.Copies.Of(segment)
			back.Behind = stored.Syncs[id] < owner.Syncs
			back.Intact = !back.Behind && (back.Intact || owner.LastSync)
		} else if !back.Intact {
			r.Absent = append(r.Absent, owner) // Release 0.1.0 does not say what it has.
		}
		r.Returned = append(r.Returned, back)
	}
	slices.SortStableFunc(r.Returned, func(a, b Returned) int { return b.Progress.Compare(a.Progress) })
	return r
}

// Recoveries yields the unavailable segments for which some owner has returned.
func (s *State) Recoveries() iter.Seq2[int, Recovery] {
	return func(yield func(int, Recovery) bool) {
		if !slices.ContainsFunc(s.Members, func(m Member) bool { return m.Down }) {
			return
		}
		for i := range s.Segments {
			if s.Available(&s.Segments[i]) {
				continue
			}
			if r := s.Recovery(i); len(r.Returned) > 0 && !yield(i, r) {
				return
			}
		}
	}
}

// Of returns the owner that has returned as this member, or nil.
func (r *Recovery) Of(member ring.ID) *Returned {
	if i := slices.IndexFunc(r.Returned, func(o Returned) bool { return o.ID == member }); i >= 0 {
		return &r.Returned[i]
	}
	return nil
}

// Intact reports whether an owner has returned that is sure to have every acknowledged record.
func (r *Recovery) Intact() bool {
	return slices.ContainsFunc(r.Returned, func(o Returned) bool { return o.Intact })
}

// Behind reports whether owners have returned, but all with stores that are behind.
func (r *Recovery) Behind() bool {
	return len(r.Returned) > 0 && !slices.ContainsFunc(r.Returned, func(o Returned) bool { return !o.Behind })
}

// Resumption records a RESUME from a store for which nothing vouched, so that a node
// with a more advanced copy can tell, however much later it returns.
type Resumption struct {
	// Name is that of the node that resumed, and Stored what it resumed from.
	Name string `json:"name"`
	Stored
	// Epochs has, for each of Copies, the segment's last epoch before the RESUME.
	Epochs []uint64 `json:"epochs"`
	// Without names the owners whose copies may have been better.
	Without []string `json:"without,omitempty"`
	// Behind says that the store was known to be behind.
	Behind bool `json:"behind,omitempty"`
}

// keptResumptions bounds the copies that State.Resumptions lists, as a multiple of the segments.
const keptResumptions = 4

// Resumption returns the record that a RESUME would leave in s, or nil if it needs none.
func (e *Resume) Resumption(s *State) *Resumption {
	by := s.Member(e.By)
	if by == nil || by.Stored == nil {
		return nil
	}
	record := &Resumption{Name: by.Name, Stored: Stored{Syncs: by.Stored.Syncs}}
	for _, at := range e.Segments {
		if g := s.at(at); g != nil && !s.Available(g) {
			record.add(at.Segment, by, s.Recovery(at.Segment))
		}
	}
	if record.Copies == nil {
		return nil
	}
	record.Copies.sort()
	for _, c := range record.Copies {
		record.Epochs = append(record.Epochs, s.Segments[c.Segment].Epoch)
	}
	slices.Sort(record.Without)
	record.Without = slices.Compact(record.Without)
	return record
}

// add lists a segment, unless by's copy is intact or is the best of all its owners' copies.
func (r *Resumption) add(segment int, by *Member, recovery Recovery) {
	i := slices.IndexFunc(recovery.Returned, func(o Returned) bool { return o.Member == by })
	if i < 0 || recovery.Returned[i].Intact {
		return
	}
	without := recovery.Absent
	for _, better := range recovery.Returned[:i] {
		without = append(without, better.Member)
	}
	if len(without) == 0 && len(recovery.Returned) > 1 && !recovery.Behind() {
		return
	}
	r.Copies = append(r.Copies, Copy{segment, recovery.Returned[i].Progress})
	r.Behind = r.Behind || recovery.Behind()
	for _, owner := range without {
		r.Without = append(r.Without, owner.Name)
	}
}

// Risky reports whether an owner was passed over, or the store was behind. r may be nil.
func (r *Resumption) Risky() bool { return r != nil && (len(r.Without) > 0 || r.Behind) }

func (r *Resumption) malformed() bool { return r == nil || len(r.Epochs) != len(r.Copies) }

// remember keeps a resumption. Past the bound it forgets the oldest, and first those
// that passed over no owner.
func (s *State) remember(r *Resumption) {
	s.Resumptions = append(slices.Clip(s.Resumptions), r)
	listed := 0
	for _, r := range s.Resumptions {
		listed += len(r.Copies)
	}
	for listed > keptResumptions*len(s.Segments) {
		i := max(0, slices.IndexFunc(s.Resumptions, func(r *Resumption) bool { return !r.Risky() }))
		listed -= len(s.Resumptions[i].Copies)
		s.Resumptions = slices.Delete(s.Resumptions, i, i+1)
	}
}

// Disproved reports whether a node has heard of syncs that the store which resumed did not have.
func (r *Resumption) Disproved(heard Syncs) bool {
	for id, count := range r.Syncs {
		if heard[id] > count {
			return true
		}
	}
	return false
}

// PassedOver reports whether a segment has been resumed from a copy less advanced than
// one that a node still holds. heard is what that node knows of the stores' counts.
//
// rolledBack says that the store that resumed is known to have been behind. If not, the
// records that it lacked may only have been on their way when the owners failed.
func (s *State) PassedOver(held Copy, heard Syncs) (passed, rolledBack bool) {
	for _, r := range s.Resumptions {
		i, found := r.Copies.find(held.Segment)
		if !found || held.Epoch > r.Epochs[i] || held.Compare(r.Copies[i].Progress) <= 0 {
			continue
		}
		behind := r.Behind || r.Disproved(heard)
		// Owners save a new epoch at different times, so that alone tells nothing.
		passed = passed || behind || len(r.Without) > 0 && held.Seq != r.Copies[i].Seq
		rolledBack = rolledBack || behind
	}
	return passed, rolledBack
}

func (e *Restore) fold(s *State) bool {
	if s.Grid.Format < 2 || !s.Live(e.By) {
		return false
	}
	restored := map[int]uint64{}
	maps.Copy(restored, s.Restored)
	for _, at := range e.Segments {
		if g := s.at(at); g != nil {
			restored[at.Segment] = g.Generation + 1
		}
	}
	if !s.rechain(e.Segments, func(g *Segment) ring.Owners {
		g.Generation++
		return ring.Owners{e.By}
	}) {
		return false
	}
	s.Restored = restored
	return true
}

// WasRestored reports whether a segment's present generation began with a RESTORE.
func (s *State) WasRestored(segment int) bool {
	generation, ok := s.Restored[segment]
	return ok && generation == s.Segments[segment].Generation
}
