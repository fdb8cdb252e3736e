package chain

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/flow"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
)

// callerSilence ends a large call. A caller asks after one at least every two seconds.
const callerSilence = 3 * time.Second

// largeCall is a call that was sent without its operations, or that has to wait with a
// long record or answer. A head keeps one for all attempts at the call, and takes them in turn.
type largeCall struct {
	// call is the latest attempt. Its Ops are nil until they have been fetched.
	call
	heard time.Duration
	// transfer numbers the pieces of intake or, once the call has run, of answer.
	transfer uint64
	intake   *flow.Intake
	answer   []byte
	charge   charge
	// kept is what it counts for among the calls that wait.
	kept  int
	ended bool
}

type callKey struct {
	from            Caller
	session, number uint64
}

func (c *call) key() callKey { return callKey{c.from, c.ID.Session, c.ID.Number} }

// largeCalls holds the large calls of a member.
type largeCalls struct {
	byKey map[callKey]*largeCall
	// queue is in order of arrival, and may have some that have ended.
	queue     []*largeCall
	kept      int
	transfers uint64
}

func (s *Set) addLarge(c *call) *largeCall {
	t := &largeCall{call: *c, heard: s.host.Now()}
	if s.large.byKey == nil {
		s.large.byKey = map[callKey]*largeCall{}
	}
	s.large.byKey[c.key()], s.large.queue = t, append(s.large.queue, t)
	s.woken = true
	return t
}

// queueLarge keeps c until its turn, or takes it as a retry of a call that is kept.
func (s *Set) queueLarge(c *call) {
	switch t := s.large.byKey[c.key()]; {
	case t != nil:
		s.renew(t, c)
	case s.large.kept >= s.Limits.Waiting && (s.bytesToKeep(c) > 0 || len(s.large.byKey)*callOverhead >= s.Limits.Waiting):
		// The bytes of a stuck chain's calls do not keep out a call that brings none.
		s.refuse(c, kv.ErrBusy, 0)
	default:
		kept := s.keepBytes(c)
		s.addLarge(c).kept = kept
		s.large.kept += kept
	}
}

// renew takes another attempt at t. It means that the caller has heard nothing for a
// while, so any pieces that were on their way are lost.
func (s *Set) renew(t *largeCall, c *call) {
	if t.mayWrite && !c.mayWrite {
		s.refuse(c, kv.ErrDenied, 0)
		return
	}
	t.heard = s.host.Now()
	switch {
	case t.answer != nil:
		t.Attempt = max(t.Attempt, c.Attempt)
		s.offerAnswer(t)
		return
	case c.Attempt < t.Attempt:
		s.refuse(c, kv.ErrBusy, 0)
		return
	case c.Attempt > t.Attempt:
		s.refuse(&t.call, kv.ErrBusy, 0) // It has not run, and now never will.
	}
	t.ID, t.Attempt, t.Epoch, t.Generation, t.Room = c.ID, c.Attempt, c.Epoch, c.Generation, c.Room
	if t.intake != nil {
		t.intake.Rewind()
		s.askForPieces(t)
	}
}

// advanceLarge lets each large call go as far as it can.
func (s *Set) advanceLarge() {
	for _, t := range s.large.queue {
		switch {
		case t.ended:
		case s.host.Now()-t.heard > callerSilence:
			if t.answer == nil {
				s.refuse(&t.call, kv.ErrBusy, 0)
			}
			s.endLarge(t)
		case t.intake == nil && t.answer == nil:
			s.runLarge(t)
		}
	}
	s.large.queue = slices.DeleteFunc(s.large.queue, func(t *largeCall) bool { return t.ended })
}

func (s *Set) runLarge(t *largeCall) {
	var refusal kv.Code
	var wait bool
	switch {
	case t.Size > 0 && t.Ops == nil:
		refusal, wait = s.fetch(t)
	case t.turn.load != nil && !s.admitsLong(t.turn) && s.leads(t.Segment):
		return // Running it, only to find that it has to wait, could copy a large value.
	case t.awaitsLocks() && s.leads(t.Segment):
		return // Running it would take the step's one turn for a long call from another.
	default:
		t.inTurn = true
		if refusal, wait = s.try(&t.call); wait && t.dependsOnOthers() && !s.setAside(t) {
			refusal, wait = kv.ErrBusy, false
		}
	}
	if refusal != kv.OK {
		s.refuse(&t.call, refusal, 0)
	}
	if !wait && t.answer == nil {
		s.endLarge(t)
	}
}

