package resolve

import (
	"bytes"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// scanBytes is about the most that one Scan or Dump handles, however many entries
// it was asked for, since everything else on the node waits meanwhile.
const scanBytes = 1 << 20

func (e *Resolver) onSegment(op *kv.Op) kv.Result {
	e.out.Absence = op.Kind != kv.Audit
	switch op.Kind {
	case kv.Count:
		return kv.Result{Number: int64(e.src.Count(kv.MainSpace))}
	case kv.Clear:
		e.out.Clear = true
		return kv.Result{Applied: true, Number: int64(e.src.Count(kv.MainSpace))}
	case kv.Scan, kv.Dump:
		return e.scan(op.Key, op.Cursor, op.Number, op.Kind == kv.Dump)
	}
	return kv.Result{}
}

func (e *Resolver) scan(pattern []byte, from kv.Position, count int64, values bool) kv.Result {
	const entryOverhead = 32
	r := kv.Result{Entries: emptied(e.entries)}
	handled, glob := 0, e.globFor(pattern)
	next := e.src.Walk(from, func(entry kv.Entry) bool {
		r.Number++
		handled += entryOverhead + max(len(entry.Key), glob.Steps(entry.Key))
		e.out.Newest = max(e.out.Newest, entry.Version)
		switch {
		case entry.Space != kv.MainSpace:
		case entry.Expired(e.now):
			e.expire(entry.Space, bytes.Clone(entry.Key), len(entry.Key)+len(entry.Value))
		case len(pattern) == 0 || glob.Match(entry.Key):
			if !values {
				entry.Value, entry.Compressed = nil, false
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
