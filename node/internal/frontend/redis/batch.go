package redis

import (
	"context"
	"errors"
	"sync"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/command/reply"
	"github.com/pushgrid/pushgrid/node/internal/frontend/resp"
	"github.com/pushgrid/pushgrid/ring"
)

const (
	// batchSize is the number of commands or operations at which a batch runs
	// although more are buffered.
	batchSize = 1024
	// batchBytes bounds the values that one batch reads. Their sizes are not known
	// beforehand, so each read gets an equal share, and one that needs more is
	// refused by its head and repeated alone.
	batchBytes = 2 * kv.MaxValueSize
)

// batch holds the commands that have been read and not yet answered. All their
// operations on one slot go into one call, in order, and the calls run at once.
type batch struct {
	// plan holds the operations of the command being planned, until add.
	plan command.Plan
	// closed says that no further command may join.
	closed bool

	steps  []step
	parts  []part
	places []place
	calls  []kv.Call
	// lastPart has the index of each call's latest part.
	lastPart []int
	bySlot   map[int]int
	reads    int

	results []kv.Result
	retry   [1]kv.Call
}

// step is one command, with its runs of parts and of places.
type step struct {
	reply  command.Replier
	err    error
	writes bool
	parts  span
	places span
}

// part is the operations of one command on one slot.
type part struct {
	call int
	ops  span
}

// place says where in the calls an operation went.
type place struct{ call, op int }

type span struct{ from, to int }

func (b *batch) full() bool {
	return b.closed || len(b.steps) >= batchSize || len(b.places) >= batchSize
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
		call := &b.calls[n]
		if b.lastPart[n] < s.parts.from {
			b.lastPart[n] = len(b.parts)
			b.parts = append(b.parts, part{call: n, ops: span{from: len(call.Ops)}})
		}
		b.places = append(b.places, place{n, len(call.Ops)})
		call.Ops = append(call.Ops, *op)
		b.parts[b.lastPart[n]].ops.to = len(call.Ops)
		if op.Kind == kv.Get {
			b.reads++
		}
	}
	s.parts.to, s.places.to = len(b.parts), len(b.places)
	b.steps = append(b.steps, s)
	clear(b.plan.Ops)
	b.plan.Ops = b.plan.Ops[:0]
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
	b.bySlot[slot], b.lastPart = n, append(b.lastPart, -1)
	if n < cap(b.calls) {
		b.calls = b.calls[:n+1] // with the slices of an earlier batch's call
	} else {
		b.calls = append(b.calls, kv.Call{})
	}
	return n
}

// arenas hold the values that batches read, so that an idle connection holds none.
var arenas = sync.Pool{New: func() any { return new(kv.Arena) }}

// run executes the commands and writes their replies, in order.
func (b *batch) run(ctx context.Context, ex kv.Executor, w *resp.Writer) {
	arena := arenas.Get().(*kv.Arena)
	defer arenas.Put(arena)
	arena.Reset()
	for i := range b.calls {
		if b.calls[i].Arena = arena; b.rationed() {
			limitReads(b.calls[i].Ops, batchBytes/b.reads)
		}
	}
	if len(b.calls) > 0 {
		ex.Do(ctx, b.calls)
	}
	for i := range b.steps {
		s := &b.steps[i]
		if s.err == nil {
			s.err = b.settle(ctx, ex, s)
		}
		switch {
		case s.err == nil:
			w.Write(s.reply(b.results))
		case errors.Is(s.err, kv.ErrCheckFailed) && errors.Is(s.err, kv.ErrNotApplied):
			w.Write(reply.NullArray) // only EXEC has checks that fail a call
		default:
			w.Write(command.Failure(s.err))
		}
		clear(b.results)
		b.results = b.results[:0]
	}
	b.reset()
}

func (b *batch) rationed() bool { return b.reads > batchBytes/kv.MaxValueSize }

func limitReads(ops []kv.Op, bytes int) {
	for i := range ops {
		if ops[i].Kind == kv.Get {
			ops[i].Number = int64(bytes)
		}
	}
}

// settle moves the results of s to b.results, or says why there are none.
func (b *batch) settle(ctx context.Context, ex kv.Executor, s *step) (err error) {
	var tally kv.Tally
	room := kv.MaxCallSize
	for _, p := range b.parts[s.parts.from:s.parts.to] {
		call := &b.calls[p.call]
		if err = call.Err; err != nil && b.mayPassAlone(p) {
			var size int
			size, err = b.repeat(ctx, ex, p)
			if room -= size; room < 0 {
				err = command.ErrReplyTooLarge
			}
		}
		if tally.Add(err); err != nil && !s.writes {
			break
		}
	}
	for _, at := range b.places[s.places.from:s.places.to] {
		if results := b.calls[at.call].Results; at.op < len(results) {
			b.results = append(b.results, results[at.op])
			results[at.op] = kv.Result{}
		}
	}
	if s.writes {
		return tally.Err()
	}
	return err
}

// mayPassAlone reports whether the refusal of p's call may be the batch's doing.
// Nothing in that call was applied, so repeating its parts in turn keeps their order.
func (b *batch) mayPassAlone(p part) bool {
	call := &b.calls[p.call]
	shared := p.ops.to-p.ops.from < len(call.Ops)
	switch {
	case !errors.Is(call.Err, kv.ErrNotApplied):
		return false
	case errors.Is(call.Err, kv.ErrCallTooLarge):
		return shared || b.rationed()
	}
	return shared && (errors.Is(call.Err, kv.ErrFull) || errors.Is(call.Err, kv.ErrCheckFailed))
}

// repeat runs p as a call of its own, and returns the size of the values that it read.
func (b *batch) repeat(ctx context.Context, ex kv.Executor, p part) (size int, err error) {
	call, alone := &b.calls[p.call], &b.retry[0]
	*alone = kv.Call{Ops: call.Ops[p.ops.from:p.ops.to]}
	defer clear(b.retry[:])
	limitReads(alone.Ops, 0)
	if ex.Do(ctx, b.retry[:]); alone.Err != nil {
		return 0, alone.Err
	}
	if len(call.Results) < len(call.Ops) {
		call.Results = make([]kv.Result, len(call.Ops))
	}
	copy(call.Results[p.ops.from:], alone.Results)
	for i := range alone.Results {
		size += len(alone.Results[i].Value)
	}
	return size, nil
}

// reset empties the batch. It keeps its slices unless they grew unusually long.
func (b *batch) reset() {
	const usualCall = 32
	if len(b.places) > 2*batchSize {
		*b = batch{plan: command.Plan{Caller: b.plan.Caller}}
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
	b.calls, b.lastPart, b.reads, b.closed = b.calls[:0], b.lastPart[:0], 0, false
}
