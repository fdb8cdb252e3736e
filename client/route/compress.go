package route

import (
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// compressor lends calls operations whose large values are compressed. The callers'
// own are left as they are, since other goroutines may be reading them.
type compressor struct {
	arena kv.Arena
	// ops has the operations that are lent, and originals those that they stand for.
	ops       []kv.Op
	originals []original
}

type original struct {
	call int
	ops  []kv.Op
}

func (c *compressor) compress(calls []kv.Call) {
	for i := range calls {
		call, lent := &calls[i], false
		for j := range call.Ops {
			if op := &call.Ops[j]; op.Kind != kv.Put || op.Compressed {
				continue
			}
			value, ok := kv.Compress(call.Ops[j].Value, &c.arena)
			if !ok {
				continue
			}
			if !lent {
				c.originals, c.ops = append(c.originals, original{i, call.Ops}), append(c.ops, call.Ops...)
				call.Ops, lent = slices.Clip(c.ops[len(c.ops)-len(call.Ops):]), true
			}
			call.Ops[j].Value, call.Ops[j].Compressed = value, true
		}
	}
}

// restore gives finished calls their own operations back.
func (c *compressor) restore(calls []kv.Call) {
	for _, o := range c.originals {
		calls[o.call].Ops = o.ops
	}
	clear(c.ops)
	clear(c.originals)
	c.ops, c.originals = c.ops[:0], c.originals[:0]
	c.arena.Reset()
}

func expand(calls []kv.Call, expander kv.Expander) {
	for i := range calls {
		call := &calls[i]
		for j := range call.Results {
			if !call.Results[j].ExpandWith(expander, call.Arena) {
				call.Err = kv.NotApplied(kv.ErrDamaged) // Only a Dump has entries with values, and it writes nothing.
			}
		}
	}
}
