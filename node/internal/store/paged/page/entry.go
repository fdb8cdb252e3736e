package page

import (
	"encoding/binary"
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// MaxInline is the size of the largest value that lies in its page. A larger one
// has a block of its own, which stays where it is when the page changes. Pages of a
// few large values would move at most writes, and leave the heap full of holes.
const MaxInline = 512

// MaxHeat is where an entry's count of uses stops.
const MaxHeat = 15

// The bits of an entry's marks.
const (
	heatBits    = MaxHeat
	hasDeadline = 1 << 4
	hasBlock    = 1 << 5
	hasTraits   = 1 << 6
	knownMarks  = heatBits | hasDeadline | hasBlock | hasTraits
)

const deadlineSize = 8

// Entry is a kv.Entry as a page has it. It is a view: it owns none of its bytes.
type Entry struct {
	// tag is a byte of the key's hash, which spares a search most comparisons.
	tag   byte
	marks byte
	// body is the key's length, the key, the traits and the version, the deadline,
	// and the value unless that is in block. Traits and a deadline that are zero are left out.
	body  []byte
	block []byte
}

// Packer packs entries, one at a time, in a buffer that it reuses.
type Packer struct{ body []byte }

// Pack returns e in packed form, valid until the next call. Only a large value is
// not copied, so e may point into the page that the entry is meant for.
func (p *Packer) Pack(hash uint64, e kv.Entry) Entry {
	packed := Entry{tag: byte(hash)}
	body := appendField(p.body[:0], e.Key)
	if e.Traits != (kv.Traits{}) {
		packed.marks |= hasTraits
		body = e.AppendTraits(body)
	}
	body = binary.AppendUvarint(body, e.Version)
	if e.Deadline != 0 {
		packed.marks |= hasDeadline
		body = binary.LittleEndian.AppendUint64(body, uint64(e.Deadline))
	}
	if len(e.Value) > MaxInline {
		packed.marks |= hasBlock
		packed.block = e.Value
	} else {
		body = append(body, e.Value...)
	}
	p.body, packed.body = body, body
	return packed
}

// Size returns the bytes that e adds to a page's Size.
func (e Entry) Size() int { return slotSize + len(e.body) + len(e.block) }

// Key returns the entry's key, and its key space.
func (e Entry) Key() (kv.Space, []byte) {
	key, rest, _ := cutField(e.body)
	traits, _, _ := cutTraits(e.marks, rest)
	return traits.Space, key
}

// Type returns that of the entry's value.
func (e Entry) Type() kv.Type {
	if e.marks&hasTraits == 0 {
		return kv.String
	}
	return e.Unpack().Type
}

// cutTraits takes the traits from what follows the key of an entry with these marks.
func cutTraits(marks byte, src []byte) (traits kv.Traits, rest []byte, ok bool) {
	if marks&hasTraits == 0 || len(src) < kv.TraitsSize {
		return kv.Traits{}, src, marks&hasTraits == 0
	}
	traits, ok = kv.ReadTraits([kv.TraitsSize]byte(src))
	return traits, src[kv.TraitsSize:], ok
}

// Unpack returns the fields of e without copying.
func (e Entry) Unpack() (plain kv.Entry) {
	if unpackBody(e.marks, e.body, &plain); e.marks&hasBlock != 0 {
		plain.Value = slices.Clip(e.block)
	}
	return plain
}

func unpackBody(marks byte, body []byte, into *kv.Entry) {
	var rest []byte
	into.Key, rest, _ = cutField(body)
	into.Traits, rest, _ = cutTraits(marks, rest)
	version, width := binary.Uvarint(rest)
	if into.Version, into.Deadline, rest = version, 0, rest[width:]; marks&hasDeadline != 0 {
		into.Deadline, rest = int64(binary.LittleEndian.Uint64(rest)), rest[deadlineSize:]
	}
	into.Value = slices.Clip(rest) // An append by the caller must not run into the next entry.
}

// wellFormed reports whether Unpack can read an entry with this body and marks.
func wellFormed(marks byte, body []byte) bool {
	key, rest, ok := cutField(body)
	if !ok || len(key) > kv.MaxKeySize || marks&^knownMarks != 0 {
		return false
	}
	_, rest, ok = cutTraits(marks, rest)
	_, width := binary.Uvarint(rest)
	if !ok || width <= 0 {
		return false
	}
	rest = rest[width:]
	if marks&hasDeadline != 0 {
		if len(rest) < deadlineSize || binary.LittleEndian.Uint64(rest) == 0 {
			return false
		}
		rest = rest[deadlineSize:]
	}
	return marks&hasBlock == 0 || len(rest) == 0
}

// appendField appends b, preceded by its length.
func appendField(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

// cutField undoes appendField.
func cutField(src []byte) (field, rest []byte, ok bool) {
	size, width := binary.Uvarint(src)
	if width <= 0 || size > uint64(len(src)-width) {
		return nil, nil, false
	}
	end := width + int(size)
	return src[width:end:end], src[end:], true
}
