// Package buffer lends byte slices, so that whoever is idle need hold none.
package buffer

import (
	"math/bits"
	"sync"
)

// pools has the spare buffers, by the logarithm of their capacity.
var pools [bits.UintSize]sync.Pool

// Buffer is a slice on loan. Bytes may be resliced, but is not to outgrow its capacity.
type Buffer struct{ Bytes []byte }

// Capacity returns the capacity of the buffer that Borrow lends for a positive size.
func Capacity(size int) int { return 1 << class(size) }

func class(size int) int { return bits.Len(uint(size - 1)) }

// Borrow returns an empty buffer with room for a positive number of bytes.
func Borrow(size int) *Buffer {
	if b, ok := pools[class(size)].Get().(*Buffer); ok {
		return b
	}
	return &Buffer{make([]byte, 0, Capacity(size))}
}

// Return ends the loan. A buffer that is never returned is merely garbage.
func (b *Buffer) Return() {
	b.Bytes = b.Bytes[:0]
	pools[class(cap(b.Bytes))].Put(b)
}
