package resolve_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve/resolvetest"
)

func TestAClearSparesTheOtherKeySpaces(t *testing.T) {
	const keys = 1500 // They take several steps.
	grid := resolvetest.NewExecutor(2)
	for i := range keys {
		for _, space := range []kv.Space{0, 1, 15, kv.ScriptSpace} {
			grid.Put(kv.Entry{Key: fmt.Append(nil, i), Traits: kv.Traits{Space: space}})
		}
	}
	requireCounts := func(want [kv.Databases]int64) {
		t.Helper()
		counts, err := kv.CountDatabases(t.Context(), grid, nil)
		require.NoError(t, err)
		require.Equal(t, want, counts)
		hidden, err := kv.CountAll(t.Context(), kv.In(grid, kv.ScriptSpace), nil)
		require.NoError(t, err)
		require.EqualValues(t, keys, hidden)
	}
	requireCounts([kv.Databases]int64{0: keys, 1: keys, 15: keys})
	require.NoError(t, kv.ClearAll(t.Context(), kv.In(grid, 1), nil))
	requireCounts([kv.Databases]int64{0: keys, 15: keys})
	require.NoError(t, kv.ClearDatabases(t.Context(), grid, nil))
	requireCounts([kv.Databases]int64{})
}
