package redis

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/client/blocking"
	"github.com/pushgrid/pushgrid/node/internal/command"
)

// slowTry is how often a connection is checked while a try is under way. That takes long only
// during a failure, which is also when clients give up.
const slowTry = 100 * time.Millisecond

// blocker is a connection as a blocking.Client. It reads nothing while it waits, and so needs no
// second goroutine: it asks the kernel whether the client has hung up.
type blocker struct {
	conn *conn
	// present ends once the client is found to have gone during a try.
	present context.Context
	gone    context.CancelCauseFunc
	check   *time.Timer
	trying  atomic.Bool
	habit   blocking.Habit
	// blocked says that the command has had to wait, and since when.
	blocked bool
	since   time.Time
}

// block answers a command that may have to wait, or reports false if these arguments do not let it.
func (c *conn) block(cmd *command.Command, args [][]byte) bool {
	w := blocking.New(args, c.batch.plan.Space, rand.Int64())
	if w == nil {
		return false
	}
	c.runBatch()
	if c.blocker == nil {
		c.blocker = newBlocker(c)
	}
	value, err := c.blocker.run(w)
	switch {
	case errors.Is(err, blocking.ErrGone):
		c.closing = true
		return true
	case err != nil:
		value = command.Failure(err)
	}
	c.recorder.answered(cmd, nil, nil, &value)
	c.recorder.ran(cmd, args)
	c.out.Write(value)
	c.batch.release()
	return true
}

func newBlocker(c *conn) *blocker {
	b := &blocker{conn: c}
	b.present, b.gone = context.WithCancelCause(c.listener.ctx)
	b.check = time.AfterFunc(time.Hour, func() {
		if c.sock.HungUp() {
			b.gone(kv.ErrClosed)
		} else if b.trying.Load() {
			b.check.Reset(slowTry)
		}
	})
	return b
}

func (c *conn) endBlocking() {
	if c.blocker != nil {
		c.blocker.gone(kv.ErrClosed)
	}
}

func (b *blocker) run(w *blocking.Waiter) (reply.Value, error) {
	c := b.conn
	defer c.keepForReply(c.unassigned())
	b.watch(true)
	defer b.watch(false)
	defer b.setBlocked(false)
	if c.out.Flush() != nil { // Earlier replies do not wait for this one.
		return reply.Null, blocking.ErrGone
	}
	w.Follow(&b.habit)
	return w.Run(b.present, c.keyspace.Grid, b)
}

func (b *blocker) watch(trying bool) {
	if b.trying.Store(trying); trying {
		b.check.Reset(slowTry)
	} else {
		b.check.Stop()
	}
}

func (b *blocker) setBlocked(blocked bool) {
	if b.blocked == blocked {
		return
	}
	c := b.conn
	if b.blocked = blocked; blocked {
		b.since = time.Now()
		c.listener.blocked.Add(1)
	} else {
		c.sock.stalled += time.Since(b.since)
		c.listener.blocked.Add(-1)
	}
	c.publishActivity()
}

// Polling implements blocking.Client. Pushes do not wait for the reply.
func (b *blocker) Polling() context.Context {
	c := b.conn
	b.watch(false)
	b.setBlocked(true)
	ctx := c.sock.untilInterrupted(b.present)
	if c.writePushes(); c.out.Flush() != nil {
		c.sock.stop()
	}
	return ctx
}

// Gone implements blocking.Client. A node that stops parts with its waiters as with idle clients.
func (b *blocker) Gone() bool {
	b.watch(true)
	return b.conn.sock.stopped.Load() || b.present.Err() != nil || b.conn.sock.HungUp()
}

// untilInterrupted returns a context that ends at the next stop or Wake. It undoes the last Wake.
func (s *socket) untilInterrupted(parent context.Context) (ctx context.Context) {
	if s.woken.Load() {
		s.takeWake()
	}
	s.interrupting.Lock()
	defer s.interrupting.Unlock()
	s.endPoll()
	if ctx, s.polling = context.WithCancel(parent); s.stopped.Load() || s.woken.Load() {
		s.endPoll()
	}
	return ctx
}

// endPoll needs the lock interrupting.
func (s *socket) endPoll() {
	if s.polling != nil {
		s.polling()
	}
}
