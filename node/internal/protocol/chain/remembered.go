package chain

import (
	"time"

	"github.com/pushgrid/pushgrid/bus/flow"
	"github.com/pushgrid/pushgrid/bus/kv"
)

// abandonedAfter is how long a session may leave results unreleased while they are in
// the way. Its router would have released them by then, or asked for them again.
const abandonedAfter = 5 * time.Second

// remembered counts the results in a member's ledgers, but for the trivial ones.
type remembered struct {
	set       *Set
	bySession map[uint64]int
	total     int
}

// count adds outcomes of a session, or with a sign of -1 takes them away. A nil m counts nothing.
func (m *remembered) count(session uint64, outcomes []outcome, sign int) {
	for i := range outcomes {
		size := len(outcomes[i].results)
		if m == nil || size <= m.set.Limits.Trivial {
			continue
		}
		m.total += sign * size
		if m.bySession[session] += sign * size; m.bySession[session] == 0 {
			delete(m.bySession, session)
		}
		m.set.woken = m.set.woken || sign < 0
	}
}

// countIn has m count l from now on, or nobody if it is nil.
func (l *ledger) countIn(m *remembered) {
	for i := range l.sessions {
		s := &l.sessions[i]
		l.counted.count(s.id, s.outcomes, -1)
		m.count(s.id, s.outcomes, +1)
	}
	l.counted = m
}

// mayRemember reports whether there is room for more results of c's session.
func (r *Replica) mayRemember(c *call) bool {
	m := &r.set.remembered
	// A caller of format 1 releases nothing, so waiting would not help. Nor can anyone
	// release results while an earlier call to their segment is unfinished.
	return c.Room == 0 || flow.Admits(m.bySession[c.ID.Session], m.total, r.set.Limits.Remembered) ||
		r.ledger.hasLater(c.ID.Session, c.ID.Number)
}

func (l *ledger) hasLater(session, number uint64) bool {
	place, ok := l.find(session)
	if !ok {
		return false
	}
	i, _ := l.sessions[place].find(number)
	return i < len(l.sessions[place].outcomes)
}

// dropAbandonedResults makes room, if that is short, at the cost of callers that have
// gone. Should one return, it is told that its call's outcome is unknown.
func (r *Replica) dropAbandonedResults() {
	s := r.set
	if s.remembered.total < s.Limits.Remembered/2 || s.host.State().Grid.Format < 2 {
		return
	}
	for i := range r.ledger.sessions {
		session := &r.ledger.sessions[i]
		for j, o := range session.outcomes {
			if len(o.results) > s.Limits.Trivial && s.host.Now()-session.active > abandonedAfter {
				s.remembered.count(session.id, session.outcomes[j:j+1], -1)
				session.outcomes[j] = outcome{number: o.number, code: kv.ErrForgotten}
			}
		}
	}
}
