package paged

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/store"
	"github.com/pushgrid/pushgrid/node/internal/store/paged/disk/disktest"
	"github.com/pushgrid/pushgrid/tests/norace"
)

// Each value has a page of its own. Reading pages to add to them is slow under the race detector.
const smallDisk, noiseSize, patience = 48 * mib, maxSharedSize + 1, time.Minute

// writer puts values that do not compress under the keys from 0 on, as a head would.
type writer struct {
	*Store
	copy   store.Copy
	keys   int
	random *rand.ChaCha8
}

func newWriter(t *testing.T, disk *disktest.Disk, dir string, evicts bool) *writer {
	s := start(t, Config{MaxMemory: 4 * mib, Dir: dir}, disk, evicts)
	return &writer{Store: s, copy: labelled(s, 0), random: rand.NewChaCha8([32]byte{})}
}

func (w *writer) put(t *testing.T, key int) {
	value := make([]byte, noiseSize)
	_, _ = w.random.Read(value)
	w.copy.Put(kv.Entry{Key: keyOf(key), Value: value, Version: 1})
	keepUp(t, w.Store)
}

// add puts a new key if there is room.
func (w *writer) add(t *testing.T) bool {
	if w.Room() < 2*noiseSize {
		commit(t, w.Store)
		return false
	}
	w.put(t, w.keys)
	w.keys++
	return true
}

func (w *writer) fillTo(t *testing.T, bytes int64) {
	for w.copy.Bytes() < bytes {
		if !w.add(t) {
			awaitRoom(t, w.Store, 2*noiseSize)
		}
	}
	commit(t, w.Store)
}

func deleteEvery(t *testing.T, s *Store, c store.Copy, first, step, keys int) {
	for i := first; i < keys; i += step {
		c.Delete(kv.MainSpace, keyOf(i))
		keepUp(t, s)
	}
	commit(t, s)
}

func await(t *testing.T, s *Store, what string, reached func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !reached(); time.Sleep(5 * time.Millisecond) {
		require.NoError(t, s.Err())
		require.True(t, time.Now().Before(deadline), "waiting for %s: %+v", what, s.journal.space())
	}
}

func awaitRoom(t *testing.T, s *Store, bytes int64) {
	t.Helper()
	await(t, s, "room", func() bool { return s.Room() >= bytes })
}

func awaitReserve(t *testing.T, s *Store) {
	t.Helper()
	await(t, s, "the reserve", func() bool { return s.Disk().Reserve > s.journal.space().Margin*2 })
}

func TestRoomEndsBeforeTheDiskIsFullAndDeletesBringItBack(t *testing.T) {
	norace.FillsDisk(t)
	w := newWriter(t, disktest.New(smallDisk), testDir, false)
	require.InEpsilon(t, smallDisk*0.85, w.Capacity(), 0.1)
	w.fillTo(t, smallDisk*7/10)
	for w.add(t) {
	}
	require.Less(t, w.copy.Bytes(), int64(smallDisk*9/10))
	require.Positive(t, w.Disk().Free)

	before := w.copy.Bytes()
	deleteEvery(t, w.Store, w.copy, 0, 5, w.keys)
	w.fillTo(t, before*19/20)
	w.copy.Drop()
	require.Greater(t, w.Capacity(), int64(smallDisk*6/10), "what is yet to be compacted counts")
	commit(t, w.Store)
	await(t, w.Store, "the space of the copy", func() bool { return w.Disk().Room > smallDisk*6/10 })
}

func TestDeletesFreeTheirSpaceInPagesThatKeepOtherEntries(t *testing.T) {
	const keys, valueSize = 2000, 1000
	source, random := inMemory(t).Create(0), rand.NewChaCha8([32]byte{})
	for i := range keys {
		value := make([]byte, valueSize)
		_, _ = random.Read(value)
		source.Put(kv.Entry{Key: keyOf(i), Value: value})
	}
	disk := disktest.New(8 * mib)
	s := onDisk(t, disk, 16*mib)
	c := labelled(s, 0)
	importWhole(t, s, c, source)
	deleteEvery(t, s, c, 0, 3, keys)
	await(t, s, "the tables to shrink", func() bool {
		var size int64
		names, _ := disk.List(testDir)
		for _, name := range names {
			if info, err := disk.Stat(disk.PathJoin(testDir, name)); err == nil && strings.HasSuffix(name, ".sst") {
				size += info.Size()
			}
		}
		return size >= c.Bytes() && size < keys*valueSize*8/10
	})
}

