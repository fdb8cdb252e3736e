package sim_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
	"github.com/pushgrid/pushgrid/tests/norace"
)

func TestSeeds(t *testing.T) {
	norace.Sequential(t)
	for seed := range uint64(300) {
		require.NoError(t, sim.Play(seed, nil), sim.Replay(seed))
	}
}

func TestASeedAlwaysGivesTheSameRun(t *testing.T) {
	norace.Sequential(t)
	for seed := range uint64(20) {
		var first, second bytes.Buffer
		require.NoError(t, sim.Play(seed, &first))
		require.NoError(t, sim.Play(seed, &second))
		require.Equal(t, first.String(), second.String())
	}
}

// A check that no scenario comes to passes too.
func TestScenariosComeToAllThatTheyCheck(t *testing.T) {
	norace.Sequential(t)
	missing := []string{
		"is slow, and the grid has to go on", "takes itself out", "the format rises", "reads cold pages",
		"'s store is rolled back", "placement is keen", "the log is deleted", "the digests of segment 0 agree",
		"a write to several segments is checked (script: false)", "a write to several segments is checked (script: true)",
		"a write to collections in several segments is checked", "a deep tree is whole",
	}
	for seed := uint64(0); seed < 300 && len(missing) > 0; seed++ {
		var trace strings.Builder
		require.NoError(t, sim.Play(seed, &trace))
		missing = slices.DeleteFunc(missing, func(line string) bool { return strings.Contains(trace.String(), line) })
	}
	require.Empty(t, missing)
}
