package client_test

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/kv/dataset"
	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/node/embedded"
)

func TestOperations(t *testing.T) {
	c := newClient(t, connect(t, startGrid(t, embedded.Config{Nodes: 2}).URL()))
	ctx := bounded(t)
	get := func(t *testing.T, key string) client.Entry {
		e, err := c.Get(ctx, key)
		require.NoError(t, err)
		return e
	}

	t.Run("any bytes", func(t *testing.T) {
		for key, value := range map[string][]byte{
			"": []byte("empty key"), "a.b *>\x00\xff\r\n": {0, 0xff}, "empty value": {},
			strings.Repeat("k", kv.MaxKeySize): dataset.Set{ValueSize: 3 << 20}.Value(0), // above max_payload
			"compresses":                       bytes.Repeat([]byte("text"), 200_000),
		} {
			requireRefused(t, errOf(c.Get(ctx, key)), client.ErrNotFound)
			version, err := c.Put(ctx, key, value)
			require.NoError(t, err)
			e := get(t, key)
			require.True(t, bytes.Equal(value, e.Value))
			require.Equal(t, version, e.Version)
			for _, want := range []bool{true, false} {
				found, err := c.Delete(ctx, key)
				require.NoError(t, err)
				require.Equal(t, want, found)
			}
		}
	})

	t.Run("limits", func(t *testing.T) {
		requireRefused(t, errOf(c.Put(ctx, strings.Repeat("k", kv.MaxKeySize+1), nil)), client.ErrKeyTooLarge)
		requireRefused(t, errOf(c.Put(ctx, "k", make([]byte, kv.MaxValueSize+1))), client.ErrValueTooLarge)
		require.NoError(t, errOf(c.Put(ctx, "four", []byte("four"))))
		require.NoError(t, c.Run(ctx, client.GetAtMost("four", 4)).Err)
		requireRefused(t, c.Run(ctx, client.GetAtMost("four", 3)).Err, client.ErrCallTooLarge)
	})

	t.Run("conditions", func(t *testing.T) {
		first, err := c.PutIfAbsent(ctx, "lock", []byte("a"))
		require.NoError(t, err)
		present, err := c.PutIfAbsent(ctx, "lock", []byte("b"))
		requireRefused(t, err, client.ErrExists)
		require.Equal(t, first, present)

		second, err := c.CompareAndSet(ctx, "lock", first, []byte("c"))
		require.NoError(t, err)
		require.Greater(t, second, first)
		present, err = c.CompareAndSet(ctx, "lock", first, []byte("d"))
		requireRefused(t, err, client.ErrVersionMismatch)
		require.Equal(t, second, present)
		requireRefused(t, c.CompareAndDelete(ctx, "lock", first), client.ErrVersionMismatch)
		require.Equal(t, "c", string(get(t, "lock").Value))

		require.NoError(t, c.CompareAndDelete(ctx, "lock", second))
		requireRefused(t, c.CompareAndDelete(ctx, "lock", second), client.ErrVersionMismatch)
		third, err := c.CompareAndSet(ctx, "lock", 0, nil)
		require.NoError(t, err)
		require.Greater(t, third, second)
	})

	t.Run("counters", func(t *testing.T) {
		sum, err := c.Increment(ctx, "n", math.MaxInt64, client.TTL(time.Hour))
		require.NoError(t, err)
		require.EqualValues(t, math.MaxInt64, sum)
		requireRefused(t, errOf(c.Increment(ctx, "n", 1)), client.ErrOverflow)
		require.NoError(t, errOf(c.Increment(ctx, "n", -1)))
		require.NotZero(t, get(t, "n").Deadline)
		require.NoError(t, errOf(c.Put(ctx, "n", []byte("one"))))
		requireRefused(t, errOf(c.Increment(ctx, "n", 1)), client.ErrNotInteger)
	})

	t.Run("deadlines", func(t *testing.T) {
		requireRefused(t, errOf(c.Expire(ctx, "t", time.Hour)), client.ErrNotFound)
		at := time.UnixMilli(time.Now().Add(time.Hour).UnixMilli())
		require.NoError(t, errOf(c.Put(ctx, "t", nil, client.ExpiresAt(at))))
		require.NoError(t, errOf(c.Put(ctx, "t", []byte("kept"), client.KeepTTL())))
		requireRefused(t, errOf(c.Put(ctx, "t", nil, client.TTL(-time.Second))), client.ErrBadExpiry)
		requireRefused(t, errOf(c.Expire(ctx, "t", 0)), client.ErrBadExpiry)
		require.Equal(t, at, get(t, "t").Deadline)

		require.NoError(t, errOf(c.Expire(ctx, "t", math.MaxInt64)))
		require.True(t, get(t, "t").Deadline.After(at))
		require.NoError(t, errOf(c.Persist(ctx, "t")))
		require.Zero(t, get(t, "t").Deadline)

		brief := c.Run(ctx, client.Put("t", nil, client.TTL(time.Nanosecond)))
		require.NoError(t, brief.Err)
		require.NotZero(t, brief.Deadline, "a tiny TTL must not round down to none")
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			assert.ErrorIs(t, errOf(c.Get(ctx, "t")), client.ErrNotFound)
		}, 10*time.Second, time.Millisecond)
	})

	t.Run("batch", func(t *testing.T) {
		r := c.Batch(ctx,
			client.Get("b1"), client.Put("b1", []byte("7")), client.Put("b2", nil, client.TTL(-1)),
			client.Increment("b1", 1), client.Put("b3", nil), client.Get("b1"))
		requireRefused(t, r[0].Err, client.ErrNotFound)
		requireRefused(t, r[2].Err, client.ErrBadExpiry)
		require.EqualValues(t, 8, r[3].Sum)
		require.Equal(t, "b3", r[4].Key)
		require.Equal(t, "8", string(r[5].Value))
		require.Empty(t, c.Batch(ctx))
	})

	t.Run("atomic", func(t *testing.T) {
		r, err := c.Atomic(ctx, client.Put("{a}1", []byte("x"), client.IfAbsent()), client.Increment("{a}2", 5))
		require.NoError(t, err)
		require.EqualValues(t, 5, r[1].Sum)
		for _, guard := range []client.Op{client.Put("{a}1", nil, client.IfAbsent()), client.Check("{a}1", r[0].Version+1)} {
			requireRefused(t, errOf(c.Atomic(ctx, client.Increment("{a}2", 1), guard)), client.ErrCheckFailed)
		}
		requireRefused(t, errOf(c.Atomic(ctx, client.Increment("{a}2", 1), client.Check("{b}", 1))), client.ErrCheckFailed)
		r, err = c.Atomic(ctx, client.Check("{a}1", r[0].Version), client.Get("{a}2"), client.Get("{a}3"))
		require.NoError(t, err)
		require.NoError(t, r[0].Err)
		require.Equal(t, "5", string(r[1].Value))
		requireRefused(t, r[2].Err, client.ErrNotFound)
	})

	t.Run("databases", func(t *testing.T) {
		other := c.DB(7)
		_, err := other.Atomic(ctx, client.Put("{a}2", []byte("x")), client.Put("{b}", []byte("y")))
		require.NoError(t, err)
		for db, want := range map[client.Keyspace]string{other: "x", other.DB(0): "5"} {
			entry, err := db.Get(ctx, "{a}2")
			require.NoError(t, err)
			require.Equal(t, want, string(entry.Value))
		}
		count, err := other.Count(ctx)
		require.NoError(t, err)
		require.EqualValues(t, 2, count)
		requireRefused(t, errOf(c.DB(16).Put(ctx, "k", nil)), client.ErrInvalid)
	})

	t.Run("scan and count", func(t *testing.T) {
		before, err := c.Count(ctx)
		require.NoError(t, err)
		want, ops := map[string]string{}, []client.Op{}
		for i := range 5000 {
			key := fmt.Sprint("scan:", i)
			want[key], ops = key, append(ops, client.Put(key, []byte(key)))
		}
		for _, r := range c.Batch(ctx, ops...) {
			require.NoError(t, r.Err)
		}
		got := map[string]string{}
		for e, err := range c.Scan(ctx, "scan:*") {
			require.NoError(t, err)
			got[e.Key] += string(e.Value)
		}
		require.Equal(t, want, got)
		for e, err := range c.Keys(ctx, "scan:1") {
			require.NoError(t, err)
			require.Empty(t, e.Value)
		}
		after, err := c.Count(ctx)
		require.NoError(t, err)
		require.EqualValues(t, len(want), after-before)
	})
}
