// Package dataset generates keys and values for the demo, the tests and the benchmark.
// A value follows from its key's number, so it can be checked without being kept.
package dataset

import (
	"encoding/binary"
	"math/rand/v2"
	"strconv"
	"sync"

	"github.com/zeebo/xxh3"
)

// Set is a run of numbered keys.
type Set struct {
	Prefix          string
	Keys, ValueSize int
	// Edition gives the same keys other values.
	Edition int
	// Corpus is what the values are cut from. Nil means noise, which does not compress.
	Corpus Corpus
}

// Corpus is bytes of one or more kinds. The keys take turns at the kinds.
type Corpus [][]byte

// Key returns the name of the i-th key: the prefix, a colon and at least eight digits.
func (s Set) Key(i int) string { return string(s.AppendKey(nil, i)) }

// AppendKey appends the name of the i-th key.
func (s Set) AppendKey(dst []byte, i int) []byte {
	dst = append(append(dst, s.Prefix...), ':')
	for place := 10_000_000; place > max(i, 1); place /= 10 {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, int64(i), 10)
}

// Value returns the value of the i-th key. Its bytes are shared, and must not be changed.
func (s Set) Value(i int) []byte {
	var seed [32]byte
	binary.LittleEndian.PutUint64(seed[:], uint64(i))
	binary.LittleEndian.PutUint64(seed[8:], uint64(s.Edition))
	binary.LittleEndian.PutUint64(seed[16:], xxh3.HashString(s.Prefix))
	switch point := xxh3.Hash(seed[:]); {
	case s.Corpus != nil:
		return cut(s.Corpus[i%len(s.Corpus)], point, s.ValueSize)
	case s.ValueSize <= sharedNoiseSize/8:
		return cut(sharedNoise(), point, s.ValueSize)
	default: // Pieces of this size would overlap too often, or repeat.
		return noise(seed, s.ValueSize)
	}
}

// cut returns a piece of source that an arbitrary number chooses. It goes round a
// source that is too short.
func cut(source []byte, point uint64, size int) []byte {
	if size < len(source) {
		start := int(point % uint64(len(source)-size))
		return source[start : start+size : start+size]
	}
	piece := make([]byte, size)
	for n := copy(piece, source[point%uint64(len(source)):]); n < size; {
		n += copy(piece[n:], source)
	}
	return piece
}

const sharedNoiseSize = 8 << 20

var sharedNoise = sync.OnceValue(func() []byte { return noise([32]byte{}, sharedNoiseSize) })

func noise(seed [32]byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8(seed).Read(data) // It never fails.
	return data
}
