package wire

import (
	"iter"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// Marks are what a Record does apart from changing keys.
type Marks uint8

// The marks of a Record.
const (
	// MarkCall says that the record is the outcome of the call with its ID.
	MarkCall Marks = 1 << iota
	// MarkClear removes every entry.
	MarkClear
	// MarkFence is the last record before a handover.
	MarkFence
	// MarkAudit makes each owner take a digest of its copy.
	MarkAudit
	// MarkSteps says that the record has Steps and a Version. It needs format 2.
	MarkSteps

	// markRuns says that an encoded record has Runs.
	markRuns
	firstUnknownMark
)

// Record is one step in a segment's history. Its sequence number travels beside it,
// and becomes the version of the keys that it writes.
type Record struct {
	Marks Marks
	// With MarkCall: what a retry of the call is to be told.
	ID      CallID
	Code    kv.Code
	Results []byte
	// With MarkSteps: what it does to the segment's locks and decisions and, unless 0,
	// the version that its changes get in place of its number.
	Steps   []byte
	Version uint64
	// Runs are those that have to end before it is shown.
	Runs Runs

	changes []byte
}

// Encode returns rec, with the given changes, in bytes of its own.
func (rec *Record) Encode(changes []kv.Change) []byte {
	size := 48 + len(rec.Results) + len(rec.Steps) + len(rec.Runs)
	for i := range changes {
		size += len(changes[i].Key) + len(changes[i].Value) + 24
	}
	dst := append(make([]byte, 0, size), byte(rec.Marks)|bit(len(rec.Runs) > 0, byte(markRuns)))
	if rec.Marks&MarkCall != 0 {
		dst = AppendBytes(append(rec.ID.append(dst), byte(rec.Code)), rec.Results)
	}
	if rec.Marks&MarkSteps != 0 {
		dst = AppendUint(AppendBytes(dst, rec.Steps), rec.Version)
	}
	if len(rec.Runs) > 0 {
		dst = AppendBytes(dst, rec.Runs)
	}
	for i := range changes {
		c := &changes[i]
		dst = AppendEntry(appendCause(dst, byte(c.Cause)|bit(c.Spliced, spliced), c.Events), c.Entry(0))
	}
	return dst
}

// ReadRecord decodes and checks all of a record.
func ReadRecord(data []byte) (Record, error) {
	r := NewReader(data)
	rec := Record{Marks: Marks(r.Byte())}
	if rec.Marks >= firstUnknownMark {
		r.fail()
	}
	if rec.Marks&MarkCall != 0 {
		rec.ID, rec.Code, rec.Results = r.callID(), r.Code(), r.Bytes()
	}
	if rec.Marks&MarkSteps != 0 {
		rec.Steps, rec.Version = r.Bytes(), r.Uint()
	}
	if rec.Marks&markRuns != 0 {
		rec.Marks, rec.Runs = rec.Marks&^markRuns, r.Bytes()
	}
	rec.changes = r.rest
	for r.More() {
		r.change()
	}
	return rec, r.Err()
}

// IsFence reports whether an encoded record has MarkFence.
func IsFence(record []byte) bool { return Marks(record[0])&MarkFence != 0 }

// Changes returns the changes of a decoded record, in order.
func (rec *Record) Changes() iter.Seq[kv.Change] {
	return func(yield func(kv.Change) bool) {
		for r := NewReader(rec.changes); r.More(); {
			if !yield(r.change()) {
				return
			}
		}
	}
}

// spliced stands in the place of the cause of a change that is Written and Spliced.
const spliced = 1 << 7

// withEvents is set in a cause that is followed by the Events of its change.
const withEvents = 1 << 6

func appendCause(dst []byte, cause byte, events []byte) []byte {
	if len(events) == 0 {
		return append(dst, cause)
	}
	return AppendBytes(append(dst, cause|withEvents), events)
}

func (r *Reader) cause() (cause kv.Cause, events []byte) {
	if cause = kv.Cause(r.Byte()); cause&withEvents != 0 {
		return cause &^ withEvents, r.Bytes()
	}
	return cause, nil
}

func (r *Reader) change() kv.Change {
	cause, events := r.cause()
	e := r.Entry()
	c := kv.Change{Cause: cause, Traits: e.Traits, Key: e.Key, Value: e.Value, Deadline: e.Deadline, Events: events}
	if cause == spliced {
		c.Cause, c.Spliced = kv.Written, true
	} else if cause > kv.Evicted {
		r.fail()
	}
	return c
}
