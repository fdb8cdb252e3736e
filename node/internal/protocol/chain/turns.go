package chain

import (
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

// Package blocking describes a waiter. This is the head's part: it offers turns to as many as
// there are elements, and runs their tries in the order of the line. It takes nothing on a
// waiter's behalf, so an offer is a hint, and one that is lost or wrong costs only time.

const (
	// A waiter has turnTime to take its turn, and absenceTime to renew its poll.
	turnTime, absenceTime = 500 * time.Millisecond, time.Second
	maxPoll               = 10 * time.Second
	// regroupTime is for the waiters of a former head to take their places again.
	regroupTime = 100 * time.Millisecond
)

// wait deals with a call that concerns only a line.
func (r *Replica) wait(c *call) (refusal kv.Code, wait bool) {
	s, op := r.set, &r.set.ops[0]
	switch {
	case len(s.ops) > 1:
		return kv.ErrInvalid, false
	case op.Kind == kv.LeaveLine:
		s.leaveLine(op)
		s.tell(c.answer(kv.OK, nil, nil), kv.Result{})
		return kv.OK, false
	case s.lines.bytes > maxLineBytes && s.lines.waiter(op) == nil:
		return kv.ErrBusy, false
	case op.Expiry.Mode == kv.Never:
		wait := !r.read(c)
		return c.refusal, wait && c.refusal == kv.OK
	}
	l, w := r.join(c, op)
	if w.poll, w.polling = c.answer(kv.OK, nil, nil), true; w.offered {
		s.endPoll(w) // It has not heard of the offer.
	} else {
		w.due = s.host.Now() + time.Duration(min(op.Expiry.Millis, maxPoll.Milliseconds()))*time.Millisecond
		s.lines.stir(l)
	}
	return kv.OK, false
}

func (ls *lines) waiter(op *kv.Op) *waiter {
	if l := ls.find(op); l != nil {
		return l.byID[op.Number]
	}
	return nil
}

// join returns the waiter of op, which it puts in line if it is not.
func (r *Replica) join(c *call, op *kv.Op) (*line, *waiter) {
	ls, now := &r.set.lines, r.set.host.Now()
	l := ls.find(op)
	if l == nil {
		if l = ls.open(r.Segment(), op); op.Version != 0 && op.Version>>placeBits < r.epoch {
			l.opens = now + regroupTime
		}
	}
	w := l.byID[op.Number]
	if w == nil {
		w = &waiter{id: op.Number, place: op.Version, session: c.ID.Session, due: now + absenceTime}
		ls.add(l, w, r.epoch)
	}
	return l, w
}

// look puts the waiter of an AwaitTurn in line, and lets its result say whether its turn has come.
func (r *Replica) look(c *call, result *kv.Result) {
	l, w := r.join(c, &r.set.ops[0])
	if r.set.host.Now() >= l.opens && int64(len(l.ahead(w.place))) < result.Number {
		r.set.offer(w, result.Number > int64(len(l.waiters)))
	}
	*result = w.result(result.Code)
}

func (w *waiter) result(code kv.Code) kv.Result {
	return kv.Result{Code: code, Applied: w.offered, Found: w.spare, Version: w.place}
}

func (s *Set) offer(w *waiter, spare bool) {
	if w.spare = spare; !w.offered {
		w.offered, w.due = true, s.host.Now()+turnTime
	}
	s.endPoll(w)
}

func (s *Set) endPoll(w *waiter) {
	if w.polling {
		if w.polling = false; !w.offered {
			w.due = s.host.Now() + absenceTime
		}
		s.tell(w.poll, w.result(kv.OK))
	}
}

// tell gives an answer that is only a hint, and so waits for no commit.
func (s *Set) tell(a answer, result kv.Result) {
	a.response.Results = wire.AppendResults(nil, []kv.Result{result})
	s.give(a)
}

func (s *Set) leaveLine(op *kv.Op) {
	if l := s.lines.find(op); l != nil && l.byID[op.Number] != nil {
		s.dismiss(l, l.byID[op.Number])
	}
}

// dismiss takes w out of line. If it is still waiting it comes back, with its place.
func (s *Set) dismiss(l *line, w *waiter) {
	s.endPoll(w)
	s.lines.remove(l, w)
	s.retryHeldTries(l)
}

func (s *Set) retryHeldTries(l *line) {
	s.woken, l.holdsTries = s.woken || l.holdsTries, false
}

// advanceLines offers turns in the lines that are due, and takes back those that have nothing behind them.
func (s *Set) advanceLines() {
	for len(s.lines.due) > 0 && !s.workedEnough() {
		l := s.lines.due[0]
		if s.leads(l.segment) && s.host.Now() >= l.opens {
			s.advance(l, s.Replica(l.segment).available(l))
		}
		l.due, s.lines.due = false, dropFirst(s.lines.due, 1)
	}
}

// available returns how many of a line could be served. For an entry that is cold, it hopes for one.
func (r *Replica) available(l *line) int64 {
	switch out := r.resolve(r.Copy, []kv.Op{l.probe}); {
	case len(out.Cold) > 0:
		return 1
	case out.Code != kv.OK:
		return 0
	default:
		return out.Results[0].Number
	}
}

func (s *Set) advance(l *line, available int64) {
	for i := 0; i < len(l.waiters); i++ {
		switch w := l.waiters[i]; {
		case int64(i) < available:
			if s.offer(w, available > int64(len(l.waiters))); !l.takes {
				s.dismiss(l, w)
				i--
			}
		case w.offered:
			w.offered = false
			s.retryHeldTries(l)
		default:
			return
		}
	}
}

// awaitsTurn reports whether c, which is yet to run, has to wait for the tries of others, or
// has been refused since they would leave it nothing.
func (r *Replica) awaitsTurn(c *call) bool {
	s, op := r.set, &r.set.ops[0]
	l := s.lines.find(op)
	if l == nil || c.transaction != nil {
		return false
	}
	if w := l.byID[op.Number]; w != nil {
		w.due = s.host.Now() + turnTime
	}
	switch ahead := l.ahead(op.Version); {
	case len(ahead) == 0:
		return false
	case ahead[len(ahead)-1].offered:
		l.holdsTries = true
		return true
	case c.mayGoUnrecorded():
		s.refuseTurn(c)
		return true
	}
	return false
}

// mayGoUnrecorded reports whether a try that finds nothing can do without a record. Once a call
// has been sent twice, only its outcome in the ledger keeps the other attempt from running later.
func (c *call) mayGoUnrecorded() bool { return c.Attempt == 1 && c.transaction == nil }

func (s *Set) refuseTurn(c *call) {
	c.refusal = kv.ErrCheckFailed
	if l := s.lines.find(&s.ops[0]); l != nil {
		if w := l.byID[s.ops[0].Number]; w != nil {
			w.offered = false
		}
		s.lines.stir(l)
		s.retryHeldTries(l)
	}
}

// findsNothing reports whether c, a try, has been refused for its outcome.
func (s *Set) findsNothing(c *call, out *resolve.Outcome) bool {
	nothing := out.Code == kv.ErrCheckFailed && len(out.Changes) == 0 && c.mayGoUnrecorded()
	if nothing {
		s.refuseTurn(c)
	}
	return nothing
}

// attendLines ends the polls whose time is up, and dismisses the waiters that have not come back.
// It reports whether any line needs another tick soon.
func (s *Set) attendLines() (busy bool) {
	now := s.host.Now()
	var overdue []*waiter
	for _, l := range s.lines.all {
		if l.opens != 0 && now >= l.opens {
			l.opens = 0
			s.lines.stir(l)
		}
		// One that misses its turn has most likely died with its node. All that waited through
		// that are dismissed with it, or each would hold up the line in turn.
		var silent []uint64
		for _, w := range l.waiters {
			if w.offered && now >= w.due && !slices.Contains(silent, w.session) {
				silent = append(silent, w.session)
			}
		}
		leads := s.leads(l.segment)
		for _, w := range l.waiters {
			switch {
			case !leads, slices.Contains(silent, w.session), now >= w.due && (!w.polling || !l.takes):
				overdue = append(overdue, w)
			case now >= w.due:
				s.endPoll(w)
			}
		}
		for _, w := range overdue {
			s.dismiss(l, w)
		}
		overdue, busy = overdue[:0], busy || l.opens != 0 || len(l.waiters) > 0 && l.waiters[0].offered
	}
	s.lines.closeEmpty()
	return busy
}
