package chain

import (
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/command/collection"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
	"github.com/pushgrid/pushgrid/node/internal/protocol/txn"
	"github.com/pushgrid/pushgrid/ring"
)

// The record that removes a root leaves a note of its tree, and the head then frees the
// nodes in steps. It learns of a note by writing it, or else from the sweep, so nothing
// here has to outlive a head. Freeing asks for no room, and does not wait for the calls.

const (
	// freeWork is that of removing one node, on each owner.
	freeWork = 4 << 10
	// A replica has one batch uncommitted at most, and a member the changes of so many full ones.
	uncommittedBatches = 4
)

// batchChanges returns about how many changes a flush makes to free trees.
func (s *Set) batchChanges() int { return max(s.StepWork/freeWork, 1) }

// doomed is a tree that is to be freed.
type doomed struct {
	// Key is that of its note. If the cause is not Deleted, it is that of a root which is
	// yet to expire or to be evicted: the page for its note may have to be fetched first.
	txn.Key
	cause kv.Cause
}

// doomedTrees are those that a head knows of in one segment.
type doomedTrees struct {
	queue []doomed
	// sizes has the bytes that are left of each, and bytes their sum.
	sizes map[doomed]int64
	bytes int64
	// listed says that the replica is in freeing.replicas.
	listed bool
}

// freeing is what a Set keeps for it.
type freeing struct {
	// replicas have doomed trees, and take turns. due says that one may be able to go on.
	replicas []*Replica
	due      bool
	// uncommitted has the batches that may still be.
	uncommitted []batch
	// fetch, unless nil, is the last. One at a time bounds the pages that freeing pins.
	fetch *fetch
}

type batch struct {
	replica *Replica
	seq     uint64
	changes int
	made    time.Duration
}

// remove appends the change that removes an entry. If it has a tree it is queued instead.
func (r *Replica) remove(changes []kv.Change, cause kv.Cause, e kv.Entry) []kv.Change {
	if e.Space != kv.NoteSpace && collection.TreeSize(e) == 0 {
		return append(changes, kv.Removal(cause, e.Space, e.Key))
	}
	if r.table.Holder(e.Space, e.Key) == nil {
		r.doom(cause, e)
	}
	return changes
}

// doom queues the tree of a note or of a root, unless it is queued already.
func (r *Replica) doom(cause kv.Cause, e kv.Entry) {
	if e.Space == kv.NoteSpace {
		cause = kv.Deleted
	}
	t, f, d := &r.doomed, &r.set.freeing, doomed{txn.Key{Space: e.Space, Name: string(e.Key)}, cause}
	if t.sizes == nil {
		t.sizes = map[doomed]int64{}
	}
	if _, queued := t.sizes[d]; !queued {
		t.queue = append(t.queue, d)
	}
	t.resize(d, collection.Size(e))
	if f.due = true; !t.listed {
		t.listed, f.replicas = true, append(f.replicas, r)
	}
}

func (t *doomedTrees) resize(d doomed, size int64) {
	t.bytes += size - t.sizes[d]
	t.sizes[d] = size
}

// aboutToBeFreed returns the bytes of the trees that this member is freeing for an owner.
func (s *Set) aboutToBeFreed(owner ring.ID) (bytes int64) {
	for _, r := range s.freeing.replicas {
		if r.leads && r.chain.Has(owner) {
			bytes += r.doomed.bytes
		}
	}
	return bytes
}

// wake follows whatever may let a replica go on: a commit, a fetch or the passing of time.
func (f *freeing) wake() { f.due = len(f.replicas) > 0 }

