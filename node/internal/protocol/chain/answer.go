package chain

import (
	"bytes"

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
}

func (c *call) answer(code kv.Code, results []byte) answer {
	return answer{to: c.from, response: wire.Response{Number: c.ID.Number, Attempt: c.Attempt, Code: code, Results: results}}
}

// delegate leaves a to LAST_OWNER, if that spares its caller the acknowledgement's way back.
func (r *Replica) delegate(a *answer) wire.Asker {
	if a.delegated = r.next != nobody && !r.stored && a.to != Itself; !a.delegated {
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
	a.seq, a.response.Results = r.seq, bytes.Clone(a.response.Results)
	r.answers = append(r.answers, a)
}

// release gives the answers whose records are committed.
func (r *Replica) release() {
	done := 0
	for ; done < len(r.answers) && r.answers[done].seq <= r.committed; done++ {
		r.set.give(r.answers[done])
	}
	r.answers = dropFirst(r.answers, done)
}

func (s *Set) give(a answer) {
	if !a.delegated {
		s.host.Respond(a.to, a.response)
	}
}
