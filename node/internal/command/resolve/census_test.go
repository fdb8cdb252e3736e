package resolve_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve/resolvetest"
)

func TestACensusWeighsEachSampleByItsSegment(t *testing.T) {
	grid := resolvetest.NewExecutor(16)
	var calls []kv.Call
	put := func(key string, expiry kv.Expiry) {
		calls = append(calls, kv.Call{Ops: []kv.Op{{Kind: kv.Put, Key: []byte(key), Expiry: expiry}}})
	}
	for i := range 2000 {
		put(fmt.Sprint("{sessions}", i), kv.Expiry{Mode: kv.After, Millis: time.Hour.Milliseconds()})
		put(fmt.Sprint("user:", i), kv.Expiry{})
	}
	grid.Do(t.Context(), calls)
	all, err := kv.TakeCensus(t.Context(), grid, nil)
	require.NoError(t, err)
	require.EqualValues(t, 4000, all[0].Keys)
	require.InEpsilon(t, 2000, all[0].Expiring, 0.15)
	require.InEpsilon(t, time.Hour, all[0].MeanTTL, 0.05)
	require.Zero(t, all[1])
}
