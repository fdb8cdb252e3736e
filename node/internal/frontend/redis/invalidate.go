package redis

import (
	"context"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/command/script"
	"github.com/pushgrid/pushgrid/node/internal/frontend/tracking"
)

// invalidation names the keys that a client is to drop from its cache. Nil stands for all.
type invalidation []string

// writeInvalidations comes after the replies to all commands so far.
func (c *conn) writeInvalidations() {
	c.tracked.stalledAt = time.Time{}
	switch keys, all := c.tracked.Take(); {
	case all:
		c.invalidate(nil)
	case c.tracked.broadcast && len(keys) > 0:
		c.invalidate(keys)
	default:
		for key := range slices.Chunk(keys, 1) {
			c.invalidate(key)
		}
	}
}

func (c *conn) invalidate(keys invalidation) {
	if c.tracked.redirect != 0 {
		c.redirect(keys)
	} else if c.out.Protocol == 3 {
		c.writeInvalidation(keys)
	}
}

// writeInvalidation does nothing for a client that could take it for a reply.
func (c *conn) writeInvalidation(keys invalidation) {
	switch {
	case c.out.Protocol == 3:
		c.out.BeginPush("invalidate", 1)
	case c.onlyListens():
		c.out.BeginPush("message", 2)
		c.out.Bulk([]byte(invalidationChannel.Name))
	default:
		return
	}
	if keys == nil {
		c.out.Write(reply.Null)
	} else {
		c.out.Write(reply.Array(reply.Each(keys, reply.String)...))
	}
}

// trackedGrid is the grid as a connection calls it.
type trackedGrid struct {
	kv.Executor
	conn *conn
}

// Do has the caches on this node told of writes before their replies are.
func (g trackedGrid) Do(ctx context.Context, calls []kv.Call) {
	c := g.conn
	if c.tracked.Client == nil {
		g.Executor.Do(ctx, calls)
	} else {
		c.whileWaiting(func() { g.Executor.Do(ctx, calls) })
	}
	if !c.listener.tracker.InUse() {
		return
	}
	for i := range calls {
		for j := 0; calls[i].Err == nil && j < len(calls[i].Ops); j++ {
			op, result := &calls[i].Ops[j], &calls[i].Results[j]
			switch t := c.tracked.Client; {
			case t == nil || op.Kind == kv.Mark:
			case !op.OnOneKey():
				t.SawUnknown()
			case !op.Kind.Writes():
				t.Saw(op.Space, op.Key, result.Version)
			}
			if op.Kind.Writes() && !op.Space.Hidden() {
				c.wrote(op, result)
			}
		}
	}
}

func (c *conn) wrote(op *kv.Op, result *kv.Result) {
	t := c.tracked.Client
	changed := func(space kv.Space, key []byte, version uint64) {
		if c.listener.tracker.Wrote(tracking.Change{Space: space, Key: key, Version: version, Removed: version == 0}, t) {
			c.invalidate(invalidation{string(key)})
		}
	}
	switch {
	case op.Kind == kv.Clear:
		if t != nil && t.Flushed() {
			c.invalidate(nil)
		}
	case op.Kind == kv.Script || op.Kind == kv.WideCommand:
		for _, key := range c.keysOf(op) {
			if t.MayHaveWritten(key) {
				c.invalidate(invalidation{string(key)})
			}
		}
	case !result.Applied:
	case op.Kind == kv.Rename:
		changed(op.Space, op.Key, 0)
		fallthrough
	case op.Kind == kv.Copy:
		changed(op.ToSpace, op.Value, result.Version)
	default:
		changed(op.Space, op.Key, result.Version)
	}
}

// keysOf returns those that a script or a command names, or none if the client does not track.
func (c *conn) keysOf(op *kv.Op) [][]byte {
	if c.tracked.Client == nil {
		return nil
	}
	if op.Kind.IsScript() {
		return slices.Collect(script.DeclaredKeys(op))
	}
	args, _ := wire.ReadCommand(nil, op.Value) // They were read once before.
	cmd, _ := c.listener.commands.Find(args)
	return slices.Collect(cmd.Keys.In(args))
}

// longestStall is how long a command that waits may hold up invalidations.
const longestStall = 200 * time.Millisecond

// whileWaiting runs wait, which must not use the connection. If that takes long and keys become
// due, the client is told to drop all. It is told of those keys afterwards too, since a reply
// that is on its way may have one.
func (c *conn) whileWaiting(wait func()) {
	t := &c.tracked
	if t.Client == nil {
		wait()
		return
	}
	if t.stalledAt.IsZero() {
		t.stalledAt = time.Now().Add(longestStall)
	}
	done, stopped := make(chan struct{}), make(chan struct{})
	timer := time.AfterFunc(time.Until(t.stalledAt), func() {
		defer close(stopped)
		for {
			if t.stalledAt = time.Now().Add(longestStall); t.Due() {
				c.invalidate(nil)
				_ = c.out.Flush() // The next one meets the same error.
			}
			select {
			case <-done:
				return
			case <-time.After(longestStall):
			}
		}
	})
	if wait(); !timer.Stop() {
		close(done)
		<-stopped
	}
}
