package system

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/pushgrid/pushgrid/client/observer"
	"github.com/pushgrid/pushgrid/events"
)

// logWatch follows the grid's log through a rehash. Asking the nodes for their status
// all that time would take a twentieth of the processor from them.
type logWatch struct {
	next func() (observer.Update, error, bool)
	stop func()
	// firstJoin is when the first JOIN since the watch began was stored.
	firstJoin time.Time
}

// watchLog returns once it has read all that the log holds.
func (g *Grid) watchLog(ctx context.Context) (*logWatch, error) {
	o, err := observer.New(ctx, g.Conn, observer.Config{})
	if err != nil {
		return nil, err
	}
	_, last, err := o.Bounds(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	next, stop := iter.Pull2(o.Replay(ctx, last))
	w := &logWatch{next: next, stop: func() { cancel(); stop() }}
	if _, err, _ := next(); err != nil {
		w.stop()
		return nil, err
	}
	return w, nil
}

// settleAfter waits for the log to show the rehash done, and then for every node to agree.
func (g *Grid) settleAfter(ctx context.Context, log *logWatch) error {
	for {
		update, err, _ := log.next()
		if err != nil {
			return errors.Join(err, g.Settle(ctx)) // That says what is amiss.
		}
		if _, joined := update.Event.(*events.Join); joined && log.firstJoin.IsZero() {
			log.firstJoin = update.Time
		}
		live := 0
		for _, m := range update.State.Members {
			if update.State.Live(m.ID) {
				live++
			}
		}
		if update.State.Settled() && live == len(g.members()) {
			return g.nodes.WaitSettled(ctx, g.members()...)
		}
	}
}
