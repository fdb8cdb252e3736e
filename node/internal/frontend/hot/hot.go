// Package hot keeps the plain bytes of compressed values that are read often, so
// that a node need not expand them each time.
//
// A value is found by its compressed bytes, which the grid has just returned, and
// not by its key. So nothing here can be stale, and no write need tell the cache.
package hot

import (
	"bytes"
	"sync/atomic"
	"time"

	"github.com/dgraph-io/ristretto/v2"
	"github.com/zeebo/xxh3"

	"github.com/pushgrid/pushgrid/bus/kv"
)

const (
	// The cache takes 1/memoryShare of a node's memory limit, up to maxSize. One value
	// may take 1/valueShare of the cache.
	memoryShare, maxSize, valueShare = 64, 64 << 20, 16
	// life is how long a value stays, so that an idle node holds none.
	life = time.Minute
	// recent is how many values' last expansions are remembered.
	recent = 8192
)

// Cache is safe for concurrent use.
type Cache struct {
	values  *ristretto.Cache[uint64, *value]
	largest int
	// expanded has hashes of values that were expanded lately. Only such a one is
	// offered to Ristretto: the offer takes a copy, which most reads would gain nothing from.
	expanded [recent]atomic.Uint32
}

type value struct{ compressed, plain []byte }

// New returns a cache for a node with this memory limit.
func New(maxMemory int64) (*Cache, error) {
	const countersPerValue = 10 // as Ristretto advises
	size := min(maxMemory/memoryShare, maxSize)
	values, err := ristretto.NewCache(&ristretto.Config[uint64, *value]{
		NumCounters: countersPerValue * max(size/kv.MinCompressed, 1), MaxCost: size, BufferItems: 64,
	})
	return &Cache{values: values, largest: int(size / valueShare)}, err
}

// Close frees the cache. Expand must not be running.
func (c *Cache) Close() error {
	c.values.Close()
	return nil
}

// Expand is a kv.Expander.
func (c *Cache) Expand(compressed []byte, arena *kv.Arena) ([]byte, bool) {
	if kv.PlainSize(compressed, true) > c.largest {
		return kv.Expand(compressed, arena)
	}
	hash := xxh3.Hash(compressed)
	if v, ok := c.values.Get(hash); ok && bytes.Equal(v.compressed, compressed) {
		return arena.Clone(v.plain), true
	}
	plain, ok := kv.Expand(compressed, arena)
	if tag := uint32(hash >> 32); ok && c.expanded[hash%recent].CompareAndSwap(tag, 0) {
		v := &value{bytes.Clone(compressed), bytes.Clone(plain)}
		c.values.SetWithTTL(hash, v, int64(cap(v.compressed)+cap(v.plain)), life)
		c.values.Wait() // What is in Ristretto's queue counts against no limit.
	} else {
		c.expanded[hash%recent].Store(tag)
	}
	return plain, ok
}
