package events_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/events"
)

func TestAReseedPassesEpochsThatNoStoreHasSaved(t *testing.T) {
	behind := &events.State{Position: 10, Segments: []events.Segment{{Epoch: 9}}}
	ahead := &events.State{Position: 12, Segments: []events.Segment{{Epoch: 5}}}

	next := events.Reseed([]*events.State{behind, ahead}).State

	require.EqualValues(t, 12, next.Position)
	require.EqualValues(t, 1, next.Era)
	require.Greater(t, next.Segments[0].Epoch, uint64(9+1000), "a message of the old log could pass for one of the new")
}
