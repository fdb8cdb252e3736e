// Package store says what the protocol needs from the place where a node keeps
// its copies. Package paged is the real thing; the simulator brings its own.
//
// Nothing here is safe for concurrent use, except the functions that Commit and
// Fetch.Step return.
package store

import (
	"github.com/google/uuid"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/kv"
)

// Store holds a node's copies.
type Store interface {
	// ID names the data. A disk store keeps its id for life; a store in memory has
	// a new one in each process.
	ID() uuid.UUID
	// Durable reports whether the store outlives the process.
	Durable() bool
	// Bind ties the store to a grid, whose id seeds the page hash, and says whether
	// that grid evicts. It comes before any use of a copy and may be repeated. It
	// fails if the store belongs to another grid.
	Bind(grid uuid.UUID, evicts bool) error

	// Create returns a new, empty copy. A segment may have several.
	Create(segment int) Copy
	// Recovered returns the copies that were on disk with a Label note when the store
	// opened. Those without one were incomplete, and have been removed.
	Recovered() []Copy

	// Used returns the bytes of memory that the copies take.
	Used() int64
	// Room returns how many more bytes of entries the store should be given: what is left
	// of its memory or, if it is durable, of its disk. It may be negative, or Exhausted:
	// the store itself refuses nothing.
	Room() int64
	// Capacity estimates how many bytes of entries, as Copy.Bytes counts them, the store
	// can hold in all: in its memory or, if it is durable, on its disk. The estimate
	// gets better as the store fills. It takes a pass over the copies.
	Capacity() int64
	// Disk describes the disk of a durable store, and is nil for another.
	Disk() *admin.Disk
	// Nominate yields unpopular entries that take up about so many bytes, with their trees,
	// but no hidden ones. Yield must not use the store or keep the entry's bytes.
	// It removes nothing. It looks at a bounded sample of the pages, and reports whether
	// that was too small, so that another call will find more.
	Nominate(bytes int64, sampler Sampler, yield func(Copy, kv.Entry)) (more bool)

	// Warm says that keys are about to be used. It changes nothing, and need do nothing.
	Warm(keys []Key)

	// SaveState keeps the folded log of a grid with this format beside the data. A release
	// that cannot read the format then refuses the store. SavedState returns what was
	// on disk when the store opened, or nil.
	SaveState(state []byte, format int)
	SavedState() []byte
	// SaveSyncs and SavedSyncs do the same for the protocol's counts of syncs.
	SaveSyncs(counts []byte)
	SavedSyncs() []byte
	// Commit cuts off all changes made so far and returns a function that makes
	// them durable, or nil if there are none. A crash keeps or loses the changes
	// of one Commit as a whole. The function may run on another goroutine while
	// the store is in use, and returns before Commit is called again.
	Commit() (sync func() error)
	// Backlog returns the bytes of changes that are not durable yet.
	Backlog() int64
	// Err returns the first disk failure. From then on nothing that the store
	// returned since the last check may be trusted.
	Err() error
}

// Key names an entry, which may be absent, in a copy that has not been dropped.
type Key struct {
	Copy  Copy
	Space kv.Space
	Key   []byte
}

// Sampler says which pages Nominate may look at. Its methods must not change the store.
type Sampler interface {
	Eligible(c Copy) bool
	// AtHand is asked of each page in turn. The sample ends at the first that is not.
	AtHand(c Copy, at kv.Position) bool
	// TreeSize returns the bytes of the hidden entries that would go with a collection's.
	TreeSize(root kv.Entry) int64
}

// Exhausted is the Room of a disk that is too full even for values that replace others,
// since their space comes back only later. Evicting more keys would not help it.
const Exhausted = -1 << 61

// IsExhausted reports whether room is Exhausted, give or take what has been written since.
func IsExhausted(room int64) bool { return room < Exhausted/2 }

// Label is the id of the note that marks a copy as complete.
const Label = 0

