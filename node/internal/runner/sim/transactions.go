package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/kv/linearize"
	"github.com/pushgrid/pushgrid/events"
)

// Accounts are the keys of transactions. Calls on them make one history, apart from
// those of the other keys. With a few segments, they lie in several.
var Accounts = []string{"b", "c", "d", "a", "f"}

// transaction is a call on Accounts.
type transaction struct {
	kv.Call
	world *World
	// Its Ops are those that say what the call means.
	linearize.Transaction
	done func(*kv.Call)
}

// Transact makes a call on Accounts, and puts it in their history. Watcher pairs a
// kv.Mark with a later kv.Unchanged.
func (w *World) Transact(by Caller, watcher int, ops []kv.Op, done func(*kv.Call)) {
	h := &w.history
	t := &transaction{kv.Call{Ops: ops}, w, linearize.Transaction{By: by.name(), Ops: ops, Began: h.tick(), Watcher: watcher}, done}
	_, t.Partial = by.(Scripted)
	h.transactions = append(h.transactions, t)
	h.open++
	by.submit(&t.Call, t)
}

// Finished implements route.Waiter.
func (t *transaction) Finished(*kv.Call) {
	w := t.world
	t.Ended, t.Transaction.Results = w.history.tick(), t.Call.Results
	t.Failed = errors.Is(t.Err, kv.ErrCheckFailed) && t.Call.Ops[0].Kind == kv.Check
	w.history.open--
	if t.unanswered() && !t.refused() {
		w.history.doubtfulTransactions++
	}
	if w.Trace != nil {
		w.tracef("%v: %v", t.Transaction, t.Err)
	}
	if t.done != nil {
		w.After(0, func() { t.done(&t.Call) })
	}
}

func (t *transaction) refused() bool { return errors.Is(t.Err, kv.ErrNotApplied) && !t.Failed }

func (t *transaction) unanswered() bool { return t.Ended == 0 || t.Err != nil && !t.Failed }

// checkTransactions covers the history of Accounts up to the first loss of any segment.
func (w *World) checkTransactions() {
	end := w.history.firstLoss()
	h := linearize.Transactions{Keys: Accounts, Evictable: w.Eviction == events.EvictLFU}
	for _, t := range w.history.transactions {
		t.Unknown = t.unanswered() || t.Ended > end
		if t.Began < end && !t.refused() && (!t.Unknown || kv.Writes(t.Call.Ops) && !t.Failed) {
			h.Calls = append(h.Calls, t.Transaction)
			if w.Trace != nil && !t.Unknown && kv.Writes(t.Call.Ops) && kv.Spans(t.Call.Ops, w.Segments) {
				w.tracef("a write to several segments is checked (script: %t)", t.Partial)
			}
		}
	}
	if err := h.Check(); err != nil {
		w.fail("the history of the accounts: %v", err)
	}
}

// Transacting returns what a running node has of locks, decisions or transactions, or "".
func (w *World) Transacting() string {
	for _, n := range w.Nodes {
		for segment := 0; segment < w.Segments && n.process != nil; segment++ {
			if r := n.Machine().Replica(segment); r != nil && r.Transacting() {
				return fmt.Sprintf("%s has a lock or a decision in segment %d", n.Name, segment)
			}
		}
	}
	return ""
}

func (s *scenario) requireNothingLocked() {
	if !s.Until(5*time.Second, func() bool { return s.Transacting() == "" }) {
		s.fail("a grid at rest is still busy: %s", s.Transacting())
	}
}

// tellers is how many transactions are under way at most, which keeps the checker's search short.
const tellers = 4

// tell makes one transaction after another.
func (s *scenario) tell(teller int) {
	if s.calm {
		return
	}
	var by Caller = pick(s.World, s.Nodes...)
	if s.chance(0.4) {
		by = pick(s.World, s.clients...)
	}
	next := func(*kv.Call) { s.After(s.upTo(pickMillis(s.World, 1, 1, 30, 600)), func() { s.tell(teller) }) }
	keys := make([][]byte, len(Accounts))
	for i, place := range s.rand.Perm(len(keys)) {
		keys[i] = []byte(Accounts[place])
	}
	keys = keys[:1+s.rand.IntN(len(keys))]
	if s.chance(0.15) && s.mayTransact() {
		s.watch(by, teller, keys, next)
		return
	}
	if s.chance(0.3) {
		by = Scripted{by, s.rand.IntN(len(keys) + 1)}
	}
	s.Transact(by, teller, s.transaction(keys), next)
}

// watch does what WATCH and MULTI do.
func (s *scenario) watch(by Caller, teller int, keys [][]byte, next func(*kv.Call)) {
	s.Transact(by, teller, []kv.Op{{Kind: kv.Stat, Key: keys[0]}, {Kind: kv.Mark, Key: keys[0]}}, func(mark *kv.Call) {
		if mark.Err != nil {
			next(mark)
			return
		}
		ops := []kv.Op{{Kind: kv.Put, Key: keys[len(keys)-1], Value: s.value()}}
		ops = slices.Insert(ops, s.rand.IntN(2), kv.Op{Kind: kv.Unchanged, Key: keys[0], Version: mark.Results[1].Version})
		if len(keys) == 1 && ops[0].Kind == kv.Put {
			slices.Reverse(ops)
		}
		s.After(s.upTo(pickMillis(s.World, 1, 100)), func() { s.Transact(by, teller, ops, next) })
	})
}

// mayTransact is false once so many writes are in doubt that the checker would be slow.
func (s *scenario) mayTransact() bool { return s.history.doubtfulTransactions < 3 }

func (s *scenario) transaction(keys [][]byte) (ops []kv.Op) {
	switch kind := s.rand.IntN(10); {
	case kind < 4 || !s.mayTransact():
		for _, key := range keys {
			ops = append(ops, kv.Op{Kind: kv.Get, Key: key})
		}
		return ops
	case kind == 4 && len(keys) > 1:
		return []kv.Op{{Kind: kv.Rename, Key: keys[0], Value: keys[1]}}
	case kind == 5:
		ops = append(ops, kv.Op{Kind: kv.Check, If: kv.IfValue, Key: keys[0], Expect: s.lastSeen(keys[0])})
	}
	for _, key := range keys {
		ops = append(ops, pick(s.World,
			kv.Op{Kind: kv.Get, Key: key}, kv.Op{Kind: kv.Delete, Key: key},
			kv.Op{Kind: kv.Put, Key: key, Value: s.value()}, kv.Op{Kind: kv.Increment, Key: key, Number: 1},
			kv.Op{Kind: kv.Put, Key: key, Value: s.value(), Expiry: pick(s.World, kv.Expiry{}, kv.Expiry{}, kv.Expiry{Mode: kv.After, Millis: 4000})},
		))
	}
	return ops
}

// lastSeen returns the last value that a transaction has tried to put in key.
func (s *scenario) lastSeen(key []byte) []byte {
	for _, t := range slices.Backward(s.history.transactions) {
		for _, op := range t.Call.Ops {
			if op.Kind == kv.Put && string(op.Key) == string(key) {
				return op.Value
			}
		}
	}
	return []byte("none")
}

// Submit makes a call that is in no history.
func (w *World) Submit(by Caller, ops []kv.Op, done func(*kv.Call)) {
	by.submit(&kv.Call{Ops: ops}, unrecorded{w, done})
}

type unrecorded struct {
	world *World
	done  func(*kv.Call)
}

// Finished implements route.Waiter.
func (u unrecorded) Finished(call *kv.Call) { u.world.After(0, func() { u.done(call) }) }
