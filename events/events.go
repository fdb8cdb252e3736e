// Package events defines the grid's log: its events, their JSON form, and the
// pure fold that turns them into the state on which every node agrees.
//
// Events record decisions, and name the preconditions under which they were made.
// The fold ignores an event whose preconditions have lapsed, so appends may race,
// repeat or land late. A writer learns the outcome by reading the log.
package events

import (
	"github.com/google/uuid"

	"github.com/pushgrid/pushgrid/ring"
)

// Type names a kind of event, as it appears in the log.
type Type string

// Event is one of this package's types of entry.
type Event interface {
	Type() Type
	// fold changes s and returns true, or finds a precondition false and changes nothing.
	fold(s *State) bool
}

// Eviction is what a grid does at its memory limit.
type Eviction string

// The eviction policies.
const (
	EvictNone Eviction = "none"
	EvictLFU  Eviction = "lfu"
)

// Created starts a grid, and sets what its nodes must agree on. The first one counts.
type Created struct {
	ID       uuid.UUID `json:"id"`
	Format   int       `json:"format"`
	Segments int       `json:"segments"`
	Owners   int       `json:"owners"`
	Eviction Eviction  `json:"eviction"`
}

// Node describes one incarnation of a member.
type Node struct {
	ID   ring.ID `json:"id"`
	Name string  `json:"name"`
	ring.Topology
	Weight float64 `json:"weight"`
	// RESP and HTTP are the addresses that the node advertises.
	RESP string `json:"resp,omitempty"`
	HTTP string `json:"http,omitempty"`
	// Process names the node's memory, and Store its disk store if it has one.
	Process uuid.UUID `json:"process"`
	Store   uuid.UUID `json:"store,omitzero"`
	// Format is the newest that the node can read. Release 0.1.0 leaves it out.
	Format int `json:"format,omitempty"`
	// OldCopies lists the segments of which it kept an old copy.
	OldCopies []int `json:"holds,omitempty"`
}

// Join adds a member.
type Join struct {
	Node
	// Seen is the last position that the node had read. It keeps a JOIN that lands
	// twice from bringing back an incarnation that has since been forgotten.
	Seen uint64 `json:"seen"`
	// Replaces names every live member with this name or these copies. They become down.
	Replaces []ring.ID `json:"replaces,omitempty"`
	// Buries names processes that the node has proved dead, by holding their lock file.
	Buries []uuid.UUID `json:"buries,omitempty"`
	// Leaving is set by a node that returns only to hand over what it holds.
	Leaving bool `json:"leaving,omitempty"`
	// Impaired, if set, is why the node is to be given no segments yet.
	Impaired string `json:"impaired,omitempty"`
	// Copies says how far the copies in its store have come, and Syncs is all that it
	// knows of its own store's counts and of others'.
	Copies Copies `json:"copies,omitempty"`
	Syncs  Syncs  `json:"syncs,omitempty"`
}

// Leave says that a member wants to hand its segments over.
type Leave struct {
	Member ring.ID `json:"member"`
}

// Down takes members out of the targets, but not out of the chains. A member that
// stops of its own accord appends its own.
type Down struct {
	By      ring.ID   `json:"by"`
	Members []ring.ID `json:"members"`
	// A member that finds itself harming the grid gives the Reason, and goes on as the
	// impaired incarnation Successor.
	Reason    string  `json:"reason,omitempty"`
	Successor ring.ID `json:"successor,omitzero"`
	// Syncs is all that its author knows of the stores' counts.
	Syncs Syncs `json:"syncs,omitempty"`
}

// Witness tells what a member knows of the stores' counts, for an owner that has returned.
type Witness struct {
	By ring.ID `json:"by"`
	// Seen is the last position that the member had read.
	Seen  uint64 `json:"seen"`
	Syncs Syncs  `json:"syncs,omitempty"`
}

// Probe changes nothing. A member that hears no majority appends one to learn
// whether it is itself the one cut off.
type Probe struct {
	By ring.ID `json:"by"`
}

// Reweigh changes a member's weight.
type Reweigh struct {
	Member   ring.ID `json:"member"`
	Weight   float64 `json:"weight"`
	Revision uint64  `json:"revision"`
}

