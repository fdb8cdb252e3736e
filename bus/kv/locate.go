package kv

import "github.com/pushgrid/pushgrid/ring"

// Locate checks that ops make a valid call, and returns the segment they address.
func Locate(ops []Op, segments int) (int, Code) {
	switch {
	case len(ops) == 0:
		return 0, ErrInvalid
	case len(ops) > MaxCallOps || plainSize(ops) > MaxCallSize:
		return 0, ErrCallTooLarge
	}
	slot := 0
	for i := range ops {
		op := &ops[i]
		if code := op.check(); code != OK {
			return 0, code
		}
		if op.Kind.OnSegment() {
			if len(ops) > 1 || op.Segment < 0 || op.Segment >= segments {
				return 0, ErrInvalid
			}
			return op.Segment, OK
		}
		own := ring.Slot(op.Key)
		if i > 0 && own != slot || op.Kind.is(hasDestination) && ring.Slot(op.Value) != own {
			return 0, ErrCrossSlot
		}
		slot = own
	}
	return ring.SegmentOf(slot, segments), OK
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
	case op.Compressed && (op.Kind != Put || PlainSize(op.Value, true) == 0):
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
func Writes(ops []Op) bool {
	for i := range ops {
		if ops[i].Kind.Writes() {
			return true
		}
	}
	return false
}
