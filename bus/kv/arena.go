package kv

import (
	"bytes"

	"github.com/pushgrid/pushgrid/bus/buffer"
)

// Arena holds the bytes of many results in a few borrowed buffers, which take at
// most a few times what is in them. The zero value is ready to use. With a nil
// Arena each result has bytes of its own.
type Arena struct{ buffers []*buffer.Buffer }

const (
	// An arena's buffers start at leastArena, and double up to mostArena.
	leastArena = 4 << 10
	mostArena  = 1 << 20
	// keptArena is the largest that it keeps over a Reset.
	keptArena = 32 << 10
)

// Clone returns a copy of b that is valid until Reset.
func (a *Arena) Clone(b []byte) []byte {
	if a == nil || len(b) == 0 || len(b) > mostArena/2 {
		return bytes.Clone(b)
	}
	return append(a.Make(len(b))[:0], b...)
}

// Make returns so many bytes of any content, which are valid until Reset.
func (a *Arena) Make(size int) []byte {
	if a == nil || size > mostArena/2 {
		return make([]byte, size)
	}
	var last []byte
	if n := len(a.buffers); n > 0 {
		last = a.buffers[n-1].Bytes
	}
	if len(last)+size >= cap(last) {
		a.buffers = append(a.buffers, buffer.Borrow(min(max(2*cap(last), size, leastArena), mostArena)))
	}
	b := a.buffers[len(a.buffers)-1]
	start, end := len(b.Bytes), len(b.Bytes)+size
	b.Bytes = b.Bytes[:end]
	return b.Bytes[start:end:end]
}

// giveBack takes back the end of what Make returned last.
func (a *Arena) giveBack(end []byte) {
	if a == nil || len(a.buffers) == 0 || len(end) == 0 {
		return
	}
	b := a.buffers[len(a.buffers)-1]
	if last := len(b.Bytes) - 1; last >= 0 && &b.Bytes[last] == &end[len(end)-1] {
		b.Bytes = b.Bytes[:len(b.Bytes)-len(end)]
	}
}

// Reset ends the life of all copies.
func (a *Arena) Reset() {
	kept := 0
	if last := len(a.buffers) - 1; last >= 0 && cap(a.buffers[last].Bytes) <= keptArena {
		b := a.buffers[last]
		b.Bytes, a.buffers[last], a.buffers[0], kept = b.Bytes[:0], a.buffers[0], b, 1
	}
	for _, b := range a.buffers[kept:] {
		b.Return()
	}
	clear(a.buffers[kept:])
	a.buffers = a.buffers[:kept]
}
