package service

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
	"github.com/pushgrid/pushgrid/node/internal/command/script"
	"github.com/pushgrid/pushgrid/node/internal/command/script/sandbox"
)

// runners is how many long scripts a node runs at once. Each may take script.MaxMemory.
const runners = 2

// ended returns the error of a call whose script has been ended. It matches kv.ErrScriptTooLong.
func ended(format string, args ...any) error {
	return kv.NotApplied(errors.Join(kv.ErrScriptTooLong, command.Refusef("ERR "+format+" (not applied)", args...)))
}

// longRuns runs the calls that are too long for a head, outside any lock. It resolves one
// over entries that it reads as they are needed, and commits its changes if none of those
// has changed meanwhile.
type longRuns struct {
	grid        kv.Executor
	timeLimit   time.Duration
	namesEvents func() bool
	idle        chan *script.Interpreter

	mu      sync.Mutex
	running map[*script.Interpreter]context.CancelCauseFunc
}

func newLongRuns(grid kv.Executor, cfg Config) *longRuns {
	l := &longRuns{
		grid: grid, timeLimit: cfg.TimeLimit, namesEvents: cfg.Publisher.NamesEvents,
		idle: make(chan *script.Interpreter, runners), running: map[*script.Interpreter]context.CancelCauseFunc{},
	}
	for range runners {
		l.idle <- &script.Interpreter{Receivers: cfg.Publisher.Receivers}
	}
	return l
}

// run fills in the results of call, or says why there are none.
func (l *longRuns) run(ctx context.Context, call *kv.Call) error {
	var needed []address
	for i := range call.Ops {
		if op := &call.Ops[i]; op.Kind == kv.Mark {
			return ended("a long script cannot share its call") // A mark is a point in a head's history.
		}
		needed = appendKeys(needed, &call.Ops[i])
	}
	for giveUp := time.Now().Add(l.timeLimit); ; {
		began := time.Now()
		read := &snapshot{grid: l.grid}
		results, commit, refusal := l.resolve(ctx, call.Ops, read, needed)
		err := l.commit(ctx, commit)
		switch {
		case err == nil:
			call.Results = results
			return refusal
		case !errors.Is(err, kv.ErrCheckFailed):
			return err
		}
		// Either a key has changed that the script has read, or one that the client watches.
		if err = l.commit(ctx, watches(call.Ops)); err != nil {
			return err
		}
		if time.Now().After(giveUp) {
			return ended("Script is too long to lock its keys, and other clients kept changing them while it ran")
		}
		needed = slices.DeleteFunc(read.order, func(at address) bool { return at.space == kv.TreeSpace })
		time.Sleep(rand.N(min(time.Since(began), l.timeLimit/50) + 1)) // Rivals fall out of step.
	}
}

func (l *longRuns) commit(ctx context.Context, ops []kv.Op) error {
	if len(ops) == 0 {
		return nil
	}
	calls := []kv.Call{{Ops: ops}}
	l.grid.Do(ctx, calls)
	return calls[0].Err
}

func watches(ops []kv.Op) (checks []kv.Op) {
	for _, op := range ops {
		if op.Kind == kv.Unchanged {
			checks = append(checks, op)
		}
	}
	return checks
}

// resolve returns the results of ops, and the call that makes them, or its error, true.
func (l *longRuns) resolve(ctx context.Context, ops []kv.Op, read *snapshot, needed []address) (_ []kv.Result, commit []kv.Op, _ error) {
	interpreter, ctx, release, err := l.acquire(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer release()
	read.ctx, interpreter.Aborted = ctx, nil
	interpreter.Check = func() error { return cmp.Or(context.Cause(ctx), read.err) }
	read.fetch(needed...)

	// The watches are left to the commit.
	commit, ops = watches(ops), append([]kv.Op{}, ops...)
	for i, op := range ops {
		if op.Kind == kv.Unchanged {
			ops[i] = kv.Op{Kind: kv.Stat, Space: op.Space, Key: op.Key}
		}
	}
	resolver := resolve.Resolver{Scripts: interpreter, Seed: resolve.Seed{rand.Uint64(), rand.Uint64()}, Unspliced: true, NamesEvents: l.namesEvents}
	out := resolver.Run(read, ops, time.Now().UnixMilli(), 1)
	switch {
	case read.err != nil:
		return nil, nil, cmp.Or(context.Cause(ctx), read.err)
	case out.Code == kv.ErrScriptTooLong:
		return nil, nil, worded(interpreter.Aborted)
	case out.Code == kv.ErrDamaged: // So a tree seems that has changed while it was read.
		return nil, read.appendChecks(commit), kv.NotApplied(out.Code)
	case out.Code != kv.OK:
		return nil, nil, kv.NotApplied(out.Code)
	}
	for i := range out.Results {
		out.Results[i].Value = append([]byte{}, out.Results[i].Value...) // The interpreter uses its bytes again.
	}
	return out.Results, appendChanges(read.appendChecks(commit), out.Changes), nil
}

func worded(cause error) error {
	switch {
	case errors.Is(cause, kv.ErrNotApplied):
		return cause
	case errors.Is(cause, sandbox.ErrMemory):
		return ended("Script passed its limit of %d MiB of memory", script.MaxMemory>>20)
	case errors.Is(cause, sandbox.ErrStack):
		return ended("Script passed its limit of nested calls or tables: stack overflow")
	}
	return ended("Script failed: %v", cause)
}

// appendChanges appends the operations that make changes.
func appendChanges(ops []kv.Op, changes []kv.Change) []kv.Op {
	for _, c := range changes {
		op := kv.Op{Kind: kv.Store, Space: c.Space, Key: c.Key, Value: c.Value, Number: int64(c.Type), Compressed: c.Compressed, Expect: c.Events}
		if op.Expiry = (kv.Expiry{Mode: kv.At, Millis: c.Deadline}); c.Cause != kv.Written {
			op.Number = kv.NoEntry
		}
		ops = append(ops, op)
	}
	return ops
}

// acquire waits for an interpreter. The context that comes with it ends when its script must.
func (l *longRuns) acquire(ctx context.Context) (in *script.Interpreter, _ context.Context, release func(), _ error) {
	select {
	case in = <-l.idle:
	case <-time.After(2 * l.timeLimit):
		return nil, nil, nil, ended("Script was not run, since the node is busy with other long scripts")
	case <-ctx.Done():
		return nil, nil, nil, kv.NotApplied(kv.ErrClosed)
	}
	ctx, kill := context.WithCancelCause(ctx)
	timer := time.AfterFunc(l.timeLimit, func() { kill(ended("Script passed its time limit of %v", l.timeLimit)) })
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running[in] = kill
	return in, ctx, func() {
		timer.Stop()
		kill(nil)
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.running, in)
		in.Check = nil
		l.idle <- in
	}, nil
}

// kill ends the scripts that are running, and reports whether there were any.
func (l *longRuns) kill() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, kill := range l.running {
		kill(ended("Script killed by user with SCRIPT KILL..."))
	}
	return len(l.running) > 0
}
