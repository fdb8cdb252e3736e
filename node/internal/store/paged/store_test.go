package paged

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/store/paged/page"
)

func TestAStoreInMemory(t *testing.T) {
	_, err := Open(Config{})
	require.ErrorContains(t, err, "memory limit")

	s := inMemory(t)
	require.NotEqual(t, inMemory(t).ID(), s.ID())
	require.NoError(t, s.Bind(testGrid, false))
	require.ErrorContains(t, s.Bind(uuid.New(), false), "belongs to grid "+testGrid.String())

	fill(t, s, 10, 10, labelled(s, 0))
	s.SaveState([]byte("state"), 1)
	require.False(t, s.Durable())
	require.Nil(t, s.Commit())
	require.Nil(t, s.SavedState())
	require.Zero(t, s.Backlog())
	require.Empty(t, nominees(s, mib, everyCopy), "the grid does not evict")
}

func TestNoPageIsLostBeyondTheLimit(t *testing.T) {
	for _, evicts := range []bool{false, true} {
		s := start(t, Config{MaxMemory: 64 * kib}, nil, evicts)
		c := s.Create(0)
		require.Positive(t, s.Room())
		fill(t, s, 20_000, 256, c)
		s.cache.insertQueued() // Only then can Ristretto drop a page.
		require.Negative(t, s.Room())
		require.Len(t, contents(t, c), 20_000)
	}
}

func TestUsedTracksTheHeap(t *testing.T) {
	// The bounds are Valkey's resident bytes per entry, less 40% for the collector.
	for _, shape := range []struct{ entries, valueSize, bound int }{
		{200_000, 32, 104 * 10 / 14}, {50_000, 256, 459 * 10 / 14}, {1000, 16 * kib, 17 * kib},
	} {
		t.Run(fmt.Sprint(shape.valueSize), func(t *testing.T) {
			s := start(t, Config{MaxMemory: 4 * mib}, nil, false)
			before := liveHeap()
			copies := create(s, 16)
			fill(t, s, shape.entries, shape.valueSize, copies...)
			require.InEpsilon(t, liveHeap()-before, s.Used(), 0.03)
			require.Less(t, s.Used()/int64(shape.entries), int64(shape.bound))

			full := s.Used()
			for i := range shape.entries {
				if i/len(copies)%10 > 0 {
					copies[i%len(copies)].Delete(kv.MainSpace, keyOf(i))
				}
			}
			require.Less(t, s.Used(), full/6)
			require.InDelta(t, liveHeap()-before, s.Used(), 0.03*float64(full))
		})
	}
}

func TestEmptyCopiesAreNearlyFree(t *testing.T) {
	const copies = 16384
	s := inMemory(t)
	before := liveHeap()
	for i := range copies {
		s.Create(i)
	}
	require.InEpsilon(t, liveHeap()-before, s.Used(), 0.15)
	require.Less(t, s.Used(), int64(256*copies))
}

func TestDropFreesMemoryWithoutFurtherCalls(t *testing.T) {
	s := inMemory(t)
	before := liveHeap()
	copies := create(s, 8)
	fill(t, s, 40_000, 256, copies...)
	full := s.Used()
	for _, c := range copies {
		c.Drop()
	}
	require.Less(t, s.Used(), full/20)
	require.Eventually(t, func() bool { return liveHeap()-before < full/4 }, 30*time.Second, time.Millisecond)
}

func TestReadsAndOverwritesDoNotAllocate(t *testing.T) {
	needsReadCounts(t)
	for _, size := range []int{100, 16 * kib} {
		s := inMemory(t)
		c, next, value := s.Create(0), randomKeys(100), make([]byte, size)
		fill(t, s, 100, size, c)
		require.Zero(t, testing.AllocsPerRun(1000, func() {
			_, key := next()
			e, _ := c.Get(kv.MainSpace, key)
			c.Put(kv.Entry{Key: key, Value: value, Version: e.Version + 1})
		}))
	}
}

func TestALargeValueStaysPut(t *testing.T) {
	for _, size := range []int{4 * kib, kv.MaxValueSize} {
		s := inMemory(t)
		c, key, value := s.Create(0), []byte("large"), bytes.Repeat([]byte("L"), size)
		c.Put(kv.Entry{Key: key, Value: value})
		before, _ := c.Get(kv.MainSpace, key)
		fill(t, s, 2000, 100, c)
		after, _ := c.Get(kv.MainSpace, key)
		require.Same(t, &before.Value[0], &after.Value[0])

		to := inMemory(t)
		target := to.Create(0)
		push(t, c, target, to, nil)
		moved, _ := target.Get(kv.MainSpace, key)
		require.True(t, bytes.Equal(value, moved.Value))
	}
}

func TestATableGrowsAndShrinksAcrossGroups(t *testing.T) {
	const entries = 16_000
	s := inMemory(t)
	c := s.Create(0)
	fill(t, s, entries, page.MaxInline, c)
	require.Greater(t, len(extentsOf(c)), 8*groupSize)
	audit(t, s)
	for i := range entries {
		_, ok := c.Get(kv.MainSpace, keyOf(i))
		require.True(t, ok)
		c.Delete(kv.MainSpace, keyOf(i))
	}
	require.Len(t, extentsOf(c), 1)
	audit(t, s)
}

func TestExpiredComesInPortions(t *testing.T) {
	const entries, limit = 3000, 100
	c := inMemory(t).Create(0)
	for i := range entries {
		c.Put(kv.Entry{Key: keyOf(i), Value: make([]byte, 500), Deadline: int64(1 + i)})
	}
	for work := limit; work >= limit; {
		var due [][]byte
		work = c.Expired(entries/2, limit, func(e kv.Entry) { due = append(due, bytes.Clone(e.Key)) }, nil)
		require.LessOrEqual(t, len(due), work)
		require.LessOrEqual(t, work, limit+pageWork)
		for _, key := range due {
			c.Delete(kv.MainSpace, key)
		}
	}
	require.Equal(t, entries/2, c.Len())
	require.Less(t, c.Expired(entries/2, limit, nil, nil), limit, "only the pages that lost keys last are looked at again")
	require.EqualValues(t, entries/2+1, c.(*segmentCopy).table.due, "the next call has nothing to look at")
}

func TestPagesDoNotGrowInStep(t *testing.T) {
	for entries := 20_000; entries < 40_000; entries += 4000 {
		s := inMemory(t)
		c := s.Create(0)
		fill(t, s, entries, 32, c)
		extents, byKiB := extentsOf(c), map[int64]int{}
		for _, f := range extents {
			byKiB[f.size/kib]++
		}
		for size, pages := range byKiB {
			require.Less(t, pages, len(extents)*2/5, "with %d entries, of %d KiB", entries, size)
		}
	}
}
