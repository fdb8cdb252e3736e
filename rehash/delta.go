package rehash

import (
	"cmp"
	"slices"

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

// oldEntry is one that the receiver has listed.
type oldEntry struct {
	fingerprint uint64
	at          kv.Position
}

// appendHave lists the next entries of the old copy, and returns how many bytes it read.
func (t *stage) appendHave(dst []byte, budget int) (_ []byte, read int) {
	t.listed = t.old.Walk(t.listed, func(e kv.Entry) bool {
		listed := oldEntry{e.Fingerprint(), t.old.Position(e.Space, e.Key)}
		t.have, dst = append(t.have, listed), wire.AppendFixed(dst, listed.fingerprint)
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

// readDelta visits the new entries of a delta, and returns the old ones that it keeps, in order.
func (t *stage) readDelta(delta []byte, visit func(kv.Entry)) (kept []oldEntry, err error) {
	r := wire.NewReader(delta)
	for number := int64(0); r.More(); {
		step := r.Int()
		if step == newEntry {
			if e := r.Entry(); r.Err() == nil {
				visit(e)
			}
			continue
		}
		if number += step; number < 1 || number > int64(len(t.have)) {
			return nil, wire.ErrMalformed
		}
		kept = append(kept, t.have[number-1])
	}
	slices.SortFunc(kept, func(a, b oldEntry) int { return cmp.Compare(a.at, b.at) })
	return kept, r.Err()
}

// prepareDelta reports whether the pages that a delta needs are at hand.
func (t *stage) prepareDelta(delta []byte) bool {
	if !t.replica.ReadAhead(t.cursor) {
		return false
	}
	kept, _ := t.readDelta(delta, func(kv.Entry) {}) // Applying it reports the error.
	positions := make([]kv.Position, len(kept))
	for i := range kept {
		positions[i] = kept[i].at
	}
	return len(kept) == 0 || t.old.PrepareAt(positions)
}

// applyDelta adds the entries of a delta to the staged copy.
func (t *stage) applyDelta(delta []byte) error {
	kept, err := t.readDelta(delta, t.replica.Put)
	missing := make(map[uint64]bool, len(kept))
	for _, old := range kept {
		missing[old.fingerprint] = true
	}
	// A walk must not use the store, so each page's entries are set aside first.
	var aside []byte
	var walked kv.Position
	for _, old := range kept {
		if old.at < walked {
			continue
		}
		walked = t.old.Walk(old.at, func(e kv.Entry) bool {
			if f := e.Fingerprint(); missing[f] {
				delete(missing, f)
				aside = wire.AppendEntry(aside, e)
			}
			return false
		})
		for entries := wire.NewReader(aside); entries.More(); {
			t.replica.Put(entries.Entry())
		}
		aside = aside[:0]
	}
	if len(missing) > 0 {
		return wire.ErrMalformed
	}
	return err
}
