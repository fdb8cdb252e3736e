package sim_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

func TestSeeds(t *testing.T) {
	for seed := range uint64(300) {
		require.NoError(t, sim.Play(seed, nil), sim.Replay(seed))
	}
}

func TestASeedAlwaysGivesTheSameRun(t *testing.T) {
	for seed := range uint64(20) {
		var first, second bytes.Buffer
		require.NoError(t, sim.Play(seed, &first))
		require.NoError(t, sim.Play(seed, &second))
		require.Equal(t, first.String(), second.String())
	}
}
