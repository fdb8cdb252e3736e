package kv

import (
	"math/bits"

	"github.com/klauspost/compress/s2"
)

// A compressed value is one block of S2, which begins with the length of the plain bytes.
// Zstandard would save a quarter more, but takes over twice as long to write and half as
// long again to read.

// MinCompressed is the length of the shortest value that is compressed. Shorter ones
// shrink less, and are read so quickly that expanding them would take most of the time.
const MinCompressed = 4 << 10

// Compress returns value compressed, in bytes of the arena, or false if that would not
// save a quarter of it.
func Compress(value []byte, arena *Arena) ([]byte, bool) {
	if len(value) < MinCompressed || len(value) > MaxValueSize || looksRandom(value) {
		return nil, false
	}
	room := arena.Make(s2.MaxEncodedLen(len(value)))
	compressed := s2.Encode(room, value)
	if len(compressed) > len(value)-len(value)/4 {
		arena.giveBack(room)
		return nil, false
	}
	arena.giveBack(room[len(compressed):])
	return compressed[:len(compressed):len(compressed)], true
}

// looksRandom spares a value that is encrypted, or compressed already, the attempt. Among
// 256 random bytes 162 differ, give or take 5. Among those of text, under 100 do.
func looksRandom(value []byte) bool {
	const runs, runSize, manyBytes = 8, 32, 140
	var seen [4]uint64
	for run := range runs {
		for _, b := range value[run*(len(value)/runs):][:runSize] {
			seen[b/64] |= 1 << (b % 64)
		}
	}
	distinct := 0
	for _, word := range seen {
		distinct += bits.OnesCount64(word)
	}
	return distinct >= manyBytes
}

// Expand returns the plain bytes of a compressed value, in bytes of the arena, or false
// if it is damaged.
func Expand(compressed []byte, arena *Arena) ([]byte, bool) {
	size, ok := statedSize(compressed)
	if !ok {
		return nil, false
	}
	plain, err := s2.Decode(arena.Make(size), compressed)
	return plain, err == nil
}

// An Expander does what Expand does, perhaps sooner.
type Expander func(compressed []byte, arena *Arena) ([]byte, bool)

// statedSize returns the plain length that a compressed value states, unless no value
// can have it. Nothing is to be allocated for a length that has not passed here.
func statedSize(compressed []byte) (int, bool) {
	size, err := s2.DecodedLen(compressed)
	if err != nil || size > MaxValueSize {
		return 0, false
	}
	return size, true
}

// PlainSize returns the length of a value as users see it.
func PlainSize(value []byte, compressed bool) int {
	if !compressed {
		return len(value)
	}
	size, _ := statedSize(value)
	return size
}

// Expand replaces the compressed values in r with their plain bytes. It reports
// false if that of an entry is damaged, and sets Code if its own is.
func (r *Result) Expand(arena *Arena) (ok bool) { return r.ExpandWith(Expand, arena) }

// ExpandWith is Expand with an expander for r's own value. Its entries do without,
// since a scan reads each once.
func (r *Result) ExpandWith(expander Expander, arena *Arena) (ok bool) {
	if r.Compressed {
		if r.Value, ok = expander(r.Value, arena); !ok {
			r.Value, r.Code = nil, ErrDamaged
		}
		r.Compressed = false
	}
	for i := range r.Entries {
		if e := &r.Entries[i]; e.Compressed {
			if e.Value, ok = Expand(e.Value, arena); !ok {
				return false
			}
			e.Compressed = false
		}
	}
	return true
}

// Compressed reports whether any of ops has a compressed value.
func Compressed(ops []Op) bool {
	for i := range ops {
		if ops[i].Compressed {
			return true
		}
	}
	return false
}
