package client_test

import (
	"bytes"
	"iter"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/node/embedded"
)

// pull returns the next event of a watch each time, but passes over spells of being behind.
func pull(t *testing.T, events iter.Seq2[client.Event, error]) func() client.Event {
	next, stop := iter.Pull2(events)
	t.Cleanup(stop)
	loaded := false
	return func() client.Event {
		t.Helper()
		for {
			e, err, _ := next()
			require.NoError(t, err)
			if e.Kind != client.Behind && (e.Kind != client.CaughtUp || !loaded) {
				loaded = loaded || e.Kind == client.CaughtUp
				return e
			}
		}
	}
}

func firstError(events iter.Seq2[client.Event, error]) error {
	for _, err := range events {
		if err != nil {
			return err
		}
	}
	return nil
}

func TestAWatchYieldsThePresentAndThenEachChange(t *testing.T) {
	t.Parallel()
	c, ctx := newClient(t, connect(t, startGrid(t, embedded.Config{Nodes: 2}).URL())), bounded(t)
	db := c.DB(3)
	put := func(keys client.Keyspace, key, value string) client.Entry {
		version, err := keys.Put(ctx, key, []byte(value))
		require.NoError(t, err)
		return client.Entry{Key: key, Value: []byte(value), Version: version}
	}
	present := put(db, "user:1", "ann")
	put(db, "other", "x")
	put(c.Keyspace, "user:1", "of another database")

	next := pull(t, c.Watch(ctx, "user:*", client.InDB(3)))
	require.Equal(t, client.Event{Kind: client.Stored, Entry: present, Read: true}, next())
	require.Equal(t, client.CaughtUp, next().Kind)

	put(db, "other", "y")
	long := strings.Repeat("compressible ", 1000)
	written := put(db, "user:1", long)
	require.Equal(t, client.Event{Kind: client.Stored, Entry: written}, next())

	short := put(db, "user:1", long[:2000])
	calls := []kv.Call{{Ops: []kv.Op{{Kind: kv.Append, Space: 3, Key: []byte("user:1"), Value: []byte("!")}}}}
	c.Do(ctx, calls)
	require.NoError(t, calls[0].Err)
	require.NoError(t, errOf(db.Expire(ctx, "user:1", 50*time.Millisecond)))
	require.Equal(t, short, next().Entry)
	require.Equal(t, long[:2000]+"!", string(next().Value), "an edit comes as the whole value")
	e := next()
	require.Equal(t, long[:2000]+"!", string(e.Value))
	require.NotZero(t, e.Deadline)
	e = next()
	require.Equal(t, []any{client.Removed, client.Expired, "user:1"}, []any{e.Kind, e.Cause, e.Key})

	put(db, "user:2", "bob")
	require.Equal(t, "user:2", next().Key)
	require.NoError(t, kv.ClearDatabases(ctx, c, nil))
	e = next()
	require.Equal(t, []any{client.Removed, "user:2"}, []any{e.Kind, e.Key})
}

func TestAWatchOfOneKeyTakesItAsItIs(t *testing.T) {
	t.Parallel()
	c, ctx := newClient(t, connect(t, startGrid(t, embedded.Config{Nodes: 1}).URL())), bounded(t)
	const key = "{a}*\xff"
	next, bare := pull(t, c.WatchKey(ctx, key)), pull(t, c.WatchKey(ctx, key, client.WithoutValues()))
	require.Equal(t, client.CaughtUp, next().Kind)
	require.Equal(t, client.CaughtUp, bare().Kind)

	huge := make([]byte, 3<<20) // It is longer than a feed's window, and does not compress.
	_, _ = rand.NewChaCha8([32]byte{}).Read(huge)
	require.NoError(t, errOf(c.Put(ctx, "{a}b\xff", nil)))
	version, err := c.Put(ctx, key, huge)
	require.NoError(t, err)
	require.True(t, bytes.Equal(huge, next().Value))
	e := bare()
	require.Equal(t, version, e.Version)
	require.Empty(t, e.Value)
}

func TestAWatchSaysWhyItEnds(t *testing.T) {
	t.Parallel()
	c, ctx := newClient(t, connect(t, startGrid(t, embedded.Config{Nodes: 1}).URL())), bounded(t)
	require.ErrorIs(t, firstError(c.Watch(ctx, "", client.InDB(16))), client.ErrInvalid)
	require.ErrorIs(t, firstError(c.Watch(ctx, strings.Repeat("?", 1025))), client.ErrInvalid)
	require.ErrorIs(t, firstError(c.WatchKey(ctx, strings.Repeat("k", kv.MaxKeySize+1))), client.ErrKeyTooLarge)
	var last error
	for _, last = range c.Watch(ctx, "") {
		c.Close()
	}
	require.ErrorIs(t, last, client.ErrClosed)
}
