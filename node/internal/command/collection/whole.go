package collection

import (
	"bytes"
	"math"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// Note returns the entry that is to be written when a root goes, if that has a tree. It is
// the root itself, under a hidden key and with a deadline that has passed. A head's sweep
// so finds it, and has its nodes removed with Shed.
func Note(root kv.Entry) (note kv.Entry, needed bool) {
	if TreeSize(root) == 0 {
		return note, false
	}
	return kv.Entry{
		Key: appendPrefix(nil, root.Key, readHeader(root.Value, root.Type).id), Value: bytes.Clone(root.Value),
		Deadline: 1, Traits: kv.Traits{Space: kv.NoteSpace, Type: root.Type},
	}, true
}

// Shed removes up to so many nodes of each tree of a note, and reports whether none is left.
func (c *Collection) Shed(limit int) (bare bool) {
	if bare = c.items.Shed(limit); bare && c.kind == kv.SortedSet {
		return c.shedIndex(limit)
	}
	return bare
}

func (c *Collection) shedIndex(limit int) (bare bool) {
	if bare = c.index.Shed(limit); bare {
		(*nodes)(c).Remove(indexTop)
	}
	return bare
}

func (c *Collection) dropIndex() { c.shedIndex(math.MaxInt) }

// CopyTo copies the nodes for a root with another key, and returns that root's value.
func (c *Collection) CopyTo(key []byte) []byte {
	to := &nodes{entries: c.entries, key: key, header: c.header, changed: true}
	to.header.id, to.header.bytes = c.entries.Unique()|1, 0
	c.items.Visit(to.create)
	if c.kind == kv.SortedSet {
		if top, _ := c.index.Nodes.Read(indexTop); top != nil {
			to.create(indexTop, bytes.Clone(top))
			c.index.Visit(to.create)
		}
	}
	top, _ := c.items.Nodes.Read(itemsTop)
	return append(to.header.append(nil, c.kind), top...)
}

// Detached returns the value of a packed root without what it remembers of a former tree,
// so that a copy of it cannot make nodes under the same id.
func Detached(value []byte, kind kv.Type) []byte {
	if kind == kv.String {
		return value
	}
	h := readHeader(value, kind)
	top := value[min(h.size(kind), len(value)):]
	h.id = 0
	return append(h.append(nil, kind), top...)
}
