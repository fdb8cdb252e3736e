package page

import (
	"bytes"
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// maxPooled is the allocator's largest size class. Above that it hands out heapPages.
const maxPooled, heapPage = 32 << 10, 8 << 10

// Pool recycles buffers. Pages are kept in the allocator's tightest size class, so
// they move often as they grow; without the pool each move would be garbage.
type Pool struct {
	sizes  []int
	spares [][][]byte // by index in sizes
	room   int
	// turn is the class that last gave up a spare to make room.
	turn int
}

// NewPool returns a pool that keeps at most limit bytes.
func NewPool(limit int) *Pool {
	var sizes []int
	for size := 0; size < maxPooled; {
		size = cap(slices.Grow([]byte(nil), size+1))
		sizes = append(sizes, size)
	}
	return &Pool{sizes: sizes, spares: make([][][]byte, len(sizes)), room: limit}
}

// Footprint returns the bytes of heap that a buffer of this size takes.
func (p *Pool) Footprint(size int) int {
	if class, _ := slices.BinarySearch(p.sizes, size); class < len(p.sizes) {
		return p.sizes[class]
	}
	return (size + heapPage - 1) / heapPage * heapPage
}

// fit returns buf, or a copy of it, with capacity for size bytes and little more.
func (p *Pool) fit(buf []byte, size int) []byte {
	if size <= cap(buf) && !p.loose(cap(buf), size) {
		return buf
	}
	moved := p.spare(size)
	if moved == nil {
		moved = slices.Grow(moved, size)
	}
	moved = append(moved, buf...)
	p.put(buf)
	return moved
}

// grow is fit for a buffer that may grow again, and is not to shrink. Above the size
// classes it leaves an eighth to spare, as they do, so that appends move it rarely.
func (p *Pool) grow(buf []byte, size int) []byte {
	if size <= cap(buf) {
		return buf
	}
	if size > maxPooled {
		size = min(size+size/8, kv.MaxValueSize)
	}
	return p.fit(buf, size)
}

// loose reports whether size bytes should move to less than this capacity. The
// margin keeps a page at the edge of a class from moving with every write.
func (p *Pool) loose(capacity, size int) bool {
	if capacity > maxPooled {
		return size < capacity/2
	}
	class, _ := slices.BinarySearch(p.sizes, size+size/32)
	return class < len(p.sizes) && p.sizes[class] < capacity
}

func (p *Pool) clone(b []byte) []byte {
	if spare := p.spare(len(b)); spare != nil {
		return append(spare, b...)
	}
	return bytes.Clone(b) // Unlike make, this does not clear the memory first.
}

// spare returns an empty buffer of the class for size, or nil.
func (p *Pool) spare(size int) []byte {
	class, _ := slices.BinarySearch(p.sizes, size)
	if class == len(p.sizes) {
		return nil
	}
	return p.take(class)
}

func (p *Pool) take(class int) []byte {
	last := len(p.spares[class]) - 1
	if last < 0 {
		return nil
	}
	buf := p.spares[class][last]
	p.spares[class] = slices.Delete(p.spares[class], last, last+1)
	p.room += cap(buf)
	return buf
}

// put offers buf for reuse. The classes make room in turn, so that sizes which are
// no longer asked for do not keep the pool full.
func (p *Pool) put(buf []byte) {
	if cap(buf) == 0 {
		return
	}
	class, exact := slices.BinarySearch(p.sizes, cap(buf))
	if !exact {
		return
	}
	p.spares[class] = append(p.spares[class], buf[:0])
	for p.room -= cap(buf); p.room < 0; p.take(p.turn) {
		p.turn = (p.turn + 1) % len(p.sizes)
	}
}
