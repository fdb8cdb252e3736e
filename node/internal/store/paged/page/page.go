// Package page packs entries into pages, whose bytes are the same in memory, in a
// push and on disk.
package page

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// Never is the Due of a page without deadlines.
const Never = math.MaxInt64

// An entry's slot is where its body ends, its marks and its tag.
const (
	endSize  = 4
	slotSize = endSize + 2
)

// Page is a set of entries with distinct keys. The zero value is empty.
type Page struct {
	// buf has the entries' bodies, then their ends, their marks and their tags.
	// The tags lie together so that one vector instruction tests dozens of them.
	buf []byte
	n   int
	// blocks has the large values, in the order of their entries.
	blocks [][]byte
}

func (p *Page) ends() []byte  { return p.buf[len(p.buf)-slotSize*p.n : len(p.buf)-2*p.n] }
func (p *Page) marks() []byte { return p.buf[len(p.buf)-2*p.n : len(p.buf)-p.n] }
func (p *Page) tags() []byte  { return p.buf[len(p.buf)-p.n:] }

// Len returns the number of entries.
func (p *Page) Len() int { return p.n }

// InlineSize returns the packed size of the entries without their blocks.
func (p *Page) InlineSize() int { return len(p.buf) }

// Size returns the packed size of the entries.
func (p *Page) Size() int {
	size := len(p.buf)
	for _, block := range p.blocks {
		size += len(block)
	}
	return size
}

// Footprint returns the bytes of heap that p points to.
func (p *Page) Footprint() int {
	size := cap(p.buf) + cap(p.blocks)*int(unsafe.Sizeof(p.buf))
	for _, block := range p.blocks {
		size += cap(block)
	}
	return size
}

// Find returns the index of the entry with this key and hash, or -1.
func (p *Page) Find(hash uint64, space kv.Space, key []byte) int {
	tags := p.tags()
	for i := 0; ; i++ {
		skip := bytes.IndexByte(tags[i:], byte(hash))
		if skip < 0 {
			return -1
		}
		i += skip
		if bytes.Equal(p.key(i), key) && p.Space(i) == space {
			return i
		}
	}
}

// Slots returns the bytes that Find searches.
func (p *Page) Slots() []byte { return p.buf[len(p.buf)-slotSize*p.n:] }

// Likeliest returns the bytes that Find would first compare a key with, without reading them.
func (p *Page) Likeliest(hash uint64) []byte {
	i := bytes.IndexByte(p.tags(), byte(hash))
	if i < 0 {
		return nil
	}
	start, end := p.bounds(i)
	return p.buf[start:end]
}

func (p *Page) key(i int) []byte {
	start, end := p.bounds(i)
	key, _, _ := cutField(p.buf[start:end])
	return key
}

// Space returns the key space of entry i.
func (p *Page) Space(i int) kv.Space {
	if p.marks()[i]&hasTraits == 0 {
		return kv.MainSpace
	}
	start, end := p.bounds(i)
	space, _ := Entry{marks: hasTraits, body: p.buf[start:end]}.Key()
	return space
}

// OtherSpaces returns the key space of each entry that is not in the main one.
func (p *Page) OtherSpaces() (spaces []kv.Space) {
	for i, marks := range p.marks() {
		if marks&hasTraits != 0 && p.Space(i) != kv.MainSpace {
			spaces = append(spaces, p.Space(i))
		}
	}
	return spaces
}

// AllHidden reports whether p has entries, and only hidden ones.
func (p *Page) AllHidden() bool {
	for i := range p.n {
		if !p.Space(i).Hidden() {
			return false
		}
	}
	return p.n > 0
}

// At returns entry i, which is valid until p changes.
func (p *Page) At(i int) Entry {
	start, end := p.bounds(i)
	e := Entry{tag: p.tags()[i], marks: p.marks()[i], body: p.buf[start:end]}
	if e.marks&hasBlock != 0 {
		e.block = p.blocks[p.blocksBefore(i)]
	}
	return e
}

// Unpack is At(i).Unpack without the copies.
func (p *Page) Unpack(i int, into *kv.Entry) {
	start, end := p.bounds(i)
	marks := p.marks()[i]
	if unpackBody(marks, p.buf[start:end], into); marks&hasBlock != 0 {
		into.Value = slices.Clip(p.blocks[p.blocksBefore(i)])
	}
}

// TouchEntries reads the first byte of each, so that their cache misses overlap.
func (p *Page) TouchEntries() (sum int) {
	for ends := p.ends(); len(ends) > 0; ends = ends[endSize:] {
		sum += int(p.buf[binary.LittleEndian.Uint32(ends)])
	}
	return sum
}

func (p *Page) bounds(i int) (start, end int) {
	ends := p.ends()
	if i > 0 {
		start = int(binary.LittleEndian.Uint32(ends[endSize*(i-1):]))
	}
	return start, int(binary.LittleEndian.Uint32(ends[endSize*i:]))
}

func (p *Page) blocksBefore(i int) (count int) {
	for _, marks := range p.marks()[:i] {
		if marks&hasBlock != 0 {
			count++
		}
	}
	return count
}

// Deadline returns the deadline of entry i, or Never.
func (p *Page) Deadline(i int) int64 {
	if p.marks()[i]&hasDeadline == 0 {
		return Never
	}
	return p.At(i).Unpack().Deadline
}

