package chain

import (
	"bytes"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
	"github.com/pushgrid/pushgrid/node/internal/protocol/txn"
)

const (
	// A call is refused as busy once it has waited for maxWait, or if too many are waiting.
	maxWait = 2 * time.Second
	// callOverhead is what a waiting call takes beyond its operations.
	callOverhead = 192
)

// call is a request that has reached this member. Its Segment is set once it is known.
type call struct {
	wire.Request
	from     Caller
	mayWrite bool
	// borrowed says that Ops are still the bytes that Serve was given.
	borrowed bool
	arrived  time.Duration
	// behind, unless nil, is the load that was too high for it.
	behind *load
	// turn is what it waits to put on a load, if that is long. inTurn says that no
	// large call is ahead of it, and admitted that the load has taken it already.
	turn             charge
	inTurn, admitted bool
	// fetch, unless nil, is of the cold pages that it needs. long says that it takes a while.
	fetch *fetch
	long  bool

	// spans says that its keys may lie in several segments, and transacts that it needs a
	// guard even if nothing is locked.
	spans, transacts bool
	// These are what its last try has met, and come to.
	blocker     *txn.Lock
	transaction *txn.Transaction
	refusal     kv.Code
	steps       steps
	// runs are the last that it has had to wait for.
	runs wire.Runs
	// awaitsRelease says that its last try found no room to remember its results.
	awaitsRelease bool
	// met is how far its segment had come at its first try.
	met struct {
		replica *Replica
		seq     uint64
	}
}

// Serve runs a request, refuses it, or keeps it until it can run. It keeps the bytes
// of q only if they are large.
func (s *Set) Serve(from Caller, q wire.Request, mayWrite bool) {
	c := call{Request: q, from: from, mayWrite: mayWrite, borrowed: true, arrived: s.host.Now()}
	if q.Size > 0 {
		c.Ops = nil
	}
	if q.Size > 0 || len(s.large.byKey) > 0 && s.large.byKey[c.key()] != nil {
		s.queueLarge(&c)
		return
	}
	s.serve(&c)
}

func (s *Set) serve(c *call) {
	switch refusal, wait := s.try(c); {
	case wait && (c.turn.load != nil || len(c.Ops) > s.Limits.Whole):
		s.queueLarge(c)
	case wait:
		s.keepWaiting(c)
	case refusal != kv.OK:
		s.refuse(c, refusal, 0)
	}
}

func (s *Set) keepWaiting(c *call) {
	limit := s.Limits.Waiting
	if c.behind != nil {
		limit /= 2 // A chain that is stuck leaves room for calls that wait only briefly.
	}
	if s.host.Now()-c.arrived >= maxWait && !c.fetch.underWay() || s.waitingBytes >= limit {
		s.refuse(c, kv.ErrBusy, 0)
		return
	}
	s.waitingBytes += s.keepBytes(c)
	s.waiting = append(s.waiting, *c)
}

// keepBytes makes c's bytes its own, and returns what it counts for while it waits.
func (s *Set) keepBytes(c *call) int {
	if c.borrowed && len(c.Ops) <= s.Limits.Whole {
		c.Ops = bytes.Clone(c.Ops)
	}
	c.borrowed = false
	return callOverhead + s.bytesToKeep(c)
}

// bytesToKeep leaves out the large operations that the member's own router holds anyway.
func (s *Set) bytesToKeep(c *call) int {
	if c.from == Itself && len(c.Ops) > s.Limits.Whole {
		return 0
	}
	return len(c.Ops)
}

func (s *Set) refuse(c *call, code kv.Code, floor uint64) {
	s.host.Respond(c.from, wire.Response{Number: c.ID.Number, Attempt: c.Attempt, Refused: true, Code: code, Floor: floor})
}

// try runs c, or says why not.
func (s *Set) try(c *call) (refusal kv.Code, wait bool) {
	state := s.host.State()
	if !state.Exists() || s.putsOff(c) {
		return kv.OK, true
	}
	began := s.work
	s.resolver.ForFormat1, s.resolver.Seed = c.Room == 0, resolve.Seed{c.ID.Session, c.ID.Number}
	defer func() {
		clear(s.ops)
		s.resolver.ForFormat1 = false
		c.long = c.long || s.work-began > longWork
		if s.ranLong = s.ranLong || c.isLong() && s.work > began; !wait {
			c.fetch.finish()
			c.transaction.End() // If it has been decided, it has ended already.
		}
	}()
	var err error
	if s.ops, err = wire.ReadOps(s.ops[:0], c.Ops); err != nil {
		s.counters.Malformed++
		return kv.ErrInvalid, false
	}
	s.work += len(s.ops) * entryWork
	c.behind, c.turn, c.blocker, c.refusal, c.awaitsRelease = nil, charge{}, nil, kv.OK, false
	if c.Segment, refusal = kv.Locate(s.ops, len(state.Segments)); refusal != kv.OK {
		return refusal, false
	}
	writes := kv.Writes(s.ops)
	if writes && !c.mayWrite {
		return kv.ErrDenied, false
	}
	c.spans = kv.Strays(s.ops) || kv.Spans(s.ops, len(state.Segments))
	c.transacts = c.spans || kv.Transacts(s.ops)
	if state.Grid.Format < 2 && (c.transacts || kv.Compressed(s.ops) || kv.Typed(s.ops)) {
		return kv.OK, true // The caller may know of a rise that is yet to be folded.
	}
	switch r, refusal, wait := s.headFor(c); {
	case r == nil:
		return refusal, wait
	case s.ops[0].Kind.Waits():
		return r.wait(c)
	case writes:
		return r.write(c)
	default:
		wait := !r.read(c)
		return c.refusal, wait && c.refusal == kv.OK
	}
}

