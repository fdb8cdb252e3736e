// Package resolve gives operations their meaning. It reads a copy and says what a
// call answers and what it changes, but changes nothing itself: the head
// replicates the changes, and every owner applies the same ones.
package resolve

import (
	"math/rand/v2"
	"weak"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// Seed must be another for each call that writes, since the ids of new trees come from it. If
// it is the same for each run of one call, they pick the same members and so need the same nodes.
type Seed [2]uint64

// Source is the copy that a call runs against. The bytes that it returns are
// valid until it changes.
type Source interface {
	// Cold reports whether a key's entry is not at hand, and if so, where it lies.
	Cold(space kv.Space, key []byte) (at kv.Position, cold bool)
	// Get is for reads, which make a key popular, and Peek for writes. For a call
	// that kv.Transacts, an absent key has a Version too, no lower than that of its removal.
	Get(space kv.Space, key []byte) (kv.Entry, bool)
	Peek(space kv.Space, key []byte) (kv.Entry, bool)
	Count(space kv.Space) int
	WalkVisible(from kv.Position, visit func(kv.Entry) bool) kv.Position
}

// Outcome is what a call comes to. Its slices are valid until the next Run.
type Outcome struct {
	// Cold lists the positions of the entries that the call needs and that are not at
	// hand. If there are any, the outcome has nothing else: they are to be fetched,
	// and the call run again.
	Cold []kv.Position

	// Code is not OK if the whole call is refused. There are then no Results, and
	// no Changes but for the keys that were found expired.
	Code kv.Code
	// Results has one result for each operation. Their bytes are valid until the
	// next Run, or the next change to the source.
	Results []kv.Result
	// Changes are to be applied in order. Each key has only its last state, which
	// its expiry may precede. Their bytes are valid until the next Run.
	Changes []kv.Change
	// Clear says that every entry is to be removed.
	Clear bool
	// Grows is the net number of bytes of keys and values that Changes add. A new note counts
	// for nothing, since a key that has a tree must be able to go when there is no room.
	Grows int64
	// Newest is the highest version of any entry that was read.
	Newest uint64
	// Absence says that the answer depends on some key being absent.
	Absence bool
	// Lookups include those of scripts.
	Lookups kv.Lookups
}

// Resolver runs calls, one at a time. The zero value is ready to use.
type Resolver struct {
	// ForFormat1 says that the caller knows only plain strings, as release 0.1.0 does.
	ForFormat1 bool
	// Scripts, unless nil, runs scripts and commands. Without it they are invalid.
	Scripts Interpreter
	// Unspliced has each change carry its whole value.
	Unspliced bool
	// LeafSize is as in tree.Tree.
	LeafSize int
	// NamesEvents, unless nil, says whether the changes of a Run are to have their Events.
	NamesEvents func() bool
	// Seed decides all that is random in the next Run, which changes it.
	Seed Seed

	src     Source
	now     int64
	version uint64
	out     Outcome
	drafts  drafts
	events  events
	// arena and entries hold the bytes and the entries of results.
	arena   kv.Arena
	entries []kv.Entry
	// stepResults are those of a script's latest command.
	stepResults []kv.Result
	// keys is for the command that is running. lacking says that one has not found a node.
	keys    Keys
	lacking bool
	random  rand.PCG
	// lastExpansion is of the last compressed string that was read in part.
	lastExpansion weak.Pointer[expansion]
	// probe is the command of a probe that is running.
	probe kv.Op
	// glob is the last scan's pattern, prepared.
	glob    *kv.Glob
	pattern []byte
	// Bytes are counted as they are produced, not as they remain at the end, so
	// that the limits bound the work of a call as well as its size.
	returned, written int
	// work is that of the call apart from those bytes.
	work int
}

// opWork is the Work of an operation, apart from its bytes.
const opWork = 512

// Work returns about how many bytes could have been copied in the time of the last Run.
func (e *Resolver) Work() int { return e.work + e.returned + e.written }

// Run evaluates ops, which have passed kv.Locate, at Unix millisecond now. Keys
// that change get version. Each operation sees the effects of those before it.
func (e *Resolver) Run(src Source, ops []kv.Op, now int64, version uint64) Outcome {
	e.begin(src, now, version)
	e.work = len(ops) * opWork
	if ops[0].Kind.OnSegment() {
		e.out.Results = append(e.out.Results, e.onSegment(&ops[0]))
	} else {
		e.reserve(ops)
		// A node that is cold or elsewhere has the call run again, whatever its outcome.
		if e.each(ops, &e.out.Results); e.lacking {
			e.out.Code = kv.ErrDamaged
		}
		e.settle()
	}
	if e.ForFormat1 && e.out.Code == kv.OK {
		e.out.Code = e.toFormat1(e.out.Results)
	}
	return e.end()
}

func (e *Resolver) begin(src Source, now int64, version uint64) {
	e.src, e.now, e.version, e.work, e.returned, e.written, e.lacking = src, now, version, 0, 0, 0, false
	e.out = Outcome{Results: emptied(e.out.Results), Changes: emptied(e.out.Changes)}
	e.events = events{wanted: e.NamesEvents != nil && e.NamesEvents()}
	e.arena.Reset()
	e.random.Seed(e.Seed[0], e.Seed[1])
	e.Seed = Seed{e.random.Uint64(), e.random.Uint64()} // Counting up would give that of the caller's next call.
}

func (e *Resolver) end() Outcome {
	if len(e.out.Cold) > 0 {
		e.out = Outcome{Cold: e.out.Cold, Results: emptied(e.out.Results), Changes: emptied(e.out.Changes)}
	}
	if e.out.Code != kv.OK {
		e.out.Results = emptied(e.out.Results)
	}
	e.src = nil
	return e.out
}

// each runs operations on keys, and appends their results.
func (e *Resolver) each(ops []kv.Op, results *[]kv.Result) {
	var skip int64
	for i := 0; i < len(ops) && e.out.Code == kv.OK; i++ {
		op := &ops[i]
		*results = append(*results, kv.Result{})
		if skip > 0 {
			skip--
			continue
		}
		result := &(*results)[i]
		switch {
		case op.Kind.IsScript():
			e.onScript(op, result)
		case op.Kind.IsCommand():
			e.onCommand(op, result)
		case op.Kind.Probes():
			e.onProbe(op, result)
		default:
			e.onKey(op, result)
		}
		e.out.Lookups.Count(op, result)
		if len(e.events.touched) > 0 {
			e.nameEvents(op)
		}
		if mayLookAgain(ops[i+1:]) { // That may edit the value, or use its buffer.
			result.Value = e.arena.Clone(result.Value)
		}
		if op.Kind == kv.Check && !result.Applied {
			if skip = op.Number; skip <= 0 {
				e.out.Code = kv.ErrCheckFailed
			}
		}
		if e.returned += kv.PlainSize(result.Value, result.Compressed); max(e.returned, e.written) > kv.MaxCallSize {
			e.out.Code = kv.ErrCallTooLarge
		}
	}
}

// mayLookAgain reports whether the rest of a call may use the source.
func mayLookAgain(rest []kv.Op) bool {
	return len(rest) > 1 || len(rest) == 1 && rest[0].Kind != kv.Mark
}

// reserve sizes the scratch of a long call at once. Growing it would take longer than the call.
func (e *Resolver) reserve(ops []kv.Op) {
	if len(ops) <= keptScratch {
		return
	}
	e.out.Results = make([]kv.Result, 0, len(ops))
	if kv.Writes(ops) {
		e.out.Changes, e.drafts.list = make([]kv.Change, 0, len(ops)), make([]draft, 0, len(ops))
	}
}

// keptScratch is the length of the longest scratch that is used again.
const keptScratch = 4096

// emptied readies scratch for reuse. It lets go of the bytes that s points to,
// and of s itself if a rare long call has stretched it.
func emptied[T any](s []T) []T {
	if cap(s) > keptScratch {
		return nil
	}
	clear(s)
	return s[:0]
}
