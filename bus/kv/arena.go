package kv

import "bytes"

// Arena holds the bytes of many results in one buffer, which it uses again after
// Reset. The zero value is ready to use. With a nil Arena each has bytes of its own.
type Arena struct{ buf []byte }

const (
	// An arena starts at leastArena, and doubles up to mostArena.
	leastArena = 4 << 10
	mostArena  = 1 << 20
)

// Clone returns a copy of b that is valid until Reset.
func (a *Arena) Clone(b []byte) []byte {
	if a == nil || b == nil || len(b) > mostArena/2 {
		return bytes.Clone(b)
	}
	if len(a.buf)+len(b) >= cap(a.buf) {
		a.buf = make([]byte, 0, min(max(2*cap(a.buf), 2*len(b), leastArena), mostArena))
	}
	start := len(a.buf)
	a.buf = append(a.buf, b...)
	return a.buf[start:len(a.buf):len(a.buf)]
}

// Reset ends the life of all copies.
func (a *Arena) Reset() { a.buf = a.buf[:0] }
