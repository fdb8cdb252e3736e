package engine

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

// Follow calls moved at once, at each tick and when the log has moved, until ctx or the node ends.
func (e *Engine) Follow(ctx context.Context, moved func(self ring.ID, state *events.State)) {
	for {
		e.mu.Lock()
		self, next := e.machine.Incarnation(), e.moved
		e.mu.Unlock()
		moved(self, e.State())
		select {
		case <-next:
		case <-ctx.Done():
			return
		case <-e.ctx.Done():
			return
		}
	}
}

// Connection lends one of a started engine's connections to Pub/Sub.
type Connection struct {
	engine *Engine
	lent   *connection
}

// ToMembers is the connection for traffic between members that is to delay no call.
func (e *Engine) ToMembers() Connection { return Connection{e, &e.net.bulk} }

// ToPrograms is the one for subscribers that have no flow control.
func (e *Engine) ToPrograms() Connection { return Connection{e, &e.net.events} }

// Conn is not to be kept, since one that closes is replaced.
func (c Connection) Conn() *nats.Conn { return c.lent.conn() }

// Listen is bus.Listen on the connection and its replacements, until cancel is called.
func (c Connection) Listen(subject string, handle func(bus.Message)) (cancel func(), err error) {
	return c.lent.keep(c.engine.listener(subject, handle))
}
