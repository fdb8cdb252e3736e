package resolve_test

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve/resolvetest"
)

const now, version = 1000, 50

var plain, timed, stale, absent = []byte("plain"), []byte("timed"), []byte("stale"), []byte("absent")

func sample() resolvetest.Copy {
	return resolvetest.Copy{
		"plain": {Key: plain, Value: []byte("10"), Version: 7},
		"timed": {Key: timed, Value: []byte("text"), Version: 8, Deadline: 2000},
		"stale": {Key: stale, Value: []byte("old"), Version: 9, Deadline: now},
	}
}

func run(ops ...kv.Op) resolve.Outcome { return new(resolve.Resolver).Run(sample(), ops, now, version) }

func at(millis int64) kv.Expiry { return kv.Expiry{Mode: kv.At, Millis: millis} }

func TestAReadSaysWhatItDependsOn(t *testing.T) {
	assert.Equal(t, resolve.Outcome{
		Results: []kv.Result{{Found: true, Value: []byte("text"), Version: 8, Deadline: 2000}}, Newest: 8, Lookups: kv.Lookups{Hits: 1},
	}, run(kv.Op{Kind: kv.Get, Key: timed}))
	assert.Equal(t, resolve.Outcome{Results: []kv.Result{{}}, Absence: true, Lookups: kv.Lookups{Misses: 1}}, run(kv.Op{Kind: kv.Get, Key: absent}))
	assert.Equal(t, resolve.Outcome{
		Results: []kv.Result{{}, {}}, Changes: []kv.Change{{Cause: kv.Expired, Key: stale}}, Grows: -8, Newest: 9, Absence: true,
		Lookups: kv.Lookups{Misses: 2},
	}, run(kv.Op{Kind: kv.Get, Key: stale}, kv.Op{Kind: kv.Stat, Key: stale}))
}

func TestWritesBecomeChanges(t *testing.T) {
	x := []byte("x")
	written := func(key []byte, value string, deadline int64) kv.Change {
		return kv.Change{Key: key, Value: []byte(value), Deadline: deadline}
	}
	spliced := func(key []byte, edits kv.Splices, deadline int64) kv.Change {
		return kv.Change{Spliced: true, Key: key, Value: edits, Deadline: deadline}
	}
	deleted := kv.Change{Cause: kv.Deleted, Key: timed}
	for name, tc := range map[string]struct {
		op    kv.Op
		want  []kv.Change
		grows int64
	}{
		"put drops the deadline":  {kv.Op{Kind: kv.Put, Key: timed, Value: x}, []kv.Change{written(timed, "x", 0)}, -3},
		"put may keep it":         {kv.Op{Kind: kv.Put, Key: timed, Value: x, Expiry: kv.Expiry{Mode: kv.Keep}}, []kv.Change{written(timed, "x", 2000)}, -3},
		"put over an expired key": {kv.Op{Kind: kv.Put, Key: stale, Value: x}, []kv.Change{{Cause: kv.Expired, Key: stale}, written(stale, "x", 0)}, -2},
		"a TTL is a deadline":     {kv.Op{Kind: kv.Expire, Key: plain, Expiry: kv.Expiry{Mode: kv.After, Millis: 5}}, []kv.Change{spliced(plain, nil, 1005)}, 0},
		"a past deadline deletes": {kv.Op{Kind: kv.Expire, Key: timed, Expiry: at(0)}, []kv.Change{deleted}, -9},
		"an edit keeps it":        {kv.Op{Kind: kv.Append, Key: timed, Value: x}, []kv.Change{spliced(timed, kv.Splices{}.Add(4, 0, x), 2000)}, 1},
		"or sets one":             {kv.Op{Kind: kv.Increment, Key: plain, Number: -11, Expiry: at(3000)}, []kv.Change{written(plain, "-1", 3000)}, 0},
		"overwrite pads":          {kv.Op{Kind: kv.Overwrite, Key: absent, Number: 2, Value: x}, []kv.Change{written(absent, "\x00\x00x", 0)}, 9},
		"rename":                  {kv.Op{Kind: kv.Rename, Key: timed, Value: plain}, []kv.Change{written(plain, "text", 2000), deleted}, -7},
		"rename to itself":        {kv.Op{Kind: kv.Rename, Key: timed, Value: timed}, nil, 0},
		"delete of nothing":       {kv.Op{Kind: kv.Delete, Key: absent}, nil, 0},
	} {
		out := run(tc.op)
		assert.Equal(t, tc.want, out.Changes, name)
		assert.Equal(t, tc.grows, out.Grows, name)
	}
}

