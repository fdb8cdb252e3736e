package events

import (
	"slices"

	"github.com/google/uuid"

	"github.com/pushgrid/pushgrid/ring"
)

// State is the log, folded. The zero value is the state before its first entry.
type State struct {
	// Grid has the present settings. OwnersChanged says that an OWNERS has changed them.
	Grid          Created `json:"grid"`
	OwnersChanged bool    `json:"owners_changed,omitempty"`
	// Era counts the times that the log has been reseeded.
	Era uint64 `json:"era"`
	// Position is that of the last entry folded, Last is that entry's hash, and
	// Digest covers all entries up to it.
	Position uint64 `json:"position"`
	Last     Digest `json:"last"`
	Digest   Digest `json:"digest"`
	// Checkpoints holds the positions of the latest few, oldest first.
	Checkpoints []uint64 `json:"checkpoints,omitempty"`

	// Revision rises with each change that calls for a new view. View is the number
	// of the latest view, and Planned the revision that it was made for.
	Revision uint64 `json:"revision"`
	View     uint64 `json:"view"`
	Planned  uint64 `json:"planned"`
	// Reason is that of the latest view.
	Reason Reason `json:"reason,omitzero"`

	// Members holds the live members, and the down ones that a chain still names,
	// oldest first. Forgotten is the latest position at which any of the rest joined.
	Members   []Member `json:"members"`
	Forgotten uint64   `json:"forgotten"`
	// Holds lists the restarts that have been announced and are not over.
	Holds []Held `json:"holds,omitempty"`
	// Resumptions has the latest few, oldest first. Restored gives the generation that
	// the last RESTORE of a segment began. Neither is changed in place.
	Resumptions []*Resumption  `json:"resumptions,omitempty"`
	Restored    map[int]uint64 `json:"restored,omitempty"`

	Segments []Segment `json:"-"`
}

// Member is an incarnation, and what the log has said of it.
type Member struct {
	Node
	Joined  uint64 `json:"joined"`
	Leaving bool   `json:"leaving,omitempty"`
	Down    bool   `json:"down,omitempty"`
	// Stopped says that a down member's process serves nothing: it said so itself,
	// or a successor has proved it dead.
	Stopped bool `json:"stopped,omitempty"`
	// Impaired, if set, is why a live member is given no segments for the time being.
	Impaired string `json:"impaired,omitempty"`

	// Syncs is the highest count that anyone has given for this incarnation's store, and
	// LastSync says that there has been none since.
	Syncs    uint64 `json:"syncs,omitempty"`
	LastSync bool   `json:"last_sync,omitempty"`
	// Stored is set while a chain names an earlier incarnation with the same store.
	Stored *Stored `json:"stored,omitempty"`
	// Witnessed is the Seen of its last WITNESS.
	Witnessed uint64 `json:"witnessed,omitempty"`
}

// Held is a restart under way.
type Held struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
	// Since is the position of the HOLD.
	Since uint64 `json:"since"`
}

// Segment says who owns a segment, and who should.
type Segment struct {
	// Chain holds the present owners (OLD_CH) and Target the intended ones (NEW_CH).
	Chain, Target ring.Owners
	// Epoch rises whenever either changes, and Generation when the data is lost.
	Epoch, Generation uint64
}

// Moving reports whether the segment has other owners to go to.
func (g *Segment) Moving() bool { return len(g.Target) > 0 && !slices.Equal(g.Chain, g.Target) }

// Gains returns the target owners that are not in the chain yet.
func (g *Segment) Gains() ring.Owners { return ring.Move{From: g.Chain, To: g.Target}.Gains() }

// Durable reports whether the node has a disk store.
func (n *Node) Durable() bool { return n.Store != uuid.Nil }

// SharesCopies reports whether two incarnations hold the same data.
func (n *Node) SharesCopies(other *Node) bool {
	return n.Process == other.Process || n.Durable() && n.Store == other.Store
}

// Gone reports whether the member's copies are known to exist no more.
func (m *Member) Gone() bool { return m.Stopped && !m.Durable() }

// Staying reports whether the member may be given segments.
func (m *Member) Staying() bool { return !m.Down && !m.Leaving && m.Impaired == "" && m.Weight > 0 }

// Exists reports whether the grid has been created.
func (s *State) Exists() bool { return len(s.Segments) > 0 }

// Member returns the member with this id, or nil. It is valid until the next Apply.
func (s *State) Member(id ring.ID) *Member {
	for i := range s.Members {
		if s.Members[i].ID == id {
			return &s.Members[i]
		}
	}
	return nil
}

// Named returns the live member with this name, or nil.
func (s *State) Named(name string) *Member {
	for i := range s.Members {
		if m := &s.Members[i]; m.Name == name && !m.Down {
			return m
		}
	}
	return nil
}

// Live reports whether id is a member that is not down.
func (s *State) Live(id ring.ID) bool {
	m := s.Member(id)
	return m != nil && !m.Down
}

// Survivors returns those of owners that are live.
func (s *State) Survivors(owners ring.Owners) ring.Owners {
	return owners.Without(func(id ring.ID) bool { return !s.Live(id) })
}

// Available reports whether the segment has a live owner.
func (s *State) Available(g *Segment) bool { return slices.ContainsFunc(g.Chain, s.Live) }

// Whole reports whether the segment has owners, and all of them are live.
func (s *State) Whole(g *Segment) bool {
	return len(g.Chain) > 0 && len(s.Survivors(g.Chain)) == len(g.Chain)
}

// Names reports whether the segment's chain has an incarnation with node's copies.
func (s *State) Names(g *Segment, node *Node) bool {
	return slices.ContainsFunc(g.Chain, func(id ring.ID) bool { return s.Member(id).SharesCopies(node) })
}

// Owns reports whether any chain has id.
func (s *State) Owns(id ring.ID) bool {
	return slices.ContainsFunc(s.Segments, func(g Segment) bool { return g.Chain.Has(id) })
}

// Held reports whether the member of this name has announced a restart.
func (s *State) Held(name string) bool {
	return slices.ContainsFunc(s.Holds, func(h Held) bool { return h.Name == name })
}

// Current reports whether the latest view was made for the present members.
func (s *State) Current() bool { return s.Planned == s.Revision }

// Settled reports whether the view is current, and every segment is available and
// with its target owners.
func (s *State) Settled() bool {
	return s.Exists() && s.Current() && !slices.ContainsFunc(s.Segments, func(g Segment) bool {
		return len(g.Chain) == 0 || !slices.Equal(g.Chain, g.Target)
	})
}

// Chains returns the present table (OLD_CH).
func (s *State) Chains() ring.Table { return s.table(func(g *Segment) ring.Owners { return g.Chain }) }

// Targets returns the target table (NEW_CH).
func (s *State) Targets() ring.Table {
	return s.table(func(g *Segment) ring.Owners { return g.Target })
}

func (s *State) table(owners func(*Segment) ring.Owners) ring.Table {
	table := make(ring.Table, len(s.Segments))
	for i := range s.Segments {
		table[i] = owners(&s.Segments[i])
	}
	return table
}

// Clone returns a copy that later entries applied to s do not change.
func (s *State) Clone() *State {
	c := *s
	c.Checkpoints = slices.Clone(s.Checkpoints)
	c.Members = slices.Clone(s.Members)
	c.Holds = slices.Clone(s.Holds)
	c.Segments = slices.Clone(s.Segments)
	return &c
}
