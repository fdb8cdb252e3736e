package paged

import (
	"bytes"
	"slices"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
)

func TestChunksKeepToTheBudget(t *testing.T) {
	for _, valueSize := range []int{200, 16 * kib} {
		s := inMemory(t)
		c := s.Create(0)
		fill(t, s, 2*mib/valueSize, valueSize, c)
		var sent int64
		for cursor, chunk := kv.Position(0), []byte(nil); cursor < kv.End; sent += int64(len(chunk)) {
			chunk, cursor = c.Export(chunk[:0], cursor, chunkSize)
			require.LessOrEqual(t, len(chunk), chunkSize)
			require.True(t, cursor == kv.End || len(chunk) > chunkSize/2)
		}
		require.InEpsilon(t, c.Bytes(), sent, 0.01)
	}
}

func TestChunksOfUnevenPagesEachFillAFrame(t *testing.T) {
	s := inMemory(t)
	c := s.Create(0)
	fill(t, s, 300, 7*kib, c)
	for cursor, chunk := kv.Position(0), []byte(nil); cursor < kv.End; {
		chunk, cursor = c.Export(chunk[:0], cursor, 20*kib)
		require.True(t, cursor == kv.End || len(chunk) >= wire.FrameSize, len(chunk))
	}
}

func TestSmallEntriesTravelInLittleMoreThanTheirKeysAndValues(t *testing.T) {
	const entries, valueSize = 5000, 32
	s := inMemory(t)
	source, target := s.Create(0), s.Create(0)
	fill(t, s, entries, valueSize, source)
	chunk, _ := source.Export(nil, 0, mib)
	require.Less(t, len(chunk), entries*(len(keyOf(0))+valueSize)*11/10)

	require.NoError(t, receive(target, chunk))
	requireSame(t, contents(t, source), contents(t, target))
	for i := range entries {
		_, found := target.Get(kv.MainSpace, keyOf(i))
		require.True(t, found)
	}
}

func TestImportedPagesPinNothingThatIsNotCounted(t *testing.T) {
	const entries, valueSize, budget = 40_000, 256, 20 * kib
	from, s := inMemory(t), start(t, Config{MaxMemory: 4 * mib}, nil, false)
	source, target := from.Create(0), s.Create(0)
	fill(t, from, entries, valueSize, source)
	before := liveHeap()
	for cursor, chunk := kv.Position(0), []byte(nil); cursor < kv.End; {
		chunk, cursor = source.Export(chunk[:0], cursor, budget)
		require.NoError(t, receive(target, chunk))
	}
	require.True(t, slices.ContainsFunc(extentsOf(target), func(f extent) bool { return s.cache.get(f.id).sibling != nil }))
	require.InEpsilon(t, liveHeap()-before, s.Used(), 0.03)
	require.Less(t, s.Used(), target.Bytes()*115/100)

	// About two pages in three change.
	for i := 0; i < entries; i += 20 {
		target.Delete(kv.MainSpace, keyOf(i))
	}
	audit(t, s)
	require.InEpsilon(t, liveHeap()-before, s.Used(), 0.03)
}

func TestABadChunkChangesNothing(t *testing.T) {
	s := inMemory(t)
	source, target := s.Create(0), s.Create(0)
	fill(t, s, 2000, 100, source)
	first, cursor := source.Export(nil, 0, 50*kib)
	second, _ := source.Export(nil, cursor, mib)

	require.ErrorIs(t, receive(target, nil), errMalformedChunk)
	require.ErrorIs(t, receive(target, first[:len(first)-1]), errMalformedChunk)
	require.ErrorContains(t, receive(target, slices.Concat([]byte{chunkFormat + 1}, first[1:])), "format 2")
	require.ErrorContains(t, receive(target, second), "begins at")
	require.ErrorContains(t, receive(source, first), "already has entries")
	require.Zero(t, target.Len())

	require.NoError(t, receive(target, first))
	require.ErrorContains(t, receive(target, first), "begins at")
	require.NoError(t, receive(target, second))
	requireSame(t, contents(t, source), contents(t, target))

	foreign, err := Open(Config{MaxMemory: mib})
	require.NoError(t, err)
	require.NoError(t, foreign.Bind(uuid.UUID{1}, false))
	require.ErrorContains(t, receive(foreign.Create(0), first), "out of place")
	require.NoError(t, foreign.Close())
}

func FuzzImport(f *testing.F) {
	s := inMemory(f)
	for _, entries := range []int{0, 3, 40} {
		c := s.Create(0)
		fill(f, s, entries, 7*entries, c)
		c.Put(kv.Entry{Key: []byte("block"), Value: make([]byte, 70*entries), Deadline: 5})
		chunk, _ := c.Export(nil, 0, mib)
		f.Add(chunk)
		c.Drop()
	}
	slim := s.Create(0)
	fill(f, s, 5, 3, slim)
	slim.Put(kv.Entry{Key: keyOf(5), Deadline: 5})
	chunk, _ := slim.Export(nil, 0, mib)
	f.Add(chunk)
	f.Fuzz(func(t *testing.T, chunk []byte) {
		c, again := s.Create(0), s.Create(0)
		defer c.Drop()
		defer again.Drop()
		if receive(c, chunk) != nil {
			require.Zero(t, c.Len())
			return
		}
		// Whatever was accepted must bear use.
		var keys [][]byte
		c.Walk(0, func(e kv.Entry) bool {
			keys = append(keys, bytes.Clone(e.Key))
			return true
		})
		require.Len(t, keys, c.Len())
		c.Expired(10, 10, func(kv.Entry) {}, nil)
		push(t, c, again, s, nil)
		require.Equal(t, c.Bytes(), again.Bytes())
		for _, key := range keys {
			c.Put(kv.Entry{Key: key, Value: make([]byte, 1000), Version: 9})
			e, _ := c.Get(kv.MainSpace, key)
			require.EqualValues(t, 9, e.Version)
		}
		for _, key := range keys {
			c.Delete(kv.MainSpace, key)
		}
	})
}