// headFor returns the replica that is to run c now, or says why there is none.
func (s *Set) headFor(c *call) (_ *Replica, refusal kv.Code, wait bool) {
	state := s.host.State()
	if !state.Exists() {
		return nil, kv.OK, true
	}
	if c.Segment >= len(state.Segments) {
		return nil, kv.ErrInvalid, false
	}
	switch g, r := &state.Segments[c.Segment], s.Replica(c.Segment); {
	case r == nil || !r.leads:
		// The caller may know of a handover, or count on a SHRINK, that is yet to be folded.
		if c.Epoch > g.Epoch || state.Survivors(g.Chain).Head() == s.host.ID() {
			return nil, kv.OK, true
		}
		return nil, kv.ErrMoved, false
	case c.Epoch > g.Epoch || r.quiet():
		return nil, kv.OK, true
	default:
		return r, kv.OK, false
	}
}

// writable reports whether this member may add a record now.
func (r *Replica) writable() bool {
	return r.leads && !r.readOnly && !r.quiet() && r.set.admits(r.chainLoad)
}

// answerFromLedger deals with c, and reports true, unless it is yet to run.
func (r *Replica) answerFromLedger(c *call) bool {
	switch first, verdict := r.ledger.recall(c.ID); {
	case verdict == finished:
	case verdict == known:
		r.answerOnCommit(c.answer(first.code, first.results, r.awaitedAgain(c)))
	case verdict == forgotten || c.Generation != r.generation:
		r.set.refuse(c, kv.ErrForgotten, r.ledger.floor)
	default:
		return false
	}
	return true
}

// write runs c at most once, or says why not.
func (r *Replica) write(c *call) (refusal kv.Code, wait bool) {
	s := r.set
	if !r.admits(c) || !r.writable() {
		return kv.OK, true
	}
	if r.answerFromLedger(c) {
		return kv.OK, false
	}
	takesTurn := s.ops[0].Kind == kv.TakeTurn
	if takesTurn && r.awaitsTurn(c) {
		return c.refusal, c.refusal == kv.OK
	}
	out, ok := r.resolveAtHand(c)
	if !ok || takesTurn && s.findsNothing(c, &out) {
		return c.refusal, c.refusal == kv.OK
	}
	size := kv.ResultSize(out.Results)
	if s.refuseUnlessRoom(c, size) {
		return kv.OK, false
	}
	if !s.mayWithhold(r.awaited(c, &out)) {
		return kv.OK, true
	}
	if !s.takeTurn(c, r.chainLoad, size+changeSize(out.Changes)+len(c.steps.encoded)) {
		return kv.OK, true
	}
	if c.awaitsRelease = size > s.Limits.Trivial && !r.mayRemember(c); c.awaitsRelease {
		return kv.OK, true
	}
	if owner := r.ownerWithoutRoom(s.ops, &out); owner != nobody && s.ops[0].Kind != kv.Unlock {
		if made, wait := s.makeRoom(c, owner, out.Grows); !made {
			return kv.OK, wait
		}
		if out, ok = r.resolveAtHand(c); !ok { // Its own keys may have been evicted.
			return c.refusal, c.refusal == kv.OK
		}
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
	a := c.answer(rec.Code, rec.Results, r.awaited(c, &out))
	rec.Runs = s.runsToName(c, a.awaited)
	r.originateFor(r.delegate(&a), c.withSteps(rec), out.Changes)
	if s.counters.Writes++; takesTurn {
		s.leaveLine(&s.ops[0])
	}
	s.countKeys(s.ops, &out)
	r.answerOnCommit(a)
	return kv.OK, false
}

func (r *Replica) resolve(source resolve.Source, ops []kv.Op) resolve.Outcome {
	return r.resolveAs(source, ops, r.seq+1)
}

// resolveAs is resolve with another version for the keys that change.
func (r *Replica) resolveAs(source resolve.Source, ops []kv.Op, version uint64) resolve.Outcome {
	r.set.resolver.Unspliced = r.set.host.State().Grid.Format < 2
	out := r.set.resolver.Run(source, ops, r.set.host.Wall(), version)
	r.set.work += r.set.resolver.Work()
	return out
}

// keptScratch is the largest buffer for results that is used again.
const keptScratch = 1 << 20

// encode returns results in bytes that are valid until its next call.
func (s *Set) encode(results []kv.Result) []byte {
	const perResult = 32
	encoded := wire.AppendResults(slices.Grow(s.results[:0], kv.ResultSize(results)+perResult*len(results)), results)
	if cap(encoded) <= keptScratch {
		s.results = encoded
	}
	return encoded
}

// own returns encoded results in bytes that stay valid.
func (s *Set) own(encoded []byte) []byte {
	if len(encoded) > keptScratch {
		return encoded
	}
	return bytes.Clone(encoded)
}

// originate numbers a record and starts it down the chain.
func (r *Replica) originate(rec wire.Record, changes []kv.Change) {
	r.originateFor(wire.Asker{}, rec, changes)
}

func (r *Replica) originateFor(asker wire.Asker, rec wire.Record, changes []kv.Change) {
	for i := range changes {
		r.set.lines.noteChange(&changes[i])
		switch c := &changes[i]; {
		case c.Space == kv.NoteSpace && c.Cause == kv.Written && !c.Spliced:
			r.doom(kv.Deleted, c.Entry(0))
		case c.Space.Hidden():
		case c.Cause == kv.Expired:
			r.set.counters.Expired++
		case c.Cause == kv.Evicted:
			r.set.counters.Evicted++
		}
	}
	if _, err := r.follow(r.seq+1, rec.Encode(changes), asker); err != nil {
		panic("chain: a head cannot read its own record")
	}
}