// setAside takes t's bytes off its chain's load, since the call that it waits for may
// need that room. It reports false if too much is aside already.
func (s *Set) setAside(t *largeCall) bool {
	aside := &s.loads.aside
	if t.charge.load == nil || t.charge.load == aside {
		return true
	}
	if aside.large > 0 && aside.large+t.charge.bytes > s.Limits.Large {
		return false
	}
	s.refund(t.charge)
	t.charge = s.charge(aside, t.charge.bytes)
	return true
}

func (s *Set) leads(segment int) bool {
	r := s.Replica(segment)
	return r != nil && r.leads
}

// fetch begins to ask for t's operations, unless the call has run or they would have to wait.
func (s *Set) fetch(t *largeCall) (refusal kv.Code, wait bool) {
	r, refusal, wait := s.headFor(&t.call)
	switch {
	case r == nil:
		return refusal, wait
	case !r.writable():
		return kv.OK, true
	// Beside unshown records, it takes the operations to tell whether an answer is to be withheld.
	case len(r.unshown()) == 0 && t.mayWrite && r.answerFromLedger(&t.call):
		return kv.OK, false
	case !s.admitsLong(charge{r.chainLoad, t.Size}):
		return kv.OK, true
	}
	t.transfer, t.charge = s.newTransfer(), s.charge(r.chainLoad, t.Size)
	t.intake = flow.NewIntake(s.Limits, wire.Piece{Session: t.ID.Session, Number: t.ID.Number, Transfer: t.transfer}, t.Size)
	s.askForPieces(t)
	return kv.OK, true
}

// newTransfer returns a number that no head has used. Members' ids are random.
func (s *Set) newTransfer() uint64 {
	id := s.host.ID()
	s.large.transfers++
	return binary.LittleEndian.Uint64(id[8:]) + s.large.transfers
}

func (s *Set) askForPieces(t *largeCall) {
	if t.intake.Hungry() {
		s.host.SendPieces(t.from, func(frame []byte) []byte { return t.intake.Ask(frame, wire.KindPiecesToCaller) })
	}
}

// TakePiece takes a piece of a call's operations, or a caller's request for one of an answer.
func (s *Set) TakePiece(from Caller, p wire.Piece, mayWrite bool) {
	t := s.large.byKey[callKey{from, p.Session, p.Number}]
	if t == nil || t.mayWrite && !mayWrite {
		return
	}
	t.heard = s.host.Now()
	switch {
	case p.Length == 0 && len(p.Data) == 0:
		s.endLarge(t)
	case p.Transfer != t.transfer:
	case t.intake != nil && t.intake.Add(p):
		t.charge.load.moved = t.heard
		if t.Ops = t.intake.Whole(); t.Ops == nil {
			s.askForPieces(t)
		} else {
			t.intake, t.admitted, s.woken = nil, true, true
			s.refundSmall(t)
		}
	default:
		if p, ok := flow.Cut(t.answer, p); ok {
			s.host.SendPieces(from, func(frame []byte) []byte { return p.Append(frame, wire.KindPiecesToCaller) })
		}
	}
}

// refundSmall keeps calls that have arrived from filling the load that they wait for.
func (s *Set) refundSmall(t *largeCall) {
	if t.Size <= s.Limits.Whole {
		s.refund(t.charge)
		t.charge = charge{}
	}
}

// holdAnswer keeps a large answer until its caller has fetched it.
func (s *Set) holdAnswer(a *answer) {
	c := call{from: a.to}
	c.ID.Session, c.ID.Number = a.session, a.response.Number
	t := s.large.byKey[c.key()]
	if t == nil {
		t = s.addLarge(&c)
	}
	if t.Attempt = max(t.Attempt, a.response.Attempt); t.answer == nil {
		s.refund(t.charge)
		t.Ops, t.intake, t.answer = nil, nil, s.own(a.response.Results)
		t.transfer, t.charge = s.newTransfer(), s.charge(&s.loads.held, len(t.answer))
	}
	s.offerAnswer(t)
}

func (s *Set) offerAnswer(t *largeCall) {
	s.host.Respond(t.from, wire.Response{Number: t.ID.Number, Attempt: t.Attempt, Size: len(t.answer), Transfer: t.transfer})
}

func (s *Set) endLarge(t *largeCall) {
	delete(s.large.byKey, t.key())
	s.large.kept -= t.kept
	s.refund(t.charge)
	*t, s.woken = largeCall{ended: true}, true
}
