package kv

import (
	"bytes"

	"github.com/pushgrid/pushgrid/ring"
)

// Locate checks that ops make a valid call, and returns its home: the segment of the first.
func Locate(ops []Op, segments int) (int, Code) {
	switch {
	case len(ops) == 0:
		return 0, ErrInvalid
	case len(ops) > MaxCallOps || plainSize(ops) > MaxCallSize:
		return 0, ErrCallTooLarge
	}
	for i := range ops {
		op := &ops[i]
		if code := op.check(); code != OK {
			return 0, code
		}
		if op.Kind != ops[0].Kind && (op.Kind.keepsApart() || ops[0].Kind.keepsApart()) {
			return 0, ErrInvalid
		}
		if op.Kind.OnSegment() {
			if len(ops) > 1 || op.Segment < 0 || op.Segment >= segments {
				return 0, ErrInvalid
			}
			return op.Segment, OK
		}
	}
	return ring.SegmentOf(ring.Slot(ops[0].Key), segments), OK
}

// keepsApart reports whether k shares a call with no other kind.
func (k Kind) keepsApart() bool { return k == Lock || k.Waits() }

// Spans reports whether the keys that ops name lie in more than one of so many segments.
// With ring.Slots, that is more than one slot.
func Spans(ops []Op, segments int) bool {
	first, home := ops[0].Key, -1
	away := func(key []byte) bool {
		if bytes.Equal(key, first) { // Most calls name one key, which then needs no hash.
			return false
		}
		if home < 0 {
			home = ring.SegmentOf(ring.Slot(first), segments)
		}
		return ring.SegmentOf(ring.Slot(key), segments) != home
	}
	for i := range ops {
		if op := &ops[i]; i > 0 && away(op.Key) || op.Kind.is(hasDestination) && away(op.Value) {
			return true
		}
	}
	return false
}

// Strays reports whether any of ops may name further keys as it runs.
func Strays(ops []Op) bool { return some(ops, strays) }

// Typed reports whether any of ops knows of collections, and so needs format 2.
func Typed(ops []Op) bool { return some(ops, typed) }

// Transacts reports whether any of ops is about transactions or hidden entries, and so needs format 2.
func Transacts(ops []Op) bool {
	for i := range ops {
		if ops[i].Kind.is(transacts|strays) || ops[i].Space.Hidden() {
			return true
		}
	}
	return false
}

func some(ops []Op, n nature) bool {
	for i := range ops {
		if ops[i].Kind.is(n) {
			return true
		}
	}
	return false
}

func (op *Op) check() Code {
	switch {
	case !op.Kind.is(onKey | onSegment), op.Cursor >= End:
		return ErrInvalid
	case len(op.Key) > MaxKeySize, op.Kind.is(hasDestination) && len(op.Value) > MaxKeySize:
		return ErrKeyTooLarge
	case len(op.Value) > MaxValueSize && op.Kind != Unlock, len(op.Expect) > MaxValueSize:
		return ErrValueTooLarge
	case op.Expiry.Mode > At:
		return ErrBadExpiry
	case op.Compressed && (op.Kind != Put && op.Kind != Store || PlainSize(op.Value, true) == 0):
		return ErrInvalid
	}
	return OK
}

func plainSize(ops []Op) (size int64) {
	for i := range ops {
		op := &ops[i]
		size += int64(len(op.Key) + PlainSize(op.Value, op.Compressed) + len(op.Expect))
	}
	return size
}

// Size returns the bytes of keys and values in ops, as they are sent.
func Size(ops []Op) (size int) {
	for i := range ops {
		size += len(ops[i].Key) + len(ops[i].Value) + len(ops[i].Expect)
	}
	return size
}

// Writes reports whether any of ops may change the grid.
func Writes(ops []Op) bool { return some(ops, writes) }
