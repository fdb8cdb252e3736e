package redis

import (
	"context"
	"errors"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/command/reply"
	"github.com/pushgrid/pushgrid/node/internal/frontend/resp"
)

// run executes the commands and writes their replies, in order. The calls go out
// together as far as the account has room for their results, and the rest follow
// as the client reads.
func (b *batch) run(ctx context.Context, w *resp.Writer) {
	if len(b.steps) == 0 {
		return
	}
	for i := range b.calls {
		if b.calls[i].Arena = &b.arena; b.uses[i].shared() {
			limitReads(b.calls[i].Ops, b.reads.limit())
		}
	}
	finished := 0
	for i := range b.steps {
		s := &b.steps[i]
		if s.calls > finished {
			b.renewArena()
			finished += b.account.Do(ctx, b.grid, b.calls[finished:], s.calls-finished)
		}
		b.answer(ctx, s, w)
	}
	b.arena.Reset()
	b.reads.endBatch()
	b.reset()
}

// renewArena keeps the arena from holding the values of replies that have been written.
func (b *batch) renewArena() {
	for i := range b.calls {
		if b.calls[i].Room > 0 {
			b.arena = kv.Arena{} // Some are still to be written, so they are left to the collector.
			return
		}
	}
	b.arena.Reset()
}

// answer writes the reply of s, and gives back the room that no later command needs.
func (b *batch) answer(ctx context.Context, s *step, w *resp.Writer) {
	repeated := 0
	if s.err == nil {
		repeated, s.err = b.settle(ctx, s)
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

	room := repeated
	for i := s.parts.from; i < s.parts.to; i++ {
		if n := b.parts[i].call; b.uses[n].lastPart == i {
			room, b.calls[n].Room = room+b.calls[n].Room, 0
		}
	}
	if room > 0 {
		b.account.Give(room)
	}
}

// settle moves the results of s to b.results, or says why there are none. It returns
// the room that it has taken to repeat parts of s.
func (b *batch) settle(ctx context.Context, s *step) (room int, err error) {
	var tally kv.Tally
	size := 0
	for _, p := range b.parts[s.parts.from:s.parts.to] {
		call := &b.calls[p.call]
		if err = call.Err; err != nil && b.mayPassAlone(p) {
			var taken int
			taken, err = b.repeat(ctx, p)
			room += taken
		}
		if err == nil && !s.writes {
			if size += kv.ResultSize(call.Results[p.ops.from:p.ops.to]); size > kv.MaxCallSize {
				err = kv.NotApplied(kv.ErrCallTooLarge)
			}
		}
		if tally.Add(err); err != nil && !s.writes {
			break
		}
	}
	for _, at := range b.places[s.places.from:s.places.to] {
		if results := b.calls[at.call].Results; at.op < len(results) {
			b.reads.note(len(results[at.op].Value))
			b.results = append(b.results, results[at.op])
			results[at.op] = kv.Result{}
		}
	}
	switch {
	case s.writes:
		return room, tally.Err()
	case err != nil && s.parts.to-s.parts.from > 1 && errors.Is(err, kv.ErrCallTooLarge):
		return room, command.ErrReplyTooLarge
	}
	return room, err
}

// mayPassAlone reports whether the refusal of p's call may be the batch's doing.
// Nothing in that call was applied, so repeating its parts in turn keeps their order.
func (b *batch) mayPassAlone(p part) bool {
	err := b.calls[p.call].Err
	return b.uses[p.call].shared() && errors.Is(err, kv.ErrNotApplied) &&
		(errors.Is(err, kv.ErrCallTooLarge) || errors.Is(err, kv.ErrFull) || errors.Is(err, kv.ErrCheckFailed))
}

// repeat runs p as a call of its own, and returns the room that its results have taken.
func (b *batch) repeat(ctx context.Context, p part) (room int, err error) {
	call, alone := &b.calls[p.call], &b.retry[0]
	*alone = kv.Call{Ops: call.Ops[p.ops.from:p.ops.to]}
	defer clear(b.retry[:])
	limitReads(alone.Ops, 0)
	if b.account.Do(ctx, b.grid, b.retry[:], 1); alone.Err != nil {
		return alone.Room, alone.Err
	}
	if len(call.Results) < len(call.Ops) {
		call.Results = make([]kv.Result, len(call.Ops))
	}
	copy(call.Results[p.ops.from:], alone.Results)
	return alone.Room, nil
}
