package kv

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnArenaKeepsEachCopyUntilReset(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, arena := range []*Arena{nil, {}} {
		require.Nil(t, arena.Clone(nil))
		require.NotNil(t, arena.Clone([]byte{}))
		var originals, copies [][]byte
		for i := range 200 {
			original := bytes.Repeat([]byte{byte(i)}, random.IntN(1<<random.IntN(21)))
			originals, copies = append(originals, original), append(copies, arena.Clone(original))
			_ = append(copies[i/2], 0xff) // must not run into its neighbour
		}
		require.Equal(t, originals, copies)
	}
}

func TestAnArenaReusesItsBuffer(t *testing.T) {
	var arena Arena
	value := make([]byte, 1000)
	require.Zero(t, testing.AllocsPerRun(100, func() {
		arena.Reset()
		for range 30 {
			arena.Clone(value)
		}
	}))
}
