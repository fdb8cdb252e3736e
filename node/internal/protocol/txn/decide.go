package txn

import (
	"bytes"
	"math"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

// NewVersion stands for the version of changed keys while a transaction is resolved,
// since each segment has its own.
const NewVersion = math.MaxUint64

// Split takes the other segments' changes out of a call's outcome, and gives its results
// their true versions, where version is the home's. It returns the steps that commit the
// transaction, or says why it must not be. After writing them, call Decided.
func (t *Transaction) Split(ops []kv.Op, out *resolve.Outcome, version uint64, table *Table) (steps []byte, refusal kv.Code) {
	for i := range out.Results {
		if result := &out.Results[i]; result.Version == NewVersion {
			result.Version = version
			if place := t.placeOf(ops[i].Subject()); place != nowhere {
				result.Version = t.grants[place].Version
			}
		}
	}
	changes, grows := make([][]kv.Change, len(t.grants)), make([]int64, len(t.grants))
	own := out.Changes[:0]
	for _, c := range out.Changes {
		place := t.placeOf(c.Key)
		if place == nowhere {
			own = append(own, c)
			continue
		}
		f := t.fetched[Key{c.Space, string(c.Key)}]
		if c.Cause == kv.Written && c.Space != kv.NoteSpace { // as in resolve.Outcome.Grows
			size := f.sizeAfter(&c)
			grows[place], out.Grows = grows[place]+size, out.Grows-size
		}
		// A key's expiry may come just before its new state.
		if before := changes[place]; len(before) == 0 || before[len(before)-1].Space != c.Space || !bytes.Equal(before[len(before)-1].Key, c.Key) {
			grows[place], out.Grows = grows[place]-f.size, out.Grows+int64(len(f.Key)+len(f.Value))
		}
		changes[place] = append(changes[place], c)
	}
	out.Changes = own

	d := Decision{ID: t.id, Parts: make([]Part, len(t.grants))}
	for i, g := range t.grants {
		if d.Parts[i].Segment = g.segment; len(changes[i]) > 0 {
			d.Parts[i].Changes = new(wire.Record).Encode(changes[i])
		}
		switch {
		case grows[i] > max(g.Room, 0):
			return nil, kv.ErrFull
		case len(d.Parts[i].Changes) > kv.MaxCallSize: // No call could carry it.
			return nil, kv.ErrCallTooLarge
		}
	}
	return appendDecision(table.appendForgets(nil), &d), kv.OK
}

// sizeAfter returns the size of the key and the value that a write to f leaves.
func (f *Fetched) sizeAfter(c *kv.Change) int64 {
	size := len(c.Value)
	if c.Spliced {
		size, _, _ = kv.Splices(c.Value).Fit(int(f.size) - len(c.Key))
	}
	return int64(len(c.Key) + size)
}

// placeOf returns the index of the grant that covers a key, or nowhere for one of the home.
func (t *Transaction) placeOf(key []byte) int {
	segment := t.segmentOf(key)
	if place, found := t.grantOf(segment); found && segment != t.home {
		return place
	}
	return nowhere
}

// Decided ends the transaction. Its locks are now the decision's to release, once that is committed.
func (t *Transaction) Decided() {
	t.grants = nil
	t.End()
}
