package chain

import (
	"cmp"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/txn"
	"github.com/pushgrid/pushgrid/node/internal/store"
	"github.com/pushgrid/pushgrid/ring"
)

var nobody ring.ID

// Replica is a copy of a segment, with its place in the segment's history and chain.
//
// A member has hundreds, so most calls find theirs out of the processor's cache. The
// fields are in order of use: by every call, by writes, and seldom.
type Replica struct {
	store.Copy
	set *Set
	// chain is nil unless this member is in it.
	chain ring.Owners
	// leads says that this member is the head, and reads that it may answer reads.
	leads, reads bool
	// stored says that some owner has a store. It may lose a record that the later
	// owners already have, so only the head can tell what is committed.
	stored                   bool
	ackDue, unsaved, dropped bool
	// Until quietUntil a former owner may still be answering on a lease.
	quietUntil time.Duration
	// unrecorded, unless 0, is the epoch of a change of chain that the store has yet to sync.
	unrecorded uint64
	gate
	// These are the last records that are applied, durable here, acknowledged by the
	// next owner, and both. removed is the last that removed a key.
	seq, durable, acked, committed uint64
	removed                        uint64
	// calls counts those run on this copy, until they are taken.
	calls uint64
	table txn.Table
	order order
	past  past

	generation uint64
	// epoch is the last at which the copy was known to be right.
	epoch      uint64
	prev, next ring.ID
	// chainLoad is nil unless this member is the head.
	chainLoad *load
	ledger    ledger
	// pending holds the records after committed, to be sent again if the chain changes.
	pending []pending
	answers []answer
	// early holds, in order, the records of this epoch that have overtaken another or wait
	// for cold pages.
	early      []wire.Message
	gatherings []*gathering
	audit      audit
	doomed     doomedTrees

	// audited is the record of the last audit that is complete, and digest its outcome.
	audited uint64
	digest  events.Digest
	// incoming is the last fetch for records, and expiring for the sweep.
	incoming, expiring *fetch
	// No lock is granted until clearingUntil, so that a Clear gets its turn.
	clearingUntil time.Duration
	// listed says that it is in Set.transacting.
	listed, tableUnsaved bool
	aside                asideReason
}

type pending struct {
	seq    uint64
	record []byte
	charge charge
}

// Generation returns the generation of the segment that this is a copy of.
func (r *Replica) Generation() uint64 { return r.generation }

// Epoch returns the last epoch at which the copy was known to be right.
func (r *Replica) Epoch() uint64 { return r.epoch }

// Seq returns the number of the last record applied.
func (r *Replica) Seq() uint64 { return r.seq }

// Committed returns the last record that is durable here and on all later owners.
func (r *Replica) Committed() uint64 { return r.committed }

// Owned reports whether this member is in the segment's chain.
func (r *Replica) Owned() bool { return r.chain != nil }

// startAt places a copy that has applied no records of its own.
func (r *Replica) startAt(seq uint64) {
	r.seq, r.durable, r.committed = seq, seq, seq
	r.past = past{removedBy: seq, unlocked: seq, committedAt: r.set.host.Now(), youngAt: r.set.host.Now()}
}

