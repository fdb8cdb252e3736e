package blocking

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
)

// ErrAbandoned is the error of a poll that its waiter has ended.
var ErrAbandoned = errors.New("the poll was abandoned")

// Client is whoever gave the command.
type Client interface {
	// Polling returns the context for a poll that is not brief. The client may end that at any time.
	Polling() context.Context
	// Gone is asked after each poll.
	Gone() bool
}

// Run returns the command's reply. The end of ctx abandons even a try, whose element is then lost
// if it has taken one.
func (w *Waiter) Run(ctx context.Context, grid kv.Executor, client Client) (reply.Value, error) {
	var deadline time.Time
	if w.timeout > 0 {
		deadline = time.Now().Add(w.timeout)
	}
	calls := make([]kv.Call, 1)
	for now := Waiting; ; w.Finished(&calls[0]) {
		step, ops := w.Next(now)
		calls[0] = kv.Call{Ops: ops}
		switch step {
		case Done:
			return w.Outcome()
		case Leave:
			grid.Do(context.WithoutCancel(ctx), calls)
		case Poll:
			if poll(client.Polling(), deadline, grid, calls); client.Gone() {
				now = Gone
			} else if w.timeout > 0 && !time.Now().Before(deadline) {
				now = TimeIsUp
			}
		case BriefPoll:
			if poll(ctx, time.Now().Add(min(BriefTime, cmp.Or(w.timeout, BriefTime))), grid, calls); client.Gone() {
				now = Gone
			}
		default:
			grid.Do(ctx, calls)
		}
	}
}

func poll(ctx context.Context, deadline time.Time, grid kv.Executor, calls []kv.Call) {
	if !deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	if grid.Do(ctx, calls); calls[0].Err != nil && ctx.Err() != nil {
		calls[0].Err = ErrAbandoned
	}
}
