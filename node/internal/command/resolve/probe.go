package resolve

import (
	"math"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
)

// onProbe answers as if the waiter were alone, and says in Number how many could be served.
// Only the head knows who else is waiting.
func (e *Resolver) onProbe(op *kv.Op, r *kv.Result) {
	e.probe = kv.Op{Kind: kv.ReadCommand, Space: op.Space, Key: op.Key, Value: op.Value}
	e.onCommand(&e.probe, r)
	switch found := reply.Decode(r.Value); found.Kind {
	case reply.KindNull, reply.KindNullArray:
	case reply.KindError:
		r.Code = kv.ErrWrongType // The command itself will say what is wrong.
	case reply.KindInt:
		r.Number = found.Int
	default:
		r.Number = math.MaxInt32
	}
	e.probe, *r = kv.Op{}, kv.Result{Code: r.Code, Number: r.Number, Applied: r.Number > 0}
	if op.Kind == kv.TakeTurn && e.out.Code == kv.OK && r.Code == kv.OK && !r.Applied {
		e.out.Code = kv.ErrCheckFailed
	}
}
