package hot

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"

	"github.com/pushgrid/pushgrid/bus/kv"
)

func newCache(t *testing.T, maxMemory int64) *Cache {
	c, err := New(maxMemory)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.Close()) })
	return c
}

func sample(i int) (plain, compressed []byte) {
	plain = bytes.Repeat(fmt.Appendf(nil, "%8d", i), 1000)
	compressed, _ = kv.Compress(plain, nil)
	return plain, compressed
}

// read expands sample i, spoils the bytes that it was given, and reports whether it is now kept.
func read(t *testing.T, c *Cache, i int) (kept bool) {
	want, compressed := sample(i)
	hash := xxh3.Hash(compressed)
	got, ok := c.Expand(compressed, nil)
	require.True(t, ok && bytes.Equal(want, got))
	clear(got)
	clear(compressed)
	c.values.Wait()
	_, kept = c.values.GetTTL(hash)
	return kept
}

func TestAValueIsKeptFromItsSecondReadOn(t *testing.T) {
	c := newCache(t, 1<<30)
	assert.Equal(t, []bool{false, true, true, true}, []bool{read(t, c, 1), read(t, c, 1), read(t, c, 1), read(t, c, 1)})
}

func TestTheCacheKeepsToItsShare(t *testing.T) {
	const maxMemory = 16 << 20
	c, kept := newCache(t, maxMemory), 0
	for i := range 600 {
		read(t, c, i/2)
	}
	for i := range 300 {
		plain, compressed := sample(i)
		if _, ok := c.values.GetTTL(xxh3.Hash(compressed)); ok {
			kept += len(plain)
		}
	}
	assert.Positive(t, kept)
	assert.LessOrEqual(t, kept, maxMemory/memoryShare)
}

func TestAValueWithTheSameHashIsNotTakenForAnother(t *testing.T) {
	c := newCache(t, 1<<30)
	_, compressed := sample(1)
	other := new(value)
	other.plain, other.compressed = sample(2)
	require.True(t, c.values.Set(xxh3.Hash(compressed), other, 1))
	c.values.Wait()
	read(t, c, 1)
}
