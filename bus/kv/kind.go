package kv

import "time"

// Kind says what an operation does.
type Kind uint8

// Operations on one key.
const (
	// Get reads an entry. If Number is positive and the value is longer than that,
	// the call ends with ErrCallTooLarge. Value may have a first and a last place, as varints
	// that GETRANGE would take. Result.Applied then says that the head has left out the rest.
	Get Kind = iota + 1
	// Stat reads an entry without its value. Result.Number is the value's length.
	Stat
	// Check changes nothing. If its condition fails, no operation of the call is
	// applied and the call ends with ErrCheckFailed; or, if Number is positive, only
	// the next Number operations are skipped. Result.Applied says that it held.
	Check
	// Put stores Value.
	Put
	// Delete removes the key.
	Delete
	// Expire gives an existing key a new Expiry.
	Expire
	// Increment adds Number to a decimal integer, counting from 0 for an absent
	// key. Result.Number is the sum.
	Increment
	// IncrementFloat adds the decimal in Value. Result.Value is the sum.
	IncrementFloat
	// Append adds Value to the end. Result.Number is the new length.
	Append
	// Overwrite writes Value at offset Number, padding with zeros. Result.Number
	// is the new length.
	Overwrite
	// Copy copies the entry to the key in Value. The condition is the destination's.
	Copy
	// Rename is Copy, and removes the source.
	Rename
	// Mark follows reads, and needs the Key of one. Result.Version is a point in the
	// segment's history up to which their keys were as read. Result.Applied says that
	// they had been so for SteadyFor. Its call must keep to one segment.
	Mark
	// Unchanged ends the call with ErrCheckFailed if the key has changed, come or gone
	// since the Mark in Version. Rarely, it does so for an absent key that has not.
	Unchanged
	// Lock is for a transaction's coordinator. Result.Entries has the key's entry, and
	// Result.Number the size of its value, which is left out if Number is WithoutValue.
	Lock
	// Script runs Lua, which may use any keys. Value has the script's name and arguments,
	// and Expect its body, which a head needs only after it has answered ErrNoScript.
	// Key says where it runs. Result.Value is its reply.
	Script
	// ReadScript is Script for one that may not write.
	ReadScript
	// Command runs a Redis command on Key alone. Value has its words, as wire.CommandOp packs
	// them, and Result.Value its reply. Number limits the reply's size, as for Get.
	Command
	// ReadCommand is Command for one that may not write.
	ReadCommand
	// WideCommand and WideReadCommand are those two for a command that has further keys.
	WideCommand
	WideReadCommand
	// Load reads an entry of any type as it is stored, into Result.Entries.
	Load
	// Store undoes Load, with the Type in Number, or removes the entry if that is NoEntry. It
	// does nothing about a collection's tree. Expect has the Events of its change.
	Store
)

// AtAnyNode is the Number of a command that has no key to go by. The Go client has a node run it,
// and a head can only say what is wrong with it.
const AtAnyNode = -1

// NoEntry is a Number for Store.
const NoEntry = -1

// SteadyFor is longer than a round trip, even under load.
const SteadyFor = 100 * time.Millisecond

// WithoutValue is a Number for Lock.
const WithoutValue = 1

// Operations on the whole of Op.Segment. Each is alone in its call.
const (
	// Count returns the number of keys of Op.Space in Result.Number. With EveryDatabase,
	// Result.Value has those of the databases after the first, as varints.
	Count Kind = iota + 64
	// Scan visits about Number entries from position Cursor, and returns those whose
	// keys match the glob in Key (all, if it is empty) in Result.Entries, without
	// values. Result.Cursor is where to go on, or 0 at the segment's end, and
	// Result.Number is how many it visited.
	Scan
	// Dump is Scan with values.
	Dump
	// Clear removes the keys of Op.Space, or of EveryDatabase. If the segment has other
	// entries too it goes in steps, from Cursor to Result.Cursor, like Scan.
	Clear
	// Audit makes every owner take a digest of its copy at one point in the
	// segment's history. Result.Version names that point.
	Audit
	// Unlock ends the lock of the transaction in Version, and makes the changes in Value.
	Unlock
	// Inquire asks a transaction's home about it. Result.Found says that it may commit or has.
	Inquire
	// ScanSizes is Scan, for entries whose Value gives their StoredSize.
	ScanSizes
)

// nature is a set of facts about a Kind. It is empty for one that is not defined.
type nature uint16

const (
	onKey nature = 1 << iota
	onSegment
	writes
	// needsString kinds read or edit a value, and refuse one of another type.
	needsString
	// hasDestination kinds have a second key in Value.
	hasDestination
	// blind kinds do without the key's value, unless their condition tests it.
	blind
	// transacts kinds need format 2, and a head that looks at locks and removals for them.
	transacts
	// strays kinds may name further keys as they run.
	strays
	// typed kinds know of collections, and so need format 2.
	typed
	// fetches kinds only read, and have a value in their result.
	fetches
	// looksUp kinds read a key for its user, and so count as a hit or a miss.
	looksUp
)

var natures = [1 << 8]nature{
	Get:            onKey | needsString | fetches | looksUp,
	Stat:           onKey | looksUp,
	Check:          onKey | blind,
	Put:            onKey | writes | blind,
	Delete:         onKey | writes | blind,
	Expire:         onKey | writes,
	Increment:      onKey | writes | needsString,
	IncrementFloat: onKey | writes | needsString,
	Append:         onKey | writes | needsString,
	Overwrite:      onKey | writes | needsString,
	Copy:           onKey | writes | hasDestination,
	Rename:         onKey | writes | hasDestination,
	Mark:           onKey | blind | transacts,
	Unchanged:      onKey | blind | transacts,
	Lock:           onKey | writes | transacts,
	Script:         onKey | writes | transacts | strays,
	ReadScript:     onKey | transacts | strays,

	Command:         onKey | writes | typed,
	ReadCommand:     onKey | typed | fetches | looksUp,
	WideCommand:     onKey | writes | typed | strays,
	WideReadCommand: onKey | typed | strays | looksUp,
	Load:            onKey | typed,
	Store:           onKey | writes | typed | blind,

	Await:     onKey | typed,
	AwaitTurn: onKey | writes | typed,
	TakeTurn:  onKey | writes | typed,
	LeaveLine: onKey | writes | typed,

	Count:   onSegment,
	Scan:    onSegment,
	Dump:    onSegment,
	Clear:   onSegment | writes,
	Audit:   onSegment | writes,
	Unlock:  onSegment | writes | transacts,
	Inquire: onSegment | transacts,

	ScanSizes: onSegment | typed,
}

func (k Kind) is(n nature) bool { return natures[k]&n != 0 }

// OnSegment reports whether k addresses a segment rather than a key.
func (k Kind) OnSegment() bool { return k.is(onSegment) }

// IsScript reports whether k runs a script.
func (k Kind) IsScript() bool { return k == Script || k == ReadScript }

// IsCommand reports whether k runs a command.
func (k Kind) IsCommand() bool { return Command <= k && k <= WideReadCommand }

// Fetches reports whether k reads a value from one key, within the limit in Op.Number.
func (k Kind) Fetches() bool { return k.is(fetches) }

// Writes reports whether k may change the grid.
func (k Kind) Writes() bool { return k.is(writes) }
