package tree

import (
	"bytes"
	"encoding/binary"

	"github.com/zeebo/xxh3"
)

// Hashed is a tree whose items have distinct names. Its leaves are in the order of the
// names' hashes, and the items of one leaf in the order in which they came.
type Hashed struct{ *Tree }

// Hashed puts t in that order. The seed may change only while the tree is Flat.
func (t *Tree) Hashed(name func(item []byte) []byte, seed uint64) Hashed {
	t.order = order{name: name, seed: seed}
	return Hashed{t}
}

// hashBits keeps a cursor exact in a client that reads it as a float.
const hashBits = 52

func (o *order) hash(name []byte) uint64 { return xxh3.HashSeed(name, o.seed) >> (64 - hashBits) }

func (t Hashed) seekHash(hash uint64) *step {
	var key [headSize]byte
	binary.BigEndian.PutUint64(key[:], hash)
	leaf, _ := t.seekLeaf(key[:])
	return leaf
}

// seek sets the path to the item with a name, which it returns, or else to its leaf's end.
func (t Hashed) seek(name []byte) (leaf *step, item []byte, found bool) {
	for leaf = t.seekHash(t.order.hash(name)); leaf != nil && leaf.at < len(leaf.node); {
		item, next := leaf.node.item(leaf.at)
		if len(item) >= len(name) && bytes.Equal(t.order.name(item), name) {
			return leaf, item, true
		}
		leaf.at = next
	}
	return leaf, nil, false
}

// Get returns the item with a name.
func (t Hashed) Get(name []byte) (item []byte, found bool) {
	leaf, item, found := t.seek(name)
	if !found {
		return nil, false
	}
	return leaf.lend(item), true
}

// Put puts in an item in place of any with its name, which it returns.
func (t Hashed) Put(item []byte) (old []byte, found bool) {
	leaf, old, found := t.seek(t.order.name(item))
	switch {
	case found:
		if old = leaf.lend(old); !bytes.Equal(old, item) {
			t.put(item, 1)
		}
	case leaf != nil:
		t.put(item, 0)
	}
	return old, found
}

// Delete removes the item with a name, and reports whether there was one.
func (t Hashed) Delete(name []byte) bool {
	_, _, found := t.seek(name)
	if found {
		t.remove(1)
	}
	return found
}

// Scan yields whole leaves, from the hash in cursor on, until it has yielded count items.
// It returns the cursor with which to go on, or 0 at the end.
func (t Hashed) Scan(cursor uint64, count int, yield func(item []byte)) (next uint64) {
	for more := true; more; more = cursor != 0 && count > 0 {
		leaf := t.seekHash(cursor)
		if leaf == nil {
			t.fetchAfterPath(count)
			return 0
		}
		s, from := *leaf, cursor
		cursor = t.nextSeparator()
		for s.at < len(s.node) {
			var item []byte
			// A flat tree is yielded whole, since its seed need not be that of the cursor.
			if item, s.at = s.node.item(s.at); s.number == t.Top || t.order.hash(t.order.name(item)) >= from {
				yield(s.lend(item))
				count--
			}
		}
	}
	return cursor
}

// nextSeparator returns the lowest hash after the path's leaf, or 0 if that is the last.
func (t Hashed) nextSeparator() uint64 {
	for level := len(t.path) - 2; level >= 0; level-- {
		s := &t.path[level]
		if _, next := s.node.item(s.at); next < len(s.node) {
			following, _ := s.node.item(next)
			return headOf(link(following).separator())
		}
	}
	return 0
}

// fetchAfterPath asks for the siblings of the node that a seek has lacked, as far as
// so many items are likely to reach.
func (t Hashed) fetchAfterPath(items int) {
	const fewestItems = 16
	s := t.path[len(t.path)-1]
	for _, s.at = s.node.item(s.at); s.node.height() == 1 && s.at < len(s.node) && items > fewestItems; items -= fewestItems {
		var item []byte
		item, s.at = s.node.item(s.at)
		t.below(s.node, item)
	}
}
