// Package ring decides where data lives: it maps a key to a slot, a slot to a
// segment and a segment to its owners, plans the table of owners for a set of
// members, and tells two tables apart. It does no I/O.
package ring

import "github.com/google/uuid"

// ID names one incarnation of a member. A node takes a fresh one each time it joins.
type ID = uuid.UUID

// Owners lists the members that hold a segment, from the head to LAST_OWNER.
// A list is never changed in place, so tables may share it.
type Owners []ID

// Table gives the owners of each segment.
type Table []Owners

// Indexes returns t with each owner as its index in members. It leaves out any other owner.
func (t Table) Indexes(members []ID) [][]int {
	index := make(map[ID]int, len(members))
	for i, id := range members {
		index[id] = i
	}
	rows := make([][]int, len(t))
	for segment, owners := range t {
		rows[segment] = make([]int, 0, len(owners))
		for _, id := range owners {
			if i, known := index[id]; known {
				rows[segment] = append(rows[segment], i)
			}
		}
	}
	return rows
}

// Topology says where a member runs. An empty field is unknown.
type Topology struct {
	Site    string `json:"site,omitempty"`
	Rack    string `json:"rack,omitempty"`
	Machine string `json:"machine,omitempty"`
}

// Member is what the planner knows of a node.
type Member struct {
	ID       ID
	Topology Topology
	// Weight is the member's relative share. At 0 it owns nothing.
	Weight float64
	// OldCopies lists segments of which the member kept an old copy. Bringing one
	// up to date is cheap, so the planner prefers them when it fills the member.
	OldCopies []int
}
