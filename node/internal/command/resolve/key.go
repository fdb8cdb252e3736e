package resolve

import (
	"bytes"
	"math"
	"strconv"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command/collection"
	"github.com/pushgrid/pushgrid/ring"
)

func (e *Resolver) onKey(op *kv.Op, r *kv.Result) {
	switch op.Kind {
	case kv.Copy, kv.Rename:
		e.transfer(op, r)
		return
	case kv.Mark: // Only the copy's owner knows how far its history has come.
		return
	}
	look := Source.Peek
	if op.Kind == kv.Get || op.Kind == kv.Stat {
		look = Source.Get
	}
	var d draft
	e.loadInto(&d, op.Space, op.Key, look)
	if d.deferred > 0 && readsBytes(op) {
		e.catchUp(&d)
	}
	r.Found, r.Type = d.present, d.Type
	switch {
	case d.Type != kv.String && op.NeedsString():
		r.Code = kv.ErrWrongType
	case op.Kind == kv.Get:
		e.get(op, &d, r)
	case op.Kind == kv.Stat:
		r.Number = int64(d.size()) + collection.TreeSize(d.Entry)
	case op.Kind == kv.Unchanged:
		if max(d.Version, d.removed) > op.Version {
			e.out.Code = kv.ErrCheckFailed
		}
	case op.Kind == kv.Lock, op.Kind == kv.Load:
		e.lend(op, &d, r)
		return
	case op.Kind == kv.Store:
		e.restore(op, &d)
	default:
		deadline, valid := e.deadline(op, &d)
		if !valid {
			r.Code = kv.ErrBadExpiry
		} else if holds(op, &d, deadline) {
			e.write(op, &d, deadline, r)
		}
	}
	r.Version, r.Deadline = d.Version, d.Deadline
}

// lend gives out an entry as it is stored. Whoever replaces a root needs its value, for the note.
func (e *Resolver) lend(op *kv.Op, d *draft, r *kv.Result) {
	if r.Version = d.removed; !d.present {
		return
	}
	entry := d.Entry
	if r.Number, entry.Value = int64(len(d.Value)), nil; op.Number != kv.WithoutValue || d.Type != kv.String {
		entry.Value = e.arena.Clone(d.Value)
		e.returned += len(entry.Value)
	}
	r.Entries = []kv.Entry{entry}
}

// restore does Store.
func (e *Resolver) restore(op *kv.Op, d *draft) {
	switch d.Type = kv.String; { // No note is left.
	case op.Number == kv.NoEntry:
		e.remove(d)
	case op.Number < 0 || op.Number >= int64(kv.Types):
		e.out.Code = kv.ErrInvalid
	default:
		e.replace(d, op.Value, kv.Traits{Type: kv.Type(op.Number), Compressed: op.Compressed})
		d.Deadline = op.Expiry.Millis
		e.touch(d)
		e.drafts.keep(d)
	}
}

// write applies an operation whose condition holds.
func (e *Resolver) write(op *kv.Op, d *draft, deadline int64, r *kv.Result) {
	switch op.Kind {
	case kv.Check:
		r.Applied = true
		return
	case kv.Delete:
		r.Applied = d.present
		e.remove(d)
		return
	case kv.Put:
		e.replace(d, op.Value, kv.Traits{Compressed: op.Compressed})
	case kv.Expire:
		if !d.present {
			return
		}
	case kv.Increment:
		if r.Number, r.Code = addInt(d, op.Number); r.Code == kv.OK {
			e.replace(d, strconv.AppendInt(nil, r.Number, 10), kv.Traits{})
		}
	case kv.IncrementFloat:
		if r.Value, r.Code = addFloat(d, op.Value); r.Code == kv.OK {
			e.replace(d, bytes.Clone(r.Value), kv.Traits{})
		}
	case kv.Append:
		r.Code = e.overwrite(d, int64(d.size()), op.Value)
		r.Number = int64(d.size())
	case kv.Overwrite:
		// Writing nothing neither pads a value nor creates a key, as in Redis.
		if len(op.Value) == 0 && op.Number >= 0 {
			r.Number = int64(d.size())
			return
		}
		r.Code = e.overwrite(d, op.Number, op.Value)
		r.Number = int64(d.size())
	}
	if r.Applied = r.Code == kv.OK; r.Applied {
		e.store(d, deadline)
	}
}

// transfer does Copy and Rename. The version and deadline in r are the destination's.
func (e *Resolver) transfer(op *kv.Op, r *kv.Result) {
	to := e.load(op.ToSpace, op.Value, Source.Peek)
	e.catchUp(&to)
	allowed := holds(op, &to, to.Deadline)
	from := e.load(op.Space, op.Key, Source.Peek)
	e.catchUp(&from)
	r.Found, r.Type, r.Applied = from.present, from.Type, from.present && allowed
	if r.Applied && (from.Space != to.Space || !bytes.Equal(from.Key, to.Key)) {
		value, traits := bytes.Clone(from.Value), from.Traits
		switch {
		case collection.TreeSize(from.Entry) == 0:
			value = collection.Detached(value, from.Type)
		case op.Kind == kv.Rename && ring.Slot(from.Key) == ring.Slot(to.Key):
			from.Type = kv.String // The tree goes with the value, so no note is left.
		default:
			value = e.copyTree(&from, to.Key)
		}
		e.replace(&to, value, traits)
		e.store(&to, from.Deadline)
		if op.Kind == kv.Rename {
			e.remove(&from)
		}
	}
	r.Version, r.Deadline = to.Version, to.Deadline
}

// deadline returns the deadline that op would leave on d, unless it is out of range.
func (e *Resolver) deadline(op *kv.Op, d *draft) (deadline int64, valid bool) {
	deadline = op.Expiry.Millis
	switch op.Expiry.Mode {
	case kv.Never:
		if op.Kind == kv.Put || op.Kind == kv.Expire {
			return 0, true
		}
		return d.Deadline, true
	case kv.Keep:
		return d.Deadline, true
	case kv.After:
		if deadline > math.MaxInt64-e.now {
			return 0, false
		}
		deadline += e.now
	}
	if deadline == 0 {
		return -1, true // as long past as 0, which would mean "none"
	}
	return deadline, true
}

// holds tests the condition of op, which would leave deadline on d.
func holds(op *kv.Op, d *draft, deadline int64) bool {
	asks := func(test kv.Condition) bool { return op.If&test != 0 }
	switch {
	case op.If == 0:
		return true
	case asks(kv.IfAbsent) && d.present,
		asks(kv.IfPresent|kv.IfValue) && !d.present,
		asks(kv.IfVersion) && d.Version != op.Version,
		asks(kv.IfValue) && !d.equals(op.Expect),
		asks(kv.IfNoDeadline) && d.Deadline != 0,
		asks(kv.IfDeadline) && d.Deadline == 0,
		asks(kv.IfLater) && !sooner(d.Deadline, deadline),
		asks(kv.IfSooner) && !sooner(deadline, d.Deadline):
		return false
	}
	return true
}

func sooner(a, b int64) bool { return a != 0 && (b == 0 || a < b) }
