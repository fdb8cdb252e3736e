package paged

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/dgraph-io/ristretto/v2"
	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/store"
)

// lookAside uses a store as a cache: it puts what it misses, and makes room as a
// head does.
type lookAside struct {
	store  *Store
	copies []store.Copy
	value  []byte
}

func newLookAside(s *Store, valueSize int) *lookAside {
	return &lookAside{s, create(s, 32), make([]byte, valueSize)}
}

func (l *lookAside) read(i int, key []byte) (hit bool) {
	c := l.copies[i%len(l.copies)]
	if _, hit = c.Get(kv.MainSpace, key); !hit {
		c.Put(kv.Entry{Key: key, Value: l.value, Version: 1})
		for l.store.Room() < 0 {
			for _, n := range nominees(l.store, 8*kib-l.store.Room(), everyCopy) {
				n.copy.Delete(kv.MainSpace, n.key)
			}
		}
	}
	return hit
}

type nominee struct {
	copy store.Copy
	key  []byte
}

func nominees(s *Store, size int64, eligible copiesThat) (all []nominee) {
	s.Nominate(size, eligible, func(c store.Copy, e kv.Entry) { all = append(all, nominee{c, bytes.Clone(e.Key)}) })
	return all
}

func TestNominate(t *testing.T) {
	const entries, valueSize = 4000, 200
	for name, s := range map[string]*Store{
		"memory": evicting(t, 64*mib),
		"disk":   start(t, Config{MaxMemory: 64 * mib, Dir: testDir}, vfs.NewMem(), true),
	} {
		copies := create(s, 4)
		fill(t, s, entries, valueSize, copies...)
		entrySize := copies[0].Bytes() / int64(copies[0].Len())

		t.Run(name+" yields about what is asked for, and removes nothing", func(t *testing.T) {
			for _, count := range []int64{1, 10, 500, 3000} {
				all := nominees(s, count*entrySize, everyCopy)
				require.InDelta(t, count, len(all), 3+float64(count)/20)
				require.NotEmpty(t, all)
				require.Len(t, contents(t, all[0].copy), entries/len(copies))
			}
		})
		t.Run(name+" yields each key of the eligible copies at most once", func(t *testing.T) {
			got := model{}
			for _, n := range nominees(s, math.MaxInt64, func(c store.Copy) bool { return c == copies[2] }) {
				require.Same(t, copies[2], n.copy)
				require.NotContains(t, got, string(n.key))
				got[string(n.key)] = entry{}
			}
			require.Len(t, got, copies[2].Len())
			require.Empty(t, nominees(s, mib, func(store.Copy) bool { return false }))
		})
		t.Run(name+" parts hot keys from the cold ones in their pages", func(t *testing.T) {
			const hotEvery = 7
			for i := 0; i < entries; i += hotEvery {
				copies[i%len(copies)].Get(kv.MainSpace, keyOf(i))
			}
			for left := entries; left > entries/4; {
				for _, n := range nominees(s, 4*kib, everyCopy) {
					n.copy.Delete(kv.MainSpace, n.key)
					left--
				}
			}
			for i := 0; i < entries; i += hotEvery {
				_, ok := copies[i%len(copies)].Get(kv.MainSpace, keyOf(i))
				require.True(t, ok, "hot key %d fell", i)
			}
		})
	}
}

func TestFormerlyHotKeysGiveWay(t *testing.T) {
	needsReadCounts(t)
	const hot = 1500 // Two such sets do not fit.
	l := newLookAside(evicting(t, 600*kib), 256)
	var hits int
	for _, first := range []int{0, hot} {
		next := randomKeys(hot)
		for range 150 {
			hits = 0
			for range hot {
				if i, _ := next(); l.read(first+i, keyOf(first+i)) {
					hits++
				}
			}
		}
	}
	require.Greater(t, hits, hot*9/10)
}

