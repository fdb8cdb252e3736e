package load

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/pushgrid/pushgrid/ring"
	"github.com/pushgrid/pushgrid/tests/resptest"
)

// Endpoint says how to reach a system over the Redis protocol.
type Endpoint struct {
	Addrs []string
	// Routed makes clients send each key to its slot's server. Otherwise each
	// client sends all its keys to one of Addrs.
	Routed bool
}

// Client pipelines commands and follows redirections. It serves one goroutine.
type Client struct {
	at    Endpoint
	conns []*conn
	slots [ring.Slots]*conn
	// stale says that a server has failed since the slots were mapped.
	stale bool

	replies []Reply
	pending []flight
}

// flight is one command of a pipeline, and where it was sent.
type flight struct {
	index, slot int
	conn        *conn
}

// Dial returns the n-th client of the endpoint.
func (e Endpoint) Dial(ctx context.Context, n int) (*Client, error) {
	c := &Client{at: e}
	c.assign(0, ring.Slots-1, e.Addrs[n%len(e.Addrs)])
	return c, c.mapSlots(ctx)
}

func (c *Client) mapSlots(ctx context.Context) (err error) {
	if !c.at.Routed {
		return nil
	}
	for _, addr := range c.at.Addrs {
		server := redis.NewClient(&redis.Options{Addr: addr, MaxRetries: -1, DialerRetries: 1, DialerRetryTimeout: time.Microsecond})
		var ranges []redis.ClusterSlot
		ranges, err = server.ClusterSlots(ctx).Result() //nolint:staticcheck // Redis deprecates it, but Valkey does not
		if err = errors.Join(err, server.Close()); err == nil {
			for _, r := range ranges {
				c.assign(r.Start, r.End, r.Nodes[0].Addr)
			}
			break
		}
	}
	return err
}

func (c *Client) assign(first, last int, addr string) {
	i := slices.IndexFunc(c.conns, func(c *conn) bool { return c.Addr == addr })
	if i < 0 {
		i, c.conns = len(c.conns), append(c.conns, &conn{Client: resptest.Client{Addr: addr}})
	}
	for slot := first; slot <= last; slot++ {
		c.slots[slot] = c.conns[i]
	}
}

// Do sends the commands together, and returns replies that last until the next
// call. It repeats a command only when it is redirected.
func (c *Client) Do(ctx context.Context, cmds ...Command) []Reply {
	if c.stale {
		c.stale = c.mapSlots(ctx) != nil
	}
	for _, conn := range c.conns {
		conn.Recycle()
	}
	c.replies, c.pending = slices.Grow(c.replies[:0], len(cmds))[:len(cmds)], c.pending[:0]
	for i, cmd := range cmds {
		c.pending = append(c.pending, flight{index: i, slot: ring.Slot(cmd.Key)})
		c.replies[i] = Reply{Err: ctx.Err()}
	}
	deadline := time.Now().Add(patience)
	for len(c.pending) > 0 && ctx.Err() == nil {
		c.exchange(ctx, cmds, deadline)
	}
	return c.replies
}

// exchange makes one round trip, and leaves pending the commands that were redirected.
func (c *Client) exchange(ctx context.Context, cmds []Command, deadline time.Time) {
	for i := range c.pending {
		f := &c.pending[i]
		f.conn = c.slots[f.slot]
		f.conn.queue(cmds[f.index])
	}
	for _, conn := range c.conns {
		conn.send(ctx, deadline)
	}
	c.pending = slices.DeleteFunc(c.pending, func(f flight) bool {
		reply := f.conn.receive(cmds[f.index].Verb)
		if c.replies[f.index] = reply; reply.Err == nil {
			return true
		}
		if words := strings.Fields(reply.Err.Error()); len(words) == 3 && words[0] == "MOVED" {
			c.assign(f.slot, f.slot, words[2])
			return false
		}
		c.stale = true
		return true
	})
}

// Close ends the connections.
func (c *Client) Close() {
	for _, conn := range c.conns {
		conn.Close()
	}
}
