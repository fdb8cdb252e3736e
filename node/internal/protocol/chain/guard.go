package chain

import (
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
	"github.com/pushgrid/pushgrid/node/internal/protocol/txn"
	"github.com/pushgrid/pushgrid/ring"
)

// clearFirst is how long a Clear that has met a lock keeps new ones from being granted.
const clearFirst = 250 * time.Millisecond

// guard is the source of a call that may meet locks, or keys of other segments. It
// notes them, and lets the call run on, so as to learn all that it needs at once.
type guard struct {
	resolve.Source
	replica *Replica
	// transaction is nil unless the call has needed another segment before.
	transaction *txn.Transaction
	// segments is 0 unless the call's keys may lie in any of so many.
	segments int

	blocker *txn.Lock
	missing []txn.Key
	// runs have written keys of this segment, and are open.
	runs wire.Runs
}

func (g *guard) foreign(key []byte) bool {
	return g.segments > 0 && ring.SegmentOf(ring.Slot(key), g.segments) != g.replica.Segment()
}

// Cold implements resolve.Source.
func (g *guard) Cold(space kv.Space, key []byte) (kv.Position, bool) {
	if g.foreign(key) {
		return 0, false
	}
	return g.Source.Cold(space, key)
}

// Get implements resolve.Source.
func (g *guard) Get(space kv.Space, key []byte) (kv.Entry, bool) {
	return g.look(space, key, resolve.Source.Get)
}

// Peek implements resolve.Source.
func (g *guard) Peek(space kv.Space, key []byte) (kv.Entry, bool) {
	return g.look(space, key, resolve.Source.Peek)
}

func (g *guard) look(space kv.Space, key []byte, local func(resolve.Source, kv.Space, []byte) (kv.Entry, bool)) (kv.Entry, bool) {
	t, foreign := g.transaction, g.foreign(key)
	f, locked := t.Fetched(space, key, g.replica.set.host.Wall())
	switch l := g.replica.table.Holder(space, key); {
	case !locked && (foreign || t.LocksHome() && space != kv.TreeSpace): // A root's lock covers its tree.
		g.missing = append(g.missing, txn.Key{Space: space, Name: string(key)})
	case l != nil && l.Writes:
		g.meet(l)
	}
	if foreign {
		return f.Entry, f.Found
	}
	entry, found := local(g.Source, space, key)
	if !found {
		entry.Version = g.replica.past.removed(space, key)
	}
	g.noteRuns(entry, found)
	return entry, found
}

// meet notes a lock, which may be nil or the call's own. The oldest decides who may wait.
func (g *guard) meet(l *txn.Lock) {
	if l != nil && !g.transaction.Holds(l) && (g.blocker == nil || l.Age < g.blocker.Age) {
		g.blocker = l
	}
}

// resolveGuarded runs the operations of c with regard to locks. If it reports false, c is
// to wait or has a refusal.
func (r *Replica) resolveGuarded(c *call, source resolve.Source) (out resolve.Outcome, ok bool) {
	s := r.set
	switch kind := s.ops[0].Kind; {
	case kind == kv.Unlock:
		return r.resolveUnlock(c)
	case kind == kv.Inquire:
		return r.resolveInquiry(), true
	case kind == kv.Lock:
		return r.resolveClaim(c, source)
	case kind.OnSegment() && !r.clearOfLocks(c):
		return out, false
	}
	g := &s.guard
	*g = guard{Source: source, replica: r}
	if c.spans {
		g.segments, g.transaction = len(s.host.State().Segments), s.coordinator.Find(c.transactionKey())
	}
	if g.transaction != nil {
		g.transaction.Touch()
	}
	if c.transaction = g.transaction; s.waitsForRuns(c.runs) {
		return out, false
	}
	if t := g.transaction; t != nil {
		if c.refusal = t.Refusal; t.Busy() || c.refusal != kv.OK {
			return out, false
		}
		out = r.resolveAs(g, s.ops, txn.NewVersion)
	} else {
		out = r.resolve(g, s.ops)
	}
	for _, change := range out.Changes {
		g.meet(r.table.Holder(change.Space, change.Key))
	}
	return out, len(out.Cold) > 0 || r.proceed(c, &out)
}

