package chain

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
	"github.com/pushgrid/pushgrid/node/internal/store"
)

// Package pipeline describes runs. This is a replica's part in them: it shows no record
// of a run that has not ended.
//
// A call on one slot that meets such a record is run at once, and only its answer is
// withheld. If it writes, its own record names the run too. So no run waits for it, and a
// key that is overwritten all the time starves no reader. For other calls, see partial.go.

// unshown is a record of a run that had not ended when that was last checked.
type unshown struct {
	// version is that of the keys that it wrote.
	version uint64
	run     wire.Run
	since   time.Duration
}

// order is what a Replica keeps for runs.
type order struct {
	unshown []unshown
	// lowest is the least of their versions, and checked the Runs.Changes that they reflect.
	lowest, checked uint64
	// saved says that the store has a note of some.
	saved bool
	// unannounced has the committed records whose changes OnChange is yet to be told.
	unannounced []pending
}

// withheld is what a Set keeps back until runs end.
type withheld struct {
	answers    []withheldAnswer
	announcing []*Replica
	bytes      int
	checked    uint64
	// calls says that some wait for runs before they are tried again.
	calls bool
	// own is a buffer for the name of a call's own run.
	own wire.Runs
}

type withheldAnswer struct {
	answer
	since time.Duration
}

// noteRuns follows a record that names runs.
func (r *Replica) noteRuns(version uint64, runs wire.Runs) {
	for run := range runs.All() {
		r.addUnshown(version, run)
	}
}

func (r *Replica) addUnshown(version uint64, run wire.Run) {
	o := &r.order
	if len(r.unshown()) == 0 {
		o.lowest, o.checked = version, r.set.Runs.Changes()
	}
	if !r.set.Runs.Ended(run) {
		o.unshown, o.lowest = append(o.unshown, unshown{version, run, r.set.host.Now()}), min(o.lowest, version)
	}
}

// unshown returns the records whose runs have not ended.
func (r *Replica) unshown() []unshown {
	if o := &r.order; len(o.unshown) > 0 && o.checked != r.set.Runs.Changes() {
		r.showEnded()
	}
	return r.order.unshown
}

// showEnded also gives up on a run that has outlasted all calls, since its origin is not being heard.
func (r *Replica) showEnded() {
	s, o := r.set, &r.order
	before, now := len(o.unshown), s.host.Now()
	o.lowest, o.checked = math.MaxUint64, s.Runs.Changes()
	o.unshown = slices.DeleteFunc(o.unshown, func(u unshown) bool {
		ended := s.Runs.Ended(u.run) || now-u.since > s.LongestRun
		if !ended {
			o.lowest = min(o.lowest, u.version)
		}
		return ended
	})
	if len(o.unshown) < before {
		r.past.committedAt = now // To a reader they have only now been written.
	}
}

// shown returns the last record up to which all are committed and may be seen.
func (r *Replica) shown() uint64 {
	if len(r.unshown()) == 0 {
		return r.committed
	}
	return min(r.committed, r.order.lowest-1)
}

// runsMet returns the runs on whose records an outcome may depend.
func (r *Replica) runsMet(ops []kv.Op, out *resolve.Outcome) wire.Runs {
	if len(r.unshown()) == 0 {
		return nil
	}
	from, to := uint64(0), out.Newest
	switch {
	case ops[0].Kind.OnSegment():
		to = r.seq
	case out.Absence:
		to = max(to, r.removed)
	case len(ops) == 1 && ops[0].OnOneKey():
		from = to
	}
	return r.runsBetween(from, to)
}

// runsBetween returns the runs of the unshown records from one version to another, each once.
func (r *Replica) runsBetween(from, to uint64) (runs wire.Runs) {
	var found []wire.Run
	for _, u := range r.unshown() {
		if from <= u.version && u.version <= to {
			found = append(found, u.run)
		}
	}
	slices.SortFunc(found, func(a, b wire.Run) int {
		return cmp.Or(cmp.Compare(a.Origin, b.Origin), cmp.Compare(a.Number, b.Number))
	})
	for _, run := range slices.Compact(found) {
		runs = run.Append(runs)
	}
	return runs
}

// showsNothing reports whether the answer to c is given whatever it has met. A run's
// overwrites say nothing of what they found, and a coordinator is told of the runs that it meets.
func (s *Set) showsNothing(c *call) bool {
	kind := s.ops[0].Kind
	return c.Run != wire.Run{} || kind == kv.Lock || kind == kv.Unlock || kind == kv.Inquire
}

