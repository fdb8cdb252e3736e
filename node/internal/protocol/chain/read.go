package chain

import (
	"bytes"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

// An owner answers reads from its own copy while every other owner grants it a lease.
// Until those run out no write can be committed without it.

// sharesReads reports whether the owners after the head may answer their own clients' reads.
// Only the head knows when a HANDOVER may have landed, and only its reads guide eviction.
func (r *Replica) sharesReads(g *events.Segment) bool {
	return !r.stored && !g.Moving() && r.set.host.State().Grid.Eviction == events.EvictNone
}

// keepQuiet stops r from committing or answering until a time.
func (r *Replica) keepQuiet(until time.Duration) {
	if until > max(r.quietUntil, r.set.host.Now()) {
		r.quietUntil, r.set.quieted = until, append(r.set.quieted, r)
	}
}

// endQuiet commits what has waited for a lease to run out.
func (s *Set) endQuiet() {
	s.quieted = slices.DeleteFunc(s.quieted, func(r *Replica) bool {
		r.commit()
		return s.host.Now() >= r.quietUntil
	})
}

// quiet reports whether an owner has yet to wait before it commits or answers anything.
func (r *Replica) quiet() bool { return r.set.host.Now() < r.quietUntil || r.unrecorded != 0 }

// readable reports whether no other member can be committing writes to the segment.
func (r *Replica) readable() bool {
	if r.sealed {
		target := r.set.host.State().Segments[r.Segment()].Target
		if target.Head() != r.chain.Head() || !r.set.Peers.Leased(target) {
			return false
		}
	}
	return r.set.Peers.Leased(r.chain)
}

// read answers c, and reports false if it must wait instead.
func (r *Replica) read(c *call) bool {
	// Owners that answer too late for a lease confirm the read instead, by committing a record after it.
	confirm := !r.readable()
	if confirm && (!r.writable() || !r.set.Peers.Answering(r.chain)) {
		return false
	}
	out, ok := r.resolveAtHand(c)
	if !ok {
		return false
	}
	settled, size := r.settled(r.set.ops, &out), kv.ResultSize(out.Results)
	if r.set.refuseUnlessRoom(c, size) {
		return true
	}
	awaited := r.awaited(c, &out)
	if !r.set.mayWithhold(awaited) || !r.maySend(c, size, settled) {
		return false
	}
	if c.transacts {
		r.mark(r.set.ops, &out)
	}
	if r.set.ops[0].Kind == kv.AwaitTurn && out.Code == kv.OK {
		r.look(c, &out.Results[0])
	}
	results := r.set.encode(out.Results)
	// A key that is found expired is removed first. Otherwise the next head, whose
	// clock may be behind, could serve it again.
	if confirm || c.transaction != nil || len(out.Changes) > 0 {
		if !r.writable() {
			return false
		}
		r.originate(c.withSteps(wire.Record{}), out.Changes)
		settled = false
	}
	r.countRead(r.set.ops, &out)
	if a := c.answer(out.Code, results, awaited); settled {
		r.set.give(a)
	} else {
		r.answerOnCommit(a)
	}
	return true
}

// settled reports whether the outcome of a read depends on no uncommitted record.
func (r *Replica) settled(ops []kv.Op, out *resolve.Outcome) bool {
	return out.Newest <= r.committed && (!out.Absence || r.removed <= r.committed) && (!ops[0].Kind.OnSegment() || ops[0].Kind == kv.Scan)
}

// Read is a short cut for a caller in this process. It fills in the results of a call
// that only reads or lists keys of one segment, and reports true, if it can do so without waiting.
func (s *Set) Read(segment int, c *kv.Call) bool {
	r := s.Replica(segment)
	if r == nil || !r.reads || c.Ops[0].Kind.OnSegment() && !r.scansAtOnce(c.Ops[0].Kind) || len(c.Ops)*opSize > longOps || r.quiet() || !r.readable() {
		return false
	}
	if r.locksAny(c.Ops) {
		return false
	}
	var source resolve.Source = r.Copy
	transacts := kv.Transacts(c.Ops)
	if transacts && kv.Transacts(withoutMark(c.Ops)) {
		s.guard = guard{Source: source, replica: r}
		source = &s.guard
	}
	out := r.resolve(source, c.Ops)
	if out.Code != kv.OK || len(out.Cold) > 0 || len(out.Changes) > 0 || !r.settled(c.Ops, &out) || s.Store.Err() != nil {
		return false
	}
	if c.Room > 0 && kv.ResultSize(out.Results) > c.Room || len(r.runsMet(c.Ops, &out)) > 0 {
		return false
	}
	if transacts {
		r.mark(c.Ops, &out)
	}
	r.countRead(c.Ops, &out)
	for i := range out.Results {
		result := &out.Results[i]
		result.Value = c.Arena.Clone(result.Value)
		result.Entries = cloneEntries(result.Entries)
	}
	c.Results = append(c.Results, out.Results...)
	return true
}

// scansAtOnce reports whether an operation on the segment is a scan that has no cold page,
// no lock and no other step to wait for.
func (r *Replica) scansAtOnce(kind kv.Kind) bool {
	return kind == kv.Scan && !r.set.durable && len(r.table.Locks()) == 0 && !r.set.workedEnough()
}

// cloneEntries puts all their bytes into one buffer.
func cloneEntries(entries []kv.Entry) []kv.Entry {
	if len(entries) == 0 {
		return nil
	}
	size := 0
	for i := range entries {
		size += len(entries[i].Key) + len(entries[i].Value)
	}
	entries, buffer := slices.Clone(entries), make([]byte, 0, size)
	clone := func(b []byte) []byte {
		if len(b) == 0 {
			return bytes.Clone(b)
		}
		buffer = append(buffer, b...)
		return slices.Clip(buffer[len(buffer)-len(b):])
	}
	for i := range entries {
		entries[i].Key, entries[i].Value = clone(entries[i].Key), clone(entries[i].Value)
	}
	return entries
}

// withoutMark leaves out a final kv.Mark, which looks at no key and so needs no guard.
func withoutMark(ops []kv.Op) []kv.Op {
	if last := len(ops) - 1; ops[last].Kind == kv.Mark {
		return ops[:last]
	}
	return ops
}