func TestAStoreStartsAndDeletesOnADiskThatSomethingElseHasFilled(t *testing.T) {
	disk := disktest.New(smallDisk)
	w := newWriter(t, disk, testDir, false)
	w.fillTo(t, smallDisk/3)
	awaitReserve(t, w.Store)
	await(t, w.Store, "the full disk to show", func() bool {
		disk.Fill() // Again, if a compaction has freed some.
		return w.Room() == store.Exhausted
	})
	deleteEvery(t, w.Store, w.copy, 0, 100, w.keys)
	want := contents(t, w.copy)
	require.NoError(t, w.Close())

	disk.Fill()
	refusals := disk.Refusals()
	back := onDisk(t, disk, 16*mib)
	require.Greater(t, disk.Refusals(), refusals)
	c := back.Recovered()[0]
	requireSame(t, want, contents(t, c))
	deleteEvery(t, back, c, 1, 2, w.keys)
	awaitRoom(t, back, mib/2)
	awaitReserve(t, back)
	await(t, back, "the deleted data to go", func() bool {
		names, err := disk.List(testDir)
		return err == nil && !slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, ".old") })
	})
	audit(t, back)
}

func TestAStoreThatUsesUpItsReserveFailsAndCanBeOpenedAgain(t *testing.T) {
	norace.FillsDisk(t)
	t.Parallel()
	disk := disktest.New(smallDisk)
	w := newWriter(t, disk, testDir, false)
	w.fillTo(t, 4*mib)
	awaitReserve(t, w.Store)
	var err error
	for acknowledged := 0; err == nil; acknowledged++ {
		disk.Fill() // It takes whatever the store frees.
		w.SaveState(keyOf(acknowledged), 1)
		err = w.Commit()()
	}
	require.ErrorContains(t, err, "the disk is full")
	_ = w.Close()
	disk.Fill()
	require.Len(t, contents(t, onDisk(t, disk, 16*mib).Recovered()[0]), w.keys)
}

func TestStoresShareADisk(t *testing.T) {
	norace.FillsDisk(t)
	disk := disktest.New(smallDisk)
	writers := []*writer{newWriter(t, disk, "/a", false), newWriter(t, disk, "/b", false), newWriter(t, disk, "/c", false)}
	var total int64
	for more := true; more; {
		more, total = false, 0
		for _, w := range writers {
			more = w.add(t) || more
			total += w.copy.Bytes()
		}
	}
	require.Greater(t, total, int64(smallDisk*4/10))
	reserves := func() (bytes int64) {
		for _, w := range writers {
			bytes += w.Disk().Reserve
		}
		return bytes
	}
	reservedWhenFull := reserves()
	for _, w := range writers {
		deleteEvery(t, w.Store, w.copy, 0, 2, w.keys)
	}
	for _, w := range writers {
		// A store whose compactions fall behind enlarges its reserve, from the space that is freed.
		await(t, w.Store, "room", func() bool { return w.Room() > 0 && w.Room() >= total/8-max(reserves()-reservedWhenFull, 0)/2 })
		audit(t, w.Store)
	}
}

func TestEvictionMakesRoomOnDiskWithoutEmptyingTheStore(t *testing.T) {
	norace.FillsDisk(t)
	w := newWriter(t, disktest.New(smallDisk), testDir, true)
	fewest := int64(smallDisk)
	for w.keys < smallDisk/noiseSize {
		await(t, w.Store, "a compaction", func() bool {
			commit(t, w.Store)
			return w.Room() != store.Exhausted
		})
		for w.add(t) {
		}
		var victims [][]byte
		if room := w.Room(); room != store.Exhausted {
			w.Nominate(4*noiseSize-room, everyCopy, func(_ store.Copy, e kv.Entry) { victims = append(victims, append([]byte(nil), e.Key...)) })
		}
		for _, key := range victims {
			w.copy.Delete(kv.MainSpace, key)
		}
		fewest = min(fewest, w.copy.Bytes())
	}
	require.Greater(t, fewest, int64(smallDisk/3))
}
