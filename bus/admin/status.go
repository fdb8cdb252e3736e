// Package admin holds what nodes tell operators and observers, and what operators
// ask of nodes. All of it travels as JSON, and none of it includes values. Only Heat, which is for
// operators, has keys.
package admin

import (
	"github.com/google/uuid"

	"github.com/pushgrid/pushgrid/bus/health"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/ring"
)

// Status is one node's account of itself and of the grid as it has folded it.
type Status struct {
	Name    string    `json:"name"`
	ID      ring.ID   `json:"id"`
	Version string    `json:"version"`
	Grid    string    `json:"grid"`
	GridID  uuid.UUID `json:"grid_id"`
	Owners  int       `json:"owners"`
	View    uint64    `json:"view"`
	// Health is the verdict on the whole grid, on which nodes that hear each other agree.
	Health health.Verdict `json:"health"`
	// Format is the grid's. It is 0 from release 0.1.0.
	Format int `json:"format"`
	// Affected says that the rehash under way has this node push, gain or lose a copy, or
	// change its place in a chain.
	Affected bool `json:"affected"`
	// Ready says that this node has had the copies that it could get since it started, so that
	// another may be stopped, and that it is a member, reaches NATS and takes requests.
	Ready bool `json:"ready"`
	// Impaired, if set, is why this node has taken itself out. It is then neither ready nor settled.
	Impaired string `json:"impaired,omitempty"`
	// Settled says that the grid has settled, and that this node is a member that
	// has invalidated what it gave away.
	Settled bool `json:"settled"`
	// Keys counts those in the segments that this node heads, so the nodes' sum is the grid's.
	Keys int `json:"keys"`
	// Entries counts the copies of keys that this node holds as any owner, and Bytes
	// is their size.
	Entries int   `json:"entries"`
	Bytes   int64 `json:"bytes"`

	Members  []Member `json:"members"`
	Segments Segments `json:"segments"`
	Log      Log      `json:"log"`
	Memory   Memory   `json:"memory"`
	// Disk is nil for a node without a store directory.
	Disk      *Disk     `json:"disk,omitempty"`
	Placement Placement `json:"placement"`
	// Pushes has this node's pushes under the latest view that needed any, by receiver.
	Pushes   []Push   `json:"pushes"`
	Counters Counters `json:"counters"`
	Latency  Latency  `json:"latency"`
	Recovery Recovery `json:"recovery"`
}

// Member is a live member and its share of the segments.
type Member struct {
	Name string  `json:"name"`
	ID   ring.ID `json:"id"`
	ring.Topology
	Weight  float64 `json:"weight"`
	RESP    string  `json:"resp,omitempty"`
	HTTP    string  `json:"http,omitempty"`
	Durable bool    `json:"durable,omitempty"`
	Leaving bool    `json:"leaving,omitempty"`
	Held    bool    `json:"held,omitempty"`
	// Impaired, if set, is why it is given no segments for the time being.
	Impaired string `json:"impaired,omitempty"`
	// Copies and Heads count the chains that it is in and leads; Target, the
	// targets that it is in.
	Copies int `json:"copies"`
	Heads  int `json:"heads"`
	Target int `json:"target"`
}

// Segments counts the grid's segments by condition.
type Segments struct {
	Total  int `json:"total"`
	Moving int `json:"moving"`
	// Unavailable segments have no live owner.
	Unavailable int `json:"unavailable"`
	// MissingCopies is how far the live owners fall short of the grid's setting.
	MissingCopies int `json:"missing_copies"`
}

// Log describes a node's hold on the log.
type Log struct {
	Position uint64 `json:"position"`
	// Lag is how many entries another member has folded beyond Position.
	Lag       uint64 `json:"lag"`
	Reachable bool   `json:"reachable"`
	// Fault says why the node no longer trusts the log. An operator must reseed it.
	Fault string `json:"fault,omitempty"`
}

// Memory is the store's use of memory, in bytes.
type Memory struct {
	Used  int64 `json:"used"`
	Limit int64 `json:"limit"`
}

// Push is the progress of what one node has to push to another.
type Push struct {
	To           string `json:"to"`
	SegmentsDone int    `json:"segments_done"`
	SegmentsLeft int    `json:"segments_left"`
	BytesSent    int64  `json:"bytes_sent"`
	BytesLeft    int64  `json:"bytes_left"`
	// Blocked says why the receiver refuses, if it does.
	Blocked string `json:"blocked,omitempty"`
}

// Counters only rise while a process lives.
type Counters struct {
	// Reads and Writes count the calls that this node ran on its own copies.
	Reads       uint64 `json:"reads"`
	Writes      uint64 `json:"writes"`
	RefusedFull uint64 `json:"refused_full"`
	Expired     uint64 `json:"expired"`
	Evicted     uint64 `json:"evicted"`
	// Lookups are those of the calls in Reads and Writes.
	kv.Lookups

	PushedBytes   int64  `json:"pushed_bytes"`
	ReceivedBytes int64  `json:"received_bytes"`
	Handovers     uint64 `json:"handovers"`
	// ReadOnlySeconds adds up the time that segments led by this node spent in
	// READ_ONLY, and LongestReadOnlySeconds is the longest single stretch.
	ReadOnlySeconds        float64 `json:"read_only_seconds"`
	LongestReadOnlySeconds float64 `json:"longest_read_only_seconds"`

	// LockedSeconds adds up the time in which the node's one lock was held. More cores cannot
	// make a node faster once this grows by a second a second.
	LockedSeconds float64 `json:"locked_seconds"`

	// Malformed counts the messages that were dropped because they could not be read.
	Malformed uint64 `json:"malformed"`
	// Rejoins counts the times that the node found itself declared down, or took itself out.
	Rejoins uint64 `json:"rejoins"`
}
