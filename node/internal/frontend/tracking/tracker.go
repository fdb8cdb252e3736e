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

// maxTable bounds the memory of the keys that have been read. Each takes its size, keyCost,
// and readerCost for each client.
const maxTable, keyCost, readerCost = 128 << 20, 96, 8

// Tracker is safe for concurrent use.
type Tracker struct {
	follower *follow.Follower
	// inUse says that there are clients.
	inUse atomic.Bool

	// mu also guards all clients.
	mu      sync.Mutex
	clients map[*Client]struct{}
	// readers has, for each key, the clients that have read it since they were last told of it.
	readers   map[string][]*Client
	tableSize int
	// prefixes are those of the clients that are told of every change, read or not.
	prefixes []prefix
	// early has the changes of which the readers have been told ahead of their notices.
	early changeSet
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
	t.forgetReads()
	return t
}

// Wait follows the Close of all clients, and returns when the watch has ended.
func (t *Tracker) Wait() { t.follower.Wait() }

// InUse reports whether Wrote has anything to do.
func (t *Tracker) InUse() bool { return t.inUse.Load() }

func (t *Tracker) forgetReads() { t.readers, t.tableSize, t.early = map[string][]*Client{}, 0, nil }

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
		t.forgetReads()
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

// Read comes before c reads a key, so that no change can fall between the two. The reply
// has to be written before the next Take.
func (c *Client) Read(key []byte) {
	t, name := c.tracker, string(key)
	t.mu.Lock()
	defer t.mu.Unlock()
	if c.reading == nil {
		c.reading = map[string]struct{}{}
	}
	c.reading[name], c.empty = struct{}{}, false
	if c.broadcast || slices.Contains(t.readers[name], c) {
		return
	}
	t.setReaders(name, append(slices.DeleteFunc(t.takeReaders(name), func(other *Client) bool { return other.closed }), c))
	if t.tableSize > maxTable {
		t.makeRoom()
	}
}

func entrySize(key string, readers []*Client) int {
	return len(key) + keyCost + len(readers)*readerCost
}

func (t *Tracker) takeReaders(key string) []*Client {
	readers, found := t.readers[key]
	if found {
		delete(t.readers, key)
		t.tableSize -= entrySize(key, readers)
	}
	return readers
}

// setReaders follows takeReaders.
func (t *Tracker) setReaders(key string, readers []*Client) {
	if len(readers) > 0 {
		t.readers[key], t.tableSize = readers, t.tableSize+entrySize(key, readers)
	}
}

// makeRoom has some keys dropped from their readers' caches, by chance.
func (t *Tracker) makeRoom() {
	for key := range t.readers {
		if t.tableSize <= maxTable {
			return
		}
		for _, c := range t.takeReaders(key) {
			c.invalidate(key, mark{})
		}
	}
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
		t.forgetReads()
		for c := range t.clients {
			c.invalidateAll()
		}
	}
}

func (t *Tracker) noticed(ch Change) {
	if !t.early.take(ch.Key, ch.Version) {
		t.tellReaders(ch, nil)
	}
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

// tellReaders reports whether the key had any. It passes over one, who stays a reader.
func (t *Tracker) tellReaders(ch Change, except *Client) bool {
	if t.readers[string(ch.Key)] == nil {
		return false
	}
	key := string(ch.Key)
	t.setReaders(key, slices.DeleteFunc(t.takeReaders(key), func(c *Client) bool {
		told := c != except && (c.closed || c.owner.Reaches(ch.Space))
		if told {
			c.invalidate(key, ch.mark())
		}
		return told
	}))
	return true
}

// Wrote is told of a change that was made through this node, before its reply is written.
// It reports whether the writer, which is nil unless it tracks, is to be told at once.
func (t *Tracker) Wrote(ch Change, writer *Client) (tellNow bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if writer != nil {
		tellNow = writer.wrote(ch)
	}
	if t.tellReaders(ch, writer) || writer != nil && !writer.broadcast {
		if ch.Version != 0 {
			t.early.add(ch.Key, ch.Version)
		}
	}
	return tellNow
}

// changeSet has changes whose notices are expected. Some never come, having come already, so it
// empties itself when it is large. That costs no more than a needless invalidation.
type changeSet map[changeID]struct{}

type changeID struct {
	key     string
	version uint64
}

func (s *changeSet) add(key []byte, version uint64) {
	const most, longestKey = 4096, 1 << 10
	if *s == nil || len(*s) >= most {
		*s = changeSet{}
	}
	if len(key) <= longestKey {
		(*s)[changeID{string(key), version}] = struct{}{}
	}
}

func (s changeSet) take(key []byte, version uint64) (found bool) {
	if _, found = s[changeID{string(key), version}]; found {
		delete(s, changeID{string(key), version})
	}
	return found
}
