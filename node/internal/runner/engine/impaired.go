package engine

import (
	"context"
	"sync"

	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
)

// keepUnlessImpaired is for subjects on which any member can answer. It keeps subscribe in force
// on c until cancel is called, except while the node is impaired: NATS then
// gives its share of the requests to the others.
func (e *Engine) keepUnlessImpaired(c *connection, subscribe Subscriber) (cancel func(), err error) {
	unsubscribe, err := c.keep(subscribe)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for e.awaitImpaired(ctx, true) {
			unsubscribe()
			if unsubscribe = func() {}; !e.awaitImpaired(ctx, false) {
				return
			}
			again, err := c.keep(subscribe)
			if err != nil {
				e.step(func(m *core.Machine) { m.Fail(err) })
				return
			}
			unsubscribe = again
		}
	})
	return func() {
		stop()
		running.Wait()
		unsubscribe()
	}, nil
}

// awaitImpaired returns false if ctx or the node ends first.
func (e *Engine) awaitImpaired(ctx context.Context, impaired bool) bool {
	return e.await(ctx, func(m *core.Machine) bool { return impaired == (m.Impaired() != "") }) == nil
}
