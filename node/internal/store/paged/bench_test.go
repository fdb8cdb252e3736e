package paged

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/store"
)

// shapes are the copies that one join moves.
var shapes = []struct{ entries, valueSize int }{{1_500_000, 32}, {500_000, 256}, {25_000, 16 * kib}}

const benchCopies = 512

func eachShape(b *testing.B, run func(b *testing.B, entries, valueSize int)) {
	for _, shape := range shapes {
		b.Run(fmt.Sprintf("%dx%dB", shape.entries, shape.valueSize), func(b *testing.B) {
			b.ReportAllocs()
			run(b, shape.entries, shape.valueSize)
		})
	}
}

// push moves all of source to target, through buffer.
func push(t testing.TB, source, target store.Copy, to *Store, buffer []byte) {
	for cursor := kv.Position(0); cursor < kv.End; {
		buffer, cursor = source.Export(buffer[:0], cursor, chunkSize)
		require.NoError(t, receive(target, buffer))
		keepUp(t, to)
	}
}

// randomKeys returns a function that picks one of fill's keys, without allocating.
func randomKeys(entries int) func() (int, []byte) {
	key, random := keyOf(0), rand.New(rand.NewPCG(1, 1))
	return func() (int, []byte) {
		i := random.IntN(entries)
		for at, rest := len(key)-1, i; key[at] != ':'; at, rest = at-1, rest/10 {
			key[at] = byte('0' + rest%10)
		}
		return i, key
	}
}

func BenchmarkMove(b *testing.B) {
	eachShape(b, func(b *testing.B, entries, valueSize int) {
		from, to, buffer := inMemory(b), inMemory(b), make([]byte, chunkSize)
		copies := create(from, benchCopies)
		fill(b, from, entries, valueSize, copies...)
		b.SetBytes(copies[0].Bytes() * benchCopies)
		for b.Loop() {
			for i, source := range copies {
				copies[i] = to.Create(i)
				push(b, source, copies[i], to, buffer)
				source.Drop()
			}
			from, to = to, from
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	eachShape(b, func(b *testing.B, entries, valueSize int) {
		for b.Loop() {
			s := inMemory(b)
			fill(b, s, entries, valueSize, create(s, benchCopies)...)
			b.ReportMetric(float64(s.Used())/float64(entries), "B/entry")
			require.NoError(b, s.Close())
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*entries), "ns/entry")
	})
}

func BenchmarkGet(b *testing.B) {
	eachShape(b, func(b *testing.B, entries, valueSize int) {
		s, next := inMemory(b), randomKeys(entries)
		copies := create(s, benchCopies)
		fill(b, s, entries, valueSize, copies...)
		for b.Loop() {
			i, key := next()
			if _, ok := copies[i%benchCopies].Get(kv.MainSpace, key); !ok {
				b.Fatal("a key is missing")
			}
		}
	})
}

func benchmarkOverwrite(b *testing.B, s *Store, entries, valueSize int) {
	copies, next, value := create(s, benchCopies), randomKeys(entries), make([]byte, valueSize)
	fill(b, s, entries, valueSize, copies...)
	for b.Loop() {
		i, key := next()
		copies[i%benchCopies].Put(kv.Entry{Key: key, Value: value, Version: uint64(i + 1)})
		keepUp(b, s)
	}
}

func BenchmarkOverwrite(b *testing.B) {
	eachShape(b, func(b *testing.B, entries, valueSize int) { benchmarkOverwrite(b, inMemory(b), entries, valueSize) })
}

func BenchmarkOverwriteOnDisk(b *testing.B) {
	for _, memory := range []int64{512 * mib, 16 * mib} {
		b.Run(fmt.Sprintf("%dMiB", memory/mib), func(b *testing.B) {
			benchmarkOverwrite(b, start(b, Config{MaxMemory: memory, Dir: b.TempDir()}, vfs.Default, false), 200_000, 256)
		})
	}
}

func BenchmarkImportOnDisk(b *testing.B) {
	from, to := inMemory(b), start(b, Config{MaxMemory: 256 * mib, Dir: b.TempDir()}, vfs.Default, false)
	source := from.Create(0)
	fill(b, from, 500_000, 256, source)
	b.SetBytes(source.Bytes())
	for b.Loop() {
		push(b, source, to.Create(0), to, make([]byte, chunkSize))
		commit(b, to)
	}
}

func BenchmarkPutWhileEvicting(b *testing.B) {
	c, next := newLookAside(evicting(b, 32*mib), 256), randomKeys(10_000_000)
	for range 200_000 {
		c.read(next())
	}
	for b.Loop() {
		c.read(next())
	}
}