func TestConditions(t *testing.T) {
	for i, tc := range []struct {
		op    kv.Op
		holds bool
	}{
		{kv.Op{Key: stale, If: kv.IfAbsent}, true},
		{kv.Op{Key: plain, If: kv.IfAbsent}, false},
		{kv.Op{Key: absent, If: kv.IfPresent}, false},
		{kv.Op{Key: plain, If: kv.IfVersion, Version: 7}, true},
		{kv.Op{Key: plain, If: kv.IfVersion}, false},
		{kv.Op{Key: stale, If: kv.IfVersion, Version: 9}, false},
		{kv.Op{Key: stale, If: kv.IfVersion}, true},
		{kv.Op{Key: plain, If: kv.IfValue, Expect: []byte("10")}, true},
		{kv.Op{Key: absent, If: kv.IfValue}, false},
		{kv.Op{Key: plain, If: kv.IfNoDeadline | kv.IfSooner, Expiry: at(9000)}, true},
		{kv.Op{Key: plain, If: kv.IfLater, Expiry: at(9000)}, false},
		{kv.Op{Key: timed, If: kv.IfDeadline | kv.IfLater}, true},
		{kv.Op{Key: timed, If: kv.IfSooner, Expiry: at(2000)}, false},
	} {
		tc.op.Kind = kv.Put
		assert.Equal(t, tc.holds, run(tc.op).Results[0].Applied, "case %d", i)
	}
}

func TestARefusedOperationLeavesTheOthersAlone(t *testing.T) {
	for want, op := range map[kv.Code]kv.Op{
		kv.ErrNotInteger:    {Kind: kv.Increment, Key: timed},
		kv.ErrOverflow:      {Kind: kv.Increment, Key: plain, Number: math.MaxInt64},
		kv.ErrNotFloat:      {Kind: kv.IncrementFloat, Key: plain, Value: []byte("nan")},
		kv.ErrNotFinite:     {Kind: kv.IncrementFloat, Key: plain, Value: []byte("-inf")},
		kv.ErrValueTooLarge: {Kind: kv.Overwrite, Key: plain, Number: kv.MaxValueSize, Value: plain},
		kv.ErrInvalid:       {Kind: kv.Overwrite, Key: plain, Number: -1},
		kv.ErrBadExpiry:     {Kind: kv.Put, Key: plain, Expiry: kv.Expiry{Mode: kv.After, Millis: math.MaxInt64}},
	} {
		out := run(op, kv.Op{Kind: kv.Put, Key: absent})
		assert.Equal(t, want, out.Results[0].Code)
		assert.False(t, out.Results[0].Applied, want.Name())
		assert.Equal(t, []kv.Change{{Key: absent}}, out.Changes, want.Name())
	}
}

func TestARefusedCallOnlyExpires(t *testing.T) {
	fill := kv.Op{Kind: kv.Overwrite, Key: absent, Number: kv.MaxValueSize - 1, Value: []byte("x")}
	for name, tc := range map[string]struct {
		ops  []kv.Op
		want kv.Code
	}{
		"check":        {[]kv.Op{{Kind: kv.Check, Key: plain, If: kv.IfAbsent}}, kv.ErrCheckFailed},
		"limited read": {[]kv.Op{{Kind: kv.Get, Key: timed, Number: 3}}, kv.ErrCallTooLarge},
		"results":      {append([]kv.Op{fill}, slices.Repeat([]kv.Op{{Kind: kv.Get, Key: absent}}, 1000)...), kv.ErrCallTooLarge},
		"work":         {slices.Repeat([]kv.Op{fill, {Kind: kv.Delete, Key: absent}}, 1000), kv.ErrCallTooLarge},
	} {
		out := run(append([]kv.Op{{Kind: kv.Put, Key: stale}}, tc.ops...)...)
		assert.Equal(t, tc.want, out.Code, name)
		assert.Empty(t, out.Results, name)
		assert.Equal(t, []kv.Change{{Cause: kv.Expired, Key: stale}}, out.Changes, name)
	}
}

func TestACheckWithANumberSkips(t *testing.T) {
	out := run(kv.Op{Kind: kv.Check, Key: plain, If: kv.IfAbsent, Number: 1}, kv.Op{Kind: kv.Put, Key: plain}, kv.Op{Kind: kv.Put, Key: absent})
	assert.Len(t, out.Results, 3)
	assert.Equal(t, []kv.Change{{Key: absent}}, out.Changes)
}