// Hold announces a restart: the member gives up its head roles, and the copies
// that it takes away are not made again for so many seconds.
type Hold struct {
	Member   ring.ID `json:"member"`
	Seconds  float64 `json:"seconds"`
	Revision uint64  `json:"revision"`
}

// Release ends the holds, when one has run out.
type Release struct {
	By       ring.ID `json:"by"`
	Revision uint64  `json:"revision"`
}

// Owners changes the number of copies that each segment is to have.
type Owners struct {
	Owners   int    `json:"owners"`
	Revision uint64 `json:"revision"`
}

// View sets the target table (NEW_CH) for one revision of the membership.
type View struct {
	By       ring.ID   `json:"by"`
	Number   uint64    `json:"number"`
	Revision uint64    `json:"revision"`
	Members  []ring.ID `json:"members"`
	// Target gives each segment's owners as indexes into Members.
	Target [][]int `json:"target"`
	Reason Reason  `json:"reason,omitzero"`
}

// At names a segment at one epoch.
type At struct {
	Segment int    `json:"segment"`
	Epoch   uint64 `json:"epoch"`
}

// Decision is the body of the events that change chains. It counts for each
// segment that is still at the stated epoch.
type Decision struct {
	// By is the member that decided, or zero for an operator.
	By       ring.ID `json:"by,omitzero"`
	Segments []At    `json:"segments"`
}

type (
	// Handover gives segments their target owners.
	Handover Decision
	// Shrink drops the down members from chains in which its author survives.
	Shrink Decision
	// Resume makes a returning owner the sole owner of unavailable segments.
	Resume Decision
	// Lost starts unavailable segments again, empty, in a new generation.
	Lost Decision
	// Restore starts segments again in a new generation, from the copies that its
	// author had set aside. What their owners hold is given up.
	Restore Decision
)

// Checkpoint carries the whole state as of the position just before it, so that
// what precedes it may be trimmed. One of a later era reseeds a broken log, and
// one with a higher format raises the grid's.
type Checkpoint struct {
	State *State `json:"state"`
}

// The types of events.
const (
	TypeCreated    Type = "CREATED"
	TypeJoin       Type = "JOIN"
	TypeLeave      Type = "LEAVE"
	TypeDown       Type = "DOWN"
	TypeWitness    Type = "WITNESS"
	TypeProbe      Type = "PROBE"
	TypeReweigh    Type = "REWEIGH"
	TypeHold       Type = "HOLD"
	TypeRelease    Type = "RELEASE"
	TypeOwners     Type = "OWNERS"
	TypeView       Type = "VIEW"
	TypeHandover   Type = "HANDOVER"
	TypeShrink     Type = "SHRINK"
	TypeResume     Type = "RESUME"
	TypeLost       Type = "LOST"
	TypeRestore    Type = "RESTORE"
	TypeCheckpoint Type = "CHECKPOINT"
)

// Type returns TypeCreated.
func (*Created) Type() Type { return TypeCreated }

// Type returns TypeJoin.
func (*Join) Type() Type { return TypeJoin }

// Type returns TypeLeave.
func (*Leave) Type() Type { return TypeLeave }

// Type returns TypeDown.
func (*Down) Type() Type { return TypeDown }

// Type returns TypeWitness.
func (*Witness) Type() Type { return TypeWitness }

// Type returns TypeProbe.
func (*Probe) Type() Type { return TypeProbe }

// Type returns TypeReweigh.
func (*Reweigh) Type() Type { return TypeReweigh }

// Type returns TypeHold.
func (*Hold) Type() Type { return TypeHold }

// Type returns TypeRelease.
func (*Release) Type() Type { return TypeRelease }

// Type returns TypeOwners.
func (*Owners) Type() Type { return TypeOwners }

// Type returns TypeView.
func (*View) Type() Type { return TypeView }

// Type returns TypeHandover.
func (*Handover) Type() Type { return TypeHandover }

// Type returns TypeShrink.
func (*Shrink) Type() Type { return TypeShrink }

// Type returns TypeResume.
func (*Resume) Type() Type { return TypeResume }

// Type returns TypeLost.
func (*Lost) Type() Type { return TypeLost }

// Type returns TypeRestore.
func (*Restore) Type() Type { return TypeRestore }

// Type returns TypeCheckpoint.
func (*Checkpoint) Type() Type { return TypeCheckpoint }
