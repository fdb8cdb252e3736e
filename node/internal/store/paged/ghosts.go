package paged

import "github.com/dgraph-io/ristretto/v2/z"

const (
	// A filter of ghostBits a key, with ghostProbes, is wrong about one key in forty.
	ghostBits, ghostProbes = 8, 4
	// A generation of ghosts ends at this many times the entries that the store holds.
	ghostsPerEntry = 4
)

// ghosts remembers which keys have been evicted lately, in a byte each. At the edge of
// a cache a key is read too rarely to prove itself in one stay, or to be remembered by
// TinyLFU, so one that comes back is given credit for its earlier stay.
type ghosts struct {
	young, old *z.Bloom
	// young has count keys, and room for capacity.
	count, capacity int64
}

// newGhosts takes at most so much memory.
func newGhosts(memory int64) ghosts {
	capacity := powerOfTwoWithin(min(max(memory/2*8/ghostBits, minCounters), maxCounters))
	filter := func() *z.Bloom { return z.NewBloomFilter(float64(capacity*ghostBits), ghostProbes) }
	return ghosts{young: filter(), old: filter(), capacity: capacity}
}

func (g *ghosts) used() int64 { return 2 * g.capacity * ghostBits / 8 }

func (g *ghosts) has(hash uint64) bool { return g.young.Has(hash) || g.old.Has(hash) }

// add notes a key that is evicted from a store with so many entries.
func (g *ghosts) add(hash uint64, entries int64) {
	if g.count++; g.count > min(g.capacity, entries*ghostsPerEntry) {
		g.young, g.old, g.count = g.old, g.young, 1
		g.young.Clear()
	}
	g.young.Add(hash)
}
