package collection

import (
	"iter"

	"github.com/pushgrid/pushgrid/node/internal/command/collection/tree"
)

// Set has distinct members, which are its items.
type Set Collection

func whole(item []byte) []byte { return item }

func (s *Set) byMember() tree.Hashed { return (*Collection)(s).hashed(&s.items, whole) }

// Len returns the number of members.
func (s *Set) Len() int { return s.items.Len() }

// Has reports whether member is one.
func (s *Set) Has(member []byte) bool {
	_, found := (*Collection)(s).get(s.byMember(), member)
	return found
}

// Add adds a member, and reports whether it is new.
func (s *Set) Add(member []byte) bool {
	_, found := s.byMember().Put(member)
	return !found
}

// Fill gives an empty set all its members, which are distinct.
func (s *Set) Fill(members iter.Seq[[]byte]) { s.byMember().Fill((*Collection)(s).yielding(members)) }

// Delete removes a member, and reports whether it was one.
func (s *Set) Delete(member []byte) bool { return s.byMember().Delete(member) }

// Range yields the members of a range of ranks.
func (s *Set) Range(from, to int) iter.Seq[[]byte] {
	return (*Collection)(s).yielding(s.items.Range(from, to))
}

// Scan is as [Hash.Scan].
func (s *Set) Scan(cursor uint64, count int, yield func(member []byte)) (next uint64) {
	return (*Collection)(s).scan(s.byMember(), cursor, count, yield)
}
