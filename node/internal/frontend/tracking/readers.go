package tracking

import (
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// maxTable bounds the memory of the keys that have been read. Each takes its size, keyCost,
// and readerCost for each client.
const maxTable, keyCost, readerCost = 128 << 20, 96, 24

// table has, for each key, the clients that have read it since they were last told of it.
type table struct {
	readers map[string][]reader
	size    int
}

type reader struct {
	*Client
	// seen, unless zero, is the oldest state of the key that the client can have. A notice
	// often comes after a read that has had its change, and is then no news.
	seen mark
}

// mark names a change to a key, or the state that it left. It is zero if that is unknown.
type mark struct {
	space   kv.Space
	version uint64
	removed bool
}

// includes reports whether the state m comes of a change, or of a later one.
func (m mark) includes(change mark) bool {
	return m.space == change.space && 0 < change.version && change.version <= m.version
}

func entrySize(key string, readers []reader) int {
	if len(readers) == 0 {
		return 0
	}
	return len(key) + keyCost + len(readers)*readerCost
}

func (t *table) find(key string, c *Client) *reader {
	readers := t.readers[key]
	if i := slices.IndexFunc(readers, func(r reader) bool { return r.Client == c }); i >= 0 {
		return &readers[i]
	}
	return nil
}

// edit replaces the readers of a key.
func (t *table) edit(key string, edit func([]reader) []reader) {
	readers := t.readers[key]
	t.size -= entrySize(key, readers)
	if readers = edit(readers); len(readers) == 0 {
		delete(t.readers, key)
		return
	}
	if t.readers == nil {
		t.readers = map[string][]reader{}
	}
	t.readers[key], t.size = readers, t.size+entrySize(key, readers)
}

func (t *table) remove(key string, gone func(reader) bool) {
	t.edit(key, func(readers []reader) []reader { return slices.DeleteFunc(readers, gone) })
}

// add makes room, if it must, by invalidating some keys by chance.
func (t *table) add(key string, c *Client) {
	t.edit(key, func(readers []reader) []reader {
		return append(slices.DeleteFunc(readers, func(r reader) bool { return r.closed }), reader{Client: c})
	})
	if t.size <= maxTable {
		return
	}
	for key := range t.readers {
		t.remove(key, func(r reader) bool {
			r.invalidate(key, mark{})
			return true
		})
		if t.size <= maxTable {
			return
		}
	}
}

// tell invalidates a key for its readers, but for one.
func (t *table) tell(ch Change, except *Client) {
	if t.readers[string(ch.Key)] == nil {
		return
	}
	key := string(ch.Key)
	t.remove(key, func(r reader) bool {
		if r.closed || r.Client == except || !r.owner.Reaches(ch.Space) || r.seen.includes(ch.mark()) || r.takeOwn(ch) {
			return r.closed
		}
		r.invalidate(key, ch.mark())
		return !r.reading[key] // A first read may yet turn out to have had this change.
	})
}
