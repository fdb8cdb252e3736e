package chain

import (
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
	"github.com/pushgrid/pushgrid/node/internal/command/script"
)

func (r *Replica) countRead(ops []kv.Op, out *resolve.Outcome) {
	r.calls++
	r.set.counters.Reads++
	r.set.countKeys(ops, out)
}

// countKeys counts what a call that is being answered has done with users' keys.
func (s *Set) countKeys(ops []kv.Op, out *resolve.Outcome) {
	if s.counters.Add(out.Lookups); s.Sample == nil {
		return
	}
	for i := range ops {
		switch op := &ops[i]; {
		case op.Kind.IsScript():
			for key := range script.DeclaredKeys(op) {
				s.Sample.Add(op.Space, key, op.Kind.Writes())
			}
		case op.Space.Hidden(), op.Kind.OnSegment():
		case op.Kind == kv.Check, op.Kind == kv.Mark, op.Kind == kv.Unchanged, op.Kind == kv.Lock: // These only guard others.
		default:
			s.Sample.Add(op.Space, op.Key, op.Kind.Writes())
		}
	}
}

// countWrite counts a call's record on the one owner that ran it.
func (r *Replica) countWrite() {
	if r.leads {
		r.calls++
	}
}

// TakeCalls returns the number of calls run on this copy since it was last asked.
func (r *Replica) TakeCalls() (calls uint64) {
	calls, r.calls = r.calls, 0
	return calls
}

// Keys counts users' keys in the segments that this member leads.
func (s *Set) Keys() (keys int) {
	for _, r := range s.replicas {
		for db := kv.MainSpace; r != nil && r.leads && db < kv.Databases; db++ {
			keys += r.Count(db)
		}
	}
	return keys
}
