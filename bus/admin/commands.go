package admin

import (
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

// Verb is the last token of an admin subject. Every node hears every command, and
// answers with a Reply if the command names it or names nobody.
type Verb string

// The commands.
const (
	// Leave makes the named node hand its segments over and stop.
	Leave Verb = "leave"
	// Hold announces a restart of the named node, for Command.Seconds.
	Hold Verb = "hold"
	// Reweigh gives the named node Command.Weight.
	Reweigh Verb = "reweigh"
	// State asks for Reply.State, which a node knows even without a log.
	State Verb = "state"
	// Copies asks for Reply.Copies.
	Copies Verb = "copies"
)

// Command is the body of an admin request.
type Command struct {
	Node    string  `json:"node,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
	Weight  float64 `json:"weight,omitempty"`
}

// Reply is one node's answer to a Command.
type Reply struct {
	Node  string `json:"node"`
	Error string `json:"error,omitempty"`
	// State is nil if the node has never seen the grid.
	State *events.State `json:"state,omitempty"`
	// Self comes with State, and tells which of its members' copies the node holds.
	Self   events.Node `json:"self,omitzero"`
	Copies []Copy      `json:"copies,omitempty"`
	// Measures comes with the Copies of the oldest member, which plans by them.
	Measures *ring.Measures `json:"measures,omitempty"`
	Heat     *Heat          `json:"heat,omitempty"`
}

// Copy describes a node's copy of a segment that it owns.
type Copy struct {
	Segment int   `json:"segment"`
	Entries int   `json:"entries"`
	Bytes   int64 `json:"bytes"`
	// Audit is the version of the last kv.Audit that reached this copy, and Digest
	// covers the entries that it had then.
	Audit  uint64        `json:"audit,omitempty"`
	Digest events.Digest `json:"digest,omitempty"`
	// Auditing, unless 0, is the version of a later one whose digest is not yet complete.
	Auditing uint64 `json:"auditing,omitempty"`
}
