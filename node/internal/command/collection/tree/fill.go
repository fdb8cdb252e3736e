package tree

import "iter"

// Fill gives an empty tree all its items at once, which is several times as fast as one by one.
// They come in the tree's order, or if that is a hash's, in any.
func (t *Tree) Fill(items iter.Seq[[]byte]) {
	var encoded []byte
	for item := range items {
		encoded = appendItem(encoded, item)
	}
	if len(encoded) == 0 || t.seekRank(0) == nil {
		return
	}
	t.replace(0, 0, encoded)
	for more := true; more; { // The top has a link to every node of the level below.
		t.path = append(t.path[:0], t.read(t.Top))
		top := t.path[0].node
		more = len(top) > t.limit(top) && t.split(0, firstItem, nil)
	}
}
