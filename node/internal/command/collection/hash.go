package collection

import (
	"encoding/binary"
	"iter"

	"github.com/pushgrid/pushgrid/node/internal/command/collection/tree"
)

// Hash maps fields to values. An item is a field, after its length, and then its value.
// While it is packed, its ranks are in the order of insertion.
type Hash Collection

func fieldAndValue(item []byte) (field, value []byte) {
	size, width := uint64(item[0]), 1
	if size >= 0x80 {
		size, width = binary.Uvarint(item)
	}
	return item[width:][:size:size], item[width:][size:]
}

func fieldOf(item []byte) []byte {
	field, _ := fieldAndValue(item)
	return field
}

func (h *Hash) byField() tree.Hashed { return (*Collection)(h).hashed(&h.items, fieldOf) }

// Len returns the number of fields.
func (h *Hash) Len() int { return h.items.Len() }

// Get returns a field's value.
func (h *Hash) Get(field []byte) (value []byte, found bool) {
	item, found := (*Collection)(h).get(h.byField(), field)
	if found {
		_, value = fieldAndValue(item)
	}
	return value, found
}

// Put sets a field, and reports whether it is new.
func (h *Hash) Put(field, value []byte) (added bool) {
	h.item = append(append(binary.AppendUvarint(h.item[:0], uint64(len(field))), field...), value...)
	_, found := h.byField().Put(h.item)
	return !found
}

// Delete removes a field, and reports whether it was there.
func (h *Hash) Delete(field []byte) bool { return h.byField().Delete(field) }

// Range yields the fields of a range of ranks, with their values.
func (h *Hash) Range(from, to int) iter.Seq2[[]byte, []byte] {
	return inParts((*Collection)(h), h.items.Range(from, to), fieldAndValue)
}

// Scan yields about count fields from a cursor on, and returns the next, or 0 at the end.
// A scan that begins at 0 meets every field that is there throughout.
func (h *Hash) Scan(cursor uint64, count int, yield func(field, value []byte)) (next uint64) {
	return (*Collection)(h).scan(h.byField(), cursor, count, func(item []byte) { yield(fieldAndValue(item)) })
}
