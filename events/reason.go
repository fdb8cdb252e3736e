package events

import (
	"fmt"

	"github.com/pushgrid/pushgrid/ring"
)

// Cause says what a view was made for.
type Cause string

// The causes. ForMembers is any change of the members, their weights or the owners.
const (
	ForMembers Cause = "members"
	ForRoom          = Cause(ring.Room)
	ForBytes         = Cause(ring.Bytes)
	ForCalls         = Cause(ring.Calls)
)

// Reason says why a view was made. In format 1 it is zero.
type Reason struct {
	Cause Cause `json:"cause"`
	// Node names the member that the view relieves most. Before and After are its
	// load, as a part of its capacity for ForRoom, and else of its fair share.
	Node   string  `json:"node,omitempty"`
	Before float64 `json:"before,omitempty"`
	After  float64 `json:"after,omitempty"`
}

// ReasonOf returns the reason for a view that brings a gain to a member of s.
func ReasonOf(s *State, gain ring.Gain) Reason {
	return Reason{Cause(gain.Measure), s.Name(gain.Member), gain.Before, gain.After}
}

// Rebalances reports whether the view was made for the same members as the one before.
func (r Reason) Rebalances() bool { return r.Node != "" }

// String words a reason that Rebalances.
func (r Reason) String() string {
	if r.Cause == ForRoom {
		return fmt.Sprintf("%s is short of room, and goes from %.0f%% to %.0f%% full", r.Node, 100*r.Before, 100*r.After)
	}
	return fmt.Sprintf("%s goes from %.2f to %.2f times its share of %s", r.Node, r.Before, r.After, r.Cause)
}
