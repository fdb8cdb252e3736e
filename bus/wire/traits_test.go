package wire_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
)

func TestRecordWithTraits(t *testing.T) {
	changes := []kv.Change{
		{Key: []byte("k"), Value: []byte("string")},
		{Traits: kv.Traits{Space: 15, Type: kv.Stream}, Key: []byte("k"), Value: []byte("stream"), Deadline: 9},
		{Cause: kv.Deleted, Traits: kv.Traits{Space: kv.FirstHidden}, Key: []byte("k"), Value: []byte{}},
	}
	data := new(wire.Record).Encode(changes)
	requireFixture(t, data)
	rec, err := wire.ReadRecord(data)
	require.NoError(t, err)
	require.Equal(t, changes, slices.Collect(rec.Changes()))

	changes[1].Type = kv.Types
	_, err = wire.ReadRecord(new(wire.Record).Encode(changes))
	require.ErrorIs(t, err, wire.ErrMalformed, "a type that this version does not know")
}

func TestCallWithTypes(t *testing.T) {
	ops := []kv.Op{{Kind: kv.Delete, If: kv.IfString | kv.IfSooner, Key: []byte("k"), Value: []byte{}, Expect: []byte{}}}
	results := []kv.Result{{Code: kv.ErrWrongType, Found: true, Type: kv.Hash, Value: []byte{}, Version: 3}}
	requireCallFixture(t, ops, results)
}

func requireCallFixture(t *testing.T, ops []kv.Op, results []kv.Result) {
	requireFixture(t, wire.AppendResults(wire.AppendOps(nil, ops), results))

	gotOps, err := wire.ReadOps(nil, wire.AppendOps(nil, ops))
	require.NoError(t, err)
	require.Equal(t, ops, gotOps)
	gotResults, err := wire.ReadResults(nil, wire.AppendResults(nil, results))
	require.NoError(t, err)
	require.Equal(t, results, gotResults)
}

func TestCallWithCompressedValues(t *testing.T) {
	value := []byte("\x01\x00v")
	ops := []kv.Op{{Kind: kv.Put, Compressed: true, Key: []byte("k"), Value: value}}
	results := []kv.Result{{Found: true, Compressed: true, Value: value, Number: 1,
		Entries: []kv.Entry{{Key: []byte("k"), Value: value, Traits: kv.Traits{Compressed: true}}}}}
	requireCallFixture(t, ops, results)
}

func TestTraitsChangeAFingerprint(t *testing.T) {
	seen := map[uint64]bool{}
	for _, traits := range []kv.Traits{{}, {Space: 1}, {Type: 1}, {Compressed: true}} {
		seen[kv.Entry{Key: []byte("k"), Traits: traits}.Fingerprint()] = true
	}
	require.Len(t, seen, 4)
}