// zipf returns reads of keys whose popularity falls as 1/rank^0.99. With scans,
// every third run of reads is of keys that are never read again.
func zipf(keys, reads int, scans bool) []int {
	weights, sum := make([]float64, keys), 0.0
	for i := range weights {
		sum += math.Pow(float64(i+1), -0.99)
		weights[i] = sum
	}
	random, trace := rand.New(rand.NewPCG(7, 7)), make([]int, reads)
	for i := range trace {
		if trace[i], _ = slices.BinarySearch(weights, random.Float64()*sum); scans && i/(reads/18)%3 == 1 {
			trace[i] = keys + i
		}
	}
	return trace
}

// hitRatio is that of the second half of a trace.
func hitRatio(trace []int, read func(i int, key []byte) bool) float64 {
	hits := 0
	for n, i := range trace {
		if read(i, keyOf(i)) && n >= len(trace)/2 {
			hits++
		}
		if n%64 == 0 {
			runtime.Gosched() // Ristretto discards reads that its policy has no time for.
		}
	}
	return float64(hits) / float64(len(trace)/2)
}

// plainRistretto returns a cache with one item per key, set up as its manual advises.
func plainRistretto(t *testing.T, items, valueSize int) (read func(int, []byte) bool) {
	cache, err := ristretto.NewCache(&ristretto.Config[[]byte, []byte]{
		NumCounters: 10 * int64(items), MaxCost: int64(items), BufferItems: 64, IgnoreInternalCost: true,
	})
	require.NoError(t, err)
	t.Cleanup(cache.Close)
	return func(_ int, key []byte) bool {
		_, hit := cache.Get(key)
		if !hit {
			cache.Set(key, make([]byte, valueSize), 1)
			cache.Wait()
		}
		return hit
	}
}

// plainOverhead measures the heap that plain Ristretto takes per item, beyond the
// value and its fixed queues.
func plainOverhead(t *testing.T) int {
	const items = 20_000
	before := liveHeap()
	plainRistretto(t, 1, 0)
	fixed := liveHeap() - before
	read := plainRistretto(t, items, 0)
	for i := range items {
		read(i, keyOf(i))
	}
	return int(liveHeap()-before-2*fixed) / items
}

func TestHitRatioIsNoWorseThanPlainRistretto(t *testing.T) {
	needsReadCounts(t)
	const items, keys, reads = 2000, 40_000, 120_000
	overhead := plainOverhead(t)
	for _, valueSize := range []int{32, 256, 4 * kib} {
		for _, scans := range []bool{false, true} {
			t.Run(fmt.Sprintf("%d B, scans %t", valueSize, scans), func(t *testing.T) {
				trace, memory := zipf(keys, reads, scans), int64(items*(valueSize+overhead))
				plain := hitRatio(trace, plainRistretto(t, items, valueSize))
				paged := hitRatio(trace, newLookAside(evicting(t, memory), valueSize).read)
				t.Logf("paged %.3f, plain %.3f at %d B of overhead per item", paged, plain, overhead)
				require.GreaterOrEqual(t, paged, plain)
			})
		}
	}
}

func TestAKeyThatComesBackStartsWarm(t *testing.T) {
	s := evicting(t, 64*mib)
	c := s.Create(0).(*segmentCopy)
	fill(t, s, 2000, 100, c)
	heatOf := func(key []byte) int {
		c.Put(kv.Entry{Key: key, Version: 1})
		_, r, i := c.lookUp(s.hash(kv.MainSpace, key), kv.MainSpace, key)
		return r.Heat(i)
	}
	evicted := nominees(s, 10*kib, everyCopy)
	require.NotEmpty(t, evicted)
	for _, n := range evicted {
		c.Delete(kv.MainSpace, n.key)
		require.Equal(t, 1, heatOf(n.key))
	}
	require.Zero(t, heatOf([]byte("a stranger")))
}

func TestEvictedKeysAreForgottenAfterTwoGenerations(t *testing.T) {
	const entries, generation = 100, 100 * evictedPerEntry
	g, hashOf := newEvictedKeys(mib), func(i int) uint64 { return xxh3.Hash(keyOf(i)) }
	for i := range 2*generation + 1 {
		g.add(hashOf(i), entries)
	}
	require.False(t, g.has(hashOf(generation-1)))
	require.True(t, g.has(hashOf(generation)))
}
