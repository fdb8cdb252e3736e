package near_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/client/near"
	"github.com/pushgrid/pushgrid/node"
	"github.com/pushgrid/pushgrid/node/embedded"
)

const (
	patience = 30 * time.Second
	absent   = "(absent)"
)

func errOf[T any](_ T, err error) error { return err }

func TestCache(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	defer cancel()
	grid, err := embedded.Start(ctx, embedded.Config{Nodes: 2, Node: func(c *node.Config) { c.Grid.Segments = 16 }})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, grid.Close()) })
	dial := func() *client.Client {
		nc, err := nats.Connect(grid.URL())
		require.NoError(t, err)
		t.Cleanup(nc.Close)
		c, err := client.New(ctx, nc)
		require.NoError(t, err)
		t.Cleanup(c.Close)
		return c
	}
	own, other := dial(), dial()
	// With so long a bound, only a notice can end an entry.
	cache, err := near.New(ctx, own, near.Config{DB: 1, Prefix: "[*", MaxStale: time.Hour})
	require.NoError(t, err)
	t.Cleanup(cache.Close)

	read := func(key string) string {
		entry, err := cache.Get(ctx, key)
		if errors.Is(err, client.ErrNotFound) {
			return absent
		}
		assert.NoError(t, err)
		defer clear(entry.Value) // It is the caller's own.
		return string(entry.Value)
	}
	awaitCached := func(key, want string) {
		t.Helper()
		require.Eventually(t, func() bool {
			before := cache.Stats().Hits
			return read(key) == want && cache.Stats().Hits > before
		}, patience, time.Millisecond, "%s is to be cached as %s", key, want)
	}

	t.Run("follows the writes of others", func(t *testing.T) {
		awaitCached("[*k", absent)
		for _, value := range []string{"first", "second"} {
			require.NoError(t, errOf(other.DB(1).Put(ctx, "[*k", []byte(value))))
			awaitCached("[*k", value)
		}
		require.NoError(t, kv.ClearDatabases(ctx, other, nil))
		awaitCached("[*k", absent)
	})

	t.Run("reads its client's own writes", func(t *testing.T) {
		var callers sync.WaitGroup
		for caller := range 4 {
			callers.Go(func() {
				key := fmt.Sprint("[*", caller)
				for i := range 100 {
					keys := []client.Keyspace{cache.Keyspace, own.DB(1)}[i%2]
					assert.NoError(t, errOf(keys.Put(ctx, key, []byte(strconv.Itoa(i)))))
					assert.Equal(t, strconv.Itoa(i), read(key))
					read(fmt.Sprint("[*", (caller+1)%4)) // This races with that key's next write.
				}
			})
		}
		callers.Wait()
		awaitCached("[*0", "99")
		require.NoError(t, kv.ClearDatabases(ctx, own, nil))
		require.Equal(t, absent, read("[*0"))
	})

	t.Run("keeps nothing past its deadline", func(t *testing.T) {
		deadline := time.Now().Add(200 * time.Millisecond)
		require.NoError(t, errOf(cache.Put(ctx, "[*brief", []byte("v"), client.ExpiresAt(deadline))))
		for time.Now().Before(deadline) {
			read("[*brief")
			time.Sleep(time.Millisecond)
		}
		require.Equal(t, absent, read("[*brief"))
	})

	t.Run("leaves other keys to the grid", func(t *testing.T) {
		before := cache.Stats()
		require.Equal(t, absent, read("[k"))
		require.ErrorIs(t, errOf(cache.DB(2).Get(ctx, "[*k")), client.ErrNotFound)
		require.Equal(t, before, cache.Stats())

		awaitCached("[*k", absent)
		results := cache.Batch(ctx, client.Get("[*k"), client.Increment("n", 4))
		require.ErrorIs(t, results[0].Err, client.ErrNotFound)
		require.EqualValues(t, 4, results[1].Sum)
	})

	t.Run("refuses a bad config", func(t *testing.T) {
		for _, cfg := range []near.Config{{DB: 16}, {MaxBytes: -1}, {MaxStale: time.Millisecond}} {
			require.ErrorIs(t, errOf(near.New(ctx, own, cfg)), client.ErrInvalid)
		}
	})
}
