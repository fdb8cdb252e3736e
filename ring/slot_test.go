package ring_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/ring"
)

// The slots are the answers of a server to CLUSTER KEYSLOT.
func TestSlotMatchesRedisCluster(t *testing.T) {
	for key, slot := range map[string]int{
		"":                     0,
		"123456789":            12739,
		"foo":                  12182,
		"bar":                  5061,
		"hello":                866,
		"somekey":              11058,
		"{user1000}.following": 3443,
		"user1000":             3443,
		"foo{}{bar}":           8363,
		"foo{{bar}}zap":        4015,
		"foo{bar}{zap}":        5061,
		"{bar":                 4015,
		"}bar{":                1498,
		"ключ":                 10303,
	} {
		assert.Equal(t, slot, ring.Slot([]byte(key)), "%q", key)
	}
}

func TestSegmentsTileTheSlots(t *testing.T) {
	for _, segments := range []int{1, 3, 7, 100, 1000, 1024, 10000, ring.Slots - 1, ring.Slots} {
		require.Zero(t, ring.FirstSlot(0, segments))
		require.Equal(t, ring.Slots, ring.FirstSlot(segments, segments))
		for segment := range segments {
			first, end := ring.FirstSlot(segment, segments), ring.FirstSlot(segment+1, segments)
			require.InDelta(t, float64(ring.Slots)/float64(segments), end-first, 0.99999, "segment %d of %d", segment, segments)
			for slot := first; slot < end; slot++ {
				require.Equal(t, segment, ring.SegmentOf(slot, segments), "slot %d in %d segments", slot, segments)
			}
		}
	}
}
