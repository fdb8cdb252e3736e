package page

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// ErrMalformed is the error for bytes that are not an image or a patch.
var ErrMalformed = errors.New("malformed page")

// AppendImage appends p as it travels and is stored: the number of entries, the
// page's bytes, and its blocks.
func (p *Page) AppendImage(dst []byte) []byte {
	dst = appendField(binary.AppendUvarint(dst, uint64(p.n)), p.buf)
	for _, block := range p.blocks {
		dst = appendField(dst, block)
	}
	return dst
}

// ImageSize returns the bytes that AppendImage appends.
func (p *Page) ImageSize() int {
	size := uvarintSize(p.n) + uvarintSize(len(p.buf)) + p.Size()
	for _, block := range p.blocks {
		size += uvarintSize(len(block))
	}
	return size
}

func uvarintSize(n int) int { return (bits.Len(uint(n)|1) + 6) / 7 }

// CutImage returns the page whose image begins src, and what follows. It checks all
// that the methods of Page rely on, but hashes no key. Until Detach the page lies in
// src, and no entry may be put in it or taken out.
func CutImage(src []byte) (p Page, rest []byte, err error) {
	n, width := binary.Uvarint(src)
	if width <= 0 {
		return Page{}, nil, ErrMalformed
	}
	buf, rest, ok := cutField(src[width:])
	if !ok || n > uint64(len(buf)/slotSize) {
		return Page{}, nil, ErrMalformed
	}
	p = Page{buf: buf, n: int(n)}
	bodies, ends, start := p.buf[:len(buf)-slotSize*p.n], p.ends(), 0
	for i, marks := range p.marks() {
		end := int(binary.LittleEndian.Uint32(ends[endSize*i:]))
		if end < start || end > len(bodies) || !wellFormed(marks, bodies[start:end]) {
			return Page{}, nil, ErrMalformed
		}
		if marks&hasBlock != 0 {
			var block []byte
			if block, rest, ok = cutBlock(rest); !ok {
				return Page{}, nil, ErrMalformed
			}
			p.blocks = append(p.blocks, block)
		}
		start = end
	}
	if start != len(bodies) || p.repeatsAKey() {
		return Page{}, nil, ErrMalformed
	}
	return p, rest, nil
}

func (p *Page) repeatsAKey() bool {
	var seen [256]bool
	for i, tag := range p.tags() {
		if seen[tag] && p.Find(uint64(tag), p.Space(i), p.key(i)) != i {
			return true
		}
		seen[tag] = true
	}
	return false
}

// Detach moves p to bytes of its own.
func (p *Page) Detach(pool *Pool) {
	p.buf = pool.clone(p.buf)
	for i, block := range p.blocks {
		p.blocks[i] = pool.clone(block)
	}
}

func cutBlock(src []byte) (block, rest []byte, ok bool) {
	block, rest, ok = cutField(src)
	return block, rest, ok && len(block) > MaxInline && len(block) <= kv.MaxValueSize
}

// Edit is what a patch does with its entry.
type Edit byte

// The edits. Deleted needs no more of the entry than its key and key space.
const (
	Stored Edit = iota + 1
	Deleted
	// spliced is followed by the edits to the entry's value. It needs format 2.
	spliced
)

const patchHeaderSize = 3

// AppendPatch appends one change to a page. Patches follow the page's image on
// disk, so that a small write need not store the whole page again.
func AppendPatch(dst []byte, edit Edit, e Entry) []byte {
	dst = appendField(append(dst, byte(edit), e.tag, e.marks), e.body)
	if e.marks&hasBlock != 0 {
		dst = appendField(dst, e.block)
	}
	return dst
}

// Restore returns the page that an image and the patches after it describe.
func Restore(src []byte, pool *Pool) (Page, error) {
	p, rest, err := CutImage(src)
	p.Detach(pool)
	for err == nil && len(rest) > 0 {
		rest, err = p.patch(rest, pool)
	}
	return p, err
}

func (p *Page) patch(src []byte, pool *Pool) (rest []byte, err error) {
	if len(src) < patchHeaderSize {
		return nil, ErrMalformed
	}
	edit, e := Edit(src[0]), Entry{tag: src[1], marks: src[2]}
	var ok bool
	e.body, rest, ok = cutField(src[patchHeaderSize:])
	if ok && e.marks&hasBlock != 0 {
		e.block, rest, ok = cutBlock(rest)
	}
	if !ok || !wellFormed(e.marks, e.body) {
		return nil, ErrMalformed
	}
	space, key := e.Key()
	switch i := p.Find(uint64(e.tag), space, key); {
	case edit == Stored:
		p.Put(i, e, pool)
	case edit == Deleted && i >= 0:
		p.Delete(i, pool)
	case edit == spliced && i >= 0:
		return p.spliceFrom(rest, i, e, pool)
	default:
		return nil, ErrMalformed
	}
	return rest, nil
}
