package dataset

import (
	"bytes"
	"compress/flate"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestKeysHaveOneLength(t *testing.T) {
	s := Set{Prefix: "key"}
	assert.Equal(t, []string{"key:00000000", "key:00000010", "key:12345678"}, []string{s.Key(0), s.Key(10), s.Key(12345678)})
}

func TestAValueFollowsFromItsPrefixNumberAndEdition(t *testing.T) {
	for _, size := range []int{8, sharedNoiseSize + 1} {
		s := Set{Prefix: "a", ValueSize: size}
		value := s.Value(1)
		assert.Len(t, value, size)
		assert.True(t, bytes.Equal(value, s.Value(1)))
		for _, other := range [][]byte{s.Value(2), Set{Prefix: "b", ValueSize: size}.Value(1), Set{Prefix: "a", ValueSize: size, Edition: 1}.Value(1)} {
			assert.False(t, bytes.Equal(value, other))
		}
	}
}

func TestAShortCorpusGoesRound(t *testing.T) {
	assert.Contains(t, []string{"ababa", "babab"}, string(Set{ValueSize: 5, Corpus: Corpus{[]byte("ab")}}.Value(0)))
}

func TestTextCompressesAndNoiseDoesNot(t *testing.T) {
	const size = 16 << 10
	compressed := func(corpus Corpus) int {
		var out bytes.Buffer
		for i := range 30 {
			w, _ := flate.NewWriter(&out, flate.BestSpeed)
			_, _ = w.Write(Set{ValueSize: size, Corpus: corpus}.Value(i))
			require.NoError(t, w.Close())
		}
		return out.Len() / 30
	}
	text, err := Text(t.Context())
	require.NoError(t, err)
	assert.Less(t, compressed(text), size/2)
	assert.GreaterOrEqual(t, compressed(nil), size)
}
