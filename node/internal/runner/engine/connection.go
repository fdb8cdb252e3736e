package engine

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

// redialPause is the time between attempts to replace a connection.
const redialPause = 250 * time.Millisecond

// Subscriber subscribes on a connection, and returns a function that undoes that.
type Subscriber func(*nats.Conn) (unsubscribe func(), err error)

// connection is a connection to NATS that outlives a [nats.Conn]. The library
// reconnects after most failures, but gives up for good on an error that it does
// not know, such as a message above a max_payload that was lowered by a reload.
type connection struct {
	dial    func(...nats.Option) (*nats.Conn, error)
	logger  *slog.Logger
	current atomic.Pointer[nats.Conn]
	// outage, unless nil, is why the connection is down.
	outage atomic.Pointer[error]
	// closed is signalled when any Conn that dial returned has closed.
	closed chan struct{}

	// mu is held to change current or subscribers.
	mu          sync.Mutex
	subscribers []*subscriber
}

type subscriber struct {
	subscribe   Subscriber
	unsubscribe func()
}

// conn returns the present Conn. It is not to be kept.
func (c *connection) conn() *nats.Conn { return c.current.Load() }

// keep runs subscribe now, and on each later Conn until cancel is called.
func (c *connection) keep(subscribe Subscriber) (cancel func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := &subscriber{subscribe: subscribe}
	switch s.unsubscribe, err = subscribe(c.conn()); {
	case errors.Is(err, nats.ErrConnectionClosed):
		s.unsubscribe = func() {} // It subscribes on the replacement.
	case err != nil:
		return nil, err
	}
	c.subscribers = append(c.subscribers, s)
	return func() {
		c.mu.Lock()
		c.subscribers = slices.DeleteFunc(c.subscribers, func(other *subscriber) bool { return other == s })
		c.mu.Unlock()
		s.unsubscribe()
	}, nil
}

// open dials, and moves the subscribers to the new Conn.
func (c *connection) open() error {
	nc, err := c.dial(nats.ClosedHandler(func(*nats.Conn) { signal(c.closed) }))
	if err != nil {
		c.noteOutage(err)
		return err
	}
	c.outage.Store(nil)
	replaced, err := c.moveTo(nc)
	if err != nil {
		nc.Close()
	}
	for _, unsubscribe := range replaced {
		unsubscribe() // It may wait for calls in flight, and so runs without the lock.
	}
	return err
}

func (c *connection) moveTo(nc *nats.Conn) (replaced []func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current.Store(nc)
	for _, s := range c.subscribers {
		unsubscribe, err := s.subscribe(nc)
		if err != nil {
			return replaced, err
		}
		replaced, s.unsubscribe = append(replaced, s.unsubscribe), unsubscribe
	}
	return replaced, nil
}

// watch replaces each Conn that closes, until ctx ends.
func (c *connection) watch(ctx context.Context, replaced func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.closed:
		}
		if nc := c.conn(); nc.IsClosed() && ctx.Err() == nil {
			c.logger.Warn("NATS has closed a connection for good; replacing it", "cause", nc.LastError())
			c.reopen(ctx)
			replaced()
		}
	}
}

func (c *connection) reopen(ctx context.Context) {
	var reported string
	for err := c.open(); err != nil; err = c.open() {
		if err.Error() != reported {
			reported = err.Error()
			c.logger.Warn("cannot replace the connection yet", "cause", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(redialPause):
		}
	}
}

func (c *connection) close() {
	if nc := c.conn(); nc != nil {
		nc.Close()
	}
}

// signal wakes the reader of a channel of capacity 1, unless that is due already.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
