package kv

import "bytes"

// Cause says why a key changed.
type Cause uint8

// The causes of a change. All but Written remove the key.
const (
	Written Cause = iota
	Deleted
	Expired
	Evicted
)

// String returns the name under which key-change events are published.
func (c Cause) String() string { return [...]string{"put", "delete", "expire", "evict"}[c] }

// Change is what an operation came to, as the head decided it: an increment
// becomes the sum, a TTL becomes a deadline.
type Change struct {
	Cause Cause
	// Of the Traits, a removal has only the Space.
	Traits
	// Spliced says that a Written change has Splices in its Value, perhaps none. They edit
	// the bytes that are stored, so the entry must be there, and they must Fit it. All else
	// is set as by any write. It needs format 2.
	Spliced  bool
	Key      []byte
	Value    []byte
	Deadline int64
	// Events names what the call has done to the key, step by step, as keyspace notifications do.
	// Spaces separate the names. It is empty unless those need it, and needs format 2.
	Events []byte
}

// MaxEventsSize bounds the Events of a change, which leave out any further ones.
const MaxEventsSize = 1 << 20

// Entry returns the entry that c leaves if it is Written and not Spliced.
func (c *Change) Entry(version uint64) Entry {
	return Entry{Key: c.Key, Value: c.Value, Version: version, Deadline: c.Deadline, Traits: c.Traits}
}

// Removal returns the change that removes a key, whose bytes it copies.
func Removal(cause Cause, space Space, key []byte) Change {
	return Change{Cause: cause, Traits: Traits{Space: space}, Key: bytes.Clone(key)}
}
