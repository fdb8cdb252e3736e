package chain

import (
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
)

// answer is a response, and the record that has to be committed before it is given.
type answer struct {
	seq      uint64
	to       Caller
	response wire.Response
	// delegated says that LAST_OWNER gives it. The head keeps it until then.
	delegated bool
	// session is the caller's if it takes large answers in pieces, and otherwise 0.
	session uint64
	charge  charge
	// awaited are the runs that have to end, too.
	awaited wire.Runs
}

func (c *call) answer(code kv.Code, results []byte, awaited wire.Runs) answer {
	a := answer{to: c.from, awaited: awaited, response: wire.Response{Number: c.ID.Number, Attempt: c.Attempt, Code: code, Results: results}}
	if c.Room > 0 && c.from != Itself {
		a.session = c.ID.Session
	}
	return a
}

func (s *Set) inPieces(a *answer) bool {
	return a.session != 0 && len(a.response.Results) > s.Limits.Whole
}

// delegate leaves a to LAST_OWNER, if that spares its caller the acknowledgement's way back.
func (r *Replica) delegate(a *answer) wire.Asker {
	if a.delegated = r.next != nobody && !r.stored && a.to != Itself && !r.set.inPieces(a) && len(a.awaited) == 0; !a.delegated {
		return wire.Asker{}
	}
	return wire.Asker{Subject: string(a.to), Attempt: a.response.Attempt}
}

// answerOnCommit gives a when all records so far are committed.
func (r *Replica) answerOnCommit(a answer) {
	if r.committed == r.seq {
		r.set.give(a)
		return
	}
	a.seq, a.response.Results = r.seq, r.set.own(a.response.Results)
	a.charge = r.set.charge(r.chainLoad, len(a.response.Results))
	r.answers = append(r.answers, a)
}

// release gives the answers whose records are committed.
func (r *Replica) release() {
	done := 0
	for ; done < len(r.answers) && r.answers[done].seq <= r.committed; done++ {
		r.set.refund(r.answers[done].charge)
		r.set.give(r.answers[done])
	}
	r.answers = dropFirst(r.answers, done)
}

// dropAnswers leaves the callers that have not been answered to ask the new head.
func (r *Replica) dropAnswers() {
	for i := range r.answers {
		r.set.refund(r.answers[i].charge)
	}
	r.answers = nil
}

func (s *Set) give(a answer) {
	switch {
	case a.delegated:
	case len(a.awaited) > 0 && !s.allEnded(a.awaited):
		s.withhold(a)
	case s.inPieces(&a):
		s.holdAnswer(&a)
	default:
		if a.to != Itself {
			s.unsent += len(a.response.Results)
		}
		s.host.Respond(a.to, a.response)
	}
}
