package resolve

import (
	"bytes"
	"math"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// scanBytes is about the most that one Scan or Dump handles, however many entries
// it was asked for, since everything else on the node waits meanwhile.
const scanBytes = 1 << 20

// entryOverhead is what visiting an entry counts for beyond its bytes.
const entryOverhead = 32

func (e *Resolver) onSegment(op *kv.Op) kv.Result {
	e.out.Absence = op.Kind != kv.Audit
	switch op.Kind {
	case kv.Count:
		return e.count(op)
	case kv.Clear:
		return e.clear(op)
	case kv.Scan, kv.Dump, kv.ScanSizes:
		return e.scan(op)
	}
	return kv.Result{}
}

func clears(op *kv.Op, space kv.Space) bool {
	return space == op.Space || op.Number == kv.EveryDatabase && space < kv.Databases
}

// Walks reports whether op goes through the pages of src. A Clear need not if it is to
// remove all entries, or none.
func Walks(src Source, op *kv.Op) bool {
	if op.Kind == kv.Clear {
		doomed, kept := toClear(src, op)
		return doomed > 0 && kept > 0
	}
	return op.Kind == kv.Scan || op.Kind == kv.Dump || op.Kind == kv.ScanSizes
}

func toClear(src Source, op *kv.Op) (doomed, kept int) {
	for space := range math.MaxUint8 + 1 {
		switch space, count := kv.Space(space), src.Count(kv.Space(space)); {
		case clears(op, space):
			doomed += count
		case space != kv.TreeSpace && space != kv.NoteSpace: // These go too, if all roots do.
			kept += count
		}
	}
	return doomed, kept
}

func (e *Resolver) clear(op *kv.Op) kv.Result {
	doomed, kept := toClear(e.src, op)
	r := kv.Result{Applied: true, Number: int64(doomed)}
	if e.out.Clear = kept == 0; e.out.Clear || doomed == 0 {
		return r
	}
	var found []kv.Entry
	handled := 0
	r.Cursor = e.src.WalkVisible(op.Cursor, func(entry kv.Entry) bool {
		if handled += entryOverhead + len(entry.Key); clears(op, entry.Space) {
			handled += opWork
			found = append(found, entry)
		}
		return handled < scanBytes/4
	}) % kv.End
	e.dropAll(kv.Deleted, found)
	e.work += handled
	return r
}

func (e *Resolver) scan(op *kv.Op) kv.Result {
	pattern, from, count := op.Key, op.Cursor, op.Number
	r := kv.Result{Entries: emptied(e.entries)}
	handled, glob := 0, e.globFor(pattern)
	var lapsed []kv.Entry
	next := e.src.WalkVisible(from, func(entry kv.Entry) bool {
		r.Number++
		handled += entryOverhead + max(len(entry.Key), glob.Steps(entry.Key))
		e.out.Newest = max(e.out.Newest, entry.Version)
		switch {
		case entry.Space != op.Space:
		case entry.Expired(e.now):
			lapsed = append(lapsed, entry)
		case len(pattern) == 0 || glob.Match(entry.Key):
			switch op.Kind {
			case kv.Scan:
				entry.Value, entry.Compressed = nil, false
			case kv.ScanSizes:
				entry.Value, entry.Compressed = storedSize(entry), false
			}
			size := kv.PlainSize(entry.Value, entry.Compressed)
			handled += size
			if e.returned += len(entry.Key) + size; e.returned > kv.MaxCallSize {
				e.out.Code = kv.ErrCallTooLarge
				return false
			}
			entry.Key, entry.Value = e.arena.Clone(entry.Key), e.arena.Clone(entry.Value)
			r.Entries = append(r.Entries, entry)
		}
		return r.Number < count && handled < scanBytes
	})
	e.dropAll(kv.Expired, lapsed)
	e.work += handled
	r.Cursor, e.entries = next%kv.End, r.Entries
	return r
}

func (e *Resolver) globFor(pattern []byte) *kv.Glob {
	if e.glob == nil || !bytes.Equal(pattern, e.pattern) {
		e.glob, e.pattern = kv.NewGlob(pattern), bytes.Clone(pattern)
		e.work += len(pattern) * opWork
	}
	return e.glob
}
