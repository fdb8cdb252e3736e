package tree

// Visit is given each node below the top, parents first, as far as they are at hand.
func (t *Tree) Visit(visit func(n Number, node []byte)) { t.visitBelow(t.read(t.Top).node, visit) }

func (t *Tree) visitBelow(parent node, visit func(Number, []byte)) {
	for at := firstItem; parent != nil && parent.height() > 0 && at < len(parent); {
		var item []byte
		item, at = parent.item(at)
		if child := t.below(parent, item); child.node != nil {
			visit(child.number, child.lend(child.node))
			t.visitBelow(child.node, visit)
		}
	}
}

// Shed removes up to so many nodes from below the top, and reports whether none is left.
// It keeps no counts, so the tree is fit only to be shed further. A node that is not at
// hand counts as removed.
func (t *Tree) Shed(nodes int) (bare bool) { return t.shed(t.read(t.Top), &nodes) }

func (t *Tree) shed(s step, nodes *int) (bare bool) {
	if s.node == nil || s.node.height() == 0 {
		return true
	}
	for s.at < len(s.node) && *nodes > 0 {
		item, next := s.node.item(s.at)
		child := t.below(s.node, item)
		if !t.shed(child, nodes) || *nodes == 0 {
			break
		}
		if child.node != nil {
			t.Nodes.Remove(child.number)
		}
		s.at, *nodes = next, *nodes-1
	}
	if bare = s.at == len(s.node); s.at > firstItem {
		t.Nodes.Splice(s.number, firstItem, s.at-firstItem, nil)
	}
	return bare
}
