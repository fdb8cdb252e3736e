package collection

import (
	"encoding/binary"

	"github.com/pushgrid/pushgrid/node/internal/command/collection/tree"
)

// nodes implements tree.Nodes, and keeps the header's account of them.
type nodes Collection

// keyOf returns a node's key, which is valid until its next call.
func (c *nodes) keyOf(n tree.Number) []byte {
	if c.header.id == 0 {
		c.header.id, c.header.next = c.entries.Unique()|1, firstNode
	}
	if len(c.nodeKey) == 0 {
		c.nodeKey = appendPrefix(c.nodeKey, c.key, c.header.id)
	}
	c.nodeKey = binary.AppendUvarint(c.nodeKey[:prefixSize], uint64(n))
	return c.nodeKey
}

func (c *nodes) Read(n tree.Number) (node []byte, stable bool) {
	c.entries.Spend(nodeWork)
	if n == itemsTop {
		if node, stable = c.entries.Value(c.root); node == nil {
			return tree.Empty, true
		}
		return node[c.saved.size(c.kind):], stable
	}
	e, found := c.entries.Open(c.keyOf(n))
	if !found {
		return nil, false
	}
	return c.entries.Value(e)
}

func (c *nodes) Splice(n tree.Number, offset, cut int, insert []byte) {
	c.change()
	if n == itemsTop {
		c.entries.Splice(c.root, c.saved.size(c.kind)+offset, cut, insert)
		return
	}
	e, _ := c.entries.Open(c.keyOf(n))
	c.entries.Splice(e, offset, cut, insert)
	c.header.bytes += uint64(len(insert) - cut)
}

// change comes before any, and makes the root if it is absent.
func (c *nodes) change() {
	if c.changed {
		return
	}
	c.changed = true
	if value, _ := c.entries.Value(c.root); value == nil {
		c.entries.Splice(c.root, 0, 0, append(c.saved.append(make([]byte, 0, maxHeaderSize+1), c.kind), tree.Empty...))
	}
}

func (c *nodes) Create(node []byte) tree.Number {
	n := max(c.header.next, firstNode)
	c.create(n, node)
	c.header.next = n + 1
	return n
}

func (c *nodes) create(n tree.Number, node []byte) {
	c.change()
	key := c.keyOf(n)
	c.entries.Create(key, node)
	c.header.bytes += uint64(len(key) + len(node))
}

func (c *nodes) Remove(n tree.Number) {
	key := c.keyOf(n)
	if e, found := c.entries.Open(key); found {
		c.change()
		node, _ := c.entries.Value(e)
		c.header.bytes -= uint64(len(key) + len(node))
		c.entries.Remove(e)
	}
}
