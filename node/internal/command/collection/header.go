package collection

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command/collection/tree"
	"github.com/pushgrid/pushgrid/ring"
)

// header is what a root has before its top node: a byte that says whether there has ever
// been a tree, the first four fields if so, and the marks if it is a stream's. Each number
// takes eight bytes, so that a change to one moves nothing.
type header struct {
	// id is in the keys of the nodes. It is 0 until there is one.
	id uint64
	// seed outlasts the tree, so that a scan's cursor does too.
	seed uint64
	// next is the number of the next new node, and bytes the size of all there are.
	next  tree.Number
	bytes uint64
	marks StreamMarks
}

const (
	numberSize    = 8
	treeSize      = 4 * numberSize
	marksSize     = 5 * numberSize
	maxHeaderSize = 1 + treeSize + marksSize
)

func (h *header) size(kind kv.Type) int {
	size := 1
	if h.id != 0 {
		size += treeSize
	}
	if kind == kv.Stream {
		size += marksSize
	}
	return size
}

func (h *header) append(dst []byte, kind kv.Type) []byte {
	if h.id == 0 {
		dst = append(dst, 0)
	} else {
		dst = appendNumbers(append(dst, 1), h.id, h.seed, uint64(h.next), h.bytes)
	}
	if m := &h.marks; kind == kv.Stream {
		dst = appendNumbers(dst, m.Last.Millis, m.Last.Seq, m.Added, m.MaxDeleted.Millis, m.MaxDeleted.Seq)
	}
	return dst
}

func appendNumbers(dst []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		dst = binary.BigEndian.AppendUint64(dst, n)
	}
	return dst
}

// readHeader returns as much of a header as value has.
func readHeader(value []byte, kind kv.Type) (h header) {
	if len(value) == 0 {
		return h
	}
	rest := value[1:]
	next := func() (n uint64) {
		if len(rest) >= numberSize {
			n, rest = binary.BigEndian.Uint64(rest), rest[numberSize:]
		}
		return n
	}
	if value[0] != 0 {
		h = header{id: next(), seed: next(), next: tree.Number(next()), bytes: next()}
	}
	if kind == kv.Stream {
		h.marks = StreamMarks{Last: ID{next(), next()}, Added: next(), MaxDeleted: ID{next(), next()}}
	}
	return h
}

// TreeSize returns the bytes of the keys and values of the nodes below an entry. It is 0
// for a string, and for a collection that is packed.
func TreeSize(e kv.Entry) int64 {
	if e.Type == kv.String {
		return 0
	}
	return int64(readHeader(e.Value, e.Type).bytes)
}

// Size returns the bytes of an entry's value, as it is stored, with those of its tree.
func Size(e kv.Entry) int64 { return int64(len(e.Value)) + TreeSize(e) }

// A node's key is a hash tag of the root's slot, the collection's id and the node's number.
const prefixSize = len("{..}") + numberSize

func appendPrefix(dst, rootKey []byte, id uint64) []byte {
	tag := tags()[ring.Slot(rootKey)]
	return binary.BigEndian.AppendUint64(append(dst, '{', tag[0], tag[1], '}'), id)
}

// tags has two bytes that hash to each slot.
var tags = sync.OnceValue(func() *[ring.Slots][2]byte {
	var tags [ring.Slots][2]byte
	for n := range 1 << 16 {
		if tag := [2]byte{byte(n >> 8), byte(n)}; !slices.Contains(tag[:], '}') {
			tags[ring.Slot(tag[:])] = tag
		}
	}
	return &tags
})
