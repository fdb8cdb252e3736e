package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/client/jsonkv"
	"github.com/pushgrid/pushgrid/cmd/pushgrid/internal/operate"
	"github.com/pushgrid/pushgrid/node/embedded"
)

func noise(size int) []byte {
	value := make([]byte, size)
	_, _ = rand.Read(value)
	return value
}

func (s *shell) totals() (keys int, lookups kv.Lookups) {
	for _, node := range jsonOf[struct{ Nodes []admin.Status }](s, "status").Nodes {
		keys += node.Keys
		lookups.Add(node.Counters.Lookups)
	}
	return keys, lookups
}

func TestTopFindsTheLargestKeysAndPrefixesWithoutReadingThem(t *testing.T) {
	s := newShell(t, embedded.Config{Nodes: 2})
	require.Equal(t, "0 B in 0 keys, for each copy.\n", s.ok("top", "sizes"))
	c := s.client()
	var ops []client.Op
	for i := range 2000 {
		ops = append(ops, client.Put(fmt.Sprintf("user:%d:%04d", i%2, i), noise(9)))
	}
	for _, r := range append(c.Batch(s.ctx, append(ops, client.Put("\x1b[2J", noise(996)))...), c.DB(3).Run(s.ctx, client.Put("img:1", noise(99_995)))) {
		require.NoError(t, r.Err)
	}

	require.Equal(t, &operate.Sizes{
		Amount: operate.Amount{Keys: 2002, Bytes: 141_000},
		Largest: []operate.LargeKey{
			{DB: 3, Key: jsonkv.Bytes("img:1"), Type: "string", Bytes: 100_000},
			{Key: jsonkv.Bytes("\x1b[2J"), Type: "string", Bytes: 1000},
		},
		Prefixes: []operate.Prefix{
			{DB: 3, Prefix: jsonkv.Bytes("img:"), Amount: operate.Amount{Keys: 1, Bytes: 100_000}},
			{Prefix: jsonkv.Bytes("user:"), Amount: operate.Amount{Keys: 2000, Bytes: 40_000}},
		},
		Others: operate.Amount{Keys: 1, Bytes: 1000},
	}, jsonOf[topResult](s, "top", "sizes", "--limit=2").Sizes)
	text := s.ok("top", "sizes", "--db=0", "--depth=2")
	require.Regexp(t, `(?s)1000 B +string +0 +"\\x1b\[2J".* 1000 +0 +user:0:\n.* 1000 +0 +user:1:\n.* 1 +0 +\(none\)\n$`, text)
	require.NotContains(t, text, "img")
	require.EqualValues(t, 1000, jsonOf[topResult](s, "top", "sizes", "--match=user:1:*").Sizes.Keys)

	_, err := c.Get(s.ctx, "user:0:0000")
	require.NoError(t, err)
	s.fails(exitNotFound, "get", "img:1")
	keys, lookups := s.totals()
	require.Equal(t, 2002, keys)
	require.Equal(t, kv.Lookups{Hits: 1, Misses: 1}, lookups)
}

func TestTopFindsTheHottestKeys(t *testing.T) {
	s := newShell(t, embedded.Config{Nodes: 2})
	c := s.client()
	ctx, stop := context.WithCancel(s.ctx)
	var load sync.WaitGroup
	defer load.Wait()
	defer stop()
	load.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			c.Batch(ctx, client.Get("read"), client.Get("read"), client.Get("read"), client.Get("read"), client.Get(fmt.Sprint(i)))
			c.DB(2).Batch(ctx, client.Increment("written", 1), client.Increment("written", 1))
		}
	})
	hot := jsonOf[topResult](s, "top", "hot", "--for=1s", "--limit=2").Hot
	require.Empty(t, hot.Silent)
	require.Len(t, hot.Keys, 2)
	require.Equal(t, []operate.HotKey{
		{Key: jsonkv.Bytes("read"), Reads: hot.Keys[0].Reads},
		{DB: 2, Key: jsonkv.Bytes("written"), Writes: hot.Keys[1].Writes},
	}, hot.Keys)
	require.InDelta(t, 4.0/7, hot.Keys[0].Reads/hot.Total, 0.1)
	require.Regexp(t, `(?s)HOTTEST KEYS\n0\.0 .* 2 +written\n\n.* in 1 key.*PREFIX`, s.ok("top", "--for=500ms", "--db=2"))

	for _, flag := range []string{"--for=0s", "--for=2m", "--limit=0", "--depth=0", "--delimiter=", "--db=16", "warm"} {
		s.fails(exitBadInput, "top", flag)
	}
}

func TestKeysAreCountedByPatternAndDeletedOnlyAfterAYes(t *testing.T) {
	s := newShell(t, embedded.Config{Nodes: 1})
	s.fill(2500)
	s.ok("put", "key:1", "kept", "--db=1")
	require.Equal(t, "1111\n", s.ok("count", "key:1*"))

	for _, answer := range []string{"", "y\n", "no\n"} {
		_, asked := s.pipe(strings.NewReader(answer), exitCondition, "del", "--match=key:1*")
		require.Contains(t, asked, "key:1* matches 1111 keys in database 0 of grid default, such as key:1")
	}
	s.fails(exitBadInput, "del")
	s.fails(exitBadInput, "del", "--yes", "--match=")
	s.fails(exitBadInput, "del", "--yes", "--match=key:1*", "key:2")
	require.Equal(t, "0\n", s.ok("del", "key:*"), "a key is never taken for a pattern")
	require.Equal(t, "0\n", s.ok("del", "--match=other:*"))
	require.Equal(t, "2500\n", s.ok("count"))

	deleted, _ := s.pipe(strings.NewReader("yes\n"), exitDone, "del", "--match=key:1*")
	require.Equal(t, "1111\n", deleted)
	require.Equal(t, "1389\n", s.ok("count", "*"))
	require.Equal(t, 1389, jsonOf[deletion](s, "del", "--match=*", "--yes").Deleted)
	require.Equal(t, "kept", s.ok("get", "key:1", "--db=1"))
}
