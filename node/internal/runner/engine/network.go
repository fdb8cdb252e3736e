package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/protocol/chain"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/node/internal/protocol/link"
	"github.com/pushgrid/pushgrid/node/internal/rawtcp"
	"github.com/pushgrid/pushgrid/ring"
)

// network is a node's hold on NATS. A connection is one queue, so a node has several:
// nothing may delay heartbeats and the log, and a push must not delay calls.
type network struct {
	pulse, data, bulk connection
	// A server holds back a connection that publishes to a client which has stopped
	// reading. These two publish to clients that have no flow control.
	api, events connection
	// opened is the log as it was first reached. Use log or logVia.
	opened atomic.Pointer[bus.Log]
	// bulkFrames feeds the goroutine that publishes on bulk.
	bulkFrames chan link.Outgoing
	// address belongs to the flusher.
	address address
}

// address is where one incarnation is reached.
type address struct {
	id      ring.ID
	inbox   string
	cancels []func()
	prober  atomic.Pointer[bus.Prober]
}

func (n *network) connections() []*connection {
	return []*connection{&n.pulse, &n.data, &n.bulk, &n.api, &n.events}
}

func (n *network) log() *bus.Log { return n.logVia(&n.pulse) }

func (n *network) logVia(c *connection) *bus.Log { return n.opened.Load().Via(c.conn()) }

func (e *Engine) connect(ctx context.Context) error {
	if _, err := e.cfg.Bus.Subjects(); err != nil {
		return err
	}
	n := &e.net
	n.bulkFrames = make(chan link.Outgoing, 4096)
	for _, c := range []struct {
		*connection
		role   string
		tuning []nats.Option
	}{
		{&n.pulse, "pulse", nil},
		// Each call makes several trips between nodes. Pushes need the bandwidth of all servers instead.
		{&n.data, "data", []nats.Option{dialRaw, bus.Rendezvous(e.subjects.Grid())}},
		{&n.bulk, "bulk", []nats.Option{dialRaw}},
		{&n.api, "api", []nats.Option{dialRaw}},
		{&n.events, "events", []nats.Option{dialRaw}},
	} {
		c.logger, c.closed = e.logger.With("connection", c.role), make(chan struct{}, 1)
		c.dial = func(extra ...nats.Option) (*nats.Conn, error) {
			name := fmt.Sprintf("pushgrid %s (%s)", e.cfg.Node.Name, c.role)
			return e.cfg.Bus.ConnectWith(e.secrets, name, slices.Concat(e.handlers(c.connection), extra, c.tuning)...)
		}
		if err := c.open(); err != nil {
			return err
		}
	}
	log, err := e.cfg.Bus.API().Log(n.pulse.conn(), e.subjects)
	if err != nil {
		return err
	}
	n.opened.Store(log)
	_, err = n.pulse.keep(e.listener(e.subjects.Heartbeats(), e.fromNode))
	_, reportsErr := n.pulse.keep(e.listener(e.subjects.Health(), e.hearReport))
	if err := errors.Join(err, reportsErr, e.serveOperators()); err != nil {
		return err
	}
	e.workers.Go(e.watchHealth) // From here on the node may have to wait, and says what for.
	return log.Reach(ctx)
}

// watchConnections starts to replace the connections that close.
func (e *Engine) watchConnections() {
	for _, c := range e.net.connections() {
		e.watchers.Go(func() { c.watch(e.ctx, func() { e.step((*core.Machine).Reconnected) }) })
	}
}

// listener passes the messages of a subject to handle.
func (e *Engine) listener(subject string, handle func(bus.Message)) Subscriber {
	return func(nc *nats.Conn) (func(), error) {
		sub, err := bus.Listen(nc, subject, handle, e.Malformed)
		return unsubscriber(sub), err
	}
}

func unsubscriber(sub *nats.Subscription) func() {
	return func() { _ = sub.Unsubscribe() } // It fails only if the connection has gone, and the subscription with it.
}

// dialRaw suits a connection that is often busy. It leaves a user's own dialer alone.
func dialRaw(o *nats.Options) error {
	if o.CustomDialer == nil && o.Dialer == nil {
		o.CustomDialer = rawtcp.Dialer{Timeout: o.Timeout}
	}
	return nil
}

func (e *Engine) handlers(c *connection) []nats.Option {
	return []nats.Option{
		nats.WriteBufferSize(128 << 10), // A system call then carries several frames of a push.
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if e.ctx.Err() == nil {
				c.noteOutage(err)
				c.logger.Warn("disconnected from NATS", "cause", err)
				e.step((*core.Machine).Reconnected)
				e.replaceIfOutdated(c)
			}
		}),
		nats.ReconnectErrHandler(func(_ *nats.Conn, err error) { c.noteOutage(err) }),
		nats.ReconnectHandler(func(nc *nats.Conn) {
			c.outage.Store(nil)
			c.logger.Info("connected to NATS again", "server", nc.ConnectedAddr())
			e.step((*core.Machine).Reconnected)
		}),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if c.outage.Load() == nil { // A refused login repeats ten times a second, and the verdict tells of it.
				c.logger.Warn("NATS reports an error", "cause", err)
			}
		}),
	}
}

// moveTo subscribes to the subjects of a new incarnation, in place of the last one's.
func (e *Engine) moveTo(id ring.ID) error {
	n, s := &e.net, e.subjects
	n.address.close()
	n.address.id, n.address.inbox = id, s.Inbox(id)
	for _, l := range []struct {
		*connection
		subscribe Subscriber
	}{
		{&n.data, e.listener(s.Inbox(id), e.fromNode)},
		{&n.bulk, e.listener(s.Bulk(id), e.fromBulk)},
		{&n.data, e.listener(s.Read(id), e.fromClient(false))},
		{&n.data, e.listener(s.Write(id), e.fromClient(true))},
		{&n.pulse, e.prober(id)},
	} {
		cancel, err := l.keep(l.subscribe)
		if err != nil {
			return err
		}
		n.address.cancels = append(n.address.cancels, cancel)
	}
	return nil
}

func (e *Engine) prober(id ring.ID) Subscriber {
	return func(nc *nats.Conn) (func(), error) {
		p, err := bus.NewProber(nc, e.subjects, id, func(absent ring.ID) {
			e.step(func(m *core.Machine) { m.Absent(absent) })
		})
		if err != nil {
			return nil, err
		}
		e.net.address.prober.Store(p)
		return p.Close, nil
	}
}

func (e *Engine) fromNode(msg bus.Message) {
	if m := e.lock(); !msg.NoResponders && e.ctx.Err() == nil {
		m.Receive(msg.Data, chain.Caller(msg.Reply))
	}
	e.unlock()
}

func (e *Engine) fromBulk(msg bus.Message) {
	if h, _, err := wire.ReadLink(msg.Data); err == nil && h.Lane == wire.Bulk && e.cfg.OnPush != nil {
		e.cfg.OnPush()
	}
	e.fromNode(msg)
}

func (e *Engine) fromClient(mayWrite bool) func(bus.Message) {
	return func(msg bus.Message) {
		safe := bus.SafeReply(msg.Reply)
		switch m := e.lock(); {
		case !safe:
			m.Malformed()
		case e.ctx.Err() == nil:
			m.Serve(msg.Data, chain.Caller(msg.Reply), mayWrite)
		}
		e.unlock()
	}
}

func (a *address) close() {
	for _, cancel := range a.cancels {
		cancel()
	}
	a.cancels = nil
}

func (n *network) close() {
	for _, c := range n.connections() {
		c.close()
	}
}
