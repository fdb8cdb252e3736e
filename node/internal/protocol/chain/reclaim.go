package chain

import (
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/command/collection"
	"github.com/pushgrid/pushgrid/node/internal/store"
	"github.com/pushgrid/pushgrid/ring"
)

// Later owners apply whatever they are sent. It is the head that decides what
// expires, and that refuses or evicts on behalf of the fullest owner.

const (
	// The sweep passes over all segments in sweepTicks, unless it has to stop after
	// the work of removing sweepKeys in one tick.
	sweepTicks = 20
	sweepKeys  = 8192
	// sweepBytes bounds the keys in one record.
	sweepBytes = 4 << 20
	// An eviction frees this much more than is needed, but not over 1/1024 of the limit.
	evictAhead = 64 << 10
	// maxOverdraft bounds a write that may take an owner past its limit.
	maxOverdraft = 1 << 20
	// evictPerTick bounds what is evicted for an owner that is over its limit unasked.
	evictPerTick = 4 << 20
	// evictionWork is that of choosing and deleting one key.
	evictionWork = 1 << 10
	// compactionWait is how long a write waits for a disk to free what has been evicted, or
	// for trees to be freed.
	compactionWait = maxWait * 3 / 4
)

// Tick removes expired keys, forgets silent sessions and relieves full owners. It
// reports whether it found keys to remove or transactions to follow, and so has more to do soon.
func (s *Set) Tick() (removed bool) {
	s.woken = true
	s.freeing.wake()
	s.endQuiet()
	s.forgetSenders()
	removed = s.attendTables()
	removed = s.attendLines() || removed
	state := s.host.State()
	budget := sweepKeys
	for n := len(state.Segments)/sweepTicks + 1; n > 0 && budget > 0; n-- {
		if r := s.Replica(s.swept); r != nil {
			r.forgetSilentSessions()
			r.unshown() // It lets go of the ended ones.
			budget -= r.expire(budget)
		}
		if budget > 0 {
			s.swept = (s.swept + 1) % len(state.Segments)
		}
	}
	if state.Grid.Eviction == events.EvictLFU {
		for i := range state.Members {
			m := &state.Members[i]
			if room := s.roomToCome(m.ID); room < 0 && !store.IsExhausted(room) && !m.Down && !s.expectsRoom() {
				freed, more := s.evict(m.ID, min(-room, evictPerTick))
				if removed = removed || freed > 0; more {
					return true
				}
			}
		}
	}
	return removed || budget < sweepKeys || len(s.freeing.replicas) > 0
}

func (r *Replica) forgetSilentSessions() {
	for _, id := range r.ledger.forget(r.set.host.Now() - r.set.Remember) {
		r.SetNote(id, nil)
		r.changed()
	}
	r.dropAbandonedResults()
}

// expire removes keys for up to limit's worth of work, and returns how much it did. It
// goes on by itself with the cold pages that it has met.
func (r *Replica) expire(limit int) (work int) {
	if !r.writable() || r.expiring.underWay() {
		return 0
	}
	var changes []kv.Change
	size := 0
	r.expiring.finish()
	work = r.Expired(r.set.host.Wall(), limit, func(e kv.Entry) {
		if size += len(e.Key); size < sweepBytes {
			changes = r.remove(changes, kv.Expired, e)
		}
	}, func(cold kv.Position) {
		if !r.expiring.underWay() {
			r.expiring = r.beginFetch(r.Fetch())
			r.expiring.then = func() { r.expire(sweepKeys / 4) }
		}
		r.expiring.AddRun(cold, 0)
	})
	if changes = r.unlocked(changes); len(changes) > 0 {
		r.originate(wire.Record{}, changes)
	}
	return work
}

// makeRoom evicts so that c may write so many bytes to an owner that is full. Failing
// that, it refuses c or has it wait.
func (s *Set) makeRoom(c *call, owner ring.ID, bytes int64) (made, wait bool) {
	state, patient := s.host.State(), s.host.Now()-c.arrived < compactionWait
	switch {
	case patient && s.roomToCome(owner) >= bytes, s.expectsRoom():
		wait = true
	case state.Grid.Eviction != events.EvictLFU:
	case store.IsExhausted(s.Room(owner)):
		wait = patient
	case bytes <= s.MaxMemory/2 || s.durable && bytes <= s.Store.Capacity()/8:
		freed, more := s.evict(owner, bytes+min(evictAhead, s.MaxMemory/1024))
		wait = freed < bytes && (more || patient && s.aboutToBeFreed(owner) > 0)
		made, s.woken = freed > 0 && !wait, s.woken || wait && freed > 0
		if freed == 0 && !wait {
			// The owner's keys all have other heads, which evict once it is over its limit.
			over := s.Room(owner) < 0
			made, wait = !over && bytes <= min(maxOverdraft, s.MaxMemory/64), over && patient
		}
	}
	if !made && !wait {
		s.counters.RefusedFull++
		s.host.Respond(c.from, wire.Response{
			Number: c.ID.Number, Attempt: c.Attempt, Refused: true, Code: kv.ErrFull, DiskFull: state.Member(owner).Durable(),
		})
	}
	return made, wait
}

// roomToCome returns an owner's room once this member has freed the trees that it knows of.
func (s *Set) roomToCome(owner ring.ID) int64 { return s.Room(owner) + s.aboutToBeFreed(owner) }

// evictable is the store.Sampler of the segments that this member leads and owner holds.
type evictable struct {
	*Set
	owner ring.ID
}

func (e evictable) Eligible(c store.Copy) bool {
	r := e.Replica(c.Segment())
	return r != nil && r.Copy == c && r.writable() && r.chain.Has(e.owner)
}

func (e evictable) AtHand(c store.Copy, at kv.Position) bool {
	return e.Replica(c.Segment()).ReadAhead(at)
}

func (evictable) TreeSize(root kv.Entry) int64 { return collection.TreeSize(root) }

// evict deletes unpopular keys on an owner's behalf, as many of so many bytes as one step
// allows. It reports whether another step would find more. Those with trees are not among the
// bytes that it has freed, but among those that are about to be.
func (s *Set) evict(owner ring.ID, size int64) (freed int64, more bool) {
	var victims []*Replica
	changes := map[*Replica][]kv.Change{}
	more = s.Store.Nominate(size, evictable{s, owner}, func(c store.Copy, e kv.Entry) {
		r := s.Replica(c.Segment())
		first := changes[r] == nil
		if changes[r] = r.remove(changes[r], kv.Evicted, e); first && changes[r] != nil {
			victims = append(victims, r)
		}
	})
	for _, r := range victims {
		before := r.Bytes()
		r.originate(wire.Record{}, r.unlocked(changes[r]))
		s.spend(r.chain, r.Bytes()-before)
		freed, s.work = freed+before-r.Bytes(), s.work+len(changes[r])*evictionWork
	}
	return freed, more
}
