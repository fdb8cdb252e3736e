package redis

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/frontend/pubsub"
	"github.com/pushgrid/pushgrid/node/internal/frontend/redis/users"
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
	since time.Duration
	// labels is guarded by the listener's mutex, since CLIENT LIST reads it.
	labels     labels
	activityMu sync.Mutex
	activity   activity
	recorder   recorder

	// user is nil until the client is authenticated. A reload of the users may replace it.
	user          atomic.Pointer[users.User]
	authenticated bool
	closing       bool
	// routes is nil except in cluster mode. It and readAt change only between reads, so
	// that commands sent together on one key are all served or all redirected.
	routes *routes
	readAt time.Time
	layout *Layout
	// previous is the last command that was read, or nil.
	previous   *command.Command
	batch      batch
	tx         transaction
	keyspace   command.Keyspace
	subscriber *pubsub.Subscriber
	// blocker is nil until it first gives a command that may wait.
	blocker *blocker
	tracked tracked
}

func newConn(l *Listener, sock *socket, id int64) *conn {
	c := &conn{listener: l, sock: sock, id: id, since: l.now(), subscriber: l.grid.Hub().NewSubscriber(sock)}
	grid := trackedGrid{l.grid, c}
	c.recorder, c.batch.recorder = recorder{conn: c, readAt: c.since}, &c.recorder
	c.batch.plan, c.batch.grid, c.batch.account = command.Plan{Caller: c, Cluster: l.cfg.Cluster}, grid, sock.account
	c.keyspace.Grid = sock.account.Over(grid)
	if l.cfg.Cluster {
		c.keyspace.Only = func(segment int) bool { return c.routes.isOwn(segment) }
	}
	var stream io.ReadWriter = sock
	if config := l.tls.Load(); config != nil {
		c.tls = tls.Server(sock, config)
		stream = c.tls
	}
	c.in, c.out = resp.NewReader(stream, strangerLimits, sock.account), resp.NewWriter(stream, sock.account)
	c.publishActivity()
	return c
}

// Keyspace implements command.Caller.
func (c *conn) Keyspace() *command.Keyspace { return &c.keyspace }

// Server implements command.Caller.
func (c *conn) Server() command.Server { return c.listener.describe() }

// Reserve implements command.Caller.
func (c *conn) Reserve(ctx context.Context, bytes int) error { return c.sock.account.Take(ctx, bytes) }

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
	if anonymous := c.listener.anonymous; anonymous != nil {
		c.become(anonymous)
	}
	defer c.endPushes()
	defer c.endBlocking()
	for c.fill() == nil {
		c.recorder.begin()
		c.followUser()
		c.follow(c.listener.grid.Layout())
		c.dispatchBuffered()
		c.runBatch()
		c.writePushes()
		if c.out.Flush() != nil || c.closing {
			return
		}
	}
}

// follow takes the layout for the commands that have just been read.
func (c *conn) follow(layout *Layout) {
	if c.layout = layout; c.listener.cfg.Cluster {
		c.routes, c.readAt = c.listener.router.current(layout), time.Now()
	} else if layout.Transacts {
		c.batch.oneServer, c.batch.unavailable = true, layout.Unavailable
	}
}

// fill waits for input or pushes. A client that sends none for a while gives back its spare memory.
func (c *conn) fill() error {
	for {
		err := c.in.Fill(c.listener.ctx)
		if errors.Is(err, errWoken) {
			return nil
		}
		if !errors.Is(err, errQuiet) {
			return err
		}
		c.in.Shrink()
		c.batch.shrink()
		c.recorder.args = nil
		c.publishActivity()
	}
}

// runBatch answers all commands so far, and gives back what they have reserved.
func (c *conn) runBatch() {
	c.batch.run(c.listener.ctx, c.out)
	c.batch.release()
	c.selectDatabase(c.keyspace.Database) // An EXEC may have selected another.
	c.recorder.publish()
}

// planning returns the plan that the next command joins.
func (c *conn) planning() *command.Plan {
	if c.tx.open {
		return &c.tx.plan
	}
	return &c.batch.plan
}

// selectDatabase is for when the batch is empty.
func (c *conn) selectDatabase(d command.Database) {
	c.keyspace.Database, c.batch.plan.Database = d, d
}

