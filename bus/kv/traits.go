package kv

// Space is a key space. A key in one has nothing to do with the same key in another,
// except that both lie in the same slot.
type Space uint8

const (
	// MainSpace is database 0, and the spaces after it are the other databases.
	MainSpace Space = 0
	// FirstHidden and the spaces after it are for the grid's own entries.
	FirstHidden Space = 128
	// TreeSpace has the nodes of collections that are too large for their keys' entries.
	TreeSpace = FirstHidden
	// NoteSpace has a note of each tree whose key has gone, until its nodes have too.
	NoteSpace = FirstHidden + 1
	// LeaseSpace has the leases that Go clients hold.
	LeaseSpace Space = 254
	// ScriptSpace has the scripts that the grid knows.
	ScriptSpace Space = 255
)

// Hidden reports whether users are never to see the entries of s. They are copied
// like any other, but are in no scan, count or key event, and are never evicted.
func (s Space) Hidden() bool { return s >= FirstHidden }

// Type says what a value is. Only the head needs to know: everything else carries bytes.
type Type uint8

// The types of values. Their numbers are part of the grid's format.
const (
	String Type = iota
	List
	Set
	SortedSet
	Hash
	Stream
	// Types is how many there are.
	Types
)

// String returns the name that Redis has for t.
func (t Type) String() string {
	return [Types]string{"string", "list", "set", "zset", "hash", "stream"}[t]
}

// Traits are what format 2 adds to an entry. With the zero value an entry is encoded
// as in format 1, and any other may be written only once the grid has format 2.
type Traits struct {
	Space Space
	Type  Type
	// Compressed says that the value is as Compress returns it.
	Compressed bool
}

// TraitsSize is the length of encoded Traits.
const TraitsSize = 2

// compressedBit is in the byte of the type.
const compressedBit = 1 << 7

// AppendTraits appends t as frames and pages have it.
func (t Traits) AppendTraits(dst []byte) []byte {
	if t.Compressed {
		t.Type |= compressedBit
	}
	return append(dst, byte(t.Space), byte(t.Type))
}

// ReadTraits undoes AppendTraits. It reports false for traits that this version does not
// know, and for the zero value, which is never encoded.
func ReadTraits(encoded [TraitsSize]byte) (Traits, bool) {
	t := Traits{Space: Space(encoded[0]), Type: Type(encoded[1] &^ compressedBit), Compressed: encoded[1]&compressedBit != 0}
	return t, t.Type < Types && t != Traits{}
}
