package chain

import (
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/store"
)

// Most of a small call's time goes to waiting for memory, one cache miss after another.
// Calls come in batches, though, and the misses of different calls can overlap. So a batch
// is announced with Expect, and Warm reads ahead what it will use. Neither changes any outcome.

// WarmBatch is the most calls or messages that are worth warming at once, and warmKeys the most
// of their changes. More would push the first out of the cache again.
const WarmBatch, warmKeys = 64, 256

// expected is what the next calls and messages will use.
type expected struct {
	// replicas has one for each of keys. writing are those whose queues and ledger will change.
	keys              []store.Key
	replicas, writing []*Replica
	requests          []wire.Request
	// touched keeps the compiler from leaving the reads out.
	touched int
}

// Expect announces an operation on a segment.
func (s *Set) Expect(segment int, op *kv.Op) {
	if r := s.Replica(segment); r != nil && !op.Kind.OnSegment() {
		if s.expected.add(r, op.Space, op.Key); op.Kind.Writes() {
			s.expected.writing = append(s.expected.writing, r)
		}
	}
}

// ExpectMessage announces a message from another member.
func (s *Set) ExpectMessage(m *wire.Message) {
	switch r := s.Replica(m.Segment); {
	case r == nil:
	case m.Verb == wire.Ack:
		s.expected.writing = append(s.expected.writing, r)
	case m.Verb == wire.Replicate && len(m.Body) <= longOps:
		if rec, err := wire.ReadRecord(m.Body); err == nil {
			s.expected.writing = append(s.expected.writing, r)
			for c := range rec.Changes() {
				if len(s.expected.keys) >= warmKeys {
					break
				}
				s.expected.add(r, c.Space, c.Key)
			}
		}
	}
}

func (e *expected) add(r *Replica, space kv.Space, key []byte) {
	e.replicas, e.keys = append(e.replicas, r), append(e.keys, store.Key{Space: space, Key: key})
}

// Warm brings what has been announced into the processor's cache.
func (s *Set) Warm() {
	e, touched := &s.expected, 0
	for i, r := range e.replicas {
		e.keys[i].Copy = r.Copy
		touched += int(r.quietUntil) + int(r.committed) + len(r.order.unshown) + int(r.past.steady)
	}
	for _, r := range e.writing {
		touched += len(r.chain) + int(r.seq) + len(r.order.unshown) + int(r.past.committedAt) + int(r.epoch) + len(r.ledger.sessions) + len(r.early)
	}
	for _, r := range e.replicas {
		for i := range r.chain {
			touched += int(r.chain[i][0])
		}
	}
	for _, r := range e.writing {
		touched += r.touchQueues()
	}
	s.Store.Warm(e.keys)
	for _, r := range e.writing {
		touched += r.ledger.touchOutcomes()
	}
	clear(e.keys)
	clear(e.replicas)
	clear(e.writing)
	e.keys, e.replicas, e.writing, e.touched = e.keys[:0], e.replicas[:0], e.writing[:0], touched
}

// warmSessions is how many of a ledger's sessions are read ahead. Few ledgers have more.
const warmSessions = 4

func (r *Replica) touchQueues() (touched int) {
	if cap(r.pending) > 0 {
		touched += int(r.pending[:1][0].seq)
	}
	if cap(r.answers) > 0 {
		touched += int(r.answers[:1][0].seq)
	}
	for i := range min(len(r.ledger.sessions), warmSessions) {
		touched += int(r.ledger.sessions[i].id)
	}
	return touched
}

func (l *ledger) touchOutcomes() (touched int) {
	for i := range min(len(l.sessions), warmSessions) {
		if outcomes := l.sessions[i].outcomes; len(outcomes) > 0 {
			touched += int(outcomes[0].number)
		}
	}
	return touched
}
