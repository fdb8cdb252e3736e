package resolve

import (
	"runtime"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command/collection"
	"github.com/pushgrid/pushgrid/node/internal/command/collection/tree"
)

// maxWork bounds the Work that one call spends on collections, since the node waits meanwhile.
const maxWork = 2 << 30

// entries implements collection.Entries. An Entry is an index among the drafts.
type entries Resolver

// hold keeps d among the drafts.
func (e *Resolver) hold(d *draft) collection.Entry {
	if d.place == 0 {
		e.drafts.keep(d)
	}
	return collection.Entry(d.place - 1)
}

func (es *entries) Open(key []byte) (collection.Entry, bool) {
	e := (*Resolver)(es)
	d := e.drafts.find(kv.TreeSpace, key)
	if d == nil {
		d = &draft{Entry: absent(kv.TreeSpace, e.arena.Clone(key))}
		if e.atHand(kv.TreeSpace, d.Key) {
			if entry, found := e.src.Peek(kv.TreeSpace, d.Key); found {
				d.borrow(&entry)
			}
		}
	}
	e.lacking = e.lacking || !d.present
	return e.hold(d), d.present
}

func (es *entries) Create(key, value []byte) {
	e := (*Resolver)(es)
	e.create(kv.Entry{Key: e.arena.Clone(key), Value: value, Traits: kv.Traits{Space: kv.TreeSpace}})
}

// create writes a hidden entry, of which the source has none unless the call has removed it.
func (e *Resolver) create(entry kv.Entry) {
	d := draft{}
	if known := e.drafts.find(entry.Space, entry.Key); known != nil {
		d.stored, d.place = known.stored, known.place
	} else {
		e.atHand(entry.Space, entry.Key)
	}
	d.Entry = entry
	e.touch(&d)
	e.drafts.keep(&d)
	e.written += len(entry.Value)
}

func (es *entries) Value(at collection.Entry) (value []byte, stable bool) {
	d := &es.drafts.list[at]
	return d.Value, !d.private
}

func (es *entries) Splice(at collection.Entry, offset, cut int, insert []byte) {
	e, d := (*Resolver)(es), &es.drafts.list[at]
	if len(d.Value)-cut+len(insert) > kv.MaxValueSize {
		panic(kv.ErrValueTooLarge)
	}
	e.edit(d, kv.Splice{Offset: offset, Cut: cut, Insert: insert})
	e.touch(d)
	es.Spend(opWork)
}

func (es *entries) Remove(at collection.Entry) { (*Resolver)(es).remove(&es.drafts.list[at]) }

func (es *entries) Leaves() (size int) { return es.LeafSize }

func (es *entries) Unique() uint64 { return es.random.Uint64() }

func (es *entries) Spend(work int) {
	switch es.work += work; {
	case es.work > maxWork:
		panic(kv.ErrTooMuchWork)
	case es.written > kv.MaxCallSize:
		panic(kv.ErrCallTooLarge)
	}
}

// endOnPanic is deferred around any use of a collection. Those end a call by panicking with
// its code. Nodes are bytes that a writer could have made up, and they must not stop every head in turn.
func (e *Resolver) endOnPanic() {
	switch cause := recover().(type) {
	case nil:
	case kv.Code:
		e.out.Code = cause
	case runtime.Error, tree.Malformed:
		e.out.Code = kv.ErrDamaged
	default:
		panic(cause)
	}
}

// copyTree returns the value for a root with another key, and a copy of the tree of d.
func (e *Resolver) copyTree(d *draft, key []byte) []byte {
	defer e.endOnPanic()
	var c collection.Collection
	c.Open((*entries)(e), e.hold(d), d.Type, d.Key)
	return c.CopyTo(key)
}
