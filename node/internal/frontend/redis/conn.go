package redis

import (
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/frontend/resp"
	"github.com/pushgrid/pushgrid/ring"
)

var (
	clientLimits = resp.Limits{Args: 1 << 20, ArgSize: kv.MaxValueSize, Size: kv.MaxCallSize}
	// strangerLimits leave room for HELLO with all its options, and no more.
	strangerLimits = resp.Limits{Args: 10, ArgSize: 16 << 10, Size: 64 << 10, Unauthenticated: true}
)

// conn is one client's connection.
type conn struct {
	listener *Listener
	sock     *socket
	// tls is nil on a connection in the clear.
	tls *tls.Conn
	in  *resp.Reader
	out *resp.Writer

	id    int64
	since time.Time
	// labels is guarded by the listener's mutex, since CLIENT LIST reads it.
	labels labels

	authenticated bool
	closing       bool
	// routes is nil except in cluster mode. It and readAt change only between reads, so
	// that commands sent together on one key are all served or all redirected.
	routes  *routes
	readAt  time.Time
	batch   batch
	tx      transaction
	density kv.Density
}

func newConn(l *Listener, sock *socket, id int64) *conn {
	c := &conn{listener: l, sock: sock, id: id, since: time.Now()}
	var stream io.ReadWriter = sock
	if l.tls != nil {
		c.tls = tls.Server(sock, l.tls)
		stream = c.tls
	}
	c.in, c.out = resp.NewReader(stream, strangerLimits), resp.NewWriter(stream)
	return c
}

func (c *conn) serve() {
	defer c.sock.hangUp()
	c.sock.trust(false)
	if c.tls != nil {
		if err := c.tls.Handshake(); err != nil {
			c.listener.log.Debug("TLS handshake with a Redis client failed", "client", c.sock.RemoteAddr(), "error", err)
			return
		}
		defer func() {
			c.sock.trust(false)
			_ = c.tls.CloseWrite() // a courtesy to a client that may be gone
		}()
	}
	if c.listener.cfg.Password == "" {
		c.setAuthenticated(true)
	}
	for c.in.Fill() == nil {
		if c.listener.cfg.Cluster {
			c.routes, c.readAt = c.listener.router.current(c.listener.grid.Layout()), time.Now()
		}
		c.dispatchBuffered()
		c.runBatch()
		if c.out.Flush() != nil || c.closing {
			return
		}
	}
}

func (c *conn) setAuthenticated(authenticated bool) {
	c.authenticated, c.in.Limits = authenticated, strangerLimits
	if authenticated {
		c.in.Limits = clientLimits
	}
	c.sock.trust(authenticated)
}

func (c *conn) runBatch() { c.batch.run(c.listener.ctx, c.listener.grid, c.out) }

func (c *conn) dispatchBuffered() {
	for !c.closing {
		args, err := c.in.Next()
		switch {
		case err == nil:
			c.dispatch(args)
		case errors.Is(err, resp.ErrIncomplete):
			return
		case errors.Is(err, resp.ErrArgTooLarge):
			c.refuse(errArgTooLarge)
		case errors.Is(err, resp.ErrCommandTooLarge):
			c.refuse(errCommandTooLarge)
		default:
			c.refuse(err)
			c.closing = true
		}
		if c.batch.full() {
			c.runBatch()
		}
	}
}

// refuse answers a command that is not going to run, and dooms any open transaction.
func (c *conn) refuse(err error) {
	c.tx.doomed = c.tx.open
	c.batch.fail(err)
}

func (c *conn) dispatch(args [][]byte) {
	cmd, err := c.listener.commands.find(args)
	if err == nil {
		err = c.admit(cmd, args)
	}
	switch {
	case errors.Is(err, errHTTP):
		// A web page can make a browser post commands to a port on loopback.
		c.listener.warn("dropped an HTTP request to the Redis listener", slog.Any("client", c.sock.RemoteAddr()))
		c.closing = true
	case err != nil && cmd != nil && cmd.name == "exec":
		c.tx.reset()
		c.batch.fail(abortedBy(err))
	case err != nil:
		c.refuse(err)
	case c.tx.open && !cmd.is(immediate):
		c.enqueue(cmd, args)
	case cmd.plan != nil:
		c.batch.add(cmd.plan(&c.batch.ops, args))
	case cmd.steer != nil:
		cmd.steer(c, args)
	default:
		c.runBatch()
		c.run(cmd, args)
	}
}

func (c *conn) run(cmd *command, args [][]byte) {
	if err := cmd.run(c, args); err != nil {
		writeError(c.out, err)
	}
}

// admit says why this connection may not run cmd now, if it may not.
func (c *conn) admit(cmd *command, args [][]byte) error {
	switch {
	case !c.authenticated && !cmd.is(noAuth):
		return errNoAuth
	case c.tx.open && cmd.is(noMulti):
		return refusef("ERR Command '%s' not allowed inside a transaction", cmd.name)
	case c.tx.open && cmd.is(wholeGrid):
		return errCrossSlot
	case cmd.keys.first == 0:
		return nil
	}
	oneSlot := c.routes != nil || cmd.is(indivisible)
	slot := 0
	for i, last := cmd.keys.first, cmd.keys.lastIn(args); i <= last; i += cmd.keys.step {
		if len(args[i]) > kv.MaxKeySize {
			return errKeyTooLarge
		}
		if oneSlot {
			own := ring.Slot(args[i])
			if i > cmd.keys.first && own != slot {
				return errCrossSlot
			}
			slot = own
		}
	}
	// A transaction that began here ends here, even if its segment has moved since.
	if c.routes == nil || len(c.tx.ops) > 0 {
		return nil
	}
	return c.listener.router.redirect(c.routes, slot, c.readAt)
}
