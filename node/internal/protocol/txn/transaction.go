package txn

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/ring"
)

const (
	nowhere = -1
	// A transaction locks its home's keys too from this round of locking on. Until then
	// others may change them, and so change which keys a script goes on to name.
	homeRound = 4
	// maxKeys bounds the keys that one attempt locks.
	maxKeys = 2 * kv.MaxCallOps
)

// Transaction is a call on several segments that has not been decided.
type Transaction struct {
	// attempt is nil once the transaction has ended.
	*attempt
	coordinator    *Coordinator
	call           CallKey
	home, segments int
	age            uint64
	// blind says that the call needs no values.
	writes, blind bool

	// contested is where the last attempt met an older transaction. The next queues there first.
	contested int
	rounds    int
	touched   time.Duration
	// Refusal, unless OK, is why the call cannot be run.
	Refusal kv.Code
}

// attempt is a transaction's hold on other segments, up to its next conflict.
type attempt struct {
	id      ID
	fetched map[Key]Fetched
	// grants is in order of segment.
	grants []grant
	// runs are those of all the grants so far.
	runs wire.Runs
	// asked counts the claims that have not been answered.
	asked int
}

type grant struct {
	segment int
	Grant
}

// Fetched is a key as it was when it was locked.
type Fetched struct {
	// Entry has no Value if the call needs none. If the key is absent it has only a
	// Version, which is no lower than that of its removal.
	kv.Entry
	Found bool
	// size is that of the key and its value.
	size int64
}

func (t *Transaction) begin() {
	c := t.coordinator
	c.lastID++
	t.attempt = &attempt{id: c.lastID}
	c.byID[t.id] = t
}

// Touch notes that the call is still waiting.
func (t *Transaction) Touch() { t.touched = t.coordinator.host.Now() }

// Busy reports whether the transaction awaits locks.
func (t *Transaction) Busy() bool { return t.attempt != nil && t.asked > 0 }

// Holds reports whether l is this transaction's. A nil transaction holds nothing.
func (t *Transaction) Holds(l *Lock) bool { return t != nil && l != nil && l.ID == t.id }

// LocksHome reports whether the keys of the home are to be locked like the others.
func (t *Transaction) LocksHome() bool { return t != nil && t.rounds >= homeRound }

// Fetched returns a key that the transaction has locked, if it has. Wall is Unix
// time in milliseconds.
func (t *Transaction) Fetched(space kv.Space, key []byte, wall int64) (f Fetched, locked bool) {
	if t == nil {
		return f, false
	}
	// Others go on reading a key that a reader has locked, so it must not expire here.
	if f, locked = t.fetched[Key{space, string(key)}]; !t.writes && f.Expired(wall) {
		f.Deadline = wall + 1
	}
	return f, locked
}

// Runs returns those that had written the locked keys, and had not ended.
func (t *Transaction) Runs() wire.Runs {
	if t == nil {
		return nil
	}
	return t.runs
}

// Yield lets go of all locks, to begin again, unless the transaction is nil.
func (t *Transaction) Yield() {
	if t != nil {
		t.restart(nowhere)
	}
}

// WaitFor prepares to wait for a lock in the home.
func (t *Transaction) WaitFor(l *Lock) {
	if !t.claim(len(t.grants) == 0).MayWaitFor(l) {
		t.restart(nowhere)
	}
}

func (t *Transaction) claim(alone bool) Claim {
	return Claim{ID: t.id, Home: t.home, Age: t.age, Writes: t.writes, Alone: alone}
}

func (t *Transaction) segmentOf(key []byte) int { return ring.SegmentOf(ring.Slot(key), t.segments) }

