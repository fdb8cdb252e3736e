package redis

import (
	"context"
	"errors"
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/frontend/resp"
)

// run executes the commands and writes their replies, in order.
func (b *batch) run(ctx context.Context, w *resp.Writer) {
	for rest := b.steps; len(rest) > 0; {
		taken := b.nextTrip(rest)
		if len(b.calls) > 0 && b.calls[0].Ordered {
			// These must go together, and fetch no values. If the grid cannot order them
			// now it refuses all, and a transaction does as well.
			if b.grid.Do(ctx, b.calls); errors.Is(b.calls[0].Err, kv.ErrCrossSlot) {
				b.endTrip()
				taken = b.callOnce(rest[:taken])
			}
		}
		b.travel(ctx, rest[:taken], w)
		b.recorder.tripEnded(rest[:taken])
		if rest = rest[taken:]; len(b.calls) == 1 && b.unavailable != nil && errors.Is(b.calls[0].Err, kv.ErrUnavailable) {
			refuseStranded(rest)
		}
		b.endTrip()
	}
	b.reset()
}

// refuseStranded spares steps the wait that another has just made in vain.
func refuseStranded(steps []step) {
	for i := range steps {
		if s := &steps[i]; s.kind == stranded {
			s.err = kv.NotApplied(kv.ErrUnavailable)
		}
	}
}

// travel makes the calls of a trip, unless they are Ordered, and answers its steps. They
// go out together as far as the account has room for their results, and the rest follow
// as the client reads.
func (b *batch) travel(ctx context.Context, steps []step, w *resp.Writer) {
	finished := 0
	if len(b.calls) > 0 && b.calls[0].Ordered {
		finished = len(b.calls)
	}
	for i := range steps {
		s := &steps[i]
		if !s.travels() {
			b.write(s, nil, s.err, w)
			continue
		}
		if s.call >= finished {
			b.renewArena()
			finished += b.account.Do(ctx, b.grid, b.calls[finished:], s.call+1-finished)
		}
		b.answer(ctx, s, w)
	}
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
	call, use := &b.calls[s.call], &b.uses[s.call]
	var results []kv.Result
	err, room := call.Err, 0
	if err == nil {
		results = call.Results[s.at:][:s.to-s.from]
	} else if b.mayPassAlone(s) {
		results, room, err = b.repeat(ctx, s)
	}
	if s.gets > 0 {
		b.reads.note(results)
	}
	b.write(s, results, err, w)
	clear(results)
	if use.left--; use.left == 0 {
		room, call.Room = room+call.Room, 0
	}
	if room > 0 {
		b.account.Give(room)
	}
}

func (b *batch) write(s *step, results []kv.Result, err error, w *resp.Writer) {
	value := s.answer(results, err)
	if s.cmd != nil {
		b.recorder.answered(s.cmd, b.opsOf(s), results, &value)
	}
	w.Write(value)
}

func (s *step) answer(results []kv.Result, err error) reply.Value {
	switch {
	case err == nil:
		return s.reply(results)
	case errors.Is(err, kv.ErrCheckFailed) && errors.Is(err, kv.ErrNotApplied):
		return reply.NullArray // only EXEC has checks that fail a call
	case errors.Is(err, kv.ErrCrossSlot):
		return command.Failure(command.ErrCrossSlot)
	case errors.Is(err, kv.ErrCallTooLarge) && s.kind == reading && s.slot == severalSlots:
		return command.Failure(command.ErrReplyTooLarge)
	}
	return command.Failure(err)
}

// mayPassAlone reports whether the refusal of the call of s may be the batch's doing.
// Nothing in that call was applied, so repeating its commands in turn keeps their order.
func (b *batch) mayPassAlone(s *step) bool {
	call := &b.calls[s.call]
	switch code, _ := errors.AsType[kv.Code](call.Err); {
	case !errors.Is(call.Err, kv.ErrNotApplied), call.Ordered: // Later writes have been applied.
		return false
	case b.uses[s.call].commands > 1:
		return code != kv.OK && code != kv.ErrUnavailable && code != kv.ErrTimeout && code != kv.ErrClosed
	}
	return s.inPieces()
}

// inPieces reports whether s has more keys than one call can take, and can do without being atomic.
func (s *step) inPieces() bool { return s.divisible && s.to-s.from > kv.MaxCallOps }

// repeat runs s by itself, and returns the room that its results have taken.
func (b *batch) repeat(ctx context.Context, s *step) (results []kv.Result, room int, err error) {
	ops := b.opsOf(s)
	limitReads(ops, 0)
	most := len(ops)
	if s.inPieces() {
		most = kv.MaxCallOps / 2
	}
	var tally kv.Tally
	for piece := range slices.Chunk(ops, most) {
		alone := []kv.Call{{Ops: piece, Divisible: s.inPieces()}}
		b.account.Do(ctx, b.grid, alone, 1)
		results, room, err = append(results, alone[0].Results...), room+alone[0].Room, alone[0].Err
		if err == nil && s.kind == reading && room > kv.MaxCallSize {
			err = kv.NotApplied(kv.ErrCallTooLarge)
		}
		if tally.Add(err); err != nil {
			break
		}
	}
	if s.kind != reading {
		err = tally.Err()
	}
	return results, room, err
}