// Due returns the earliest deadline in p, or Never.
func (p *Page) Due() int64 {
	due := int64(Never)
	for i, marks := range p.marks() {
		if marks&hasDeadline != 0 {
			due = min(due, p.Deadline(i))
		}
	}
	return due
}

// Heat returns how often entry i has been used of late.
func (p *Page) Heat(i int) int { return int(p.marks()[i] & heatBits) }

// Warm counts a use of entry i.
func (p *Page) Warm(i int) {
	if p.Heat(i) < MaxHeat {
		p.marks()[i]++
	}
}

// Cool halves the heat of every entry.
func (p *Page) Cool() {
	marks := p.marks()
	for i, m := range marks {
		marks[i] = m&^heatBits | m&heatBits>>1
	}
}

// Put copies e into p. It replaces entry i, whose heat it takes over, unless i is -1.
func (p *Page) Put(i int, e Entry, pool *Pool) {
	if i >= 0 {
		old := p.At(i)
		e.marks = e.marks&^heatBits | old.marks&heatBits
		if len(e.body) == len(old.body) && len(e.block) == len(old.block) {
			copy(old.body, e.body)
			copy(old.block, e.block)
			p.marks()[i] = e.marks
			return
		}
	}
	// The new block may be a part of the old one, so it is copied first.
	if e.marks&hasBlock != 0 {
		e.block = pool.clone(e.block)
	}
	if i >= 0 {
		pool.put(p.remove(i))
	}
	p.buf = pool.fit(p.buf, len(p.buf)+slotSize+len(e.body))
	p.add(e)
}

// Delete removes entry i.
func (p *Page) Delete(i int, pool *Pool) {
	pool.put(p.remove(i))
	p.buf = pool.fit(p.buf, len(p.buf))
}

// add appends e, for which buf has the capacity, and takes over its block.
func (p *Page) add(e Entry) {
	ends, marks, tags := p.ends(), p.marks(), p.tags()
	start := len(p.buf) - slotSize*p.n
	p.buf = p.buf[:len(p.buf)+slotSize+len(e.body)]
	last := p.n
	p.n++
	copy(p.tags(), tags)
	copy(p.marks(), marks)
	copy(p.ends(), ends)
	copy(p.buf[start:], e.body)
	p.tags()[last], p.marks()[last] = e.tag, e.marks
	binary.LittleEndian.PutUint32(p.ends()[endSize*last:], uint32(start+len(e.body)))
	if e.marks&hasBlock != 0 {
		p.blocks = append(p.blocks, e.block)
	}
}

// remove takes out entry i, and returns its block if it has one.
func (p *Page) remove(i int) (block []byte) {
	ends, marks, tags := p.ends(), p.marks(), p.tags()
	if marks[i]&hasBlock != 0 {
		b := p.blocksBefore(i)
		block = p.blocks[b]
		p.blocks = slices.Delete(p.blocks, b, b+1)
	}
	start, end := p.bounds(i)
	bodiesEnd := len(p.buf) - slotSize*p.n
	buf := p.buf[:start+copy(p.buf[start:], p.buf[end:bodiesEnd])]
	buf = append(buf, ends[:endSize*i]...)
	for later := ends[endSize*(i+1):]; len(later) > 0; later = later[endSize:] {
		buf = binary.LittleEndian.AppendUint32(buf, binary.LittleEndian.Uint32(later)-uint32(end-start))
	}
	buf = append(append(buf, marks[:i]...), marks[i+1:]...)
	p.buf = append(append(buf, tags[:i]...), tags[i+1:]...)
	p.n--
	return block
}

// Select returns a page of the entries whose index keep accepts. It shares their
// blocks with p, so only one of the two may be changed afterwards.
func (p *Page) Select(keep func(i int) bool, pool *Pool) Page {
	size := 0
	for i := range p.n {
		if keep(i) {
			start, end := p.bounds(i)
			size += slotSize + end - start
		}
	}
	selected := Page{buf: pool.fit(nil, size)}
	for i := range p.n {
		if keep(i) {
			selected.add(p.At(i))
		}
	}
	return selected
}

// Split moves the entries whose index moves accepts to a new page.
func (p *Page) Split(moves func(i int) bool, pool *Pool) Page {
	moved := p.Select(moves, pool)
	kept := p.Select(func(i int) bool { return !moves(i) }, pool)
	pool.put(p.buf)
	*p = kept
	return moved
}

// Absorb moves all entries of other, whose keys p does not have, to p.
func (p *Page) Absorb(other *Page, pool *Pool) {
	p.buf = pool.fit(p.buf, len(p.buf)+len(other.buf))
	ends, marks, tags := p.ends(), p.marks(), p.tags()
	n, start := p.n, len(p.buf)-slotSize*p.n
	p.buf, p.n = p.buf[:len(p.buf)+len(other.buf)], p.n+other.n
	// The slots move up, last part first, before the bodies take their place.
	copy(p.tags()[copy(p.tags(), tags):], other.tags())
	copy(p.marks()[copy(p.marks(), marks):], other.marks())
	copy(p.ends(), ends)
	for i := range other.n {
		_, end := other.bounds(i)
		binary.LittleEndian.PutUint32(p.ends()[endSize*(n+i):], uint32(start+end))
	}
	copy(p.buf[start:], other.buf[:len(other.buf)-slotSize*other.n])
	p.blocks = append(p.blocks, other.blocks...)
	pool.put(other.buf)
	*other = Page{}
}
