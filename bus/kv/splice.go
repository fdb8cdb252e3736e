package kv

import (
	"encoding/binary"
	"iter"
	"slices"
)

// Splices is an encoded list of edits to a value, which are applied in order. Nil is the
// empty list, and two lists end to end are one.
type Splices []byte

// Splice is one edit: it cuts so many bytes at Offset, and puts Insert there. An Offset
// past the end pads the value with zeros.
type Splice struct {
	Offset, Cut int
	Insert      []byte
}

// Add appends an edit, and a copy of insert.
func (s Splices) Add(offset, cut int, insert []byte) Splices {
	s = binary.AppendUvarint(binary.AppendUvarint(s, uint64(offset)), uint64(cut))
	return append(binary.AppendUvarint(s, uint64(len(insert))), insert...)
}

// next takes the first edit off s, unless it is malformed.
func (s Splices) next() (first Splice, rest Splices, ok bool) {
	var numbers [3]int
	for i := range numbers {
		number, n := binary.Uvarint(s)
		if n <= 0 || number > MaxValueSize {
			return Splice{}, nil, false
		}
		numbers[i], s = int(number), s[n:]
	}
	if numbers[2] > len(s) {
		return Splice{}, nil, false
	}
	return Splice{Offset: numbers[0], Cut: numbers[1], Insert: s[:numbers[2]]}, s[numbers[2]:], true
}

// All yields the edits, up to the first that is malformed.
func (s Splices) All() iter.Seq[Splice] {
	return func(yield func(Splice) bool) {
		for edit, rest, ok := s.next(); ok && yield(edit); {
			edit, rest, ok = rest.next()
		}
	}
}

// Fit returns the length that a value of so many bytes has after the edits, and the
// most that it has on the way. It reports false if an edit is malformed, cuts bytes
// that are not there or makes the value longer than MaxValueSize.
func (s Splices) Fit(size int) (after, most int, ok bool) {
	for most = size; len(s) > 0; most = max(most, size) {
		var edit Splice
		if edit, s, ok = s.next(); !ok || edit.Cut > max(size-edit.Offset, 0) {
			return 0, 0, false
		}
		size = max(size, edit.Offset) - edit.Cut + len(edit.Insert)
	}
	return size, most, most <= MaxValueSize
}

// Apply edits value, which s must Fit. Like append, it works in place while value has
// the capacity.
func (s Splices) Apply(value []byte) []byte {
	for edit := range s.All() {
		value = edit.Apply(value)
	}
	return value
}

// Apply is Splices.Apply for one edit.
func (e Splice) Apply(value []byte) []byte {
	if short := e.Offset - len(value); short > 0 {
		value = append(value, make([]byte, short)...)
	}
	if e.Cut == len(e.Insert) {
		copy(value[e.Offset:], e.Insert)
		return value
	}
	return slices.Replace(value, e.Offset, e.Offset+e.Cut, e.Insert...)
}
