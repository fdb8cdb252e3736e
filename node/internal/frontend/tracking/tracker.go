// Package tracking tells clients which of the keys in their caches have changed.
//
// It learns of changes from the heads' notices, and of those that are made through its own node
// a little sooner, from their results. As in Redis, a key is one name in all databases.
package tracking

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client/watch"
	"github.com/pushgrid/pushgrid/node/internal/frontend/follow"
)

// Tracker is safe for concurrent use.
type Tracker struct {
	follower *follow.Follower
	// inUse says that there are clients.
	inUse atomic.Bool

	// mu also guards all clients.
	mu      sync.Mutex
	clients map[*Client]struct{}
	table   table
	// prefixes are those of the clients that are told of every change, read or not.
	prefixes []prefix
}

type prefix struct {
	bytes   []byte
	clients []*Client
}

// Change is a write to a key. A removal's Version may be 0, for unknown.
type Change struct {
	Space   kv.Space
	Key     []byte
	Version uint64
	Removed bool
}

// New returns a tracker, which watches the grid only while it has clients.
func New(source follow.Source) *Tracker {
	t := &Tracker{clients: map[*Client]struct{}{}}
	t.follower = follow.New(source, t.take)
	return t
}

// Wait follows the Close of all clients, and returns when the watch has ended.
func (t *Tracker) Wait() { t.follower.Wait() }

// InUse reports whether Wrote has anything to do.
func (t *Tracker) InUse() bool { return t.inUse.Load() }

// Open returns a client, once the tracker hears of all changes or has waited long enough for that.
func (t *Tracker) Open(ctx context.Context, owner Owner) *Client {
	t.follower.Acquire()
	t.follower.AwaitReady(ctx)
	c := &Client{tracker: t, owner: owner}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clients[c] = struct{}{}
	t.inUse.Store(true)
	return c
}

// Close ends a client's tracking.
func (c *Client) Close() {
	t := c.tracker
	defer t.follower.Release()
	t.mu.Lock()
	defer t.mu.Unlock()
	c.closed, c.due, c.reading, c.own = true, due{}, nil, nil
	for i := range t.prefixes {
		t.prefixes[i].clients = slices.DeleteFunc(t.prefixes[i].clients, func(other *Client) bool { return other == c })
	}
	t.prefixes = slices.DeleteFunc(t.prefixes, func(p prefix) bool { return len(p.clients) == 0 })
	if delete(t.clients, c); len(t.clients) == 0 {
		t.inUse.Store(false)
		t.table = table{}
	}
}

// Broadcast has c told of all changes to keys with a prefix, in place of those that it reads.
func (c *Client) Broadcast(text string) {
	t := c.tracker
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.IndexFunc(t.prefixes, func(p prefix) bool { return string(p.bytes) == text })
	if i < 0 {
		i, t.prefixes = len(t.prefixes), append(t.prefixes, prefix{bytes: []byte(text)})
	}
	c.broadcast, t.prefixes[i].clients = true, append(t.prefixes[i].clients, c)
}

// take is given the watch's events.
func (t *Tracker) take(events []watch.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	missed := false
	for i := range events {
		switch e := &events[i]; e.Kind {
		case watch.Changed:
			t.noticed(Change{e.Space, e.Key, e.Version, e.Cause != kv.Written})
		case watch.Cleared, watch.Gap, watch.Behind:
			missed = true
		}
	}
	if missed {
		t.table = table{}
		for c := range t.clients {
			c.invalidateAll()
		}
	}
}

func (t *Tracker) noticed(ch Change) {
	t.table.tell(ch, nil)
	for _, p := range t.prefixes {
		if !bytes.HasPrefix(ch.Key, p.bytes) {
			continue
		}
		for _, c := range p.clients {
			if c.owner.Reaches(ch.Space) && !c.takeOwn(ch) {
				c.invalidate(string(ch.Key), ch.mark())
			}
		}
	}
}

// Wrote is told of a change that was made through this node, before its reply is written.
// It reports whether the writer, which is nil unless it tracks, is to be told at once.
func (t *Tracker) Wrote(ch Change, writer *Client) (tellNow bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if writer != nil {
		tellNow = writer.wrote(ch)
	}
	t.table.tell(ch, writer)
	return tellNow
}
