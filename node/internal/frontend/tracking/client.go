package tracking

import (
	"bytes"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// maxDue bounds the keys that wait for a client. Beyond it the client is told to drop all.
const maxDue = 1 << 20

// Owner is the connection that has a Client. Its methods are called on any goroutine, and must not block.
type Owner interface {
	// Wake says that there is something to Take.
	Wake()
	// Reaches reports whether it may know of a database's keys.
	Reaches(kv.Space) bool
}

// Client is the tracking of one connection, whose goroutine alone calls its methods.
type Client struct {
	// NoLoop spares it the invalidations for its own writes.
	NoLoop bool

	tracker           *Tracker
	owner             Owner
	broadcast, closed bool
	// empty says that it has read nothing since it was last told to drop all.
	empty bool
	due   due
	// anyDue lets that be asked without the lock.
	anyDue atomic.Bool
	// reading has the keys of the replies that may still be unwritten. It is true of one that the
	// client cannot have from before, until the first result is known.
	reading map[string]bool
	// own has the client's writes whose notices it is not to be told of.
	// Version 0 stands for a removal, and lasts until the next word of its key.
	own changeSet
}

// due is what a client has yet to be told.
type due struct {
	all bool
	// keys has the change that each is due for, if there is only one.
	keys  map[string]mark
	bytes int
}

func (ch Change) mark() mark { return mark{ch.Space, ch.Version, ch.Removed} }

func (m mark) is(ch Change) bool {
	return m.space == ch.Space && (m.removed && ch.Removed || m.version == ch.Version && m.version != 0)
}

// Read comes before the client reads a key, so that no change can fall between the two. The
// reply has to be written before the next Take.
func (c *Client) Read(key []byte) {
	t, name := c.tracker, string(key)
	t.mu.Lock()
	defer t.mu.Unlock()
	if c.reading == nil {
		c.reading = map[string]bool{}
	}
	isNew := !c.broadcast && t.table.find(name, c) == nil
	if _, again := c.reading[name]; !again {
		_, isDue := c.due.keys[name]
		c.reading[name] = isNew && !isDue
	}
	if c.empty = false; isNew {
		t.table.add(name, c)
	}
}

// Saw gives the version that an operation has found, or 0 if it has found none. Operations
// that have other keys too must come to SawUnknown instead.
func (c *Client) Saw(space kv.Space, key []byte, version uint64) {
	if !c.reading[string(key)] {
		return
	}
	t, name, seen := c.tracker, string(key), mark{space: space, version: version}
	t.mu.Lock()
	defer t.mu.Unlock()
	c.reading[name] = false
	if r := t.table.find(name, c); r != nil {
		if r.seen = seen; seen.includes(c.due.keys[name]) {
			delete(c.due.keys, name)
		}
	}
}

// SawUnknown is Saw for an operation that may have read any key.
func (c *Client) SawUnknown() {
	c.tracker.mu.Lock()
	defer c.tracker.mu.Unlock()
	for key := range c.reading {
		c.reading[key] = false
	}
}

func (c *Client) invalidate(key string, m mark) {
	switch _, several := c.due.keys[key]; {
	case c.closed || c.due.all:
	case several:
		c.due.keys[key] = mark{}
	case c.due.bytes >= maxDue:
		c.due = due{all: true}
	default:
		if c.due.keys == nil {
			c.due.keys = map[string]mark{}
		}
		c.due.keys[key], c.due.bytes = m, c.due.bytes+len(key)+keyCost
		c.wake()
	}
}

func (c *Client) invalidateAll() {
	if c.own = nil; !c.empty || c.broadcast {
		c.due, c.empty = due{all: true}, true
		c.wake()
	}
}

func (c *Client) wake() {
	if !c.anyDue.Swap(true) {
		c.owner.Wake()
	}
}

// Due reports whether Take has something to return.
func (c *Client) Due() bool { return c.anyDue.Load() }

// Take returns the keys that the client is to drop, or else says that it is to drop all.
// It comes after the replies to all its reads so far, any of which may have a stale value.
func (c *Client) Take() (keys []string, all bool) {
	if !c.Due() && c.reading == nil {
		return nil, false
	}
	c.tracker.mu.Lock()
	d := c.due
	c.due, c.reading = due{}, nil
	c.anyDue.Store(false)
	c.tracker.mu.Unlock()
	return slices.Sorted(maps.Keys(d.keys)), d.all
}

// wrote settles what the client is told of its own change, and reports whether that is to be
// before the reply. Its notice may have come already, or be yet to.
func (c *Client) wrote(ch Change) (tellNow bool) {
	key := string(ch.Key)
	m, isDue := c.due.keys[key]
	if !isDue && !c.follows(ch.Key) {
		return c.due.all && !c.NoLoop
	}
	c.own.take(ch.Key, 0)
	_, reading := c.reading[key]
	switch {
	case reading && !c.NoLoop: // A reply with the old value may follow what it is told now.
		c.leave(key)
		c.invalidate(key, mark{})
	case reading && !c.broadcast: // It goes on tracking what it reads.
		if ch.Version != 0 {
			c.own.add(ch.Key, ch.Version)
		}
	case isDue && (m.is(ch) || !c.NoLoop && !c.broadcast):
		delete(c.due.keys, key)
	case !c.broadcast:
		c.leave(key)
	case ch.Version != 0 || !isDue:
		c.own.add(ch.Key, ch.Version)
	}
	return !c.NoLoop
}

// MayHaveWritten is Tracker.Wrote for a key that a script or a command on several has named.
// It reports whether the client is to be told at once. Any notice is passed on as well.
func (c *Client) MayHaveWritten(key []byte) (tellNow bool) {
	c.tracker.mu.Lock()
	defer c.tracker.mu.Unlock()
	if _, isDue := c.due.keys[string(key)]; c.NoLoop || !isDue && !c.due.all && !c.follows(key) {
		return false
	}
	if _, reading := c.reading[string(key)]; reading {
		c.invalidate(string(key), mark{})
	}
	return true
}

// Flushed follows the client's own flush, and reports whether it is to be told at once.
func (c *Client) Flushed() (tellNow bool) {
	c.tracker.mu.Lock()
	defer c.tracker.mu.Unlock()
	tellNow = !c.empty || c.due.all || c.broadcast
	if c.reading != nil {
		c.invalidateAll()
	} else {
		c.due, c.empty = due{}, true
	}
	return tellNow
}

func (c *Client) follows(key []byte) bool {
	if !c.broadcast {
		return c.tracker.table.find(string(key), c) != nil
	}
	return slices.ContainsFunc(c.tracker.prefixes, func(p prefix) bool { return bytes.HasPrefix(key, p.bytes) && slices.Contains(p.clients, c) })
}

func (c *Client) leave(key string) {
	c.tracker.table.remove(key, func(r reader) bool { return r.Client == c })
}

// takeOwn reports whether a notice is that of the client's own write.
func (c *Client) takeOwn(ch Change) bool {
	ownRemoval := c.own.take(ch.Key, 0) && ch.Removed
	return c.own.take(ch.Key, ch.Version) || ownRemoval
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
