package web

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTrendSumsTheLiveMembers(t *testing.T) {
	grid, bounds, now := settledGrid(t, 3), []float64{0.001, 0.002}, time.Unix(0, 0)
	members := grid.State().Members
	var trend trend
	tick := func(speakers int) []point {
		now = now.Add(sampleInterval)
		for _, m := range members[:speakers] {
			trend.note(sample{ID: m.ID, CallsPerSecond: 10, Hits: 3, Misses: 1, Memory: 100, Latencies: []uint64{98, 2, 0}}, now)
		}
		trend.extend(grid.State(), bounds, now)
		return trend.recent(now)
	}
	first := tick(3)[0]
	assert.InDelta(t, 0.0015, first.Latency, 1e-9)
	assert.Equal(t, point{CallsPerSecond: 30, Hits: 9, Misses: 3, Memory: 300, Latency: first.Latency, at: now}, first)

	for range 5 {
		tick(2)
	}
	points := tick(2)
	require.Len(t, points, 3, "a silent member leaves a gap")
	assert.EqualValues(t, 300, points[2].Memory)

	grid.down("c")
	assert.EqualValues(t, 200, tick(2)[3].Memory)
	for range 200 {
		points = tick(2)
	}
	assert.Equal(t, trendSpan.Seconds(), points[0].Age)
}

func TestSlowLatency(t *testing.T) {
	bounds := []float64{1, 2}
	assert.Zero(t, slowLatency(bounds, []uint64{0, 0, 0}))
	assert.InDelta(t, 0.99, slowLatency(bounds, []uint64{1, 0, 0}), 1e-9)
	assert.InDelta(t, 2, slowLatency(bounds, []uint64{1, 0, 1}), 1e-9)
}
