package events

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/pushgrid/pushgrid/ring"
)

// What members say of stores guides their decisions, but no precondition of an event
// depends on it. Release 0.1.0 passes over it and folds the same chains, so JOIN and
// DOWN carry it in a grid of any format.

// Syncs gives, for some incarnations, how often each is known to have synced changes
// to its copies. A store that counts fewer of its own has been rolled back.
type Syncs map[ring.ID]uint64

// Progress is how far a copy has come: the last epoch at which it was known to be
// right, and its last record.
type Progress struct{ Epoch, Seq uint64 }

// Compare orders two copies of a segment. If one has every acknowledged record, so has
// any that is not before it. The epoch goes first, since a copy from an earlier one may
// end in records that were never committed.
func (p Progress) Compare(other Progress) int {
	return cmp.Or(cmp.Compare(p.Epoch, other.Epoch), cmp.Compare(p.Seq, other.Seq))
}

// Copy is the progress of a node's copy of a segment.
type Copy struct {
	Segment int
	Progress
}

// Copies is in order of segment. In JSON each is [segment, epoch, record].
type Copies []Copy

// Of returns the progress of a segment's copy, which is zero if there is none.
func (c Copies) Of(segment int) Progress {
	if i, found := c.find(segment); found {
		return c[i].Progress
	}
	return Progress{}
}

func (c Copies) find(segment int) (index int, found bool) {
	return slices.BinarySearchFunc(c, segment, func(c Copy, segment int) int { return cmp.Compare(c.Segment, segment) })
}

func (c Copies) sort() {
	slices.SortStableFunc(c, func(a, b Copy) int { return cmp.Compare(a.Segment, b.Segment) })
}

// MarshalJSON implements json.Marshaler.
func (c Copies) MarshalJSON() ([]byte, error) {
	data := []byte{'['}
	for i, one := range c {
		if i > 0 {
			data = append(data, ',')
		}
		data = strconv.AppendInt(append(data, '['), int64(one.Segment), 10)
		data = strconv.AppendUint(append(data, ','), one.Epoch, 10)
		data = append(strconv.AppendUint(append(data, ','), one.Seq, 10), ']')
	}
	return append(data, ']'), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (c *Copies) UnmarshalJSON(data []byte) error {
	var rows [][3]uint64
	err := json.Unmarshal(data, &rows)
	*c = nil
	for _, row := range rows {
		*c = append(*c, Copy{int(min(row[0], ring.Slots)), Progress{row[1], row[2]}})
	}
	c.sort()
	return err
}

// Stored is what a node with a store has brought back.
type Stored struct {
	// Syncs has the store's own counts for its earlier incarnations.
	Syncs  Syncs  `json:"syncs"`
	Copies Copies `json:"copies,omitempty"`
}

// stored returns as much of what a node has brought back as bears on the chains that
// name it. They are the only ones that it can ever resume.
func (e *Join) stored(s *State) *Stored {
	if !e.countsSyncs() {
		return nil
	}
	kept := &Stored{Syncs: Syncs{}}
	for _, c := range e.Copies {
		if c.Segment < len(s.Segments) && s.Names(&s.Segments[c.Segment], &e.Node) {
			kept.Copies = append(kept.Copies, c)
		}
	}
	for i := range s.Members {
		if m := &s.Members[i]; m.SharesCopies(&e.Node) {
			kept.Syncs[m.ID] = e.Syncs[m.ID]
		}
	}
	return kept
}

// learn takes what a member knows of the stores' counts.
func (s *State) learn(syncs Syncs) {
	for i := range s.Members {
		m := &s.Members[i]
		m.Syncs = max(m.Syncs, syncs[m.ID])
	}
}

// noteConfirmed counts the sync without which a new owner confirms no fence.
func (s *State) noteConfirmed(owners ring.Owners) {
	for _, id := range owners {
		if m := s.Member(id); m.countsSyncs() {
			m.Syncs = max(m.Syncs, 1)
		}
	}
}

func (n *Node) countsSyncs() bool { return n.Durable() && n.Reads(2) }

// closeSyncs notes that a process which has stopped has given its store's last counts.
func (s *State) closeSyncs(stopped *Node) {
	for i := range s.Members {
		if m := &s.Members[i]; m.Process == stopped.Process && m.countsSyncs() {
			m.LastSync = true
		}
	}
}

func (e *Witness) fold(s *State) bool {
	m := s.Member(e.By)
	if s.Grid.Format < 2 || m == nil || m.Down || e.Seen <= m.Witnessed || e.Seen >= s.Position {
		return false
	}
	m.Witnessed = e.Seen
	s.learn(e.Syncs)
	return true
}

// HasWitnessed reports whether m has told the log what it knows since another joined.
func (m *Member) HasWitnessed(other *Member) bool { return max(m.Joined, m.Witnessed) >= other.Joined }

// forgetStored drops what members brought back, once they can resume nothing with it.
func (s *State) forgetStored() {
	for i := range s.Members {
		m := &s.Members[i]
		if m.Stored != nil && (m.Down || !slices.ContainsFunc(s.Members, func(o Member) bool { return o.Down && o.SharesCopies(&m.Node) })) {
			m.Stored = nil
		}
	}
}