func (c *conn) dispatchBuffered() {
	for !c.closing {
		args, err := c.in.Next()
		switch {
		case err == nil:
			c.dispatch(args)
		case errors.Is(err, resp.ErrIncomplete):
			return
		case errors.Is(err, resp.ErrArgTooLarge):
			c.refuseUnread(errArgTooLarge)
		case errors.Is(err, resp.ErrCommandTooLarge):
			c.refuseUnread(errCommandTooLarge)
		default:
			c.refuseUnread(err)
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
	c.recorder.rejected(err)
	c.batch.fail(err)
}

// refuseUnread is refuse for a command whose arguments could not be read.
func (c *conn) refuseUnread(err error) {
	c.recorder.latest = command.UnknownName
	c.refuse(err)
}

func (c *conn) dispatch(args [][]byte) {
	cmd, err := c.listener.commands.FindAfter(c.previous, args)
	if c.previous = cmd; cmd != nil {
		c.recorder.latest = cmd.Name
	} else {
		c.recorder.latest = c.listener.commands.NameOfMissing(args)
	}
	if err == nil {
		err = cmp.Or(c.admit(cmd, args), c.planning().Admit(cmd))
	}
	if err == nil && len(args) > ownOps {
		err = c.batch.reserve(c.listener.ctx, len(args)*opCost)
	}
	if c.tracked.Client != nil {
		if err == nil {
			c.trackReads(cmd, args)
		}
		defer c.endTrackedCommand(cmd)
	}
	switch {
	case cmd == nil && (command.IsWord(args[0], "post") || command.IsWord(args[0], "host:")):
		// A web page can make a browser post commands to a port on loopback.
		c.listener.warn("dropped an HTTP request to the Redis listener", "client", c.sock.RemoteAddr())
		c.closing = true
	case err != nil && cmd != nil && cmd.Name == "exec":
		c.endTransaction()
		c.refuse(abortedBy(err))
	case err != nil && cmd != nil && cmd.Name == "select" && !c.tx.open:
		c.runBatch()
		c.selectDatabase(command.Database{Space: c.keyspace.Space, InDoubt: true})
		c.refuse(err)
	case err != nil:
		c.refuse(err)
	case c.tx.open && !cmd.Is(command.Immediate):
		c.enqueue(cmd, args)
	case cmd.Is(command.Blocks) && c.block(cmd, args):
	case cmd.Plan != nil:
		replier, err := cmd.Plan(&c.batch.plan, args)
		c.batch.add(replier, err, !cmd.Is(command.Indivisible))
		c.batch.labelLast(cmd, args)
	default:
		c.runAlone(cmd, args)
	}
}

// runAlone runs a command after those before it.
func (c *conn) runAlone(cmd *command.Command, args [][]byte) {
	c.batch.run(c.listener.ctx, c.out)
	c.selectDatabase(c.keyspace.Database)
	if c.writePushes(); !cmd.Is(command.Pure) { // It may report on them, or take long.
		c.recorder.publish()
	}
	value := c.run(cmd, args)
	c.recorder.answered(cmd, nil, nil, &value)
	if c.recorder.ran(cmd, args); value.Kind != kindPushed {
		c.out.Write(value)
	}
	c.batch.release()
}

func (c *conn) run(cmd *command.Command, args [][]byte) reply.Value {
	defer c.keepForReply(c.unassigned())
	value, err := cmd.Run(c.listener.ctx, c, args)
	switch {
	case err != nil:
		return command.Failure(err)
	case c.onlyListens() && cmd.Name == "ping":
		return pongWhileListening(args)
	}
	return value
}

// unassigned returns what the account holds that is neither the batch's nor the transaction's.
func (c *conn) unassigned() int { return c.sock.account.Held() - c.batch.reserved - c.tx.held }

// keepForReply leaves what a command has taken to the batch, so that it lasts as long as the reply.
func (c *conn) keepForReply(unassignedBefore int) {
	c.batch.reserved += c.unassigned() - unassignedBefore
}

// admit says why this connection may not run cmd now, if it may not.
func (c *conn) admit(cmd *command.Command, args [][]byte) error {
	switch {
	case !c.authenticated && !cmd.Is(command.NoAuth):
		return errNoAuth
	case c.onlyListens():
		return admitWhileListening(cmd)
	case c.tx.open && cmd.Is(command.NoMulti):
		return command.Refusef("ERR Command '%s' not allowed inside a transaction", cmd.Name)
	case c.tx.open && cmd.Is(command.WholeGrid) && !c.batch.oneServer:
		return command.ErrCrossSlot
	case !cmd.Keys.Any():
		return nil
	}
	slot := -1
	for key := range cmd.Keys.In(args) {
		if len(key) > kv.MaxKeySize {
			return errKeyTooLarge
		}
		if c.routes != nil {
			own := ring.Slot(key)
			if slot >= 0 && own != slot {
				return command.ErrCrossSlot
			}
			slot = own
		}
	}
	// A transaction that began here ends here, even if its segment has moved since.
	if c.routes == nil || len(c.tx.plan.Ops) > 0 {
		return nil
	}
	return c.listener.router.redirect(c.routes, slot, c.readAt)
}
