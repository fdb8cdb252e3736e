package redis

import (
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/ring"
)

// A batch goes to the grid in trips, one after another. The calls of a trip run at once.
//
// In cluster mode, and in a grid of format 1, a trip has a call for each slot. Otherwise
// the commands keep their order, so a trip is a run of like commands: reads are one atomic
// call, and overwrites are kv.Call.Ordered. Many short runs become one transaction, which
// costs more for each key but spares the trips.
const (
	shortRun = 8
	fewRuns  = 3
)

// use says how the commands of a trip use a call.
type use struct {
	// commands counts those that share it, and left those that are yet to be answered.
	commands, left int
	gets           int
	// slot is set if the trip has a call for each.
	slot int
}

// slotSet has a bit for each slot.
type slotSet [ring.Slots / 64]uint64

// add reports whether the slot is new.
func (s *slotSet) add(slot int) bool {
	before := s[slot/64]
	s[slot/64] |= 1 << (slot % 64)
	return s[slot/64] != before
}

func (s *slotSet) remove(slot int) { s[slot/64] &^= 1 << (slot % 64) }

// stepRun is the longest row of steps that can go together without a transaction between them.
type stepRun struct {
	kind stepKind
	slot int
	// commands counts those of its steps that have operations.
	steps, commands int
}

func firstRun(steps []step) (r stepRun) {
	for ; r.steps < len(steps); r.steps++ {
		switch s := &steps[r.steps]; {
		case s.kind == local:
			continue
		case r.commands == 0:
			r.kind, r.slot = s.kind, s.slot
		case s.kind == stranded || r.kind == stranded:
			return r
		case s.slot == r.slot && r.slot != severalSlots:
			if s.kind != r.kind {
				r.kind = general
			}
		case s.kind == r.kind && r.kind != general:
			r.slot = severalSlots
		default:
			return r
		}
		r.commands++
	}
	return r
}

func (r stepRun) short() bool { return r.commands < shortRun && r.kind != stranded }

// nextTrip makes the calls of the first few steps, and returns how many those are.
func (b *batch) nextTrip(steps []step) int {
	if !b.oneServer {
		return b.callEachSlot(steps)
	}
	first := firstRun(steps)
	end, runs := first.steps, 1
	for first.short() && end < len(steps) {
		next := firstRun(steps[end:])
		if !next.short() {
			break
		}
		end, runs = end+next.steps, runs+1
	}
	switch {
	case runs > fewRuns:
		return b.callOnce(steps[:end])
	case first.kind == overwriting && first.slot == severalSlots:
		taken := b.callEachSlot(steps[:first.steps])
		for i := range b.calls {
			b.calls[i].Ordered = true
		}
		return taken
	}
	return b.callOnce(steps[:first.steps])
}

// callOnce puts as many steps as fit into one call, and returns how many.
func (b *batch) callOnce(steps []step) (taken int) {
	from, room := steps[0].from, 0
	for ; taken < len(steps); taken++ {
		s := &steps[taken]
		if !s.travels() {
			continue
		}
		if len(b.calls) == 0 {
			b.addCall()
			b.calls[0].Divisible = s.divisible && s.slot == severalSlots && !b.oneServer
		} else if gets := b.uses[0].gets + s.gets; gets > 0 || s.to-from > 2*batchSize {
			if room == 0 {
				room = b.roomToShare()
			}
			if !b.reads.fit(gets, room) || s.to-from > 2*batchSize {
				break
			}
		}
		b.calls[0].Ops = b.plan.Ops[from:s.to]
		b.join(s, 0, s.from-from)
	}
	if len(b.calls) > 0 {
		b.limitSharedReads(b.uses[0].gets, room)
	}
	return taken
}

// callEachSlot puts steps into one call for each slot, up to the first that has several,
// and returns how many. That one makes a trip by itself.
func (b *batch) callEachSlot(steps []step) (taken int) {
	if b.called == nil {
		b.called = new(slotSet)
	}
	defer func() {
		for i := range b.uses {
			b.called.remove(b.uses[i].slot)
		}
	}()
	shared := 0 // the reads in calls that several commands share
	for ; taken < len(steps); taken++ {
		s := &steps[taken]
		if !s.travels() {
			continue
		}
		if s.slot == severalSlots {
			if len(b.calls) == 0 {
				return b.callOnce(steps[:taken+1])
			}
			break
		}
		if b.called.add(s.slot) {
			n := b.addCall()
			b.uses[n].slot, b.calls[n].Ops = s.slot, b.opsOf(s)
			b.join(s, n, 0)
			continue
		}
		n := slices.IndexFunc(b.uses, func(u use) bool { return u.slot == s.slot })
		more := s.gets
		if b.uses[n].commands == 1 {
			more += b.uses[n].gets
		}
		if more > 0 && !b.reads.fit(shared+more, sharedBytes) {
			break
		}
		shared += more
		b.share(s, n)
	}
	b.limitSharedReads(shared, sharedBytes)
	return taken
}

// addCall returns the index of a new call, which has the results' slice of an earlier one.
func (b *batch) addCall() int {
	n := len(b.calls)
	if b.uses = append(b.uses, use{}); n < cap(b.calls) {
		b.calls = b.calls[:n+1]
	} else {
		b.calls = append(b.calls, kv.Call{})
	}
	b.calls[n].Arena = &b.arena
	return n
}

func (b *batch) join(s *step, call, at int) {
	u := &b.uses[call]
	s.call, s.at = call, at
	u.commands, u.left, u.gets = u.commands+1, u.left+1, u.gets+s.gets
}

// share adds s to a call of its slot, whose operations are then no longer a part of the plan's.
func (b *batch) share(s *step, n int) {
	for len(b.slotOps) <= n {
		b.slotOps = append(b.slotOps, nil)
	}
	call := &b.calls[n]
	if b.uses[n].commands == 1 {
		b.slotOps[n] = append(b.slotOps[n], call.Ops...)
	}
	b.join(s, n, len(call.Ops))
	b.slotOps[n] = append(b.slotOps[n], b.opsOf(s)...)
	call.Ops = b.slotOps[n]
}

// endTrip empties the calls. Only the first keeps slices that are unusually long.
func (b *batch) endTrip() {
	const usualCall = 32
	for i := range b.calls {
		call := &b.calls[i]
		results, long := call.Results[:0], i > 0 && len(call.Ops) > usualCall
		if i < len(b.slotOps) {
			clear(b.slotOps[i])
			if b.slotOps[i] = b.slotOps[i][:0]; long {
				b.slotOps[i] = nil
			}
		}
		if long {
			results = nil
		}
		*call = kv.Call{Results: results}
	}
	b.calls, b.uses = b.calls[:0], b.uses[:0]
	b.arena.Reset()
	b.reads.endTrip()
}
