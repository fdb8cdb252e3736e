package chain

import (
	"bytes"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

const (
	// Writes wait while so many bytes of records are uncommitted.
	maxUncommitted = 32 << 20
	// A call is refused as busy once it has waited for maxWait, or if the calls that
	// are waiting already take maxWaitingBytes.
	maxWait         = 2 * time.Second
	maxWaitingBytes = 64 << 20
	// callOverhead is what a waiting call takes beyond its operations.
	callOverhead = 128
)

// call is a request that has reached this member.
type call struct {
	wire.Request
	from     Caller
	mayWrite bool
	// borrowed says that Ops are still the bytes that Serve was given.
	borrowed bool
	arrived  time.Duration
}

// Serve runs a request, refuses it, or keeps a copy of it until it can run.
func (s *Set) Serve(from Caller, q wire.Request, mayWrite bool) {
	s.serve(&call{Request: q, from: from, mayWrite: mayWrite, borrowed: true, arrived: s.host.Now()})
}

func (s *Set) serve(c *call) {
	refusal, wait := s.try(c)
	clear(s.ops)
	switch {
	case wait && s.host.Now()-c.arrived < maxWait && s.waitingBytes < maxWaitingBytes:
		if c.borrowed {
			c.Ops, c.borrowed = bytes.Clone(c.Ops), false
		}
		s.waiting = append(s.waiting, *c)
		s.waitingBytes += len(c.Ops) + callOverhead
	case wait:
		s.refuse(c, kv.ErrBusy, 0)
	case refusal != kv.OK:
		s.refuse(c, refusal, 0)
	}
}

func (s *Set) retry() {
	waiting := s.waiting
	s.waiting, s.waitingBytes, s.woken = nil, 0, false
	for i := range waiting {
		s.serve(&waiting[i])
	}
}

func (s *Set) refuse(c *call, code kv.Code, floor uint64) {
	s.host.Respond(c.from, wire.Response{Number: c.ID.Number, Attempt: c.Attempt, Refused: true, Code: code, Floor: floor})
}

// try runs c, or says why not.
func (s *Set) try(c *call) (refusal kv.Code, wait bool) {
	state := s.host.State()
	if !state.Exists() {
		return kv.OK, true
	}
	var err error
	if s.ops, err = wire.ReadOps(s.ops[:0], c.Ops); err != nil {
		s.counters.Malformed++
		return kv.ErrInvalid, false
	}
	segment, code := kv.Locate(s.ops, len(state.Segments))
	g, r, writes := &state.Segments[segment], s.Replica(segment), kv.Writes(s.ops)
	switch {
	case code != kv.OK:
		return code, false
	case writes && !c.mayWrite:
		return kv.ErrDenied, false
	case r == nil || !r.leads:
		// The caller may know of a handover, or count on a SHRINK, that is yet to be folded.
		if c.Epoch > g.Epoch || state.Survivors(g.Chain).Head() == s.host.ID() {
			return kv.OK, true
		}
		return kv.ErrMoved, false
	case c.Epoch > g.Epoch || r.quiet():
		return kv.OK, true
	case writes:
		return r.write(c)
	}
	return kv.OK, !r.read(c)
}

// writable reports whether this member may add a record now.
func (r *Replica) writable() bool {
	return r.leads && !r.readOnly && !r.quiet() && r.set.uncommitted < maxUncommitted
}

// write runs c at most once, or says why not.
func (r *Replica) write(c *call) (refusal kv.Code, wait bool) {
	s := r.set
	if !r.writable() {
		return kv.OK, true
	}
	switch first, verdict := r.ledger.recall(c.ID); {
	case verdict == finished:
		return kv.OK, false
	case verdict == known:
		r.answerOnCommit(c.answer(first.code, first.results))
		return kv.OK, false
	case verdict == forgotten || c.Generation != r.generation:
		s.refuse(c, kv.ErrForgotten, r.ledger.floor)
		return kv.OK, false
	}
	out := r.resolve(s.ops)
	if out.Grows > 0 && s.fullest(r.chain, out.Grows) != nobody {
		if !s.makeRoom(r.chain, out.Grows) {
			s.counters.RefusedFull++
			return kv.ErrFull, false
		}
		out = r.resolve(s.ops) // Its own keys may have been evicted.
	}
	s.spend(r.chain, out.Grows)

	rec := wire.Record{Marks: wire.MarkCall, ID: c.ID, Code: out.Code}
	if out.Clear {
		rec.Marks |= wire.MarkClear
	}
	if s.ops[0].Kind == kv.Audit {
		rec.Marks |= wire.MarkAudit
		out.Results[0].Version = r.seq + 1
	}
	rec.Results = s.encode(out.Results)
	a := c.answer(rec.Code, rec.Results)
	r.originateFor(r.delegate(&a), rec, out.Changes)
	s.counters.Writes++
	r.answerOnCommit(a)
	return kv.OK, false
}

func (r *Replica) resolve(ops []kv.Op) resolve.Outcome {
	return r.set.resolver.Run(r.Copy, ops, r.set.host.Wall(), r.seq+1)
}

// encode returns results in bytes that are valid until its next call.
func (s *Set) encode(results []kv.Result) []byte {
	const keep = 1 << 20
	encoded := wire.AppendResults(s.results[:0], results)
	if cap(encoded) <= keep {
		s.results = encoded
	}
	return encoded
}

// originate numbers a record and starts it down the chain.
func (r *Replica) originate(rec wire.Record, changes []kv.Change) {
	r.originateFor(wire.Asker{}, rec, changes)
}

func (r *Replica) originateFor(asker wire.Asker, rec wire.Record, changes []kv.Change) {
	for i := range changes {
		switch changes[i].Cause {
		case kv.Expired:
			r.set.counters.Expired++
		case kv.Evicted:
			r.set.counters.Evicted++
		}
	}
	if _, err := r.follow(r.seq+1, rec.Encode(changes), asker); err != nil {
		panic("chain: a head cannot read its own record")
	}
}
