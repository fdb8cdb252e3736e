package tree

import "bytes"

// Sorted is a tree whose items are in the order of their bytes. Items and keys have at
// least eight.
type Sorted struct{ *Tree }

// Sorted puts t in that order.
func (t *Tree) Sorted() Sorted {
	t.order = order{sorted: true}
	return Sorted{t}
}

// seek sets the path to the first item that is no less than key, and returns its rank.
func (t Sorted) seek(key []byte) (leaf *step, rank int) {
	leaf, rank = t.seekLeaf(key)
	for head := headOf(key); leaf != nil && leaf.at < len(leaf.node); rank++ {
		item, next := leaf.node.item(leaf.at)
		if other := headOf(item); other > head || other == head && bytes.Compare(item, key) >= 0 {
			break
		}
		leaf.at = next
	}
	return leaf, rank
}

// Rank returns the number of items that are less than key.
func (t Sorted) Rank(key []byte) int {
	_, rank := t.seek(key)
	return rank
}

// Add puts in an item that is not there.
func (t Sorted) Add(item []byte) {
	if leaf, _ := t.seek(item); leaf != nil {
		t.put(item, 0)
	}
}

// Delete removes an item, if it is there.
func (t Sorted) Delete(item []byte) {
	if leaf, _ := t.seek(item); leaf != nil && leaf.at < len(leaf.node) {
		if found, _ := leaf.node.item(leaf.at); bytes.Equal(found, item) {
			t.remove(1)
		}
	}
}

// separatorOf returns a short key that is above one item and no more than the next.
func separatorOf(before, after []byte) []byte {
	shared := 0
	for shared < min(len(before), len(after)-1) && before[shared] == after[shared] {
		shared++
	}
	return after[:max(shared+1, headSize)]
}
