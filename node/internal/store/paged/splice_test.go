package paged

import (
	"bytes"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/store"
	"github.com/pushgrid/pushgrid/node/internal/store/paged/page"
)

func valueOf(c store.Copy, key []byte) []byte {
	e, _ := c.Peek(kv.MainSpace, key)
	return e.Value
}

func TestASpliceThatDoesNotFitChangesNothing(t *testing.T) {
	s := onDisk(t, vfs.NewMem(), mib)
	c := s.Create(0)
	for _, size := range []int{100, 2 * kib} {
		fill(t, s, 1, size, c)
		commit(t, s)
		before := contents(t, c)
		require.False(t, c.Splice(kv.Entry{Key: keyOf(1), Version: 9}, nil), "there is no such entry")
		require.False(t, c.Splice(kv.Entry{Key: keyOf(0), Version: 9}, kv.Splices{}.Add(0, 1, nil).Add(0, size, nil)))
		requireSame(t, before, contents(t, c))
		require.Zero(t, s.Backlog())
	}
}

func TestAGrowingValueRarelyMovesAndEndsInAPageOfItsOwn(t *testing.T) {
	s := inMemory(t)
	c, key, part := s.Create(0), keyOf(7), bytes.Repeat([]byte("0123456789"), 100)
	fill(t, s, 100, 100, c)
	moves, want := 0, bytes.Clone(valueOf(c, key))
	for version := range uint64(4000) {
		was := &valueOf(c, key)[0]
		require.True(t, c.Splice(kv.Entry{Key: key, Version: version, Deadline: int64(version % 2)}, kv.Splices{}.Add(len(want), 0, part)))
		if want = append(want, part...); was != &valueOf(c, key)[0] {
			moves++
		}
	}
	require.True(t, bytes.Equal(want, valueOf(c, key)))
	require.Less(t, moves, 70)
	require.Less(t, s.Used(), int64(len(want))*5/4)
	pos := c.Position(kv.MainSpace, key)
	x, end := c.(*segmentCopy).table.find(pos)
	require.Equal(t, [2]kv.Position{pos, pos + 1}, [2]kv.Position{x.from(), end})
	audit(t, s)
}

func TestASmallEditToALargeValueIsASmallPatch(t *testing.T) {
	fs := vfs.NewMem()
	s := onDisk(t, fs, 16*mib)
	c := labelled(s, 0)
	fill(t, s, 1, mib, c)
	commit(t, s)
	for i := range 100 {
		require.True(t, c.Splice(kv.Entry{Key: keyOf(0), Version: uint64(i)}, kv.Splices{}.Add(i*20_000, 0, []byte("edit"))))
		require.Less(t, s.Backlog(), int64(2*maxSharedSize), "pushes wait for a large backlog")
		commit(t, s)
		require.Less(t, s.journal.pending.batchBytes, int64(kib))
	}
	want := contents(t, c)
	require.NoError(t, s.Close())
	requireSame(t, want, contents(t, onDisk(t, fs, 16*mib).Recovered()[0]))
}

// The bytes are part of format 2.
func TestTheLayoutOfASplicedPatch(t *testing.T) {
	splice := new(page.Packer).PackSplice(0xab, kv.Entry{Key: []byte("k"), Version: 5}, kv.Splices{}.Add(1, 2, []byte("x")))
	require.Equal(t, []byte{3, 0xab, 0, 3, 1, 'k', 5, 4, 1, 2, 1, 'x'}, splice.AppendPatch(nil))
}

func BenchmarkSplice(b *testing.B) {
	const entries = 50_000
	for name, edits := range map[string]kv.Splices{
		"in place": kv.Splices{}.Add(100, 4, []byte("edit")),
		"shifting": kv.Splices{}.Add(100, 0, []byte("edit")).Add(1000, 4, nil),
	} {
		b.Run(name, func(b *testing.B) {
			s := inMemory(b)
			c, next := s.Create(0), randomKeys(entries)
			fill(b, s, entries, 2*kib, c)
			b.ReportAllocs()
			for b.Loop() {
				_, key := next()
				c.Splice(kv.Entry{Key: key, Version: entries}, edits)
			}
		})
	}
}