func (c *call) transactionKey() txn.CallKey {
	return txn.CallKey{Caller: string(c.from), Session: c.ID.Session, Number: c.ID.Number}
}

// proceed deals with what the guard has found, and reports whether c's outcome stands.
func (r *Replica) proceed(c *call, out *resolve.Outcome) bool {
	s, g := r.set, &r.set.guard
	switch {
	case s.meetsRuns(c):
		return false
	case g.blocker != nil:
		if c.blocker = g.blocker; c.transaction != nil {
			c.transaction.WaitFor(g.blocker)
		}
		return false
	case len(g.missing) > 0:
		if c.transaction == nil {
			c.transaction = s.coordinator.Begin(c.transactionKey(), r.Segment(), g.segments, s.ops)
		}
		c.transaction.Acquire(g.missing)
		return false
	case c.transaction != nil:
		c.steps.encoded, c.refusal = c.transaction.Split(s.ops, out, r.seq+1, &r.table)
	}
	return c.refusal == kv.OK
}

// resolveClaim locks the keys of c for a transaction, has it wait for them, or refuses it.
func (r *Replica) resolveClaim(c *call, source resolve.Source) (out resolve.Outcome, ok bool) {
	s := r.set
	claim, err := txn.ClaimOf(s.ops)
	if err != nil || c.spans {
		c.refusal = kv.ErrInvalid
		return out, false
	}
	for i := range s.ops {
		if l := r.table.Holder(s.ops[i].Space, s.ops[i].Key); l != nil && l.ID != claim.ID {
			if c.blocker = l; !claim.MayWaitFor(l) {
				c.refusal = kv.ErrConflict
				return out, false
			}
		}
	}
	switch clearing := s.host.Now() < r.clearingUntil && r.table.Lock(claim.ID) == nil; {
	case c.blocker != nil, s.released && c.borrowed: // Those that have waited go first.
		return out, false
	case clearing && !claim.Alone:
		c.refusal = kv.ErrConflict
		return out, false
	case clearing:
		return out, false
	}
	s.guard = guard{Source: source, replica: r}
	if out = r.resolve(&s.guard, s.ops); out.Code == kv.OK && len(out.Cold) == 0 {
		r.grant(c, claim, &out)
	}
	return out, true
}

// clearOfLocks reports whether an operation on the whole segment may run. One that reads
// waits only for the locks that it first met: any later transaction is concurrent with it.
func (r *Replica) clearOfLocks(c *call) bool {
	kind, locks := r.set.ops[0].Kind, r.table.Locks()
	if c.met.replica != r {
		c.met.replica, c.met.seq = r, r.seq
	}
	i := slices.IndexFunc(locks, func(l *txn.Lock) bool {
		return kind == kv.Clear || kind != kv.Audit && l.Writes && l.First <= c.met.seq
	})
	if kind == kv.Clear {
		if r.clearingUntil = 0; i >= 0 {
			r.clearingUntil = r.set.host.Now() + clearFirst
		}
		return i < 0
	}
	if i >= 0 {
		c.blocker = locks[i]
	}
	return i < 0
}

// locksAny reports whether a transaction may be changing a key that ops read.
func (r *Replica) locksAny(ops []kv.Op) bool {
	return len(r.table.Locks()) > 0 && slices.ContainsFunc(ops, func(op kv.Op) bool {
		l := r.table.Holder(op.Space, op.Key)
		return l != nil && l.Writes
	})
}

// unlocked returns the changes whose keys no transaction holds.
func (r *Replica) unlocked(changes []kv.Change) []kv.Change {
	return slices.DeleteFunc(changes, func(c kv.Change) bool { return r.table.Holder(c.Space, c.Key) != nil })
}
