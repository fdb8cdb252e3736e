package page

import (
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// Splice is a change to an entry that edits its value and replaces the rest.
type Splice struct {
	// head is the entry without its value.
	head  Entry
	edits kv.Splices
}

// PackSplice is Pack for an entry whose value is that of the present one, after edits.
func (p *Packer) PackSplice(hash uint64, e kv.Entry, edits kv.Splices) Splice {
	e.Value = nil
	head := p.Pack(hash, e)
	p.body = slices.Grow(head.body, MaxInline) // A small value is appended to it.
	head.body = p.body
	return Splice{head, edits}
}

// Size returns about the bytes of s as a patch.
func (s Splice) Size() int { return s.head.Size() + len(s.edits) }

// Splice changes entry i, unless the edits do not fit its value. A block is edited
// where it lies, as long as it has the capacity.
func (p *Page) Splice(i int, s Splice, pool *Pool) (fits bool) {
	old, e := p.At(i), s.head
	value := old.block
	if value == nil {
		value = old.Unpack().Value
	}
	size, most, fits := s.edits.Fit(len(value))
	if !fits {
		return false
	}
	if old.block == nil {
		value = append(pool.fit(nil, most), value...)
	} else {
		value = pool.grow(value, most)
	}
	if value = s.edits.Apply(value); size > MaxInline {
		e.marks, e.block = e.marks|hasBlock, pool.fit(value, size)
	} else {
		e.body = append(e.body, value...)
		pool.put(value)
	}
	p.replace(i, e, pool)
	return true
}

// replace puts e in the place of entry i, whose block the caller has taken. It takes over
// the block of e, and the heat of the old entry.
func (p *Page) replace(i int, e Entry, pool *Pool) {
	start, end := p.bounds(i)
	marks := p.marks()[i]
	e.marks = e.marks&^heatBits | marks&heatBits
	if marks&hasBlock != 0 {
		p.blocks[p.blocksBefore(i)] = e.block
	}
	if len(e.body) == end-start && e.marks&hasBlock == marks&hasBlock {
		copy(p.buf[start:], e.body)
		p.marks()[i] = e.marks
		return
	}
	p.remove(i)
	p.buf = pool.fit(p.buf, len(p.buf)+slotSize+len(e.body))
	p.add(e)
}

// AppendPatch is the package's AppendPatch for a splice.
func (s Splice) AppendPatch(dst []byte) []byte {
	return appendField(AppendPatch(dst, spliced, s.head), s.edits)
}

// spliceFrom applies the edits that begin src to entry i, and returns what follows.
func (p *Page) spliceFrom(src []byte, i int, head Entry, pool *Pool) (rest []byte, err error) {
	edits, rest, ok := cutField(src)
	if !ok || len(head.Unpack().Value) > 0 || !p.Splice(i, Splice{head, edits}, pool) {
		return nil, ErrMalformed
	}
	return rest, nil
}
