package redis

import (
	"context"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/frontend/budget"
	"github.com/pushgrid/pushgrid/ring"
)

const (
	// batchSize is the number of commands or operations at which a batch runs
	// although more are buffered. It has room for ownOps of them, and for more as
	// far as the account can spare opCost for each.
	batchSize = 1024
	ownOps    = 32
	opCost    = 512
)

// batch holds the commands that have been read and not yet answered. All their
// operations on one slot go into one call, in order, and the calls run at once.
type batch struct {
	grid    kv.Executor
	account *budget.Account
	// plan holds the operations of the command being planned, until add.
	plan command.Plan
	// closed says that no further command may join.
	closed bool

	// reserved is what the commands hold of the account, apart from their results.
	reserved int
	// extraOps is the room beyond ownOps that the account has lent.
	extraOps int
	reads    readSizes
	arena    kv.Arena
	lists
}

// lists are what a batch uses again, from run to run.
type lists struct {
	steps  []step
	parts  []part
	places []place
	calls  []kv.Call
	// uses has an element for each call.
	uses   []use
	bySlot map[int]int

	results []kv.Result
	retry   [1]kv.Call
}

// use says how the commands use a call.
type use struct {
	// The call's parts begin at firstPart, and lastPart is its latest.
	firstPart, lastPart int
	gets                int
}

// shared reports whether the call has the operations of several commands.
func (u use) shared() bool { return u.lastPart > u.firstPart }

// step is one command, with its runs of parts and of places.
type step struct {
	reply  command.Replier
	err    error
	writes bool
	parts  span
	places span
	// calls is how many calls there were with this command's.
	calls int
}

// part is the operations of one command on one slot.
type part struct {
	call int
	ops  span
}

// place says where in the calls an operation went.
type place struct{ call, op int }

type span struct{ from, to int }

// full reports whether the batch must run before it takes another command.
func (b *batch) full() bool {
	size, room := max(len(b.steps), len(b.places)), ownOps+b.extraOps
	if size >= room && room < batchSize && b.account.TakeIfSpare(room*opCost) {
		b.extraOps, room = b.extraOps+room, 2*room
	}
	return b.closed || size >= room
}

// reserve takes bytes from the account until release.
func (b *batch) reserve(ctx context.Context, bytes int) error {
	if err := b.account.Take(ctx, bytes); err != nil {
		return kv.NotApplied(err)
	}
	b.reserved += bytes
	return nil
}

// release follows the answer to all commands that have been planned.
func (b *batch) release() {
	if b.closed = false; b.reserved > 0 {
		b.account.Give(b.reserved)
		b.reserved = 0
	}
}

// shrink gives back the room of an empty batch.
func (b *batch) shrink() {
	b.account.Give(b.extraOps * opCost)
	b.extraOps, b.lists = 0, lists{}
}

// fail adds a command whose reply is err.
func (b *batch) fail(err error) { b.steps = append(b.steps, step{err: err}) }

// add adds the command whose operations are in plan. It takes what a command.Planner returns.
func (b *batch) add(replier command.Replier, err error) {
	s := step{reply: replier, err: err, writes: kv.Writes(b.plan.Ops)}
	s.parts.from, s.places.from = len(b.parts), len(b.places)
	for i := range b.plan.Ops {
		op := &b.plan.Ops[i]
		n := b.callFor(ring.Slot(op.Key))
		call, use := &b.calls[n], &b.uses[n]
		if use.lastPart < s.parts.from {
			if use.lastPart == use.firstPart {
				b.reads.shared += use.gets
			}
			use.lastPart = len(b.parts)
			b.parts = append(b.parts, part{call: n, ops: span{from: len(call.Ops)}})
		}
		b.places = append(b.places, place{n, len(call.Ops)})
		call.Ops = append(call.Ops, *op)
		b.parts[use.lastPart].ops.to = len(call.Ops)
		if op.Kind == kv.Get {
			if use.gets++; use.shared() {
				b.reads.shared++
			}
		}
	}
	s.parts.to, s.places.to, s.calls = len(b.parts), len(b.places), len(b.calls)
	b.steps = append(b.steps, s)
	clear(b.plan.Ops)
	if b.plan.Ops = b.plan.Ops[:0]; cap(b.plan.Ops) > 2*ownOps+b.extraOps {
		b.plan.Ops = nil
	}
}

func (b *batch) callFor(slot int) int {
	n, ok := b.bySlot[slot]
	if ok {
		return n
	}
	if b.bySlot == nil {
		b.bySlot = map[int]int{}
	}
	n = len(b.calls)
	b.bySlot[slot], b.uses = n, append(b.uses, use{firstPart: len(b.parts), lastPart: -1})
	if n < cap(b.calls) {
		b.calls = b.calls[:n+1] // with the slices of an earlier batch's call
	} else {
		b.calls = append(b.calls, kv.Call{})
	}
	return n
}

// reset empties the batch. It keeps its slices unless they grew unusually long.
func (b *batch) reset() {
	const usualCall = 32
	if len(b.places) > 2*(ownOps+b.extraOps) {
		b.lists = lists{}
		return
	}
	for i := range b.calls {
		call := &b.calls[i]
		if i > 0 && len(call.Ops) > usualCall {
			*call = kv.Call{}
		}
		clear(call.Ops)
		*call = kv.Call{Ops: call.Ops[:0], Results: call.Results[:0]}
	}
	clear(b.steps)
	clear(b.bySlot)
	b.steps, b.parts, b.places = b.steps[:0], b.parts[:0], b.places[:0]
	b.calls, b.uses = b.calls[:0], b.uses[:0]
}
