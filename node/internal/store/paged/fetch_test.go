package paged

import (
	"bytes"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/store"
)

// complete makes all the reads of a fetch, and returns how many there were.
func complete(f store.Fetch) (reads int) {
	for read := f.Step(); read != nil; read = f.Step() {
		read()
		reads++
	}
	return reads
}

const coldKeys, coldValueSize = 600, 4000

// importWhole fills a copy on disk without reading from it, which is slow under the race detector.
func importWhole(t *testing.T, s *Store, c, source store.Copy) {
	chunk, _ := source.Export(nil, 0, 64*mib)
	require.NoError(t, receive(c, chunk))
	commit(t, s)
}

// coldCopy returns a copy that is over twice its store's memory, none of it at hand.
func coldCopy(t *testing.T) (*Store, store.Copy) {
	fs := vfs.NewMem()
	s := onDisk(t, fs, mib)
	from := inMemory(t)
	source := from.Create(0)
	fill(t, from, coldKeys, coldValueSize, source)
	importWhole(t, s, labelled(s, 0), source)
	require.NoError(t, s.Close())
	s = onDisk(t, fs, mib)
	return s, s.Recovered()[0]
}

func TestFetchedPagesStayAtHandUntilTheyAreReleased(t *testing.T) {
	s, c := coldCopy(t)
	fetch := c.Fetch()
	for i := range coldKeys {
		at, cold := c.Cold(kv.MainSpace, keyOf(i))
		require.True(t, cold)
		fetch.Add(at)
	}
	require.GreaterOrEqual(t, complete(fetch), len(extentsOf(c))/readPages)
	for i := range coldKeys {
		_, found := c.Get(kv.MainSpace, keyOf(i))
		require.True(t, found)
	}
	require.Zero(t, s.Disk().BlockingReads)
	fetch.Release()
	require.Less(t, s.cache.pageBytes, int64(mib))
	require.Empty(t, s.reading)
	audit(t, s)
}

func TestWalksAndExportsStopAtAColdPageAndRunsAreNotCached(t *testing.T) {
	s, c := coldCopy(t)
	visits := 0
	for from := kv.Position(0); from < kv.End; {
		require.False(t, c.AtHand(from, 0))
		fetch := c.Fetch()
		fetch.AddRun(from, 64*kib)
		complete(fetch)
		require.True(t, c.AtHand(from, 64*kib))
		_, exported := c.Export(nil, from, mib)
		from = c.Walk(from, func(kv.Entry) bool {
			visits++
			return true
		})
		require.Equal(t, exported, from)
		fetch.Release()
		require.Zero(t, s.cache.residents)
	}
	require.Equal(t, coldKeys, visits)
	require.Zero(t, s.Disk().BlockingReads)
}

func TestDeletesMergeNoColdPage(t *testing.T) {
	s, c := coldCopy(t)
	for i := range coldKeys {
		fetch := c.Fetch()
		fetch.Add(c.Position(kv.MainSpace, keyOf(i)))
		complete(fetch)
		c.Delete(kv.MainSpace, keyOf(i))
		fetch.Release()
		keepUp(t, s)
	}
	require.Zero(t, s.Disk().BlockingReads)
	require.Len(t, extentsOf(c), 1)
	audit(t, s)
}

func TestAFetchInstallsNoPageThatIsOutOfDate(t *testing.T) {
	key, value := keyOf(0), bytes.Repeat([]byte("n"), coldValueSize)
	// overtaken has change made while a read of the key's page is under way.
	overtaken := func(t *testing.T, readFirst bool, change func(*Store, store.Copy)) (kv.Entry, bool) {
		s, c := coldCopy(t)
		fetch := c.Fetch()
		defer fetch.Release()
		fetch.Add(c.Position(kv.MainSpace, key))
		read := fetch.Step()
		if readFirst {
			read()
		}
		change(s, c)
		if commit(t, s); !readFirst {
			read()
		}
		complete(fetch)
		require.NoError(t, s.Err())
		return c.Get(kv.MainSpace, key)
	}
	for _, readFirst := range []bool{true, false} {
		got, _ := overtaken(t, readFirst, func(s *Store, c store.Copy) {
			c.Put(kv.Entry{Key: key, Value: value, Version: 1})
			commit(t, s)
			s.cache.insertQueued()
			s.journal.releaseSynced()
			x, _ := c.(*segmentCopy).table.find(c.Position(kv.MainSpace, key))
			s.cache.remove(s.cache.get(x.id)) // As if it had been evicted.
		})
		require.Equal(t, value, got.Value)
		_, found := overtaken(t, readFirst, func(_ *Store, c store.Copy) { c.Clear() })
		require.False(t, found)
	}
}

func TestANominationIsBounded(t *testing.T) {
	s := evicting(t, 64*mib)
	fill(t, s, 4*maxSample, 8, s.Create(0))
	nominated := 0
	require.True(t, s.Nominate(32*mib, everyCopy, func(store.Copy, kv.Entry) { nominated++ }))
	require.InEpsilon(t, maxSample/minSampleRatio, nominated, 0.1)
}

func TestDroppingACopyTouchesNoneOfItsPages(t *testing.T) {
	s, c := coldCopy(t)
	c.Drop()
	require.Zero(t, s.Disk().BlockingReads)
	require.Less(t, s.Backlog(), int64(kib))
}
