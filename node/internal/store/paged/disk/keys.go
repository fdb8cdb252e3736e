package disk

import (
	"encoding/binary"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// Copy names a copy on disk.
type Copy struct {
	Segment int
	// Serial differs between all copies that a store has at one time.
	Serial uint64
}

// Extent is the catalogue's line about a page.
type Extent struct {
	// Start is the page's first position, and Count the number of its entries.
	Start, Count uint32
	// Size is their packed size, Due their earliest deadline, and Patched the
	// bytes of patches that follow the page's image.
	Size, Due, Patched int64
	// OtherSpaces has the key space of each entry that is not in the main one, so
	// that they can be counted without reading the page.
	OtherSpaces []kv.Space
}

// extentValueSize is that of the numbers in an Extent but Start, which is in the key.
const extentValueSize = 4 + 3*8

func (x Extent) appendValue(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint32(dst, x.Count)
	for _, field := range [...]int64{x.Size, x.Due, x.Patched} {
		dst = binary.BigEndian.AppendUint64(dst, uint64(field))
	}
	for _, s := range x.OtherSpaces {
		dst = append(dst, byte(s))
	}
	return dst
}

func parseExtent(start uint64, value []byte) (Extent, bool) {
	if len(value) < extentValueSize {
		return Extent{}, false
	}
	field := func(i int) int64 { return int64(binary.BigEndian.Uint64(value[4+8*i:])) }
	x := Extent{Start: uint32(start), Count: binary.BigEndian.Uint32(value), Size: field(0), Due: field(1), Patched: field(2)}
	for _, s := range value[extentValueSize:] {
		x.OtherSpaces = append(x.OtherSpaces, kv.Space(s))
	}
	return x, len(x.OtherSpaces) <= int(x.Count)
}

// space is the first byte of a key. Extents and notes lie apart from pages, so that
// reading them at the start reads no values.
type space byte

const (
	extents space = 'f'
	notes   space = 'n'
	pages   space = 'p'
)

// The keys that belong to no copy.
const (
	idKey    = "/id"
	gridKey  = "/grid"
	stateKey = "/state"
	syncsKey = "/syncs"
)

// key is a space, a segment, a serial, and a position or a note's id.
type key [1 + 4 + 8 + 8]byte

func (s space) key(c Copy, item uint64) (k key) {
	k[0] = byte(s)
	binary.BigEndian.PutUint32(k[1:], uint32(c.Segment))
	binary.BigEndian.PutUint64(k[5:], c.Serial)
	binary.BigEndian.PutUint64(k[13:], item)
	return k
}

// span returns the first key of c in s, and the key after its last.
func (s space) span(c Copy) (from, to []byte) {
	first, next := s.key(c, 0), s.key(Copy{c.Segment, c.Serial + 1}, 0)
	return first[:], next[:]
}

func parseKey(k []byte) (c Copy, item uint64, ok bool) {
	if len(k) != len(key{}) {
		return Copy{}, 0, false
	}
	c = Copy{int(binary.BigEndian.Uint32(k[1:])), binary.BigEndian.Uint64(k[5:])}
	return c, binary.BigEndian.Uint64(k[13:]), true
}
