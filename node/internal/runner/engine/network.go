package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/node/internal/protocol/chain"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/node/internal/protocol/link"
	"github.com/pushgrid/pushgrid/node/internal/rawtcp"
	"github.com/pushgrid/pushgrid/ring"
)

// network is a node's hold on NATS. A connection is one queue, so a node has three:
// nothing may delay heartbeats and the log, and a push must not delay calls.
type network struct {
	pulse, data, bulk *nats.Conn
	log               *bus.Log
	// bulkFrames feeds the goroutine that publishes on bulk.
	bulkFrames chan link.Outgoing
	// address belongs to the flusher.
	address address
}

// address is where one incarnation is reached.
type address struct {
	id            ring.ID
	inbox         string
	subscriptions []*nats.Subscription
	prober        *bus.Prober
}

func (e *Engine) connect(ctx context.Context) error {
	if _, err := e.cfg.Bus.Subjects(); err != nil {
		return err
	}
	n := &e.net
	n.bulkFrames = make(chan link.Outgoing, 4096)
	for _, c := range []struct {
		conn   **nats.Conn
		role   string
		tuning nats.Option
	}{{&n.pulse, "pulse", nil}, {&n.data, "data", dialRaw}, {&n.bulk, "bulk", nil}} {
		var err error
		if *c.conn, err = e.cfg.Bus.Connect(fmt.Sprintf("pushgrid %s (%s)", e.cfg.Node.Name, c.role), append(e.handlers(c.role), c.tuning)...); err != nil {
			return err
		}
	}
	var err error
	if n.log, err = bus.OpenLog(ctx, n.pulse, e.subjects, e.cfg.Bus.JSDomain); err != nil {
		return err
	}
	_, err = bus.Listen(n.pulse, e.subjects.Heartbeats(), e.fromNode, e.Malformed)
	return errors.Join(err, e.serveOperators())
}

// dialRaw suits a connection of many small messages. It leaves a user's own dialer alone.
func dialRaw(o *nats.Options) error {
	if o.CustomDialer == nil && o.Dialer == nil {
		o.CustomDialer = rawtcp.Dialer{Timeout: o.Timeout}
	}
	return nil
}

func (e *Engine) handlers(role string) []nats.Option {
	logger := e.logger.With("connection", role)
	return []nats.Option{
		nats.WriteBufferSize(128 << 10), // A system call then carries several frames of a push.
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if e.ctx.Err() == nil {
				logger.Warn("disconnected from NATS", "cause", err)
				e.step((*core.Machine).Reconnected)
			}
		}),
		nats.ReconnectHandler(func(nc *nats.Conn) {
			logger.Info("connected to NATS again", "server", nc.ConnectedAddr())
			e.step((*core.Machine).Reconnected)
		}),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			logger.Warn("NATS reports an error", "cause", err)
		}),
	}
}

// moveTo subscribes to the subjects of a new incarnation, in place of the last one's.
func (e *Engine) moveTo(id ring.ID) error {
	n, s := &e.net, e.subjects
	n.address.close()
	n.address = address{id: id, inbox: s.Inbox(id)}
	for _, l := range []struct {
		conn    *nats.Conn
		subject string
		handle  func(bus.Message)
	}{
		{n.data, s.Inbox(id), e.fromNode},
		{n.bulk, s.Bulk(id), e.fromNode},
		{n.data, s.Read(id), e.fromClient(false)},
		{n.data, s.Write(id), e.fromClient(true)},
	} {
		sub, err := bus.Listen(l.conn, l.subject, l.handle, e.Malformed)
		if err != nil {
			return err
		}
		n.address.subscriptions = append(n.address.subscriptions, sub)
	}
	var err error
	n.address.prober, err = bus.NewProber(n.pulse, s, id, func(absent ring.ID) {
		e.step(func(m *core.Machine) { m.Absent(absent) })
	})
	return err
}

func (e *Engine) fromNode(msg bus.Message) {
	if m := e.lock(); !msg.NoResponders && e.ctx.Err() == nil {
		m.Receive(msg.Data, chain.Caller(msg.Reply))
	}
	e.unlock()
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
	for _, sub := range a.subscriptions {
		_ = sub.Unsubscribe() // It fails only if the connection has gone, and the subscription with it.
	}
	if a.prober != nil {
		a.prober.Close()
	}
}

func (n *network) close() {
	for _, nc := range []*nats.Conn{n.pulse, n.data, n.bulk} {
		if nc != nil {
			nc.Close()
		}
	}
}
