package client_test

import (
	"context"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/client/jsonkv"
	"github.com/pushgrid/pushgrid/node/embedded"
)

// is returns a check of a method's result, which must come without an error.
func is[T any](t *testing.T, want T) func(T, error) {
	return func(got T, err error) {
		t.Helper()
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestCommandsAndCollections(t *testing.T) {
	t.Parallel()
	c := newClient(t, connect(t, startGrid(t, embedded.Config{Nodes: 2}).URL()))
	for db, story := range []func(*testing.T, client.Keyspace){
		anyCommand, commandErrors, commandsInBatches, hashesAndSets, lists, sortedSets, streams, waitingEndsWithItsContext,
	} {
		story(t, c.DB(db))
	}
}

func anyCommand(t *testing.T, keys client.Keyspace) {
	long := strings.Repeat("compressible ", 1000)
	require.NoError(t, errOf(keys.Put(t.Context(), "long", []byte(long))))
	for _, step := range [][2]string{
		{"SET a 1 EX 100", `"OK"`}, {"incrby a 4", "5"}, {"mset b x c y", `"OK"`}, {"mget a none c", `["5",null,"y"]`},
		{"rename b d", `"OK"`}, {"move c 9", "1"}, {"get long", `"` + long + `"`}, {"zadd z 1.5 m", "1"},
		{"zunion 2 z none withscores", `["m","1.5"]`}, {"object encoding z", `"listpack"`}, {"blpop none 0.001", "null"},
		{"dbsize", "4"}, {"keys z*", `["z"]`}, {"ping", `"PONG"`}, {"publish news hi", "0"},
		{"eval return(redis.call('incr',KEYS[1])) 1 a", "6"}, {"flushdb", `"OK"`}, {"exists a z", "0"},
	} {
		value, err := keys.Command(bounded(t), strings.Fields(step[0])...)
		require.NoError(t, err, step[0])
		is(t, []byte(step[1]))(jsonkv.Reply(value).MarshalJSON())
	}
	is(t, int64(1))(keys.DB(9).Count(t.Context()))
}

func commandErrors(t *testing.T, keys client.Keyspace) {
	ctx := bounded(t)
	require.NoError(t, errOf(keys.Put(ctx, "text", nil)))
	for command, want := range map[string]string{
		"lpush text x": "WRONGTYPE", "blpop text 0": "WRONGTYPE", "set text": "ERR wrong number", "get": "ERR wrong number",
		"blpop k -1": "ERR timeout", "nonsense a": "ERR unknown command", "geoadd k": "ERR unknown command", "info": "ERR 'info' needs",
		"select 1": "ERR 'select' needs", "evalsha 00 0": "NOSCRIPT",
	} {
		_, err := keys.Command(ctx, strings.Fields(command)...)
		var text client.CommandError
		require.ErrorAs(t, err, &text, command)
		require.ErrorIs(t, err, client.ErrNotApplied)
		assert.True(t, strings.HasPrefix(string(text), want), "%s: %v", command, err)
	}
	requireRefused(t, errOf(keys.Command(ctx)), client.ErrInvalid)
	requireRefused(t, errOf(keys.List("text").Len(ctx)), client.ErrWrongType)
	requireRefused(t, errOf(keys.DB(16).Command(ctx, "dbsize")), client.ErrInvalid)
	requireRefused(t, errOf(keys.Command(ctx, "echo", strings.Repeat("x", 9<<20))), client.ErrCallTooLarge)

	_, err := keys.Command(ctx, "eval", "redis.call('del', 'text') return redis.error_reply('BAD two\\r\\nlines')", "0")
	require.ErrorIs(t, err, client.ErrOutcomeUnknown, "the script has written")
	require.ErrorContains(t, err, "BAD two")
}

func commandsInBatches(t *testing.T, keys client.Keyspace) {
	ctx := bounded(t)
	results := keys.Batch(ctx, client.Command("rpush", "a", "1"), client.Command("lmove", "a", "b", "left", "left"),
		client.Command("llen", "b"), client.Command("dbsize"), client.Command("hget", "b", "f"))
	is(t, int64(1))(results[2].Reply().Int, results[2].Err)
	is(t, int64(1))(results[3].Reply().Int, results[3].Err)
	requireRefused(t, results[4].Err, client.ErrWrongType)

	requireRefused(t, errOf(keys.Atomic(ctx, client.Command("sadd", "s", "m"), client.Check("b", 0))), client.ErrCheckFailed)
	results, err := keys.Atomic(ctx, client.Command("sadd", "s", "m"), client.Put("k", []byte("v")), client.Command("get", "k"), client.Command("dbsize"))
	require.NoError(t, err)
	is(t, int64(1))(results[0].Reply().Int, results[0].Err)
	is(t, []byte("v"))(results[2].Reply().Bytes, results[2].Err)
	requireRefused(t, results[3].Err, client.ErrInvalid)
}

func hashesAndSets(t *testing.T, keys client.Keyspace) {
	ctx, h, s := bounded(t), keys.Hash("h"), keys.Set("s")
	is(t, true)(h.Put(ctx, "a", []byte("x")))
	is(t, int64(1))(h.PutAll(ctx, map[string][]byte{"a": []byte("y"), "n": []byte("1")}))
	is(t, int64(3))(h.Increment(ctx, "n", 2))
	is(t, []byte("y"))(h.Get(ctx, "a"))
	is(t, map[string][]byte{"a": []byte("y"), "n": []byte("3")})(h.GetAll(ctx))
	is(t, int64(0))(h.Delete(ctx))
	is(t, int64(1))(h.Delete(ctx, "a", "none"))
	is(t, int64(1))(h.Len(ctx))
	requireRefused(t, errOf(h.Get(ctx, "a")), client.ErrNotFound)

	is(t, int64(2))(s.Add(ctx, "a", "b", "a"))
	is(t, int64(1))(s.Remove(ctx, "a"))
	is(t, false)(s.Has(ctx, "a"))
	is(t, []string{"b"})(s.Members(ctx))
	is(t, int64(1))(s.Len(ctx))
}

func lists(t *testing.T, keys client.Keyspace) {
	ctx, l := bounded(t), keys.List("l")
	a, b, c := []byte("a"), []byte("b"), []byte("c")
	is(t, int64(4))(l.PushBack(ctx, b, c, b, c))
	is(t, int64(5))(l.PushFront(ctx, a))
	require.NoError(t, l.Trim(ctx, 0, -2))
	is(t, true)(l.Remove(ctx, b))
	is(t, [][]byte{a, c, b})(l.Range(ctx, 0, -1))
	is(t, a)(l.PopFront(ctx))
	is(t, b)(l.PopBack(ctx))
	is(t, c)(l.AwaitFront(ctx))
	requireRefused(t, errOf(l.PopFront(ctx)), client.ErrNotFound)

	var worker errgroup.Group
	worker.Go(func() error { return errOf(l.AwaitMove(ctx, "doing")) })
	is(t, int64(1))(l.PushBack(ctx, a))
	is(t, a)(keys.List("doing").AwaitFront(ctx))
	require.NoError(t, worker.Wait())
}

func sortedSets(t *testing.T, keys client.Keyspace) {
	ctx, z := bounded(t), keys.SortedSet("z")
	low, middle, high := client.Scored{Member: "low", Score: math.Inf(-1)}, client.Scored{Member: "middle", Score: 0.1}, client.Scored{Member: "high", Score: 1e30}
	is(t, int64(3))(z.Add(ctx, high, low, middle))
	is(t, 2.5)(z.Increment(ctx, "extra", 2.5))
	is(t, int64(1))(z.Remove(ctx, "extra"))
	is(t, 0.1)(z.Score(ctx, "middle"))
	is(t, int64(2))(z.Rank(ctx, "high"))
	is(t, []client.Scored{middle, high})(z.Range(ctx, 1, -1))
	is(t, []client.Scored{high, middle})(z.Top(ctx, 2))
	is(t, []client.Scored{middle})(z.RangeByScore(ctx, 0, math.Inf(1), 1))
	is(t, low)(z.PopLowest(ctx))
	is(t, middle)(z.AwaitLowest(ctx))
	is(t, int64(1))(z.Len(ctx))
	requireRefused(t, errOf(z.Rank(ctx, "low")), client.ErrNotFound)
	requireRefused(t, errOf(keys.SortedSet("none").PopLowest(ctx)), client.ErrNotFound)
	requireRefused(t, errOf(z.Increment(ctx, "high", math.NaN())), client.ErrInvalid)
}

func streams(t *testing.T, keys client.Keyspace) {
	ctx, s, fields := bounded(t), keys.Stream("s"), map[string][]byte{"f": []byte("v")}
	is(t, []client.Message{})(s.After(ctx, client.StreamStart, 10))
	first, err := s.Add(ctx, fields)
	require.NoError(t, err)
	var reader errgroup.Group
	var later []client.Message
	reader.Go(func() (err error) {
		later, err = s.Await(ctx, first, 10)
		return err
	})
	second, err := s.Add(ctx, fields)
	require.NoError(t, err)
	require.NoError(t, reader.Wait())
	assert.Equal(t, []client.Message{{ID: second, Fields: fields}}, later)
	is(t, []client.Message{{ID: first, Fields: fields}})(s.After(ctx, client.StreamStart, 1))
	is(t, int64(1))(s.Trim(ctx, 1))
	is(t, int64(1))(s.Delete(ctx, first, second))
	is(t, int64(0))(s.Len(ctx))
}

func waitingEndsWithItsContext(t *testing.T, keys client.Keyspace) {
	brief, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	l := keys.List("l")
	requireRefused(t, errOf(l.AwaitFront(brief)), context.DeadlineExceeded)
	is(t, int64(1))(l.PushBack(t.Context(), nil))
	requireRefused(t, errOf(l.AwaitFront(brief)), context.DeadlineExceeded)
	is(t, int64(1))(l.Len(t.Context()))
}
