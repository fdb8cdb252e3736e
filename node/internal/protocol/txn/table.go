// Package txn runs calls whose keys lie in several segments. Such a call goes to the head
// of its home, the segment of its first key, which coordinates it:
//
//  1. It locks the keys of the other segments, and gets their entries with the locks.
//  2. It resolves the call as it would any other, over its own copy and those entries.
//  3. It writes one record with the outcome, its own changes and a [Decision], which has
//     the other segments' changes. That record commits the call.
//  4. It unlocks each other segment, sending its changes, and then forgets the decision.
//
// Locks and decisions are part of a segment's history, so every owner has them in a
// [Table], and a new head carries on from there. A head that has held a lock for long
// asks the home, and lets go if that has neither the transaction nor a decision.
//
// A transaction that holds locks waits only for younger ones. Otherwise it starts again,
// with its age, so none deadlocks and none starves.
package txn

import (
	"bytes"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
)

// ID names one attempt at a transaction. It is random.
type ID uint64

// Key is a key in its key space.
type Key struct {
	Space kv.Space
	Name  string
}

// Lock is all that one transaction holds in a segment. Nobody else may change its keys
// or, if the transaction writes, read them.
type Lock struct {
	Claim
	keys []Key
	// First is the record that made the lock, and Version the last that added to it. The
	// transaction's changes get that version, so that its results can state it.
	First, Version uint64
	// Released is set when it has left its table.
	Released bool

	// checked is when it was made or last asked about, and asking says that no answer has come.
	checked time.Duration
	asking  bool
}

// Decision is a committed transaction whose other segments may still hold its locks.
type Decision struct {
	ID    ID
	Parts []Part

	seq  uint64
	made time.Duration
}

// Part is what a transaction changes in one segment that it has locked.
type Part struct {
	Segment int
	// Changes is an encoded wire.Record, or empty.
	Changes []byte

	// The head is sending it, or has.
	sending, sent bool
}

func (d *Decision) finished() bool {
	return !slices.ContainsFunc(d.Parts, func(p Part) bool { return !p.sent })
}

// Table holds a segment's locks and decisions. The zero value is empty.
type Table struct {
	// locks and decisions are oldest first.
	locks     []*Lock
	byKey     map[Key]*Lock
	decisions []*Decision
}

// Empty reports whether there is neither a lock nor a decision.
func (t *Table) Empty() bool { return len(t.locks)+len(t.decisions) == 0 }

// Locks returns the locks, oldest first.
func (t *Table) Locks() []*Lock { return t.locks }

// Holder returns the lock on a key, or nil.
func (t *Table) Holder(space kv.Space, key []byte) *Lock {
	if len(t.locks) == 0 {
		return nil
	}
	return t.byKey[Key{space, string(key)}]
}

// Lock returns a transaction's lock, or nil.
func (t *Table) Lock(id ID) *Lock {
	if i := slices.IndexFunc(t.locks, func(l *Lock) bool { return l.ID == id }); i >= 0 {
		return t.locks[i]
	}
	return nil
}

// Decided reports whether the table has a transaction's decision.
func (t *Table) Decided(id ID) bool {
	return slices.ContainsFunc(t.decisions, func(d *Decision) bool { return d.ID == id })
}

// Apply takes the steps of a record, at a monotonic time.
func (t *Table) Apply(seq uint64, steps []byte, now time.Duration) error {
	r := wire.NewReader(steps)
	for r.More() {
		switch r.Byte() {
		case stepLock:
			t.lock(readClaim(&r), readKeys(&r), seq, now)
		case stepUnlock:
			t.unlock(ID(r.Fixed()))
		case stepDecide:
			d := readDecision(&r)
			d.seq, d.made, t.decisions = seq, now, append(t.decisions, d)
		case stepForget:
			id := ID(r.Fixed())
			t.decisions = slices.DeleteFunc(t.decisions, func(d *Decision) bool { return d.ID == id })
		default:
			return wire.ErrMalformed
		}
	}
	return r.Err()
}

func (t *Table) lock(c Claim, keys []Key, seq uint64, now time.Duration) {
	l := t.Lock(c.ID)
	if l == nil {
		l = &Lock{Claim: c, First: seq, checked: now}
		t.locks = append(t.locks, l)
	}
	if t.byKey == nil {
		t.byKey = map[Key]*Lock{}
	}
	for _, key := range keys {
		t.byKey[key] = l
	}
	l.keys, l.Version = append(l.keys, keys...), seq
}

func (t *Table) unlock(id ID) {
	l := t.Lock(id)
	if l == nil {
		return
	}
	l.Released, t.locks = true, slices.DeleteFunc(t.locks, func(other *Lock) bool { return other == l })
	for _, key := range l.keys {
		delete(t.byKey, key)
	}
	if len(t.locks) == 0 && len(l.keys) > smallMap {
		t.byKey = nil
	}
}

// smallMap is how many keys a map holds before it grows. It never shrinks by itself.
const smallMap = 8

// Append appends the table, as the steps that would build it.
func (t *Table) Append(dst []byte) []byte {
	for _, l := range t.locks {
		dst = wire.AppendBytes(wire.AppendUint(dst, l.Version), appendLock(nil, l.Claim, l.keys))
	}
	for _, d := range t.decisions {
		dst = wire.AppendBytes(wire.AppendUint(dst, d.seq), appendDecision(nil, d))
	}
	return dst
}

// Read adds what Append wrote.
func (t *Table) Read(data []byte, now time.Duration) error {
	r := wire.NewReader(data)
	for r.More() {
		if err := t.Apply(r.Uint(), r.Bytes(), now); err != nil {
			return err
		}
	}
	return r.Err()
}

// A decision is forgotten with the segment's next. If there is none within forgetAfter,
// or if it takes more than largeDecision bytes, that is worth a record of its own.
const (
	forgetAfter   = time.Second
	largeDecision = 4 << 10
)

// Forgettable returns the steps that forget the finished decisions, if those are worth a record.
func (t *Table) Forgettable(now time.Duration) []byte {
	for _, d := range t.decisions {
		size := 0
		for _, p := range d.Parts {
			size += len(p.Changes)
		}
		if d.finished() && (now-d.made >= forgetAfter || size > largeDecision) {
			return t.appendForgets(nil)
		}
	}
	return nil
}

func (t *Table) appendForgets(dst []byte) []byte {
	for _, d := range t.decisions {
		if d.finished() {
			dst = wire.AppendFixed(append(dst, stepForget), uint64(d.ID))
		}
	}
	return dst
}

// keep returns bytes that may be kept without keeping a whole frame with them.
func keep(b []byte) []byte {
	if len(b) > largeDecision {
		return b
	}
	return bytes.Clone(b)
}