// Acquire asks for keys, which may repeat. The call is woken when all claims are answered.
func (t *Transaction) Acquire(keys []Key) {
	if len(t.fetched)+len(keys) > maxKeys {
		t.fail(kv.ErrCallTooLarge)
		return
	}
	t.rounds++
	ops := lockOps(keys)
	for i := range ops {
		if ops[i].Segment = t.segmentOf(ops[i].Key); t.blind {
			ops[i].Number = kv.WithoutValue
		}
	}
	if contested := func(op kv.Op) bool { return op.Segment == t.contested }; slices.ContainsFunc(ops, contested) {
		ops = slices.DeleteFunc(ops, func(op kv.Op) bool { return !contested(op) })
	}
	t.contested = nowhere
	slices.SortFunc(ops, func(a, b kv.Op) int {
		return cmp.Or(a.Segment-b.Segment, cmp.Compare(a.Space, b.Space), slices.Compare(a.Key, b.Key))
	})
	ops = slices.CompactFunc(ops, func(a, b kv.Op) bool { return a.Space == b.Space && string(a.Key) == string(b.Key) })
	claim := t.claim(len(t.grants) == 0 && ops[0].Segment == ops[len(ops)-1].Segment).append(nil)
	for a := t.attempt; len(ops) > 0; {
		segment, n := ops[0].Segment, 1
		for n < len(ops) && ops[n].Segment == segment {
			n++
		}
		ops[0].Value = claim
		a.asked++
		t.coordinator.submit(func(call *kv.Call) { t.answered(a, segment, call) }, ops[:n]...)
		ops = ops[n:]
	}
}

// answered takes the outcome of a claim. An attempt that is in doubt about one must not
// commit: were the lock to land after its release, the changes could be applied twice.
func (t *Transaction) answered(a *attempt, segment int, call *kv.Call) {
	a.asked--
	if a == t.attempt {
		switch code, _ := errors.AsType[kv.Code](call.Err); {
		case call.Err == nil:
			t.take(segment, call)
			return
		case code == kv.ErrConflict, code == kv.ErrForgotten:
			t.restart(segment)
		default:
			t.fail(cmp.Or(code, kv.ErrUnavailable))
		}
	}
	if !errors.Is(call.Err, kv.ErrNotApplied) {
		t.coordinator.unlock(segment, a.id, nil, nil)
	}
}

func (t *Transaction) take(segment int, call *kv.Call) {
	if t.fetched == nil {
		t.fetched = make(map[Key]Fetched, len(call.Ops))
	}
	for i, result := range call.Results {
		op, f := &call.Ops[i], Fetched{Entry: kv.Entry{Version: result.Version}}
		if len(result.Entries) > 0 {
			f = Fetched{result.Entries[0], true, int64(len(op.Key)) + result.Number}
		}
		t.fetched[Key{op.Space, string(op.Key)}] = f
	}
	place, found := t.grantOf(segment)
	if !found {
		t.grants = slices.Insert(t.grants, place, grant{segment: segment})
	}
	t.grants[place].Grant = readGrant(call.Results[0].Value)
	if t.runs = append(t.runs, t.grants[place].Runs...); t.asked == 0 {
		t.coordinator.host.Wake()
	}
}

func (a *attempt) grantOf(segment int) (place int, found bool) {
	return slices.BinarySearchFunc(a.grants, segment, func(g grant, segment int) int { return g.segment - segment })
}

func (t *Transaction) restart(contested int) {
	t.release()
	t.begin()
	t.contested = contested
	t.coordinator.host.Wake()
}

func (t *Transaction) fail(refusal kv.Code) {
	t.restart(nowhere)
	t.Refusal = refusal
}

// release lets go of the attempt's locks. If that is lost, their heads will ask.
func (t *Transaction) release() {
	for _, g := range t.grants {
		t.coordinator.unlock(g.segment, t.id, nil, nil)
	}
	delete(t.coordinator.byID, t.id)
}

// End gives the transaction up, unless it is nil or has ended.
func (t *Transaction) End() {
	if t != nil && t.attempt != nil {
		t.release()
		t.attempt = nil
		delete(t.coordinator.byCall, t.call)
	}
}
