package route

import (
	"slices"
	"sync"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/ring"
)

// division is the operations of a split, grouped into parts.
type division struct {
	parts []part
	// order has the index in the call of each operation of the parts.
	order []int
	// The parts' own slices lie in ops and results.
	ops     []kv.Op
	results []kv.Result
}

// part is the operations of a split on one segment or slot.
type part struct {
	kv.Call
	segment int
	// check is the part's second trip.
	check kv.Call
	// flight is the number of its call that is under way.
	flight uint64
}

var divisions = sync.Pool{New: func() any { return new(division) }}

// divide makes a part for each segment, which ends with a kv.Mark, if call is to be
// atomic. Otherwise it makes one for each slot.
func divide(call *kv.Call, segments int, atomic bool) *division {
	d, ops := divisions.Get().(*division), call.Ops
	// For now order has a group and an index in each number, since plain numbers sort fastest.
	for i := range ops {
		group := ring.Slot(ops[i].Key)
		if atomic {
			group = ring.SegmentOf(group, segments)
		}
		d.order = append(d.order, group*kv.MaxCallOps+i)
	}
	slices.Sort(d.order)
	endsGroup := func(n int) bool { return n+1 == len(ops) || d.order[n+1]/kv.MaxCallOps != d.order[n]/kv.MaxCallOps }
	count := 0
	for n := range ops {
		if endsGroup(n) {
			count++
		}
	}
	d.parts = slices.Grow(d.parts, count)
	d.ops, d.results = slices.Grow(d.ops, len(ops)+count), slices.Grow(d.results, len(ops)+count)
	first, roomForEach := 0, call.Room/len(ops)
	for n, number := range d.order {
		group, i, last := number/kv.MaxCallOps, number%kv.MaxCallOps, endsGroup(n)
		if d.order[n], d.ops = i, append(d.ops, ops[i]); !last {
			continue
		}
		d.parts = d.parts[:len(d.parts)+1]
		p := &d.parts[len(d.parts)-1]
		if p.segment, p.Arena = group, call.Arena; call.Room > 0 {
			p.Room = max(roomForEach*(len(d.ops)-first), 1)
		}
		if atomic {
			d.ops = append(d.ops, kv.Op{Kind: kv.Mark, Key: ops[i].Key})
		} else {
			p.segment = ring.SegmentOf(group, segments)
		}
		p.Ops, p.Results, first = d.ops[first:], d.results[first:first:len(d.ops)], len(d.ops)
	}
	return d
}

// recycle lets another split use d's slices, unless they are unusually long.
func (d *division) recycle() {
	const keptOps = 4096
	if len(d.ops) > keptOps {
		return
	}
	clear(d.parts)
	clear(d.results[:len(d.ops)])
	clear(d.ops)
	d.parts, d.order, d.ops = d.parts[:0], d.order[:0], d.ops[:0]
	divisions.Put(d)
}
