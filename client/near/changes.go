package near

import (
	"sync/atomic"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// Ristretto takes an entry in some time after it is given it, so one cannot be relied on to
// go when it is deleted. Instead, changes are counted. An entry notes the counts from before
// its value was read, and is of use for as long as they stay so.

// keyCounters is how many counters the keys share. A change voids the entries of all that share its key's.
const keyCounters = 1 << 18

type changes struct {
	ofKeys    []atomic.Uint32
	ofSegment []atomic.Uint32
	ofAll     *atomic.Uint32
}

func newChanges(segments int) changes {
	return changes{make([]atomic.Uint32, keyCounters), make([]atomic.Uint32, segments), new(atomic.Uint32)}
}

func (c *changes) ofKey(hash uint64) *atomic.Uint32 { return &c.ofKeys[hash%keyCounters] }

// counts is all that may have changed a key.
type counts [3]uint32

func (c *changes) count(hash uint64, segment int) counts {
	return counts{c.ofKey(hash).Load(), c.ofSegment[segment].Load(), c.ofAll.Load()}
}

// noteWrites counts the client's own, whatever their outcome, long before their notices come.
func (c *Cache) noteWrites(calls []kv.Call) {
	for i := range calls {
		for j := range calls[i].Ops {
			switch op := &calls[i].Ops[j]; {
			case !op.Kind.Writes():
			case !op.OnOneKey():
				c.changes.ofAll.Add(1)
			case c.covers(op):
				c.changes.ofKey(c.hash(op.Key)).Add(1)
			}
		}
	}
}
