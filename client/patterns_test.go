package client_test

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/node/embedded"
)

func together(n int, do func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { do(i) })
	}
	all.Wait()
}

func TestPatterns(t *testing.T) {
	t.Parallel()
	url := startGrid(t, embedded.Config{Nodes: 2}).URL()
	clients := []*client.Client{newClient(t, connect(t, url)), newClient(t, connect(t, url))}
	c, ctx, refusal := clients[0], bounded(t), errors.New("no")

	t.Run("an update loses no other", func(t *testing.T) {
		require.NoError(t, errOf(c.Put(ctx, "sum", []byte("0"), client.TTL(time.Hour))))
		together(40, func(i int) {
			assert.NoError(t, errOf(clients[i%2].Update(ctx, "sum", func(old []byte, _ bool) ([]byte, error) {
				n, err := strconv.Atoi(string(old))
				return []byte(strconv.Itoa(n + 1)), err
			})))
		})
		require.Equal(t, refusal, errOf(c.Update(ctx, "sum", func([]byte, bool) ([]byte, error) { return nil, refusal })))
		entry, err := c.Get(ctx, "sum")
		require.NoError(t, err)
		require.Equal(t, "40", string(entry.Value))
		require.NotZero(t, entry.Deadline)
	})

	t.Run("a counter keeps its first deadline", func(t *testing.T) {
		sum, first, err := c.IncrementFor(ctx, "hits", 2, time.Minute)
		require.NoError(t, err)
		require.EqualValues(t, 2, sum)
		require.WithinDuration(t, time.Now().Add(time.Minute), first, 30*time.Second)
		sum, later, err := c.IncrementFor(ctx, "hits", 3, time.Hour)
		require.NoError(t, err)
		require.Equal(t, []any{int64(5), first}, []any{sum, later})

		require.NoError(t, errOf(c.Put(ctx, "hits", []byte("text"))))
		_, _, err = c.IncrementFor(ctx, "hits", 1, time.Hour)
		requireRefused(t, err, client.ErrNotInteger)
		_, _, err = c.IncrementFor(ctx, "misses", 1, 0)
		requireRefused(t, err, client.ErrBadExpiry)
	})

	t.Run("a view has values of its type", func(t *testing.T) {
		type user struct{ Visits int }
		users := client.NewView(c.DB(2), "user:", client.JSON[user]())
		visit := func(u *user, _ bool) error { u.Visits++; return nil }
		together(10, func(int) { assert.NoError(t, errOf(users.Update(ctx, "ann", visit))) })
		ann, version, err := users.Get(ctx, "ann")
		require.NoError(t, err)
		require.Equal(t, user{10}, ann)
		require.NoError(t, errOf(users.Put(ctx, "ann", user{3}, client.IfVersion(version))))
		entry, err := c.DB(2).Get(ctx, "user:ann")
		require.NoError(t, err)
		require.JSONEq(t, `{"Visits":3}`, string(entry.Value))

		require.NoError(t, errOf(c.DB(2).Put(ctx, "user:ann", []byte("junk"))))
		requireRefused(t, errOf(users.Update(ctx, "ann", visit)), client.ErrNotApplied)
		require.NoError(t, errOf(users.Delete(ctx, "ann")))
		_, _, err = users.Get(ctx, "ann")
		require.ErrorIs(t, err, client.ErrNotFound)
	})

	t.Run("a value is loaded once by all clients", func(t *testing.T) {
		var loads, asking atomic.Int32
		const callers = 20
		load := func(_ context.Context, key string) ([]byte, error) {
			loads.Add(1)
			assert.Eventually(t, func() bool { return asking.Load() == callers }, time.Minute, time.Millisecond)
			if key == "bad" {
				return nil, refusal
			}
			return []byte("of " + key), nil
		}
		var loaders []*client.Loader[[]byte]
		for _, c := range clients {
			loaders = append(loaders, client.NewView(c.Keyspace, "page:", client.Bytes()).Loader(time.Hour, load))
		}
		together(callers, func(i int) {
			asking.Add(1)
			value, err := loaders[i%2].Get(ctx, "home")
			assert.NoError(t, err)
			assert.Equal(t, "of home", string(value))
		})
		require.EqualValues(t, 1, loads.Load())
		require.ErrorIs(t, errOf(loaders[0].Get(ctx, "bad")), refusal)
		require.ErrorIs(t, errOf(c.Get(ctx, "page:bad")), client.ErrNotFound)
	})

	t.Run("a caller that gives up leaves the loading to the next", func(t *testing.T) {
		first, giveUp := context.WithCancel(ctx)
		defer giveUp()
		loading := make(chan struct{})
		var loads atomic.Int32
		loader := client.NewView(c.Keyspace, "", client.JSON[int]()).Loader(0, func(ctx context.Context, _ string) (int, error) {
			if loads.Add(1) == 1 {
				close(loading)
				<-ctx.Done()
			}
			return 7, ctx.Err()
		})
		together(2, func(i int) {
			if i == 0 {
				assert.ErrorIs(t, errOf(loader.Get(first, "slow")), context.Canceled)
				return
			}
			<-loading
			time.AfterFunc(20*time.Millisecond, giveUp)
			value, err := loader.Get(ctx, "slow")
			assert.NoError(t, err)
			assert.Equal(t, 7, value)
		})
	})

	t.Run("a lease is no key, and outlives a flush", func(t *testing.T) {
		lease, err := c.Acquire(ctx, "job", 3*time.Second)
		require.NoError(t, err)
		require.NoError(t, kv.ClearDatabases(ctx, c, nil))
		keys, err := c.Count(ctx)
		require.NoError(t, err)
		require.Zero(t, keys)
		require.ErrorIs(t, errOf(clients[1].DB(4).TryAcquire(ctx, "job", time.Minute)), client.ErrHeld)
		require.NoError(t, lease.Context().Err())

		require.NoError(t, lease.Release(ctx))
		require.ErrorIs(t, lease.Context().Err(), context.Canceled)
		next, err := clients[1].TryAcquire(ctx, "job", time.Minute)
		require.NoError(t, err)
		require.Greater(t, next.Token(), lease.Token())
		require.NoError(t, lease.Release(ctx), "a second release leaves the next holder be")
		require.NoError(t, next.Context().Err())
		require.NoError(t, next.Release(ctx))
		require.ErrorIs(t, errOf(c.Acquire(ctx, "job", 0)), client.ErrBadExpiry)
	})
}
