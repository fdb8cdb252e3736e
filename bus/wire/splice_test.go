package wire_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
)

func TestRecordWithSplices(t *testing.T) {
	changes := []kv.Change{
		{Spliced: true, Key: []byte("k"), Value: kv.Splices{}.Add(300, 2, []byte("edit")).Add(0, 1, nil)},
		{Spliced: true, Traits: kv.Traits{Type: kv.Hash}, Key: []byte("h"), Value: []byte{}, Deadline: 9},
	}
	data := new(wire.Record).Encode(changes)
	requireFixture(t, data)
	rec, err := wire.ReadRecord(data)
	require.NoError(t, err)
	require.Equal(t, changes, slices.Collect(rec.Changes()))

	changes[1].Cause = kv.Deleted
	_, err = wire.ReadRecord(new(wire.Record).Encode(changes))
	require.ErrorIs(t, err, wire.ErrMalformed, "a removal has no splices")
}
