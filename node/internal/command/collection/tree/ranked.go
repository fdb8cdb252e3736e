package tree

import (
	"iter"
	"slices"
)

// Ranked leaves the order of t to the caller.
func (t *Tree) Ranked() { t.order = order{} }

// At returns the item of a rank.
func (t *Tree) At(rank int) []byte {
	leaf := t.seekRank(rank)
	if leaf == nil || leaf.at == len(leaf.node) {
		return nil
	}
	item, _ := leaf.node.item(leaf.at)
	return leaf.lend(item)
}

// Insert puts an item at a rank, in a tree whose order is the caller's.
func (t *Tree) Insert(rank int, item []byte) {
	if t.seekRank(rank) != nil {
		t.put(item, 0)
	}
}

// Replace is Insert in place of the item of that rank.
func (t *Tree) Replace(rank int, item []byte) {
	if leaf := t.seekRank(rank); leaf != nil && leaf.at < len(leaf.node) {
		t.put(item, 1)
	}
}

// DeleteRange removes the items from one rank up to another.
func (t *Tree) DeleteRange(from, to int) {
	for left, first := to-from, true; left > 0; first = false {
		leaf := t.seekRank(from)
		if leaf == nil || leaf.at == len(leaf.node) {
			t.fetch(from, from+left)
			return
		}
		_, short := leaf.node.skip(leaf.at, left)
		if first && short > 0 && !t.fetch(from, to) {
			return
		}
		t.remove(left - short)
		left = short
	}
}

// fetch reports whether the leaves from one rank up to another are all at hand.
func (t *Tree) fetch(from, to int) bool {
	w := walk{tree: t, leaf: func(*step, int, int) bool { return true }}
	w.visit(t.read(t.Top), from, to)
	return !w.lacking
}

// Range yields the items from one rank up to another.
func (t *Tree) Range(from, to int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		w := walk{tree: t, leaf: func(leaf *step, from, to int) bool {
			at, _ := leaf.node.skip(firstItem, from)
			for ; from < to && at < len(leaf.node); from++ {
				var item []byte
				if item, at = leaf.node.item(at); !yield(leaf.lend(item)) {
					return false
				}
			}
			return true
		}}
		w.visit(t.read(t.Top), from, to)
	}
}

// Backward is Range from its last item to its first.
func (t *Tree) Backward(from, to int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var items [][]byte
		w := walk{tree: t, backward: true, leaf: func(leaf *step, from, to int) bool {
			at, _ := leaf.node.skip(firstItem, from)
			for items = items[:0]; from < to && at < len(leaf.node); from++ {
				var item []byte
				item, at = leaf.node.item(at)
				items = append(items, item)
			}
			for _, item := range slices.Backward(items) {
				if !yield(leaf.lend(item)) {
					return false
				}
			}
			return true
		}}
		w.visit(t.read(t.Top), from, to)
	}
}

// walk goes through the leaves that have a range of ranks.
type walk struct {
	tree     *Tree
	backward bool
	// leaf is given the part of the range that a leaf has, in the leaf's own ranks.
	leaf func(leaf *step, from, to int) bool

	// Once a node is lacking the walk only asks for more, and does not know how far its
	// caller would have gone. So it stops at a multiple of what it has found at hand.
	lacking      bool
	found, asked int
}

// A walk asks for leastAsked nodes, and askedForEach more for each that it has found.
const leastAsked, askedForEach = 4, 16

// branch is a child, with the part of a range that it has.
type branch struct {
	link     link
	from, to int
}

// visit reports whether the walk is to go on.
func (w *walk) visit(s step, from, to int) bool {
	if s.node == nil {
		w.lacking, w.asked = true, w.asked+1
		return w.asked < leastAsked+askedForEach*w.found
	}
	if w.found++; s.node.height() == 0 {
		return w.lacking || from >= to || w.leaf(&s, from, to)
	}
	branches := make([]branch, 0, 4)
	for at := firstItem; at < len(s.node) && to > 0 && from < to; {
		var item []byte
		item, at = s.node.item(at)
		count := link(item).count()
		if from < count {
			branches = append(branches, branch{item, max(from, 0), min(to, count)})
		}
		from, to = from-count, to-count
	}
	if w.backward {
		slices.Reverse(branches)
	}
	for _, b := range branches {
		if !w.visit(w.tree.below(s.node, b.link), b.from, b.to) {
			return false
		}
	}
	return true
}
