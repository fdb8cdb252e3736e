package resolve

import "github.com/pushgrid/pushgrid/bus/kv"

// An edit to a stored string is only logged, since the string may be very large. The draft
// then has the source's bytes, and its splices are deferred until something needs the result.

const (
	// mostDeferred bounds the splices that a read of a few bytes goes through.
	mostDeferred = 128
	// spliceOverhead is the most that an encoded splice takes beside what it inserts.
	spliceOverhead = 12
)

// overwrite writes part into the string of d, which it pads with zeros up to offset.
func (e *Resolver) overwrite(d *draft, offset int64, part []byte) kv.Code {
	switch {
	case offset < 0:
		return kv.ErrInvalid
	case offset > int64(kv.MaxValueSize-len(part)):
		return kv.ErrValueTooLarge
	case !d.spliced || d.Compressed || e.Unspliced:
		code := e.stretch(d, int(offset)+len(part))
		if code == kv.OK {
			copy(d.Value[offset:], part)
		}
		return code
	}
	size := d.size()
	edit := kv.Splice{Offset: int(offset), Cut: min(len(part), max(size-int(offset), 0)), Insert: part}
	e.written += max(edit.Offset-size, 0)
	if !d.borrowed || d.deferred == mostDeferred || len(d.splices)+len(part)+spliceOverhead >= size {
		e.catchUp(d)
		e.edit(d, edit)
		return kv.OK
	}
	e.log(d, edit)
	d.deferred, d.longer = d.deferred+1, int32(max(size, edit.Offset+len(part))-len(d.Value))
	return kv.OK
}

// catchUp applies the deferred splices of d, to a copy of its value.
func (e *Resolver) catchUp(d *draft) {
	if d.deferred == 0 {
		return
	}
	e.own(d, int(d.longer))
	d.Value, d.deferred, d.longer = d.splices.Apply(d.Value), 0, 0
	e.drafts.keep(d)
}

// readsBytes reports whether op looks at more of a string than its length.
func readsBytes(op *kv.Op) bool {
	switch op.Kind {
	case kv.Stat, kv.Expire, kv.Append, kv.Overwrite:
		return op.If&kv.IfValue != 0
	}
	return op.NeedsValue()
}

// readAt fills part from a string's plain bytes and its deferred splices, and with zeros past
// its end.
func (d *draft) readAt(part, plain []byte, offset int) {
	clear(part[copy(part, plain[min(offset, len(plain)):]):])
	if d.deferred == 0 {
		return
	}
	for edit := range d.splices.All() { // None moves any bytes.
		if from, to := max(edit.Offset, offset), min(edit.Offset+len(edit.Insert), offset+len(part)); from < to {
			copy(part[from-offset:], edit.Insert[from-edit.Offset:])
		}
	}
}
