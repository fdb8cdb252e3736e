package chain

import (
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/events"
)

// audit is a digest that is being taken, a slice at a time, of a copy as it was after
// one record. The digest is the sum of the entries' fingerprints, so a change ahead of
// the cursor is made up for at once: what it replaces is added, and what it leaves is
// subtracted, since the walk will add that.
type audit struct {
	// seq is 0 unless one is under way.
	seq    uint64
	cursor kv.Position
	digest events.Digest
	// listed says that the replica is in Set.auditing.
	listed bool
}

// beginAudit replaces any audit that is under way.
func (r *Replica) beginAudit() {
	listed := r.audit.listed
	r.audit = audit{seq: r.seq, listed: listed}
	if r.advanceAudit(); r.audit.seq != 0 && !listed {
		r.audit.listed, r.set.auditing = true, append(r.set.auditing, r)
	}
	r.set.auditsDue = len(r.set.auditing) > 0
}

// advanceAudit goes on until the step has done enough, or a page is cold.
func (r *Replica) advanceAudit() {
	s, a := r.set, &r.audit
	for a.cursor < kv.End && !s.workedEnough() && r.ReadAhead(a.cursor) {
		a.cursor = r.Walk(a.cursor, func(e kv.Entry) bool {
			a.digest += events.Digest(e.Fingerprint())
			s.work += entryWork + len(e.Key) + len(e.Value)
			return !s.workedEnough()
		})
	}
	if a.cursor == kv.End {
		r.audited, r.digest, a.seq = a.seq, a.digest, 0
	}
}

// advanceAudits advances the oldest. It reports whether that can go on at once.
func (s *Set) advanceAudits() (more bool) {
	for len(s.auditing) > 0 {
		r := s.auditing[0]
		if r.audit.seq != 0 && !r.dropped {
			if r.advanceAudit(); r.audit.seq != 0 {
				return s.workedEnough()
			}
		}
		r.audit.listed, s.auditing = false, dropFirst(s.auditing, 1)
	}
	return false
}

// unaudited returns the fingerprint of a key's entry, if the audit has yet to reach it.
func (r *Replica) unaudited(space kv.Space, key []byte) events.Digest {
	if r.audit.seq == 0 || r.Position(space, key) < r.audit.cursor {
		return 0
	}
	if e, found := r.Peek(space, key); found {
		return events.Digest(e.Fingerprint())
	}
	return 0
}
