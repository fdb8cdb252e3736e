package paged

import "github.com/dgraph-io/ristretto/v2/z"

const (
	// A filter of filterBits a key, with filterProbes, is wrong about one key in forty.
	filterBits, filterProbes = 8, 4
	// A generation of the filter ends at this many times the entries that the store holds.
	evictedPerEntry = 4
)

// evictedKeys remembers which keys have been evicted lately, in a byte each. At the edge of
// a cache a key is read too rarely to prove itself in one stay, or to be remembered by
// TinyLFU, so one that comes back is given credit for its earlier stay.
type evictedKeys struct {
	young, old *z.Bloom
	// young has count keys, and room for capacity.
	count, capacity int64
}

// newEvictedKeys takes at most so much memory.
func newEvictedKeys(memory int64) evictedKeys {
	capacity := powerOfTwoWithin(min(max(memory/2*8/filterBits, minCounters), maxCounters))
	filter := func() *z.Bloom { return z.NewBloomFilter(float64(capacity*filterBits), filterProbes) }
	return evictedKeys{young: filter(), old: filter(), capacity: capacity}
}

func (g *evictedKeys) used() int64 { return 2 * g.capacity * filterBits / 8 }

func (g *evictedKeys) has(hash uint64) bool { return g.young.Has(hash) || g.old.Has(hash) }

// add notes a key that is evicted from a store with so many entries.
func (g *evictedKeys) add(hash uint64, entries int64) {
	if g.count++; g.count > min(g.capacity, entries*evictedPerEntry) {
		g.young, g.old, g.count = g.old, g.young, 1
		g.young.Clear()
	}
	g.young.Add(hash)
}
