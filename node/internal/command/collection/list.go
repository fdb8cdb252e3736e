package collection

import "iter"

// List has elements in a row, which are its items.
type List Collection

// Len returns the number of elements.
func (l *List) Len() int { return l.items.Len() }

// At returns the element of a rank. Unlike a range of one, it allocates nothing.
func (l *List) At(rank int) []byte {
	element := l.items.At(rank)
	l.entries.Spend(len(element))
	return element
}

// Range yields the elements of a range of ranks.
func (l *List) Range(from, to int) iter.Seq[[]byte] {
	return (*Collection)(l).yielding(l.items.Range(from, to))
}

// Backward is Range from its last element to its first.
func (l *List) Backward(from, to int) iter.Seq[[]byte] {
	return (*Collection)(l).yielding(l.items.Backward(from, to))
}

// Insert adds an element at a rank, which may be Len.
func (l *List) Insert(at int, element []byte) { l.items.Insert(at, element) }

// Replace is Insert in place of the element that has the rank.
func (l *List) Replace(at int, element []byte) { l.items.Replace(at, element) }

// Delete removes the elements of a range of ranks.
func (l *List) Delete(from, to int) { l.items.DeleteRange(from, to) }
