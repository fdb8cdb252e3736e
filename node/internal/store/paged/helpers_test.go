package paged

import (
	"bytes"
	"fmt"
	"runtime"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/store"
	"github.com/pushgrid/pushgrid/node/internal/store/paged/page"
	"github.com/pushgrid/pushgrid/tests/norace"
)

const (
	kib, mib  = 1 << 10, 1 << 20
	chunkSize = 256 * kib
	testDir   = "/data/store"
)

var testGrid = uuid.MustParse("7b1d2c1e-52a4-4c0b-9d53-0e6f3a8b9c10")

func start(t testing.TB, config Config, fs vfs.FS, evicts bool) *Store {
	t.Helper()
	config.FS = fs
	s, err := Open(config)
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	require.NoError(t, s.Bind(testGrid, evicts))
	return s
}

func inMemory(t testing.TB) *Store { return start(t, Config{MaxMemory: 4 << 30}, nil, false) }

func evicting(t testing.TB, memory int64) *Store {
	return start(t, Config{MaxMemory: memory}, nil, true)
}

func onDisk(t testing.TB, fs vfs.FS, memory int64) *Store {
	return start(t, Config{MaxMemory: memory, Dir: testDir}, fs, false)
}

func commit(t testing.TB, s *Store) {
	t.Helper()
	if sync := s.Commit(); sync != nil {
		require.NoError(t, sync())
	}
}

// keepUp commits as a node does, before the backlog grows large.
func keepUp(t testing.TB, s *Store) {
	if s.Backlog() > s.maxMemory/16 {
		commit(t, s)
	}
}

func labelled(s *Store, segment int) store.Copy {
	c := s.Create(segment)
	c.SetNote(store.Label, []byte("complete"))
	return c
}

func keyOf(i int) []byte { return fmt.Appendf(nil, "key:%08d", i) }

// fill puts the keys from 0 to n, spread over the copies.
func fill(t testing.TB, s *Store, n, valueSize int, copies ...store.Copy) {
	value := bytes.Repeat([]byte("v"), valueSize)
	for i := range n {
		copies[i%len(copies)].Put(kv.Entry{Key: keyOf(i), Value: value, Version: uint64(i + 1)})
		keepUp(t, s)
	}
}

func create(s *Store, n int) []store.Copy {
	copies := make([]store.Copy, n)
	for i := range copies {
		copies[i] = s.Create(i)
	}
	return copies
}

// copiesThat is a store.Sampler that waits for cold pages.
type copiesThat func(store.Copy) bool

func (eligible copiesThat) Eligible(c store.Copy) bool { return eligible(c) }
func (copiesThat) AtHand(store.Copy, kv.Position) bool { return true }

// TreeSize takes a root's version for it.
func (copiesThat) TreeSize(root kv.Entry) int64 { return int64(root.Version) }

var everyCopy = copiesThat(func(store.Copy) bool { return true })

// entry is a kv.Entry that owns its bytes and can be compared.
type entry struct {
	value    string
	version  uint64
	deadline int64
}

type model map[string]entry

func entryOf(e kv.Entry) entry { return entry{string(e.Value), e.Version, e.Deadline} }

func contents(t testing.TB, c store.Copy) model {
	t.Helper()
	all, visits := model{}, 0
	for from := kv.Position(0); from < kv.End; {
		from = c.Walk(from, func(e kv.Entry) bool {
			all[string(e.Key)] = entryOf(e)
			visits++
			return true
		})
	}
	require.Equal(t, len(all), visits, "a key was visited twice")
	require.Equal(t, len(all), c.Len())
	return all
}

// requireSame spares a failing test the printing of megabytes.
func requireSame(t testing.TB, want, got model) {
	t.Helper()
	require.Equal(t, len(want), len(got))
	for key, e := range want {
		if own, ok := got[key]; !ok || own != e {
			t.Fatalf("key %.40q is missing or differs", key)
		}
	}
}

func extentsOf(c store.Copy) (extents []extent) {
	for _, g := range c.(*segmentCopy).table.groups {
		extents = append(extents, g.extents...)
	}
	return extents
}

// audit checks the tables against the pages, and the account against both.
func audit(t testing.TB, s *Store) {
	t.Helper()
	total := account{otherBytes: s.cache.counters * counterCost}
	for _, c := range s.copies {
		var own account
		var size int64
		for _, x := range extentsOf(c) {
			p := c.peek(&x)
			require.Equal(t, [2]int64{int64(x.count), x.size}, [2]int64{int64(p.Len()), int64(p.Size())})
			require.LessOrEqual(t, x.due, p.Due())
			require.False(t, overfull(p))
			require.Equal(t, p.AllHidden(), x.hidden)
			require.LessOrEqual(t, c.table.due, x.due)
			size += x.size
			own.add(account{otherBytes: extentCost})
			if r := s.cache.peek(x.id); r != nil && x.count > 0 {
				own.add(account{residents: 1, pageBytes: int64(r.Footprint()) + r.slack + residentCost})
			}
			if x.count == 0 {
				require.EqualValues(t, page.Never, x.due)
			}
		}
		require.Equal(t, size, c.Bytes())
		require.Equal(t, own, c.table.account)
		total.add(own)
	}
	require.Equal(t, total, s.cache.account)
	require.NoError(t, s.Err())
}

// needsReadCounts skips a test under the race detector, which makes sync.Pool drop
// things at random: among them the buffers in which Ristretto counts reads.
func needsReadCounts(t *testing.T) {
	norace.Skip(t, "Ristretto loses its counts of reads under the race detector")
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // The second empties sync.Pools.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// receive imports a chunk from a buffer of its own, as a link delivers it.
func receive(c store.Copy, chunk []byte) error { return c.Import(bytes.Clone(chunk), len(chunk)) }
