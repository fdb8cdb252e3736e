package txn

import (
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client/route"
)

const (
	// A transaction is given up when its call has not been tried for abandonAfter.
	abandonAfter = 500 * time.Millisecond
	// askAfter is how long a head holds a lock before it asks the home about it.
	askAfter = 300 * time.Millisecond
)

// Host is the member on which a Coordinator runs.
type Host interface {
	Now() time.Duration
	// Wall is Unix time in milliseconds.
	Wall() int64
	// Submit makes a call through the member's own router.
	Submit(call *kv.Call, w route.Waiter)
	// Wake has the calls that wait tried again.
	Wake()
}

// CallKey names a call in all its attempts.
type CallKey struct {
	Caller          string
	Session, Number uint64
}

// Coordinator runs the transactions whose home a member leads, and makes the calls that
// the tables of its segments need.
type Coordinator struct {
	host   Host
	lastID ID
	// all is oldest first, and may have some that have ended.
	all    []*Transaction
	byCall map[CallKey]*Transaction
	byID   map[ID]*Transaction
	// outbox waits for Flush, since the router may run a call on the spot.
	outbox []*request
}

// request is a call that the coordinator makes. Done may be nil.
type request struct {
	kv.Call
	done func(*kv.Call)
}

// Finished implements route.Waiter.
func (q *request) Finished(call *kv.Call) {
	if q.done != nil {
		q.done(call)
	}
}

// NewCoordinator returns one whose ids follow a random seed.
func NewCoordinator(host Host, seed uint64) *Coordinator {
	return &Coordinator{host: host, lastID: ID(seed), byCall: map[CallKey]*Transaction{}, byID: map[ID]*Transaction{}}
}

// Find returns a call's transaction, or nil.
func (c *Coordinator) Find(call CallKey) *Transaction { return c.byCall[call] }

// Begin starts the transaction of a call. The ops are not kept.
func (c *Coordinator) Begin(call CallKey, home, segments int, ops []kv.Op) *Transaction {
	t := &Transaction{
		coordinator: c, call: call, home: home, segments: segments, contested: nowhere,
		writes: kv.Writes(ops), blind: !slices.ContainsFunc(ops, func(op kv.Op) bool { return op.NeedsValue() }),
	}
	t.begin()
	t.age = uint64(c.host.Wall())<<16 | uint64(uint16(t.id))
	t.Touch()
	c.all, c.byCall[call] = append(c.all, t), t
	return t
}

// Running reports whether a transaction may yet be decided here.
func (c *Coordinator) Running(id ID) bool { return c.byID[id] != nil }

// Resign gives up the transactions of a home that the member leads no more. Its next head
// will tell their segments to let go, so they must not commit even if the role comes back.
func (c *Coordinator) Resign(home int) {
	for _, t := range c.all {
		if t.home == home {
			t.End()
		}
	}
}

// Tick gives up the transactions whose callers have gone.
func (c *Coordinator) Tick() {
	for _, t := range c.all {
		if c.host.Now()-t.touched > abandonAfter {
			t.End()
		}
	}
	c.all = slices.DeleteFunc(c.all, func(t *Transaction) bool { return t.attempt == nil })
}

// Finish sends the parts of a table's committed decisions that have not arrived, and are
// not on their way. It is for the head.
func (c *Coordinator) Finish(t *Table, committed uint64) {
	for _, d := range t.decisions {
		for i := 0; i < len(d.Parts) && d.seq <= committed; i++ {
			if p := &d.Parts[i]; !p.sending && !p.sent {
				p.sending = true
				c.unlock(p.Segment, d.ID, p.Changes, func(call *kv.Call) { p.sending, p.sent = false, call.Err == nil })
			}
		}
	}
}

// Inquire asks after a segment's old locks, and releases those that their homes know
// nothing of. It is for the head.
func (c *Coordinator) Inquire(segment int, t *Table) {
	for _, l := range t.locks {
		if l.asking || c.host.Now()-l.checked < askAfter {
			continue
		}
		l.asking = true
		c.submit(func(call *kv.Call) {
			if l.asking, l.checked = false, c.host.Now(); call.Err == nil && !call.Results[0].Found {
				c.unlock(segment, l.ID, nil, nil)
			}
		}, kv.Op{Kind: kv.Inquire, Segment: l.Home, Version: uint64(l.ID)})
	}
}

func (c *Coordinator) unlock(segment int, id ID, changes []byte, done func(*kv.Call)) {
	c.submit(done, kv.Op{Kind: kv.Unlock, Segment: segment, Version: uint64(id), Value: changes})
}

func (c *Coordinator) submit(done func(*kv.Call), ops ...kv.Op) {
	c.outbox = append(c.outbox, &request{Call: kv.Call{Ops: ops}, done: done})
}

// Pending reports whether Flush has something to do.
func (c *Coordinator) Pending() bool { return len(c.outbox) > 0 }

// Flush makes the calls that are due.
func (c *Coordinator) Flush() {
	for i := 0; i < len(c.outbox); i++ { // A call that ends on the spot may add more.
		c.host.Submit(&c.outbox[i].Call, c.outbox[i])
	}
	clear(c.outbox)
	c.outbox = c.outbox[:0]
}
