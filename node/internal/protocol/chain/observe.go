package chain

import (
	"slices"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/protocol/txn"
)

// This is what a head offers to package notice.

// observed is what a Set keeps for that.
type observed struct {
	observer func(*Replica, wire.Record)
	commits  uint64
}

// Observe has observer, unless it is nil, called with each record that this member has just
// applied as a head.
func (s *Set) Observe(observer func(*Replica, wire.Record)) { s.observer = observer }

// Progress rises whenever the Shown of a replica may have.
func (s *Set) Progress() uint64 { return s.commits + s.Runs.Changes() }

// Led returns the copy of a segment if this member is its head, and otherwise nil.
func (s *Set) Led(segment int) *Replica {
	if !s.leads(segment) {
		return nil
	}
	return s.replicas[segment]
}

// Shown reports whether a record and all before it are committed, and may be seen.
func (r *Replica) Shown(seq uint64) bool { return seq <= r.shown() && !r.quiet() }

// Vouch returns a record that is no earlier than any write that had been acknowledged when
// the copy was at record since. It reports false if it cannot tell yet. As with a read,
// that holds only once the record is Shown.
func (r *Replica) Vouch(since uint64) (seq uint64, ok bool) {
	// A transaction is acknowledged before it makes its changes here.
	changing := slices.ContainsFunc(r.table.Locks(), func(l *txn.Lock) bool { return l.Writes && l.First <= since })
	switch {
	case changing || r.quiet():
		return 0, false
	case r.readable():
	case r.writable() && r.set.Peers.Answering(r.chain):
		r.originate(wire.Record{}, nil)
	default:
		return 0, false
	}
	return r.seq, true
}
