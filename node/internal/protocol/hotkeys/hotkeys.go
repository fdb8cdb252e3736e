// Package hotkeys finds the keys that are used most, at a cost that does not grow with the traffic.
package hotkeys

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/kv"
)

// sampleSize has a key with 1% of the operations come out within a sixth of its count.
const sampleSize = 16 << 10

// Sample keeps a uniform sample of the operations that it is shown, or all while they are few.
type Sample struct {
	seen   uint64
	kept   []operation
	random rand.PCG
}

type operation struct {
	space  kv.Space
	writes bool
	key    []byte
}

// NewSample returns an empty sample.
func NewSample(seed uint64) *Sample {
	return &Sample{kept: make([]operation, 0, sampleSize), random: *rand.NewPCG(seed, 0)}
}

// Add shows s an operation. It does not keep the bytes of key.
func (s *Sample) Add(space kv.Space, key []byte, writes bool) {
	place := s.seen
	if s.seen++; place < sampleSize {
		s.kept = s.kept[:s.seen]
	} else if place = s.random.Uint64() % s.seen; place >= sampleSize {
		return
	}
	op := &s.kept[place]
	*op = operation{space, writes, append(op.key[:0], key[:min(len(key), admin.MaxHotKeySize)]...)}
}

// Heat sums up a sample that took so long, and is shown no more operations.
func (s *Sample) Heat(took time.Duration) *admin.Heat {
	byKey := func(a, b operation) int { return cmp.Or(cmp.Compare(a.space, b.space), bytes.Compare(a.key, b.key)) }
	slices.SortFunc(s.kept, byKey)
	keys, each := []admin.HotKey{}, float64(s.seen)/float64(len(s.kept))
	for i, op := range s.kept {
		if i == 0 || byKey(s.kept[i-1], op) != 0 {
			keys = append(keys, admin.HotKey{Database: op.space, Key: op.key})
		}
		if key := &keys[len(keys)-1]; op.writes {
			key.Writes += each
		} else {
			key.Reads += each
		}
	}
	slices.SortStableFunc(keys, func(a, b admin.HotKey) int { return cmp.Compare(b.Reads+b.Writes, a.Reads+a.Writes) })
	return &admin.Heat{Seconds: took.Seconds(), Operations: s.seen, Keys: keys[:min(len(keys), admin.MaxHotKeys)]}
}
