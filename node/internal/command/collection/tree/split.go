package tree

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// A node that would pass its size is divided into pieces. The piece with the most of its
// present bytes stays in it, so that a large item is not written again, and the others
// go to new nodes.

// member is an item of a node that is being split.
type member struct {
	item, encoded []byte
	hash          uint64
	// A member is old if it is in the node already, and stays if it is to be there afterwards.
	old, stays bool
}

// piece is the members of one node after a split, in order.
type piece []*member

func (p piece) size() (all, old int) {
	for _, m := range p {
		if all += len(m.encoded); m.old {
			old += len(m.encoded)
		}
	}
	return all, old
}

func appendMembers(members []member, items node, old bool) []member {
	for at := 0; at < len(items); {
		item, next := items.item(at)
		members, at = append(members, member{item: item, encoded: items[at:next], old: old}), next
	}
	return members
}

// split does replace for a node that would be too large, where end is the offset of the first
// item that is kept. It reports false, having changed nothing, if the node cannot be divided.
func (t *Tree) split(level, end int, items []byte) bool {
	s := t.path[level]
	members := appendMembers(make([]member, 0, t.limit(s.node)/16), s.node[firstItem:s.at], true)
	first := len(members)
	members = appendMembers(appendMembers(members, items, false), s.node[end:], true)
	pieces := t.divide(s.node, t.inOrder(s.node, members), t.growthAt(level, end))
	if len(pieces) == 1 {
		return false
	}
	if level == 0 {
		links := t.spread(s, pieces, nil, t.firstSeparator())
		t.Nodes.Splice(t.Top, 0, len(s.node), append([]byte{s.node.height() + 1}, links...))
		return true
	}
	stay := slices.MaxFunc(pieces, func(a, b piece) int {
		_, inA := a.size()
		_, inB := b.size()
		return inA - inB
	})
	for _, m := range stay {
		m.stays = true
	}
	parent := &t.path[level-1]
	item, _ := t.read(parent.number).node.item(parent.at)
	links := t.spread(s, pieces, stay[0], link(item).separator())
	t.keepStaying(s.number, members, first, end-s.at)
	t.replace(level-1, 1, links)
	return true
}

func (t *Tree) firstSeparator() []byte {
	if t.order.sorted || t.order.name != nil {
		return make([]byte, headSize)
	}
	return nil
}

// inOrder returns all the members as one piece.
func (t *Tree) inOrder(n node, members []member) piece {
	all := make(piece, len(members))
	for i := range members {
		all[i] = &members[i]
	}
	if n.height() == 0 && t.order.name != nil {
		for _, m := range all {
			m.hash = t.order.hash(t.order.name(m.item))
		}
		slices.SortFunc(all, func(a, b *member) int { return cmp.Compare(a.hash, b.hash) })
	}
	return all
}

// growth says where a tree is growing. A queue or a log would leave halves that never fill.
type growth uint8

const (
	anywhere growth = iota
	atStart
	atEnd
)

func (t *Tree) growthAt(level, end int) growth {
	if level == 0 || t.order.name != nil {
		return anywhere
	}
	start, last := t.path[level].at == firstItem, end == len(t.path[level].node)
	for _, s := range t.path[:level] {
		_, next := s.node.item(s.at)
		start, last = start && s.at == firstItem, last && next == len(s.node)
	}
	switch {
	case last:
		return atEnd
	case start:
		return atStart
	}
	return anywhere
}

// divide returns the pieces of p, which are to be nodes like n.
func (t *Tree) divide(n node, p piece, where growth) []piece {
	size, _ := p.size()
	if firstItem+size <= t.limit(n) {
		return []piece{p}
	}
	// With two links on each side a tree stays low, however long its separators are.
	fewest, target := 1+int(min(n.height(), 1)), [...]int{anywhere: size / 2, atStart: 0, atEnd: size}[where]
	hashed := n.height() == 0 && t.order.name != nil
	best, distance, before := 0, size+1, 0
	for i := 1; i <= len(p)-fewest; i++ {
		before += len(p[i-1].encoded)
		if d := max(before-target, target-before); i >= fewest && d < distance && (!hashed || p[i-1].hash != p[i].hash) {
			best, distance = i, d
		}
	}
	if best == 0 {
		return []piece{p}
	}
	return append(t.divide(n, p[:best], anywhere), t.divide(n, p[best:], anywhere)...)
}

// spread makes a node of each piece, but for the one that begins with stay, and returns the
// encoded links to all. The first has the given separator.
func (t *Tree) spread(s step, pieces []piece, stay *member, separator []byte) (links []byte) {
	for i, p := range pieces {
		if i > 0 {
			separator = t.separator(s.node, pieces[i-1], p)
		}
		number, count := s.number, len(p)
		if s.node.height() > 0 {
			count = 0
			for _, m := range p {
				count += link(m.item).count()
			}
		}
		if p[0] != stay {
			size, _ := p.size()
			n := append(make(node, 0, firstItem+size), s.node.height())
			for _, m := range p {
				n = append(n, m.encoded...)
			}
			number = t.Nodes.Create(n)
		}
		links = appendItem(links, newLink(count, number, separator))
	}
	return links
}

func (t *Tree) separator(n node, before, after piece) []byte {
	switch {
	case n.height() > 0:
		return link(after[0].item).separator()
	case t.order.name != nil:
		return binary.BigEndian.AppendUint64(nil, after[0].hash)
	case t.order.sorted:
		return separatorOf(before[len(before)-1].item, after[0].item)
	}
	return nil
}

// keepStaying leaves a node with only the members that stay. It also cuts the bytes that are
// replaced, which lie before the member with index first.
func (t *Tree) keepStaying(n Number, members []member, first, replaced int) {
	at, cut := firstItem, 0
	for i, m := range members {
		if i == first {
			cut += replaced
		}
		switch {
		case m.stays && !m.old:
			t.Nodes.Splice(n, at, cut, m.encoded)
		case m.stays && cut > 0:
			t.Nodes.Splice(n, at, cut, nil)
		case !m.stays && m.old:
			cut += len(m.encoded)
		}
		if m.stays {
			at, cut = at+len(m.encoded), 0
		}
	}
	if first == len(members) {
		cut += replaced
	}
	if cut > 0 {
		t.Nodes.Splice(n, at, cut, nil)
	}
}
