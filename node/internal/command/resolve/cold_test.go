package resolve_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve/resolvetest"
)

// partlyCold has the keys that begin with "cold" on disk, each at its length.
type partlyCold struct{ resolvetest.Copy }

func (partlyCold) Cold(_ kv.Space, key []byte) (kv.Position, bool) {
	return kv.Position(len(key)), strings.HasPrefix(string(key), "cold")
}

func TestACallWithColdKeysSaysOnlyWhereTheyLie(t *testing.T) {
	out := new(resolve.Resolver).Run(partlyCold{resolvetest.Copy{}}, []kv.Op{
		{Kind: kv.Put, Key: []byte("warm")}, {Kind: kv.Get, Key: []byte("cold")}, {Kind: kv.Increment, Key: []byte("colder")},
	}, 1, 1)
	require.Equal(t, []kv.Position{4, 6}, out.Cold)
	require.Empty(t, out.Results)
	require.Empty(t, out.Changes)
}

func TestAScanCountsTheWorkOfItsPattern(t *testing.T) {
	const keys = 2000
	source := resolvetest.Copy{}
	var resolver resolve.Resolver
	for i := range keys {
		key := strings.Repeat("a", 1000) + string(rune('A'+i))
		source.Apply(resolver.Run(source, []kv.Op{{Kind: kv.Put, Key: []byte(key)}}, 1, 1), 1)
	}
	scan := kv.Op{Kind: kv.Scan, Key: []byte("*" + strings.Repeat("a", 498) + "!"), Number: keys}
	result := resolver.Run(source, []kv.Op{scan}, 1, 2).Results[0]
	require.NotZero(t, result.Cursor)
	require.Less(t, result.Number, int64(keys/10))
	require.Less(t, resolver.Work(), 2<<20)
}
