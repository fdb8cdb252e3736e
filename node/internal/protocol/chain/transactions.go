package chain

import (
	"math"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/client/route"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
	"github.com/pushgrid/pushgrid/node/internal/protocol/txn"
	"github.com/pushgrid/pushgrid/node/internal/store"
)

// Package txn describes transactions. This is a replica's part in them: it puts their
// steps into its records, and attends to its table.

// transactions is what a Set keeps for them.
type transactions struct {
	coordinator *txn.Coordinator
	// transacting lists the replicas whose tables may have something.
	transacting []*Replica
	// released says that a lock has ended since the waiting calls were last tried.
	released bool
}

// steps is what a call adds to its record for a transaction.
type steps struct {
	encoded []byte
	version uint64
}

// coordinatorHost implements txn.Host.
type coordinatorHost struct{ *Set }

func (h coordinatorHost) Now() time.Duration                   { return h.host.Now() }
func (h coordinatorHost) Wall() int64                          { return h.host.Wall() }
func (h coordinatorHost) Submit(call *kv.Call, w route.Waiter) { h.host.Submit(call, w) }

// Transacting reports whether the copy has a lock or a decision.
func (r *Replica) Transacting() bool { return !r.table.Empty() }

// takeSteps applies those of a record.
func (r *Replica) takeSteps(seq uint64, rec *wire.Record) error {
	s, locks := r.set, len(r.table.Locks())
	if err := r.table.Apply(seq, rec.Steps, s.host.Now()); err != nil {
		return err
	}
	if rec.Version != 0 {
		r.past.unlocked = seq
	}
	if len(r.table.Locks()) < locks && r.leads && len(s.waiting)+len(s.large.queue) > 0 {
		s.woken, s.released = true, true
	}
	r.tableChanged()
	return nil
}

func (r *Replica) tableChanged() {
	if r.tableUnsaved = true; !r.listed {
		r.listed, r.set.transacting = true, append(r.set.transacting, r)
	}
}

// readTable takes the table that came with a push, or from the store.
func (r *Replica) readTable(data []byte) error {
	if len(data) > 0 {
		r.tableChanged()
	}
	return r.table.Read(data, r.set.host.Now())
}

// tableNote is the id of the table's note. Those of sessions are random.
const tableNote = store.Label + 1

func (r *Replica) saveTable() {
	if r.tableUnsaved {
		r.tableUnsaved = false
		r.SetNote(tableNote, r.table.Append(nil))
	}
}

// attendTables has the heads finish their decisions, forget them, and ask after old
// locks. It reports whether any copy has one of these.
func (s *Set) attendTables() (busy bool) {
	s.coordinator.Tick()
	for _, r := range s.transacting {
		if !r.leads || r.quiet() {
			continue
		}
		s.coordinator.Finish(&r.table, r.committed)
		s.coordinator.Inquire(r.Segment(), &r.table)
		if steps := r.table.Forgettable(s.host.Now()); steps != nil && r.writable() {
			r.originate(wire.Record{Marks: wire.MarkSteps, Steps: steps}, nil)
		}
	}
	s.transacting = slices.DeleteFunc(s.transacting, func(r *Replica) bool {
		r.listed = r.Transacting() && !r.dropped
		return !r.listed
	})
	return len(s.transacting) > 0
}

// resolveUnlock returns the changes that a transaction has left for this segment. There
// are none if its lock has gone: they have been applied already.
func (r *Replica) resolveUnlock(c *call) (out resolve.Outcome, ok bool) {
	op := &r.set.ops[0]
	id := txn.ID(op.Version)
	out.Results, c.steps = make([]kv.Result, 1), steps{encoded: txn.UnlockStep(id)}
	l := r.table.Lock(id)
	if l == nil || len(op.Value) == 0 {
		return out, true
	}
	rec, err := wire.ReadRecord(op.Value)
	if err != nil {
		c.refusal = kv.ErrInvalid
		return out, false
	}
	out.Changes, c.steps.version = slices.Collect(rec.Changes()), l.Version
	for _, change := range out.Changes {
		if at, cold := r.Cold(change.Space, change.Key); cold {
			out.Cold = append(out.Cold, at)
		}
	}
	if len(out.Cold) == 0 && !r.fits(out.Changes) {
		c.refusal = kv.ErrInvalid
	}
	return out, c.refusal == kv.OK
}

// resolveInquiry says whether a transaction of this home may commit, or has.
func (r *Replica) resolveInquiry() resolve.Outcome {
	id := txn.ID(r.set.ops[0].Version)
	return resolve.Outcome{Results: []kv.Result{{Found: r.set.coordinator.Running(id) || r.table.Decided(id)}}}
}

// grant completes the outcome of a claim whose keys are free.
func (r *Replica) grant(c *call, claim txn.Claim, out *resolve.Outcome) {
	s := r.set
	grant := txn.Grant{Version: r.seq + 1, Room: math.MaxInt64, Runs: s.guard.runs}
	for _, owner := range r.chain {
		// A head that evicts makes room afterwards.
		if room := s.Room(owner); s.host.State().Grid.Eviction != events.EvictLFU || store.IsExhausted(room) {
			grant.Room = min(grant.Room, room)
		}
	}
	out.Results[0].Value, c.steps.encoded = grant.Append(nil), txn.LockStep(claim, s.ops)
}

// withSteps returns rec with the steps that resolving c has come to. Its transaction, if
// it has one, is then decided: the record must be written.
func (c *call) withSteps(rec wire.Record) wire.Record {
	if c.steps.encoded != nil {
		rec.Marks, rec.Steps, rec.Version = rec.Marks|wire.MarkSteps, c.steps.encoded, c.steps.version
	}
	if c.transaction != nil {
		c.transaction.Decided()
	}
	return rec
}

// awaitsLocks reports whether trying c again would be in vain.
func (c *call) awaitsLocks() bool {
	waits := c.blocker != nil && !c.blocker.Released || c.transaction != nil && c.transaction.Busy()
	if waits && c.transaction != nil {
		c.transaction.Touch()
	}
	return waits
}

// dependsOnOthers reports whether c, which has to wait, may be waiting for another call.
func (c *call) dependsOnOthers() bool {
	return c.blocker != nil || c.transaction != nil || c.runs != nil || c.awaitsRelease
}
