package collection

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math"
	"slices"

	"github.com/pushgrid/pushgrid/node/internal/command/collection/tree"
)

// SortedSet has distinct members, in the order of their scores and then of their bytes. An
// item is a score, in bytes that sort as it does, and a member. While the set is packed its
// one leaf serves as the index too.
type SortedSet Collection

const signBit = 1 << 63

func sortable(score float64) uint64 {
	if score >= 0 {
		return math.Float64bits(score) | signBit // That makes -0 the same as 0.
	}
	return ^math.Float64bits(score)
}

func memberAndScore(item []byte) (member []byte, score float64) {
	bits := binary.BigEndian.Uint64(item)
	if bits&signBit == 0 {
		return memberOf(item), math.Float64frombits(^bits)
	}
	return memberOf(item), math.Float64frombits(bits &^ signBit)
}

func memberOf(item []byte) []byte { return item[numberSize:] }

// itemOf returns bytes that are valid until its next call.
func (z *SortedSet) itemOf(score uint64, member []byte) []byte {
	z.item = append(binary.BigEndian.AppendUint64(z.item[:0], score), member...)
	return z.item
}

func (z *SortedSet) byMember(packed bool) tree.Hashed {
	if packed {
		return (*Collection)(z).hashed(&z.items, memberOf)
	}
	return (*Collection)(z).hashed(&z.index, memberOf)
}

// Len returns the number of members.
func (z *SortedSet) Len() int { return z.items.Len() }

// Score returns a member's.
func (z *SortedSet) Score(member []byte) (score float64, found bool) {
	item, found := (*Collection)(z).get(z.byMember(z.items.Flat()), member)
	if found {
		_, score = memberAndScore(item)
	}
	return score, found
}

// Put gives a member a score, which is a number, and reports whether the member is new.
func (z *SortedSet) Put(member []byte, score float64) (added bool) {
	packed, item := z.items.Flat(), z.itemOf(sortable(score), member)
	var old []byte
	var found bool
	if packed {
		old, found = z.byMember(packed).Get(member)
	} else {
		old, found = z.byMember(packed).Put(item)
	}
	if found && bytes.Equal(old, item) {
		return false
	}
	if found {
		z.items.Sorted().Delete(old)
	}
	z.items.Sorted().Add(item)
	z.keepIndex(packed)
	return !found
}

// Fill gives an empty set all its members, which are distinct and come in its order.
func (z *SortedSet) Fill(members iter.Seq2[[]byte, float64]) {
	z.items.Sorted().Fill((*Collection)(z).yielding(func(yield func([]byte) bool) {
		members(func(member []byte, score float64) bool { return yield(z.itemOf(sortable(score), member)) })
	}))
	z.keepIndex(true)
}

// Delete removes a member, and reports whether it was one.
func (z *SortedSet) Delete(member []byte) bool {
	packed := z.items.Flat()
	item, found := z.byMember(packed).Get(member)
	if !found {
		return false
	}
	if !packed {
		z.byMember(packed).Delete(member)
	}
	z.items.Sorted().Delete(item)
	z.keepIndex(packed)
	return true
}

// DeleteRange removes the members of a range of ranks.
func (z *SortedSet) DeleteRange(from, to int) {
	// Making the index anew costs about a quarter as much, for each member, as deleting from it.
	const quarter = 4
	indexed := !z.items.Flat()
	if indexed && to-from > z.Len()/quarter {
		(*Collection)(z).dropIndex()
		indexed = false
	}
	if indexed {
		for member := range z.Range(from, to) {
			z.byMember(false).Delete(member)
		}
	}
	z.items.DeleteRange(from, to)
	z.keepIndex(!indexed)
}

// keepIndex makes or drops the index, if a change has made the set need one or not.
func (z *SortedSet) keepIndex(wasPacked bool) {
	switch packed := z.items.Flat(); {
	case packed && !wasPacked:
		(*Collection)(z).dropIndex()
	case wasPacked && !packed:
		(*nodes)(z).create(indexTop, slices.Clone(tree.Empty))
		z.byMember(packed).Fill(z.items.Range(0, z.Len()))
	}
}

// Rank returns how many members sort before one with this score.
func (z *SortedSet) Rank(member []byte, score float64) int {
	return z.items.Sorted().Rank(z.itemOf(sortable(score), member))
}

// CountBelow returns how many members have a lower score, or with orEqual, none higher.
func (z *SortedSet) CountBelow(score float64, orEqual bool) int {
	bound := sortable(score)
	if orEqual {
		bound++
	}
	return z.items.Sorted().Rank(z.itemOf(bound, nil))
}

// CountBelowMember is CountBelow by the members' bytes, in a set whose scores are all the same.
func (z *SortedSet) CountBelowMember(member []byte, orEqual bool) int {
	for _, score := range z.Range(0, 1) {
		if z.itemOf(sortable(score), member); orEqual {
			z.item = append(z.item, 0)
		}
		return z.items.Sorted().Rank(z.item)
	}
	return 0
}

// Range yields the members of a range of ranks, with their scores.
func (z *SortedSet) Range(from, to int) iter.Seq2[[]byte, float64] {
	return inParts((*Collection)(z), z.items.Range(from, to), memberAndScore)
}

// Backward is Range from its last member to its first.
func (z *SortedSet) Backward(from, to int) iter.Seq2[[]byte, float64] {
	return inParts((*Collection)(z), z.items.Backward(from, to), memberAndScore)
}

// Scan is as [Hash.Scan].
func (z *SortedSet) Scan(cursor uint64, count int, yield func(member []byte, score float64)) (next uint64) {
	return (*Collection)(z).scan(z.byMember(z.items.Flat()), cursor, count, func(item []byte) { yield(memberAndScore(item)) })
}