// Copy is one node's copy of one segment. It keeps none of the caller's bytes,
// except where Import says so, and the bytes that it returns are valid until the
// store is next changed. It knows nothing of time: it returns expired entries too.
//
// A page that is only on disk is cold, and any other is at hand. Using a cold page works,
// but waits for the disk, so it is to be fetched first. A page that is at hand stays so
// until the store next steps or releases a fetch, imports, clears a copy or commits.
type Copy interface {
	Segment() int
	// Len returns the number of entries, and Bytes their packed size.
	Len() int
	Bytes() int64
	// Count returns the number of entries in one key space.
	Count(space kv.Space) int

	// Cold reports whether the page of a key is, and if the store has a disk, its position.
	Cold(space kv.Space, key []byte) (at kv.Position, cold bool)
	// AtHand reports whether the page at a position is, and about so many bytes after it.
	AtHand(from kv.Position, bytes int) bool
	// Fetch returns a fetch to which pages are yet to be added.
	Fetch() Fetch

	// Get returns an entry, and counts as a read of its key. Peek does not count.
	Get(space kv.Space, key []byte) (kv.Entry, bool)
	Peek(space kv.Space, key []byte) (kv.Entry, bool)
	Put(e kv.Entry)
	// Splice is Put for an entry whose Value is that of the present one, after edits. It
	// changes nothing, and reports false, if there is none or they do not fit it.
	Splice(e kv.Entry, edits kv.Splices) (fits bool)
	Delete(space kv.Space, key []byte)
	// Clear removes every entry and keeps the notes.
	Clear()
	// Drop removes the copy for good, from memory and from disk.
	Drop()

	// Position returns the place of key in the order of Walk and Export.
	Position(space kv.Space, key []byte) kv.Position
	// Walk visits, a page at a time and in no order within a page, the entries at
	// from and beyond. When visit has returned false it finishes the page and stops.
	// It returns the position up to which it has visited everything: kv.End after
	// the last page. It also stops before a cold page, unless that is its first. Visit
	// must not use the store, except for Position.
	Walk(from kv.Position, visit func(kv.Entry) bool) kv.Position
	// WalkVisible is Walk without the hidden entries. It passes over the pages that have no
	// others, cold or not, and may stop after very many of those.
	WalkVisible(from kv.Position, visit func(kv.Entry) bool) kv.Position
	// Expired yields entries whose deadline is at or before now, and tells cold of the cold
	// pages that may have some. It stops after about as much work as limit keys take, and
	// returns how much it did. It is cheap when there are none. Neither function may
	// use the store or keep the entry's bytes.
	Expired(now int64, limit int, yield func(kv.Entry), cold func(at kv.Position)) (work int)

	// Export appends to dst a chunk with all entries in [from, next), of about
	// budget bytes but at least one page. It stops as Walk does before a cold page. The
	// copy may change between calls.
	Export(dst []byte, from kv.Position, budget int) (chunk []byte, next kv.Position)
	// Import adds the entries of the next chunk. It may keep the chunk's bytes, and
	// with them the buffer that they lie in, which has the given size.
	// Chunks come in order. Between them the copy may be cleared, and keys at
	// positions already imported may be changed. A malformed chunk is an error.
	Import(chunk []byte, buffer int) error

	// SetNote keeps a small record of the protocol's beside the entries, on disk only.
	// A nil note removes it. Notes visits those that a recovered copy had.
	SetNote(id uint64, note []byte)
	Notes(visit func(id uint64, note []byte))
}

// Fetch brings pages of a copy to hand, and keeps them there until Release.
type Fetch interface {
	// Add asks for the page at a position, which may then stay in the cache. AddRun asks
	// for that and about so many bytes after it, which do not stay.
	Add(at kv.Position)
	AddRun(from kv.Position, bytes int)
	// Step takes in what has been read, and returns the next read, or nil if all the pages
	// are at hand. A read may run on another goroutine while the store is in use, but
	// not while the fetch is.
	Step() (read func())
	Release()
}