// link takes this member's place in a chain. Neighbours drop records of an earlier
// epoch, so whatever is not committed goes down the chain again.
func (r *Replica) link(g *events.Segment) {
	if r.chain != nil && r.epoch == g.Epoch {
		return
	}
	place := slices.Index(g.Chain, r.set.host.ID())
	if r.leads && place > 0 {
		r.set.coordinator.Resign(r.Segment())
	}
	if !slices.Equal(r.chain, g.Chain) {
		r.keepQuiet(r.set.Peers.GrantsEnd())
		if place == 0 {
			r.record(g.Epoch)
		}
	}
	if len(r.pending) > 0 && place < len(g.Chain)-1 {
		r.record(g.Epoch)
	}
	r.chain, r.epoch, r.leads, r.chainLoad, r.early = g.Chain, g.Epoch, place == 0, nil, nil
	r.stored = slices.ContainsFunc(g.Chain, func(id ring.ID) bool { return r.set.host.State().Member(id).Durable() })
	r.reads = r.leads || r.sharesReads(g)
	r.prev, r.next, r.acked = g.Chain[:place].Last(), g.Chain[place+1:].Head(), r.committed
	if r.leads {
		r.chainLoad = r.set.loadOf(g.Chain)
	} else {
		r.dropAnswers()
	}
	for i := range r.answers {
		r.answers[i].delegated = false // LAST_OWNER may have dropped the message.
	}
	if r.next != nobody {
		for _, p := range r.pending {
			r.send(r.next, wire.Message{Verb: wire.Replicate, Number: p.seq, Body: p.record})
		}
	}
	r.commit()
}

// retire leaves the chain.
func (r *Replica) retire() {
	if r.leads {
		r.set.coordinator.Resign(r.Segment())
	}
	r.chain, r.prev, r.next, r.leads, r.reads = nil, nobody, nobody, false, false
	r.dropAnswers()
	for _, p := range r.pending {
		r.set.refund(p.charge)
	}
	r.pending, r.early, r.chainLoad = nil, nil, nil
}

func (r *Replica) send(to ring.ID, m wire.Message) {
	m.Segment, m.Epoch = r.Segment(), r.epoch
	if s := r.set; len(m.Body) > s.Limits.Whole && s.host.State().Grid.Format >= 2 {
		s.host.SendLarge(to, m)
	} else {
		s.host.Send(to, m)
	}
}

// Follow applies the next record, and passes it on. It keeps the record's bytes.
func (r *Replica) Follow(seq uint64, record []byte) (wire.Marks, error) {
	return r.follow(seq, record, wire.Asker{})
}

func (r *Replica) follow(seq uint64, record []byte, asker wire.Asker) (wire.Marks, error) {
	rec, err := wire.ReadRecord(record)
	if err != nil || seq != r.seq+1 {
		return 0, wire.ErrMalformed
	}
	if rec.Marks&wire.MarkSteps != 0 {
		if err := r.takeSteps(seq, &rec); err != nil {
			return 0, err
		}
	}
	if err := r.apply(seq, &rec, kv.End); err != nil {
		return 0, err
	}
	r.seq = seq
	r.noteRuns(cmp.Or(rec.Version, seq), rec.Runs)
	r.spendAllowance(len(record))
	if rec.Marks&wire.MarkCall != 0 {
		r.countWrite()
		r.ledger.remember(&rec, r.set.host.Now())
	}
	if rec.Marks&wire.MarkAudit != 0 {
		r.beginAudit()
	}
	if r.leads && r.set.observer != nil {
		r.set.observer(r, rec)
	}
	r.pending = append(r.pending, pending{seq, record, r.set.charge(r.chainLoad, len(record))})
	if r.next != nobody {
		r.send(r.next, wire.Message{Verb: wire.Replicate, Number: seq, Body: record, Asker: asker})
	} else if r.chain != nil {
		r.set.host.Applied(r.Segment(), seq, record)
	}
	r.changed()
	if r.next == nobody && asker.Subject != "" {
		p := wire.Response{Number: rec.ID.Number, Attempt: asker.Attempt, Code: rec.Code, Results: rec.Results}
		r.answerOnCommit(answer{to: Caller(asker.Subject), response: p})
	}
	return rec.Marks, nil
}