func TestTheLongestCallOfAppendsFits(t *testing.T) {
	out := run(slices.Repeat([]kv.Op{{Kind: kv.Append, Key: absent, Value: plain}}, kv.MaxCallOps)...)
	require.Len(t, out.Changes, 1)
	assert.Len(t, out.Changes[0].Value, kv.MaxCallOps*len(plain))
}

func TestOperationsOnASegment(t *testing.T) {
	assert.Equal(t, resolve.Outcome{Results: []kv.Result{{Number: 3}}, Absence: true}, run(kv.Op{Kind: kv.Count}))
	assert.Equal(t, resolve.Outcome{Results: []kv.Result{{}}}, run(kv.Op{Kind: kv.Audit}))
	assert.True(t, run(kv.Op{Kind: kv.Clear}).Clear)
	assert.Equal(t, resolve.Outcome{
		Results: []kv.Result{{Number: 3, Entries: []kv.Entry{{Key: timed, Version: 8, Deadline: 2000}}}},
		Changes: []kv.Change{{Cause: kv.Expired, Key: stale}}, Grows: -8, Newest: 9, Absence: true,
	}, run(kv.Op{Kind: kv.Scan, Key: []byte("*e*"), Number: 10}))
}

func TestADumpStopsAtAMegabyte(t *testing.T) {
	src := resolvetest.Copy{}
	for i := range 10 {
		src[strconv.Itoa(i)] = kv.Entry{Key: []byte(strconv.Itoa(i)), Value: make([]byte, 300<<10)}
	}
	var pages []int
	for op := (kv.Op{Kind: kv.Dump, Number: 100}); len(pages) == 0 || op.Cursor != 0; {
		result := new(resolve.Resolver).Run(src, []kv.Op{op}, now, version).Results[0]
		pages, op.Cursor = append(pages, len(result.Entries)), result.Cursor
	}
	assert.Equal(t, []int{4, 4, 2}, pages)
}

func size(c resolvetest.Copy) (bytes int64) {
	for _, entry := range c {
		bytes += int64(len(entry.Key) + len(entry.Value))
	}
	return bytes
}

func TestALongCallIsItsOperationsInTurn(t *testing.T) {
	var e resolve.Resolver
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 0))
		key := func() []byte { return []byte(strconv.Itoa(rng.IntN(2 + int(seed)/2))) }
		together := resolvetest.Copy{}
		for range 10 {
			k := key()
			together[string(k)] = kv.Entry{Key: k, Value: bytes.Repeat(key(), 1+rng.IntN(2)*40), Version: 1, Deadline: rng.Int64N(3) * now}
		}
		inTurn, before := maps.Clone(together), size(together)
		var ops []kv.Op
		var want, values []string
		for range 200 {
			op := kv.Op{
				Kind: kv.Put + kv.Kind(rng.IntN(int(kv.Rename-kv.Put)+1)), Key: key(), Value: key(), Number: rng.Int64N(4),
				If: kv.Condition(1 << rng.IntN(24)), Expiry: kv.Expiry{Mode: kv.ExpiryMode(rng.IntN(4)), Millis: rng.Int64N(9 * now)},
			}
			ops, values = append(ops, op, kv.Op{Kind: kv.Get, Key: key()}), append(values, string(op.Value), "")
		}
		for i := range ops {
			out := e.Run(inTurn, ops[i:i+1], now, version)
			want = append(want, fmt.Sprint(out.Results[0]))
			inTurn.Apply(out, version)
		}

		source := fmt.Sprint(together)
		out := e.Run(together, ops, now, version)
		require.Equal(t, source, fmt.Sprint(together), "seed %d: the source's bytes were edited", seed)
		for i, result := range out.Results {
			require.Equal(t, want[i], fmt.Sprint(result), "seed %d, operation %d", seed, i)
			require.Equal(t, values[i], string(ops[i].Value), "seed %d: the caller's bytes were edited", seed)
		}
		together.Apply(out, version)
		require.Equal(t, inTurn, together, "seed %d", seed)
		require.Equal(t, size(together)-before, out.Grows, "seed %d", seed)
	}
}

func TestTheHotPathAllocatesNothing(t *testing.T) {
	var e resolve.Resolver
	src := sample()
	for _, kind := range []kv.Kind{kv.Put, kv.Delete, kv.Stat, kv.Get} {
		ops := []kv.Op{{Kind: kind, Key: plain, Value: timed}}
		assert.Zero(t, testing.AllocsPerRun(100, func() { e.Run(src, ops, now, version) }), "kind %d", kind)
	}
}
