package rehash

import "github.com/pushgrid/pushgrid/events"

// makeRoom reports whether t can be filled beside the stages that are filling already.
// If it takes the room of the old copy that t is to replace, that is dropped now, and
// the segment is pushed whole.
func (r *Receiver) makeRoom(t *stage) bool {
	room, limit := r.host.Room()
	for _, other := range r.filling {
		room -= max(0, other.size-other.replica.Bytes())
	}
	if t.size <= max(room, 0) {
		return true
	}
	s := r.host.State()
	// An evicting grid is always full. Its heads evict for a receiver that is a little over.
	evicts := s.Grid.Eviction == events.EvictLFU && room > -limit/32 && t.size <= limit
	old := r.host.Source(t.segment)
	if old == nil || !r.dispensable(t, old) {
		return evicts
	}
	// The same entries take a little more room on one member than on another.
	if !evicts && t.size-old.Bytes() > max(room+limit/128, 0) {
		return false
	}
	r.host.Invalidate(t.segment)
	return true
}

// dispensable reports whether nothing can rest on an old copy. One of the present
// epoch may have confirmed a fence, and a HANDOVER may then be on its way to the log.
func (r *Receiver) dispensable(t *stage, old Source) bool {
	s := r.host.State()
	return old.Epoch() < t.epoch && !s.Names(&s.Segments[t.segment], &s.Member(r.host.ID()).Node)
}

// giveUpIfExhausted ends the pushes under way when their room has gone, as it can on a
// disk that others write to as well.
func (r *Receiver) giveUpIfExhausted() {
	if len(r.filling) == 0 || !r.host.Exhausted() {
		return
	}
	for _, t := range r.filling {
		if t.size > 0 {
			r.refuseForRoom(t)
		}
	}
}

func (r *Receiver) refuseForRoom(t *stage) {
	if r.host.State().Member(r.host.ID()).Durable() {
		r.refuse(t, "the receiver's disk is full")
	} else {
		r.refuse(t, "the receiver is at its memory limit")
	}
}
