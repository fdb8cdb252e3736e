package tree

import (
	"bytes"
	"encoding/binary"
)

// seekRank sets the path to the item of a rank, or to the tree's end. It returns the
// step in the leaf, or nil if a node is not at hand.
func (t *Tree) seekRank(rank int) *step {
	t.path = t.path[:0]
	for s := t.read(t.Top); s.node != nil; {
		if s.node.height() == 0 {
			s.at, _ = s.node.skip(s.at, rank)
			return t.arrive(s)
		}
		item, next := s.node.item(s.at)
		for count := link(item).count(); rank >= count && next < len(s.node); count = link(item).count() {
			rank, s.at = rank-count, next
			item, next = s.node.item(next)
		}
		t.path = append(t.path, s)
		s = t.below(s.node, item)
	}
	return nil
}

// seekLeaf sets the path to the start of the leaf where key belongs. It returns the step in
// that, or nil if a node is not at hand, and the number of items in the leaves before.
func (t *Tree) seekLeaf(key []byte) (leaf *step, before int) {
	t.path = t.path[:0]
	head := headOf(key)
	for s := t.read(t.Top); s.node != nil; {
		if s.node.height() == 0 {
			return t.arrive(s), before
		}
		item, next := s.node.item(s.at)
		for next < len(s.node) {
			following, after := s.node.item(next)
			separator := link(following).separator()
			if other := headOf(separator); other > head || other == head && bytes.Compare(separator, key) > 0 {
				break
			}
			before += link(item).count()
			s.at, item, next = next, following, after
		}
		t.path = append(t.path, s)
		s = t.below(s.node, item)
	}
	return nil, 0
}

func (t *Tree) arrive(leaf step) *step {
	t.path = append(t.path, leaf)
	return &t.path[len(t.path)-1]
}

// headSize is the length of a key's head, which decides most comparisons by itself.
const headSize = 8

// headOf returns the head of a key or a separator, none of which is shorter.
func headOf(key []byte) uint64 { return binary.BigEndian.Uint64(key) }

// lend returns an item of s in bytes that stay as they are.
func (s *step) lend(item []byte) []byte {
	if s.stable {
		return item
	}
	return bytes.Clone(item)
}
