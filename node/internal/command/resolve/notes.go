package resolve

import (
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command/collection"
)

// However a root goes, the same record leaves a note of its tree. Free then removes that.

// Removal appends the changes that remove an entry, in bytes of their own.
func Removal(changes []kv.Change, cause kv.Cause, entry kv.Entry) []kv.Change {
	changes = append(changes, kv.Removal(cause, entry.Space, entry.Key))
	if note, needed := collection.Note(entry); needed {
		changes = append(changes, kv.Change{Traits: note.Traits, Key: note.Key, Value: note.Value, Deadline: note.Deadline})
	}
	return changes
}

// drop removes an entry of the source, whatever else becomes of the call.
func (e *Resolver) drop(cause kv.Cause, entry *kv.Entry) {
	first := len(e.out.Changes)
	e.out.Changes = Removal(e.out.Changes, cause, *entry)
	if len(e.out.Changes) > first+1 {
		e.atHand(kv.NoteSpace, e.out.Changes[first+1].Key)
	}
	e.out.Grows -= int64(len(entry.Key) + len(entry.Value))
}

func (e *Resolver) dropAll(cause kv.Cause, entries []kv.Entry) {
	for i := range entries {
		e.drop(cause, &entries[i])
	}
}

// abandonTree comes before d loses its value.
func (e *Resolver) abandonTree(d *draft) {
	if d.Type == kv.String || d.Space.Hidden() {
		return
	}
	if note, needed := collection.Note(d.Entry); needed {
		e.create(note)
	}
}

// Free removes about so many nodes of the tree in the note with a key, and with the last, the note.
// It is like Run, but has no results.
func (e *Resolver) Free(src Source, key []byte, nodes int, version uint64) Outcome {
	e.begin(src, 0, version) // At this time the note has not expired.
	if note := e.load(kv.NoteSpace, key, Source.Peek); note.present {
		at := e.hold(&note)
		if bare := e.shed(at, &note, nodes); bare || e.out.Code != kv.OK { // What is damaged cannot be found.
			e.out.Code = kv.OK
			(*entries)(e).Remove(at)
		}
	}
	e.settle()
	return e.end()
}

func (e *Resolver) shed(at collection.Entry, note *draft, nodes int) (bare bool) {
	defer e.endOnPanic()
	var c collection.Collection
	c.Open((*entries)(e), at, note.Type, note.Key)
	bare = c.Shed(nodes)
	c.Close()
	return bare
}
