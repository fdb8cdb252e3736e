package page

import (
	"bytes"
	"encoding/binary"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// Slots and the keys' common prefix are a fair part of a page of small entries. Its
// slim form leaves them out, and costs both ends a pass over the entries.
//
// The form is the number of entries, the page's size, and the prefix. Each entry
// follows as the length of the rest of its key, twice the length of the rest of its
// body plus 1 if marks follow, any marks, and those two rests.

const (
	// A page is small enough for its slim form if its entries average under slimEntry.
	slimEntry = 128
	maxSlim   = 64 << 10
)

// Slims reports whether p has a slim form.
func (p *Page) Slims() bool {
	return len(p.blocks) == 0 && len(p.buf) < min(p.n*slimEntry, maxSlim)
}

// AppendSlim appends the slim form of p, which must have one.
func (p *Page) AppendSlim(dst []byte) []byte {
	prefix := p.key(0)
	for i := 1; i < p.n && len(prefix) > 0; i++ {
		for key := p.key(i); !bytes.HasPrefix(key, prefix); {
			prefix = prefix[:len(prefix)-1]
		}
	}
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(p.n)), uint64(len(p.buf)))
	dst = appendField(dst, prefix)
	for i, marks := range p.marks() {
		start, end := p.bounds(i)
		key, rest, _ := cutField(p.buf[start:end])
		suffix := len(key) - len(prefix)
		dst = binary.AppendUvarint(dst, uint64(suffix))
		if marks == 0 {
			dst = binary.AppendUvarint(dst, uint64(2*len(rest)))
		} else {
			dst = append(binary.AppendUvarint(dst, uint64(2*len(rest)+1)), marks)
		}
		dst = append(dst, p.buf[end-len(rest)-suffix:end]...)
	}
	return dst
}

// CutSlim builds the page whose slim form begins src, and returns what follows.
func CutSlim(src []byte, hash func(kv.Space, []byte) uint64, pool *Pool) (p Page, rest []byte, err error) {
	n, src := cutNumber(src, maxSlim/slotSize)
	size, src := cutNumber(src, maxSlim)
	prefix, src, ok := cutField(src)
	if !ok || n <= 0 || size < n*slotSize {
		return Page{}, nil, ErrMalformed
	}
	p = Page{buf: pool.fit(nil, size)[:size], n: n}
	bodies, ends, marks, tags := p.buf[:0:size-n*slotSize], p.ends(), p.marks(), p.tags()
	for i := range n {
		var suffix, tail int
		suffix, src = cutNumber(src, kv.MaxKeySize)
		tail, src = cutNumber(src, 2*maxSlim)
		if marks[i] = 0; tail&1 != 0 && len(src) > 0 {
			marks[i], src = src[0], src[1:]
		}
		keySize, sent := len(prefix)+suffix, suffix+tail/2
		if suffix < 0 || tail < 0 || sent > len(src) || uvarintSize(keySize)+len(prefix)+sent > cap(bodies)-len(bodies) {
			return Page{}, nil, ErrMalformed
		}
		start := len(bodies)
		bodies = append(append(binary.AppendUvarint(bodies, uint64(keySize)), prefix...), src[:sent]...)
		if marks[i]&hasBlock != 0 || !wellFormed(marks[i], bodies[start:]) {
			return Page{}, nil, ErrMalformed
		}
		tags[i], src = byte(hash(Entry{marks: marks[i], body: bodies[start:]}.Key())), src[sent:]
		binary.LittleEndian.PutUint32(ends[endSize*i:], uint32(len(bodies)))
	}
	if len(bodies) < cap(bodies) || p.repeatsAKey() {
		return Page{}, nil, ErrMalformed
	}
	return p, src, nil
}

// cutNumber returns -1 and no rest if src does not begin with a number up to limit.
func cutNumber(src []byte, limit uint64) (n int, rest []byte) {
	number, width := binary.Uvarint(src)
	if width <= 0 || number > limit {
		return -1, nil
	}
	return int(number), src[width:]
}
