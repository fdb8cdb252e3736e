package admin

import (
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

// The commands that settle what a rollback has left open.
const (
	// Resume has the named node resume segments without waiting, even if its store is behind.
	Resume Verb = "resume"
	// Restore has the copies that the named node has set aside replace what their segments hold.
	Restore Verb = "restore"
	// Discard has it drop them.
	Discard Verb = "discard"
)

// Recovery describes the copies that a node has brought back, and that are not in use.
type Recovery struct {
	// Waiting counts the unavailable segments for which it awaits word from other nodes,
	// and Behind those that only an operator can have it resume.
	Waiting int   `json:"waiting"`
	Behind  int   `json:"behind"`
	Aside   Aside `json:"aside,omitzero"`
}

// Aside sums up the copies that a node has set aside, because their segments were resumed
// from less advanced ones.
type Aside struct {
	Segments []int `json:"segments"`
	Entries  int   `json:"entries"`
	Bytes    int64 `json:"bytes"`
	// RolledBack says that a store that resumed is known to have been behind. Otherwise
	// the further records in these copies may never have been acknowledged.
	RolledBack bool `json:"rolled_back"`
}

// RecoveryOf counts the unavailable segments of which a member has brought back a copy.
func RecoveryOf(s *events.State, member ring.ID) (counts Recovery) {
	for _, r := range s.Recoveries() {
		switch {
		case r.Of(member) == nil:
		case r.Behind():
			counts.Behind++
		default:
			counts.Waiting++
		}
	}
	return counts
}
