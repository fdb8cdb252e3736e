package wire_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/wire"
)

func FuzzFigures(f *testing.F) {
	sample := wire.Figures{Capacity: 1 << 30, Crowded: true, Segments: []wire.SegmentFigures{{Segment: 3}, {Segment: 900, Bytes: 70_000, CallsPerMinute: 600}}}
	requireFixture(f, sample.Append(nil))
	got, err := wire.ReadFigures(sample.Append(nil))
	require.NoError(f, err)
	require.Equal(f, sample, got)

	f.Add(sample.Append(nil))
	f.Fuzz(func(t *testing.T, body []byte) {
		if figures, err := wire.ReadFigures(body); err == nil {
			again, err := wire.ReadFigures(figures.Append(nil))
			require.NoError(t, err)
			require.Equal(t, figures, again)
		}
	})
}
