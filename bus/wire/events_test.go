package wire_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
)

func TestChangesWithEvents(t *testing.T) {
	changes := []kv.Change{
		{Spliced: true, Key: []byte("k"), Value: []byte{}, Deadline: 9, Events: []byte("expire ")},
		{Cause: kv.Deleted, Key: []byte("l"), Value: []byte{}, Events: []byte("lpop del ")},
	}
	notice := wire.Notice{Kind: wire.NoticeChange, Cause: kv.Deleted, Events: changes[1].Events, Entry: changes[1].Entry(4)}
	record, noticed := new(wire.Record).Encode(changes), notice.Append(nil)
	requireFixture(t, slices.Concat(record, noticed))

	rec, err := wire.ReadRecord(record)
	require.NoError(t, err)
	require.Equal(t, changes, slices.Collect(rec.Changes()))
	read, err := wire.ReadNotice(noticed)
	require.NoError(t, err)
	require.Equal(t, notice, read)
}
