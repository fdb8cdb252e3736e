package rehash

import (
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
)

// A receiver with an old copy lists the fingerprints of its entries. The pusher then
// sends deltas in place of pages: for each entry, either its number in that list or
// the entry itself. The receiver builds a new copy from those alone, so whatever has
// been deleted meanwhile stays behind.

// maxFingerprints bounds the list. A larger copy is pushed whole.
const maxFingerprints = 1 << 20

// newEntry stands in a delta before an entry that the receiver lacks. Any other
// number is the step from one reference to the next, which is rarely more than a byte.
const newEntry = 0

// appendHave lists the next entries of the old copy, and returns how many bytes it read.
func (t *stage) appendHave(dst []byte, budget int) (_ []byte, read int) {
	t.listed = t.old.Walk(t.listed, func(e kv.Entry) bool {
		t.have = append(t.have, e.Fingerprint())
		dst = wire.AppendFixed(dst, t.have[len(t.have)-1])
		read += len(e.Key) + len(e.Value) + 1
		return read < budget
	})
	return dst, read
}

func (h *push) noteHave(body []byte) error {
	if h.have == nil {
		h.have = make(map[uint64]int, len(body)/8)
	}
	r := wire.NewReader(body)
	for r.More() && h.listed < maxFingerprints {
		h.listed++
		h.have[r.Fixed()] = h.listed
	}
	return r.Err()
}

func (h *push) appendDelta(dst []byte, budget int) (_ []byte, read int) {
	last := 0
	h.cursor = h.replica.Walk(h.cursor, func(e kv.Entry) bool {
		if number := h.have[e.Fingerprint()]; number != 0 && number != last {
			dst, last = wire.AppendInt(dst, int64(number-last)), number
		} else {
			dst = wire.AppendEntry(wire.AppendInt(dst, newEntry), e)
		}
		read += len(e.Key) + len(e.Value) + 1
		return read < budget
	})
	return dst, read
}

// applyDelta fills the staged copy up to position next.
func (t *stage) applyDelta(delta []byte, next kv.Position) error {
	kept := map[uint64]bool{}
	r := wire.NewReader(delta)
	for number := int64(0); r.More(); {
		step := r.Int()
		if step == newEntry {
			if e := r.Entry(); r.Err() == nil {
				t.replica.Put(e)
			}
			continue
		}
		if number += step; number < 1 || number > int64(len(t.have)) {
			return wire.ErrMalformed
		}
		kept[t.have[number-1]] = true
	}
	// A walk must not use the store, so each page's entries are set aside first.
	var aside []byte
	for at := t.cursor; at < next && len(kept) > 0; aside = aside[:0] {
		at = t.old.Walk(at, func(e kv.Entry) bool {
			if f := e.Fingerprint(); kept[f] {
				delete(kept, f)
				aside = wire.AppendEntry(aside, e)
			}
			return false
		})
		for entries := wire.NewReader(aside); entries.More(); {
			t.replica.Put(entries.Entry())
		}
	}
	if len(kept) > 0 {
		return wire.ErrMalformed
	}
	return r.Err()
}