// free makes the batch of one flush.
func (s *Set) free() {
	f, made := &s.freeing, 0
	f.uncommitted = slices.DeleteFunc(f.uncommitted, func(b batch) bool { return !b.replica.leads || b.replica.committed >= b.seq })
	if f.due = false; f.fetch.underWay() || s.uncommittedChanges() >= uncommittedBatches*s.batchChanges() {
		return
	}
	for turns := len(f.replicas); turns > 0 && made < s.batchChanges(); turns-- {
		r := f.replicas[0]
		if r.mayFree() {
			made += r.freeSome(s.batchChanges() - made)
		}
		if f.fetch.underWay() {
			break // It keeps its turn.
		}
		if f.replicas = dropFirst(f.replicas, 1); r.leads && len(r.doomed.queue) > 0 {
			f.replicas = append(f.replicas, r)
		} else {
			r.doomed = doomedTrees{}
		}
	}
	if made > 0 {
		f.wake()
		s.woken = true // Writes may be waiting for the room.
	}
}

// uncommittedChanges leaves out the chains that are stuck, so that they hold up no others.
func (s *Set) uncommittedChanges() (changes int) {
	for _, b := range s.freeing.uncommitted {
		if s.host.Now()-b.made < stuckAfter {
			changes += b.changes
		}
	}
	return changes
}

func (r *Replica) mayFree() bool {
	return r.leads && !r.readOnly && !r.quiet() &&
		!slices.ContainsFunc(r.set.freeing.uncommitted, func(b batch) bool { return b.replica == r })
}

// freeSome takes steps until they have made so many changes or need a fetch, and returns how
// many they have made. The trees take turns, so that a large one holds up no others.
func (r *Replica) freeSome(wanted int) (made int) {
	s, t := r.set, &r.doomed
	for made < wanted && len(t.queue) > 0 && !r.readOnly {
		d := t.queue[0]
		out := r.resolveDoomed(d)
		if len(out.Cold) > 0 {
			r.fetchToFree(out.Cold)
			break
		}
		s.freeing.fetch.finish()
		if made += max(len(out.Changes), 1); len(out.Changes) > 0 {
			r.originate(wire.Record{}, out.Changes)
			s.spend(r.chain, out.Grows)
		}
		t.resize(d, 0)
		delete(t.sizes, d)
		t.queue = dropFirst(t.queue, 1)
		if d.Space != kv.NoteSpace {
			continue
		}
		if note, found := r.Peek(d.Space, []byte(d.Name)); found {
			r.doom(d.cause, note)
		}
	}
	if made > 0 {
		s.freeing.uncommitted = append(s.freeing.uncommitted, batch{r, r.seq, made, s.host.Now()})
	}
	return made
}

// resolveDoomed returns the next step for a tree. A root that has been locked meanwhile, or
// given more time, has none.
func (r *Replica) resolveDoomed(d doomed) (out resolve.Outcome) {
	key := []byte(d.Name)
	if d.Space == kv.NoteSpace {
		return r.set.resolver.Free(r.Copy, key, r.set.batchChanges(), r.seq+1)
	}
	if at, cold := r.Cold(d.Space, key); cold {
		return resolve.Outcome{Cold: []kv.Position{at}}
	}
	root, found := r.Peek(d.Space, key)
	if !found || r.table.Holder(d.Space, key) != nil || d.cause == kv.Expired && !root.Expired(r.set.host.Wall()) {
		return out
	}
	if out.Changes = resolve.Removal(nil, d.cause, root); len(out.Changes) > 1 {
		if at, cold := r.Cold(kv.NoteSpace, out.Changes[1].Key); cold {
			out.Cold = []kv.Position{r.Position(d.Space, key), at}
		}
	}
	return out
}

// fetchToFree adds to the pages that earlier tries at the same step have fetched.
func (r *Replica) fetchToFree(cold []kv.Position) {
	f := &r.set.freeing
	if f.fetch.holdsPages() && f.fetch.replica == r {
		f.fetch.resume()
	} else {
		f.fetch.finish()
		f.fetch = r.beginFetch(r.Fetch())
		f.fetch.then = f.wake
	}
	for _, at := range cold {
		f.fetch.AddRun(at, 0)
	}
}
