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
		var item []byte
		for next := 0; ; s.at, before = next, before+link(item).count() {
			s.at, before = s.node.passShortLinks(s.at, head, before)
			if item, next = s.node.item(s.at); next == len(s.node) {
				break
			}
			if following, _ := s.node.item(next); bytes.Compare(link(following).separator(), key) > 0 {
				break
			}
		}
		t.path = append(t.path, s)
		s = t.below(s.node, item)
	}
	return nil, 0
}

// shortLink is the size of a link whose separator is only a head, with its length.
const shortLink = 1 + countSize + headSize + numberSize

// passShortLinks does most of a search, since nearly all links are short and so lie at known
// offsets. It passes those whose next is below head, and adds their counts to before.
func (n node) passShortLinks(at int, head uint64, before int) (int, int) {
	for ; at+2*shortLink <= len(n); at += shortLink {
		pair := n[at : at+2*shortLink]
		if pair[0] != shortLink-1 || pair[shortLink] != shortLink-1 || headOf(pair[shortLink+1+countSize:]) >= head {
			break
		}
		before += link(pair[1:]).count()
	}
	return at, before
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
