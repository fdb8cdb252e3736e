// Package collection keeps hashes, sets, sorted sets, lists and streams in entries.
//
// A collection's items are in a [tree.Tree]. Its top node lies in the entry of the
// collection's key, the root, so a small collection is packed in that alone. The other
// nodes are hidden entries of the same slot, in kv.TreeSpace.
//
// Ranks count from 0, and a range of them goes from one up to another. Bytes that a
// collection returns last for the whole call, and are not to be changed. If a node is not
// at hand the answers are wrong, and the call is run again.
package collection

import (
	"iter"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command/collection/tree"
)

// Entry names an entry that a call has in use.
type Entry int

// Entries are those of a call, as it has left them so far.
type Entries interface {
	// Open returns the entry of kv.TreeSpace with a key, unless it is not at hand.
	Open(key []byte) (Entry, bool)
	// Create adds one, and keeps the bytes of value.
	Create(key, value []byte)
	// Value returns bytes that are valid until the entry is next spliced, or if they are
	// stable, for the whole call. They are nil for an absent entry.
	Value(e Entry) (value []byte, stable bool)
	Splice(e Entry, offset, cut int, insert []byte)
	Remove(e Entry)
	// Leaves returns the LeafSize of trees.
	Leaves() (size int)
	// Unique returns a random number that no other call is given.
	Unique() uint64
	// Spend counts work, in bytes that could be copied meanwhile. Past a limit it panics.
	Spend(work int)
}

// What it costs to read a node, and to yield an item.
const nodeWork, itemWork = 1 << 10, 512

// Collection is one of any type, for as long as one command uses it.
type Collection struct {
	entries Entries
	root    Entry
	kind    kv.Type
	key     []byte
	header  header
	// saved is the header as the root has it.
	saved   header
	changed bool
	// items has them all. A sorted set that is not packed has them in index too, by name.
	items, index tree.Tree
	// nodeKey and item are buffers.
	nodeKey, item []byte
}

// The numbers of the nodes that are tops, and of the first other.
const (
	itemsTop tree.Number = iota
	indexTop
	firstNode
)

// Open readies c for the collection in a root, which may be absent. It keeps c's buffers.
func (c *Collection) Open(entries Entries, root Entry, kind kv.Type, key []byte) {
	c.entries, c.root, c.kind, c.key, c.changed, c.nodeKey = entries, root, kind, key, false, c.nodeKey[:0]
	value, _ := entries.Value(root)
	c.header = readHeader(value, kind)
	c.saved = c.header
	c.items.Nodes, c.index.Nodes = (*nodes)(c), (*nodes)(c)
	c.items.Top, c.index.Top, c.index.Uncounted = itemsTop, indexTop, true
	c.items.LeafSize = entries.Leaves()
	c.index.LeafSize = c.items.LeafSize
	c.items.Ranked()
}

// Type returns that with which c was opened.
func (c *Collection) Type() kv.Type { return c.kind }

// Close brings the root up to date, and says what is to become of it.
func (c *Collection) Close() (changed, empty bool) {
	if c.changed && c.header != c.saved {
		var before, after [maxHeaderSize]byte
		old, now := c.saved.append(before[:0], c.kind), c.header.append(after[:0], c.kind)
		from, to := differences(old, now)
		c.item = append(c.item[:0], now[from:to]...)
		c.entries.Splice(c.root, from, to-from+len(old)-len(now), c.item)
		c.saved = c.header
	}
	if c.changed && c.kind != kv.Stream {
		top, _ := c.items.Nodes.Read(itemsTop)
		empty = len(top) == len(tree.Empty)
	}
	if cap(c.item) > keptItem {
		c.item = nil
	}
	c.key = nil
	c.items.Forget()
	c.index.Forget()
	return c.changed, empty
}

// keptItem is the largest buffer that outlives a command.
const keptItem = 4 << 10

// differences returns the part of now that is not as in old.
func differences(old, now []byte) (from, to int) {
	if to = len(now); len(old) == len(now) {
		for from < to && old[from] == now[from] {
			from++
		}
		for from < to && old[to-1] == now[to-1] {
			to--
		}
	}
	return from, to
}

// hashed returns t in the order of its items' names. The seed is drawn before it is needed,
// and is saved only once there is a tree.
func (c *Collection) hashed(t *tree.Tree, name func([]byte) []byte) tree.Hashed {
	if c.header.seed == 0 {
		c.header.seed = c.entries.Unique() | 1
		c.saved.seed = c.header.seed
	}
	return t.Hashed(name, c.header.seed)
}

// yielding returns items, with their work counted.
func (c *Collection) yielding(items iter.Seq[[]byte]) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for item := range items {
			if c.entries.Spend(itemWork + len(item)); !yield(item) {
				return
			}
		}
	}
}

// inParts yields the two parts of each item.
func inParts[A, B any](c *Collection, items iter.Seq[[]byte], parts func([]byte) (A, B)) iter.Seq2[A, B] {
	return func(yield func(A, B) bool) {
		for item := range c.yielding(items) {
			if !yield(parts(item)) {
				return
			}
		}
	}
}

// get is Hashed.Get, with its work counted: one command may look up a long item any number of times.
func (c *Collection) get(t tree.Hashed, name []byte) (item []byte, found bool) {
	item, found = t.Get(name)
	c.entries.Spend(len(name) + len(item))
	return item, found
}

// scan is Hashed.Scan, with its work counted.
func (c *Collection) scan(t tree.Hashed, cursor uint64, count int, yield func([]byte)) uint64 {
	return t.Scan(cursor, count, func(item []byte) {
		c.entries.Spend(itemWork + len(item))
		yield(item)
	})
}