// apply makes those changes of a record that lie before a position.
func (r *Replica) apply(seq uint64, rec *wire.Record, before kv.Position) error {
	if rec.Marks&wire.MarkClear != 0 {
		r.Clear()
		r.removed, r.past.removedBy, r.audit.seq = seq, seq, 0 // What the audit had yet to see is gone.
		for _, g := range r.gatherings {
			clear(g.entries)
		}
	}
	for c := range rec.Changes() {
		if before == kv.End || r.Position(c.Space, c.Key) < before {
			if err := r.change(seq, cmp.Or(rec.Version, seq), &c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Replica) change(seq, version uint64, c *kv.Change) error {
	r.audit.digest += r.unaudited(c.Space, c.Key)
	switch {
	case c.Spliced:
		if !r.Splice(c.Entry(version), c.Value) {
			return errMisfit
		}
	case c.Cause == kv.Written:
		r.Put(c.Entry(version))
	case c.Space == kv.TreeSpace, c.Space == kv.NoteSpace: // No answer rests on their absence.
		r.Delete(c.Space, c.Key)
	default:
		r.Delete(c.Space, c.Key)
		r.removed = seq
		r.past.noteRemoval(c.Space, c.Key, seq)
	}
	r.audit.digest -= r.unaudited(c.Space, c.Key)
	for _, g := range r.gatherings {
		delete(g.entries, string(c.Key))
	}
	return nil
}

// commit advances over the records that are durable here and with all later owners.
func (r *Replica) commit() {
	upTo := r.durable
	if r.next != nobody {
		upTo = min(upTo, r.acked)
	}
	if upTo <= r.committed || r.quiet() {
		return
	}
	r.age()
	r.set.commits++
	r.set.freeing.wake()
	r.committed, r.past.committedAt = upTo, r.set.host.Now()
	done := 0
	for ; done < len(r.pending) && r.pending[done].seq <= upTo; done++ {
		r.set.settle(r, r.pending[done])
	}
	r.pending = dropFirst(r.pending, done)
	r.acknowledge()
	r.release()
	if r.leads && r.Transacting() {
		r.set.coordinator.Finish(&r.table, r.committed)
	}
}

func (r *Replica) acknowledge() {
	if r.prev != nobody && !r.ackDue {
		r.ackDue, r.set.acking = true, append(r.set.acking, r)
	}
}

// settle lets go of a record that is committed.
func (s *Set) settle(r *Replica, p pending) {
	s.refund(p.charge)
	if r.leads && s.OnChange != nil {
		r.announce(p)
	}
}

func (s *Set) tellChanges(p pending) {
	rec, _ := wire.ReadRecord(p.record) // Follow has read it once.
	for c := range rec.Changes() {
		if !c.Space.Hidden() {
			s.OnChange(c, cmp.Or(rec.Version, p.seq))
		}
	}
}

// Preview applies a record to a staged copy, as far as its pages have arrived. The
// pages still to come will have the rest.
func (r *Replica) Preview(seq uint64, record []byte, before kv.Position) error {
	rec, err := wire.ReadRecord(record)
	if err != nil {
		return err
	}
	return r.apply(seq, &rec, before)
}

// AppendLedger appends the calls that the copy remembers, its unshown records, and its locks
// and decisions.
func (r *Replica) AppendLedger(dst []byte) []byte {
	if dst = r.ledger.append(dst); r.Transacting() || len(r.unshown()) > 0 {
		dst = r.table.Append(wire.AppendBytes(wire.AppendFixed(dst, endOfSessions), r.appendUnshown(nil)))
	}
	return dst
}

// Complete makes a staged copy the member's own, in place of any other.
func (r *Replica) Complete(seq uint64, ledger []byte) error {
	rest, err := r.ledger.read(ledger, r.set.host.Now())
	if in := wire.NewReader(rest); in.More() {
		err = cmp.Or(err, r.readUnshown(in.Bytes()), r.readTable(in.Rest()), in.Err())
	}
	if err != nil {
		return err
	}
	r.startAt(seq)
	r.set.keep(r)
	return nil
}

// dropFirst removes n items from the front of a queue, in amortised constant time.
func dropFirst[T any](queue []T, n int) []T {
	clear(queue[:n])
	if n == len(queue) {
		return queue[:0]
	}
	return queue[n:]
}
