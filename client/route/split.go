package route

import (
	"errors"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/ring"
)

// A call that only reads keys of several segments goes to all of them at once. Its parts
// are of one instant if each has been steady for longer than they took together, or else
// if a second trip finds them all unchanged. After splitTries the call goes to its home,
// which locks the keys.
//
// A grid of format 1 cannot do that. There a Divisible call runs slot by slot.

const (
	splitTries = 3
	// steadyWithin leaves a margin for clocks that differ in rate.
	steadyWithin = kv.SteadyFor * 9 / 10
)

// split is a call that runs in parts.
type split struct {
	router *Router
	call   *kv.Call
	waiter Waiter
	number uint64
	// atomic says that the parts are to be of one instant. Each then ends with a kv.Mark.
	atomic bool
	*division

	began  time.Duration
	tries  int
	phase  splitPhase
	open   int
	giveUp error
}

type splitPhase uint8

const (
	running splitPhase = iota
	checking
	locking
)

func onlyGets(ops []kv.Op) bool {
	for i := range ops {
		if kind := ops[i].Kind; !kind.Fetches() && kind != kv.Stat {
			return false
		}
	}
	return true
}

func (r *Router) submitSplit(call *kv.Call, w Waiter, atomic bool) uint64 {
	r.next++
	s := &split{router: r, call: call, waiter: w, number: r.next, atomic: atomic, division: divide(call, len(r.table.Routes), atomic)}
	r.splits[s.number] = s
	s.run()
	return s.number
}

func (s *split) run() {
	s.phase, s.began = running, s.router.now
	s.tries++
	s.start(func(p *part) *kv.Call { return &p.Call })
}

// start submits a call for each part that has one.
func (s *split) start(callOf func(*part) *kv.Call) {
	s.open++ // It does not go on before all are submitted.
	for i := range s.parts {
		p := &s.parts[i]
		s.router.warm(i, len(s.parts), func(i int) []kv.Op { return s.parts[i].Ops })
		if call := callOf(p); call != nil {
			s.open++
			p.flight = s.router.readOrLaunch(call, p.segment, s, nil)
		}
	}
	if s.open--; s.open == 0 {
		s.advance()
	}
}

// Finished implements Waiter. The split goes on at the next Flush, since a head in this
// process may be in the middle of a call.
func (s *split) Finished(*kv.Call) {
	if s.open--; s.open > 0 {
		return
	}
	if s.phase == locking || s.phase == running && s.done() || s.giveUp != nil || s.router.closed {
		s.advance()
		return
	}
	s.router.splitsDue = append(s.router.splitsDue, s)
}

// done reports whether the first trip has settled the call.
func (s *split) done() bool {
	for i := range s.parts {
		if p := &s.parts[i]; p.Err != nil || s.atomic && !p.Results[len(p.Ops)-1].Applied {
			return false
		}
	}
	return !s.atomic || s.router.now-s.began <= steadyWithin
}

// advance follows the end of a trip.
func (s *split) advance() {
	if s.phase == running && s.done() {
		s.gather()
		return
	}
	var tally kv.Tally
	for i := range s.parts {
		switch p := &s.parts[i]; {
		case s.phase == checking && !errors.Is(p.check.Err, kv.ErrCheckFailed):
			tally.Add(p.check.Err)
		case s.phase == running && !errors.Is(p.Err, kv.ErrNoRoom):
			tally.Add(p.Err)
		}
	}
	short := slices.ContainsFunc(s.parts, func(p part) bool { return p.Needs > 0 })
	changed := slices.ContainsFunc(s.parts, func(p part) bool { return p.check.Err != nil })
	switch {
	case s.phase == locking:
		s.end(s.call.Err)
	case !s.atomic && tally.Err() != nil:
		s.end(tally.Err())
	case tally.Err() != nil:
		s.end(s.firstError())
	case s.phase == checking && !changed:
		s.gather()
	case s.giveUp != nil:
		s.end(kv.NotApplied(s.giveUp))
	case short:
		s.makeRoom()
	case s.phase == running:
		s.check()
	case s.tries < splitTries:
		s.run()
	default:
		s.lock()
	}
}

func (s *split) firstError() error {
	for i := range s.parts {
		for _, err := range [...]error{s.parts[i].Err, s.parts[i].check.Err} {
			if err != nil && !errors.Is(err, kv.ErrCheckFailed) && !errors.Is(err, kv.ErrNoRoom) {
				return err
			}
		}
	}
	return nil
}

// makeRoom repeats the parts that had too little room, if the call has enough for all.
func (s *split) makeRoom() {
	needs := 0
	for i := range s.parts {
		needs += s.parts[i].Needs + kv.ResultSize(s.parts[i].Results)
	}
	switch {
	case needs > kv.MaxCallSize:
		s.end(kv.NotApplied(kv.ErrCallTooLarge))
	case needs > s.call.Room && !kv.Writes(s.call.Ops):
		s.call.Needs = needs
		s.end(kv.ErrNoRoom)
	default:
		s.start(func(p *part) *kv.Call {
			if p.Needs == 0 {
				return nil
			}
			p.Room = kv.WithSlack(p.Needs)
			return &p.Call
		})
	}
}

func (s *split) check() {
	s.phase = checking
	s.start(func(p *part) *kv.Call {
		reads := len(p.Ops) - 1
		p.check.Ops = p.check.Ops[:0]
		for _, op := range p.Ops[:reads] {
			p.check.Ops = append(p.check.Ops, kv.Op{Kind: kv.Unchanged, Space: op.Space, Key: op.Key, Version: p.Results[reads].Version})
		}
		return &p.check
	})
}

func (s *split) lock() {
	s.phase, s.parts = locking, s.parts[:1]
	s.parts[0] = part{segment: ring.SegmentOf(ring.Slot(s.call.Ops[0].Key), len(s.router.table.Routes))}
	s.open = 1
	s.parts[0].flight = s.router.launch(s.call, s.parts[0].segment, s, nil)
}

func (s *split) gather() {
	s.call.Results = slices.Grow(s.call.Results[:0], len(s.order))[:len(s.order)]
	order := s.order
	for i := range s.parts {
		results := s.parts[i].Results
		if s.atomic {
			results = results[:len(results)-1]
		}
		for n := range results {
			s.call.Results[order[n]] = results[n]
		}
		order = order[len(results):]
	}
	s.recycle() // After a failure, abandon or lock may still be using the parts.
	s.end(nil)
}

func (s *split) end(err error) {
	delete(s.router.splits, s.number)
	s.call.Err = err
	s.waiter.Finished(s.call)
}

// abandon ends the split at once.
func (s *split) abandon(cause error) {
	if s.giveUp = cause; s.open == 0 {
		s.router.splitsDue = slices.DeleteFunc(s.router.splitsDue, func(other *split) bool { return other == s })
		s.advance()
		return
	}
	for i := range s.parts {
		s.router.Abandon(s.parts[i].flight, cause)
	}
}

// advanceSplits goes on with those whose trips have ended.
func (r *Router) advanceSplits() {
	for len(r.splitsDue) > 0 {
		s := r.splitsDue[0]
		r.splitsDue[0], r.splitsDue = nil, r.splitsDue[1:]
		s.advance()
	}
}
