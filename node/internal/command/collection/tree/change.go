package tree

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// put puts an item at the end of the path, in place of so many.
func (t *Tree) put(item []byte, replaces int) {
	t.encoded = appendItem(t.encoded[:0], item)
	t.recount(1 - replaces)
	t.replace(len(t.path)-1, replaces, t.encoded)
	if cap(t.encoded) > leafSize {
		t.encoded = nil
	}
}

// remove removes so many items at the end of the path.
func (t *Tree) remove(items int) {
	t.recount(-items)
	t.replace(len(t.path)-1, items, nil)
}

// recount adds to the counts along the path, which moves no item.
func (t *Tree) recount(added int) {
	if added == 0 || t.Uncounted {
		return
	}
	for _, s := range t.path[:len(t.path)-1] {
		item, next := s.node.item(s.at)
		binary.LittleEndian.PutUint32(t.count[:], uint32(link(item).count()+added))
		t.Nodes.Splice(s.number, next-len(item), countSize, t.count[:])
	}
}

// replace puts encoded items in place of so many at a level of the path, and then gives
// the node and those above it their proper sizes.
func (t *Tree) replace(level, remove int, items []byte) {
	s := &t.path[level]
	if level < len(t.path)-1 {
		s.node = t.read(s.number).node // Its counts may have changed.
	}
	end, _ := s.node.skip(s.at, remove)
	before := len(s.node)
	size, limit := before-(end-s.at)+len(items), t.limit(s.node)
	switch {
	case size > limit && t.split(level, end, items):
	case size == firstItem && level > 0:
		t.Nodes.Remove(s.number)
		t.replace(level-1, 1, nil)
	case size == firstItem:
		t.Nodes.Splice(s.number, 0, before, Empty)
	default:
		t.splice(s, end, items)
		// Looking at a neighbour costs a read, so a node does that only each time that it halves.
		if level > 0 && size < limit/4 && bits.Len(uint(size)) < bits.Len(uint(before)) {
			t.merge(level)
		} else if level == 0 && size < before {
			t.lower()
		}
	}
}

// splice puts items in place of the bytes of s up to an offset, leaving out a start that
// they have in common, such as the name of an item whose value changes.
func (t *Tree) splice(s *step, end int, items []byte) {
	at := s.at
	for at < end && len(items) > 0 && s.node[at] == items[0] {
		at, items = at+1, items[1:]
	}
	t.Nodes.Splice(s.number, at, end-at, items)
}

// merge joins the node at a level of the path to a neighbour, if together they leave room.
func (t *Tree) merge(level int) {
	parent := &t.path[level-1]
	parent.node = t.read(parent.number).node
	at := parent.at
	if _, next := parent.node.item(at); next == len(parent.node) {
		at = parent.node.before(at)
	}
	if at == 0 {
		return
	}
	first, next := parent.node.item(at)
	second, _ := parent.node.item(next)
	left, right := t.below(parent.node, first), t.below(parent.node, second)
	if left.node == nil || right.node == nil || len(left.node)+len(right.node) > t.limit(left.node)*3/4 {
		return
	}
	moved := []byte(right.node[firstItem:])
	if right.node.height() > 0 { // Its first separator is about to be looked at.
		item, rest := right.node.item(firstItem)
		moved = append(appendItem(nil, newLink(link(item).count(), link(item).child(), link(second).separator())), right.node[rest:]...)
	}
	joined := newLink(link(first).count()+link(second).count(), left.number, link(first).separator())
	t.Nodes.Splice(left.number, len(left.node), 0, moved)
	t.Nodes.Remove(right.number)
	parent.at = at
	t.replace(level-1, 2, appendItem(nil, joined))
}

// before returns the offset of the item before that at an offset, or 0 if there is none.
func (n node) before(offset int) (at int) {
	for next := firstItem; next < offset; _, next = n.item(next) {
		at = next
	}
	return at
}

// lower puts an only child in the place of the top.
func (t *Tree) lower() {
	for top := t.read(t.Top).node; top.height() > 0; top = t.read(t.Top).node {
		item, next := top.item(firstItem)
		if next < len(top) {
			return
		}
		child := t.below(top, item)
		if child.node == nil {
			return
		}
		t.Nodes.Splice(t.Top, 0, len(top), slices.Clone(child.node))
		t.Nodes.Remove(child.number)
	}
}