// awaited returns the runs that have to end before an outcome of c is shown.
func (r *Replica) awaited(c *call, out *resolve.Outcome) wire.Runs {
	if len(r.order.unshown) == 0 || r.set.showsNothing(c) || r.set.seesSeveralSlots(c) {
		return nil
	}
	return r.runsMet(r.set.ops, out)
}

// awaitedAgain is awaited for a call that has run before, whose record names what it met.
func (r *Replica) awaitedAgain(c *call) wire.Runs {
	if len(r.unshown()) == 0 || r.set.showsNothing(c) {
		return nil
	}
	return r.runsBetween(0, r.seq)
}

// runsToName returns those for the record of c. They are valid until its next call.
func (s *Set) runsToName(c *call, awaited wire.Runs) wire.Runs {
	if c.Run != (wire.Run{}) {
		s.withheld.own = c.Run.Append(s.withheld.own[:0])
		return s.withheld.own
	}
	return awaited
}

// mayWithhold reports whether there is room for an answer that awaits runs. It is apart
// from the chains' loads, which would keep those very runs from ending.
func (s *Set) mayWithhold(awaited wire.Runs) bool {
	return len(awaited) == 0 || s.withheld.bytes < s.Limits.Waiting
}

func (s *Set) allEnded(runs wire.Runs) bool {
	for run := range runs.All() {
		if !s.Runs.Ended(run) {
			return false
		}
	}
	return true
}

// withhold keeps an answer that is committed. It stays right if the segment moves meanwhile.
func (s *Set) withhold(a answer) {
	a.response.Results = s.own(a.response.Results)
	s.withheld.answers = append(s.withheld.answers, withheldAnswer{a, s.host.Now()})
	s.withheld.bytes += a.withheldSize()
}

func (a *answer) withheldSize() int { return callOverhead + len(a.response.Results) + len(a.awaited) }

// announce tells OnChange of a committed record, as soon as it and all before it may be seen.
func (r *Replica) announce(p pending) {
	s, o := r.set, &r.order
	if len(o.unannounced) == 0 {
		if p.seq <= r.shown() {
			s.tellChanges(p)
			return
		}
		s.withheld.announcing = append(s.withheld.announcing, r)
	}
	o.unannounced, s.withheld.bytes = append(o.unannounced, p), s.withheld.bytes+len(p.record)
	r.announceShown()
}

// announceShown goes further if there is no room to wait.
func (r *Replica) announceShown() {
	s, o := r.set, &r.order
	for len(o.unannounced) > 0 && (o.unannounced[0].seq <= r.shown() || s.withheld.bytes > 2*s.Limits.Waiting) {
		s.tellChanges(o.unannounced[0])
		s.withheld.bytes -= len(o.unannounced[0].record)
		o.unannounced = dropFirst(o.unannounced, 1)
	}
}

// mayShowMore reports whether a run has ended while something is withheld.
func (s *Set) mayShowMore() bool {
	w := &s.withheld
	return (len(w.answers)+len(w.announcing) > 0 || w.calls) && w.checked != s.Runs.Changes()
}

// showMore gives what awaits no run any more, and drops the answers whose callers have given up.
func (s *Set) showMore() {
	w := &s.withheld
	s.woken, w.calls = s.woken || w.calls, false
	answers := w.answers
	w.answers, w.checked, s.woken = nil, s.Runs.Changes(), s.woken || w.bytes >= s.Limits.Waiting
	for _, a := range answers {
		switch {
		case s.allEnded(a.awaited):
			w.bytes -= a.withheldSize()
			s.give(a.answer)
		case s.host.Now()-a.since > s.LongestRun:
			w.bytes -= a.withheldSize()
		default:
			w.answers = append(w.answers, a)
		}
	}
	w.announcing = slices.DeleteFunc(w.announcing, func(r *Replica) bool {
		r.announceShown()
		return len(r.order.unannounced) == 0
	})
}

// appendUnshown appends the unshown records, for a push or for the store.
func (r *Replica) appendUnshown(dst []byte) []byte {
	for _, u := range r.unshown() {
		dst = u.run.Append(wire.AppendUint(dst, u.version))
	}
	return dst
}

func (r *Replica) readUnshown(data []byte) error {
	in := wire.NewReader(data)
	for r.order.saved = len(data) > 0; in.More(); {
		r.addUnshown(in.Uint(), in.Run())
	}
	return in.Err()
}

// unshownNote is the id of their note in the store.
const unshownNote = store.Label + 2

func (r *Replica) saveUnshown() {
	if note := r.appendUnshown(nil); note != nil || r.order.saved {
		r.order.saved = note != nil
		r.SetNote(unshownNote, note)
	}
}
