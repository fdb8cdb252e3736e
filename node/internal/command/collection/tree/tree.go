// Package tree is a counted B+tree of byte strings, its items, whose nodes are byte strings
// too. It changes a node only by splicing, so that a small change is small to replicate.
//
// A node is its height, in one byte, and then items, each after its length. A leaf has
// height 0. The items of an inner node are [link]s to its children. The top node keeps its
// number however the tree grows, and a tree that is one leaf is only that.
//
// A node may not be at hand. An operation that needs one gives an empty answer and changes
// nothing, but first asks for all the nodes that it can tell it needs.
package tree

import (
	"cmp"
	"encoding/binary"
)

// Malformed is what a tree panics with if its nodes do not fit together.
type Malformed struct{}

// leafSize is the usual LeafSize.
const leafSize = 2 << 10

// Number names a node among those of its collection.
type Number uint64

// Nodes is where a tree's nodes are kept.
type Nodes interface {
	// Read returns a node, or nil if it is not at hand. Unless stable, its bytes last only
	// until it is next spliced.
	Read(n Number) (node []byte, stable bool)
	// Splice replaces so many bytes at an offset of a node that has been read.
	Splice(n Number, offset, cut int, insert []byte)
	// Create keeps the bytes of node.
	Create(node []byte) Number
	Remove(n Number)
}

// Empty is the top node of a tree without items.
var Empty = []byte{0}

// Tree has its items in one of three orders: the caller's, with the methods that take a
// rank; that of their bytes, as [Sorted]; or that of a hash, as [Hashed].
type Tree struct {
	Nodes Nodes
	Top   Number
	// Uncounted spares the upkeep of counts, in a tree that is never asked for a rank.
	Uncounted bool
	// LeafSize, unless 0, is the size past which a leaf is split. An inner node has twice that.
	LeafSize int

	order order
	// path leads from the top to where the tree last sought an item.
	path []step
	// encoded is the item that is being put in, and count a link's new count.
	encoded []byte
	count   [countSize]byte
	// loaded keeps the compiler from leaving out the loads that fetch a node.
	loaded byte
}

// order is how a tree's items are sorted. The zero value leaves that to the caller.
type order struct {
	sorted bool
	// name, unless nil, returns the part of an item that is hashed with seed.
	name func(item []byte) []byte
	seed uint64
}

// step is a place in a node: the offset of an item, or its end.
type step struct {
	number Number
	node   node
	stable bool
	at     int
}

type node []byte

// firstItem is the offset of a node's first item.
const firstItem = 1

func (n node) height() byte { return n[0] }

// limit returns the size past which a node is split.
func (t *Tree) limit(n node) int { return cmp.Or(t.LeafSize, leafSize) << min(n.height(), 1) }

// item returns the item at an offset, and the offset of the next.
func (n node) item(at int) (item []byte, next int) {
	if size := int(n[at]); size < 0x80 {
		next = at + 1 + size
		return n[at+1 : next : next], next
	}
	return n.longItem(at)
}

func (n node) longItem(at int) (item []byte, next int) {
	size, width := binary.Uvarint(n[at:])
	item = n[at+max(width, 1):][:size:size]
	return item, at + max(width, 1) + len(item)
}

// skip returns the offset that is so many items after at, and how many of them were not there.
func (n node) skip(at, items int) (next, short int) {
	for ; items > 0 && at < len(n); items-- {
		_, at = n.item(at)
	}
	return at, items
}

// len returns the number of items in the leaves at and below n.
func (n node) len() (count int) {
	for at, inner := firstItem, n.height() > 0; at < len(n); {
		var item []byte
		if item, at = n.item(at); inner {
			count += link(item).count()
		} else {
			count++
		}
	}
	return count
}

func appendItem(dst, item []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(item))), item...)
}

// link is an item of an inner node: the count of items below a child, a separator, and the
// child's number. No item below sorts before the separator, nor any below the child before
// it at or after it. A node's first separator is never looked at.
type link []byte

const countSize, numberSize = 4, 6

func newLink(count int, child Number, separator []byte) link {
	l := binary.LittleEndian.AppendUint32(make(link, 0, countSize+len(separator)+8), uint32(count))
	return binary.LittleEndian.AppendUint64(append(l, separator...), uint64(child))[:countSize+len(separator)+numberSize]
}

func (l link) count() int { return int(binary.LittleEndian.Uint32(l)) }

func (l link) separator() []byte { return l[countSize : len(l)-numberSize] }

func (l link) child() Number {
	return Number(binary.LittleEndian.Uint64(l[len(l)-8:]) >> (64 - 8*numberSize))
}

func (t *Tree) read(n Number) step {
	bytes, stable := t.Nodes.Read(n)
	return step{number: n, node: bytes, stable: stable, at: firstItem}
}

// below reads the child of a link in parent. Heights only fall, so every descent ends.
func (t *Tree) below(parent node, l link) step {
	s := t.read(l.child())
	if s.node != nil && s.node.height() != parent.height()-1 {
		panic(Malformed{})
	}
	// A search learns where each item lies from the one before, so it would wait for memory
	// line by line. These loads do not depend on each other, and wait together.
	const cacheLine = 64
	var sum byte
	for at := min(len(s.node), 2*leafSize) - 1; at >= 0; at -= cacheLine {
		sum += s.node[at]
	}
	t.loaded = sum
	return s
}

// Len returns the number of items.
func (t *Tree) Len() int { return t.read(t.Top).node.len() }

// Flat reports whether the tree is only its top node.
func (t *Tree) Flat() bool { return t.read(t.Top).node.height() == 0 }

// Forget lets go of the nodes that the tree has last read.
func (t *Tree) Forget() { clear(t.path[:cap(t.path)]) }
