package client

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/client/blocking"
	"github.com/pushgrid/pushgrid/client/shape"
)

// Reply is what a Redis command answers with.
type Reply = reply.Value

// CommandError is a command's error reply, such as "ERR syntax error". It matches [ErrWrongType]
// if it says so, and otherwise [ErrInvalid].
type CommandError string

func (e CommandError) Error() string { return string(e) }

func (e CommandError) Unwrap() error {
	if strings.HasPrefix(string(e), "WRONGTYPE") {
		return ErrWrongType
	}
	return ErrInvalid
}

// Command is a Redis command, such as "HSET", "user:1", "name", "Ada". [Result.Reply] has its
// reply. One that could block is tried once, as in a Redis transaction.
func Command(words ...string) Op { return commandOf(asBytes(words)) }

func commandOf(words [][]byte) Op {
	if len(words) == 0 {
		return Op{fault: ErrInvalid}
	}
	op := shape.Op(words)
	return Op{kind: op.Kind, key: string(op.Key), value: op.Value, number: op.Number}
}

func (op *Op) isWide() bool { return op.kind == kv.WideCommand || op.kind == kv.WideReadCommand }

func asBytes(words []string) [][]byte {
	converted := make([][]byte, len(words))
	for i, word := range words {
		converted[i] = []byte(word)
	}
	return converted
}

// Reply returns that of a [Command] that has not failed.
func (r Result) Reply() Reply { return reply.Decode(r.Value) }

// commandResult interprets the result of a [Command].
func (op *Op) commandResult(result Result) Result {
	if len(result.Value) > 0 && reply.Kind(result.Value[0]) == reply.KindError {
		return op.failure(refusedBy(result.Reply()))
	}
	return result
}

func refusedBy(failure Reply) error { return kv.NotApplied(CommandError(failure.Bytes)) }

// Command runs a Redis command, and returns its reply or a [CommandError]. One such as BLPOP
// waits until its own timeout, or the end of ctx.
//
// A command on keys goes to their head, and is retried like any operation. Any other, such as
// EVAL, SCAN or PUBLISH, is sent once to some node, and has to fit in one NATS message.
func (k Keyspace) Command(ctx context.Context, words ...string) (Reply, error) {
	return k.command(ctx, asBytes(words))
}

func (k Keyspace) command(ctx context.Context, words [][]byte) (Reply, error) {
	if w := blocking.New(words, kv.MainSpace, rand.Int64()); w != nil {
		return k.await(ctx, w)
	}
	r := k.Run(ctx, commandOf(words))
	if r.Err != nil {
		return reply.Null, r.Err
	}
	return r.Reply(), nil
}

// tryGrace is how long a try may outlast its context. Workers are commonly stopped by ending
// that, and must not lose the element that they are just being given.
const tryGrace = time.Second

func (k Keyspace) await(ctx context.Context, w *blocking.Waiter) (Reply, error) {
	if err := context.Cause(ctx); err != nil {
		return reply.Null, kv.NotApplied(err)
	}
	trying, abandon := context.WithCancelCause(context.WithoutCancel(ctx))
	defer abandon(nil)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(tryGrace, func() { abandon(context.Cause(ctx)) }) })()
	switch found, err := w.Run(trying, k.executor, caller{ctx}); {
	case errors.Is(err, blocking.ErrGone):
		return reply.Null, kv.NotApplied(context.Cause(ctx))
	case err != nil:
		return reply.Null, err
	case found.Kind == reply.KindError:
		return reply.Null, refusedBy(found)
	default:
		return found, nil
	}
}

// caller is a blocking.Client that has gone when its context has ended.
type caller struct{ ctx context.Context }

func (c caller) Polling() context.Context { return c.ctx }
func (c caller) Gone() bool               { return c.ctx.Err() != nil }
