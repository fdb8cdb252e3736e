package client

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/flow"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/client/route"
	"github.com/pushgrid/pushgrid/client/watch"
)

const tickInterval = 50 * time.Millisecond

type settings struct {
	grid    string
	timeout time.Duration
}

// Setting configures [New].
type Setting func(*settings)

// WithGrid names the grid. Without it, the client uses the one called "default".
func WithGrid(name string) Setting { return func(s *settings) { s.grid = name } }

// WithTimeout bounds each call, as does its context. The default of 20 seconds
// outlasts a node's failure during a JetStream election.
func WithTimeout(d time.Duration) Setting { return func(s *settings) { s.timeout = d } }

// Client is a connection to a grid. It is safe for concurrent use, and is fastest
// when a whole program shares one.
type Client struct {
	Keyspace

	nc *nats.Conn
	// disconnected follows nc, whose own status waits for a lock that is held while it dials.
	disconnected atomic.Bool
	subjects     bus.Subjects
	inbox        string
	replies      *nats.Subscription
	started      time.Time
	observers    callObservers

	// wake tells the flusher that there is something to send.
	wake    chan struct{}
	routed  chan struct{} // closed by the first table
	stop    context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	now     time.Duration
	router  *route.Router
	watcher *watch.Watcher
	table   tableFetch
}

// New returns a client once a node has told it where the segments are. It returns
// [ErrUnavailable] if no node of the grid is running, and [ErrDenied] if NATS does
// not permit the connection to read it.
//
// The context bounds only this call. The connection stays the caller's: the client
// sets no handlers on it, and works with or without a reconnect buffer.
func New(ctx context.Context, nc *nats.Conn, with ...Setting) (*Client, error) {
	s := settings{grid: bus.DefaultGrid, timeout: route.DefaultTimeout}
	for _, setting := range with {
		setting(&s)
	}
	subjects, err := bus.NewSubjects(s.grid)
	if err != nil {
		return nil, err
	}
	if s.timeout <= 0 {
		return nil, fmt.Errorf("the timeout must be positive, not %v", s.timeout)
	}
	c := &Client{
		nc: nc, subjects: subjects, inbox: nc.NewInbox(), started: time.Now(),
		wake: make(chan struct{}, 1), routed: make(chan struct{}),
	}
	c.Keyspace = Over(c)
	c.router = route.New(route.Config{Session: newSession(), Started: c.started.UnixMilli(), Timeout: s.timeout, Limits: flow.Default()})
	c.watcher = watch.New(c.router, watch.DefaultLimits())

	earlier := nc.LastError()
	if c.replies, err = bus.Listen(nc, c.inbox, c.receive, nil); err != nil {
		return nil, err
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	c.stop = stop
	c.running.Go(func() { c.flush(running) })
	c.running.Go(func() { c.tick(running) })
	if err := c.awaitTable(ctx, earlier); err != nil {
		c.Close()
		return nil, fmt.Errorf("reach grid %q: %w", s.grid, err)
	}
	return c, nil
}

func newSession() uint64 {
	var b [8]byte
	rand.Read(b[:])
	return binary.LittleEndian.Uint64(b[:]) | 1
}

// Close ends the calls and watches under way with [ErrClosed], and refuses later ones. It
// leaves the NATS connection open. Calling it again does nothing.
func (c *Client) Close() {
	c.lock()
	c.router.Close()
	c.watcher.Close()
	c.unlock()
	c.stop()
	c.running.Wait()
	_ = c.replies.Unsubscribe() // fails only if the subscription has ended already
}

// Do runs calls in the grid's own vocabulary, which has operations that [Keyspace]
// lacks. With Segments, it makes the client a [kv.Executor].
func (c *Client) Do(ctx context.Context, calls []kv.Call) {
	if forwards(calls) {
		c.forward(ctx, &calls[0])
	} else {
		c.router.Do(ctx, (*routerLock)(c), kv.Expand, calls)
	}
	if c.disconnected.Load() {
		kv.ExplainTimeouts(calls, "the connection to NATS is down")
	}
	for _, observe := range c.observers.all() {
		(*observe)(calls)
	}
}

// Segments returns the number of segments in the grid.
func (c *Client) Segments() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.router.Table().Routes)
}

// lock takes the router, and tells it the time.
func (c *Client) lock() {
	c.mu.Lock()
	c.now = time.Since(c.started)
	c.router.Advance(c.now)
	c.watcher.Advance(c.now)
}

// unlock releases the router, and wakes the flusher if that has work to do.
func (c *Client) unlock() {
	if c.router.Stale() || c.watcher.Stale() {
		c.table.suspect(c.now)
	}
	work := c.router.Pending() || c.watcher.Pending() || c.table.due(c.now)
	c.mu.Unlock()
	if work {
		select {
		case c.wake <- struct{}{}:
		default:
		}
	}
}

// routerLock keeps Lock and Unlock out of the client's API.
type routerLock Client

func (l *routerLock) Lock()   { (*Client)(l).lock() }
func (l *routerLock) Unlock() { (*Client)(l).unlock() }

func (c *Client) receive(m bus.Message) {
	if wire.IsTable(m.Data) {
		c.receiveTable(m.Data)
		return
	}
	c.lock()
	defer c.unlock()
	switch { // a frame that cannot be read is as good as lost
	case m.NoResponders:
		c.table.nobodyThere(c.now)
	case wire.KindOf(m.Data) == wire.KindParts:
		_ = c.watcher.Receive(m.Data)
	default:
		_ = c.router.Receive(m.Data)
	}
}

func (c *Client) tick(ctx context.Context) {
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	link := c.nc.StatusChanged(nats.RECONNECTING, nats.CONNECTED)
	defer c.nc.RemoveStatusListener(link)
	c.disconnected.Store(c.nc.IsReconnecting())
	for {
		select {
		case <-ticker.C:
		case status := <-link:
			c.disconnected.Store(status == nats.RECONNECTING)
		case <-ctx.Done():
			return
		}
		// Unlike the connection's, the subscription's lock is never held during I/O.
		closed := !c.replies.IsValid()
		c.lock()
		if closed {
			c.router.Close()
			c.watcher.Close()
		}
		c.router.Tick()
		c.watcher.Tick()
		if !c.router.Idle() || !c.watcher.Idle() {
			c.table.poll(c.now, c.router.Table())
		}
		c.unlock()
	}
}
