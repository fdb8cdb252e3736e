package redis

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/ring"
	"github.com/pushgrid/pushgrid/tests/resptest"
)

// tripsOf sends a pipeline, and describes its trips: "a b|c" is two calls at once, the
// first on two keys. Ordered calls end in "<", and divisible ones in "/".
func tripsOf(t *testing.T, layout Layout, pipeline string) (trips []string) {
	t.Helper()
	var mu sync.Mutex
	grid := newTestGrid()
	grid.layout.Store(&layout)
	grid.intercept = func(ctx context.Context, calls []kv.Call) {
		var described []string
		for _, call := range calls {
			var keys []string
			for _, op := range call.Ops {
				keys = append(keys, string(op.Key))
			}
			marks := map[[2]bool]string{{true, false}: "<", {false, true}: "/"}
			described = append(described, strings.Join(keys, " ")+marks[[2]bool{call.Ordered, call.Divisible}])
		}
		mu.Lock()
		defer mu.Unlock()
		trips = append(trips, strings.Join(described, "|"))
		grid.Executor.Do(ctx, calls)
	}
	c := resptest.Client{Addr: serve(t, grid, Config{}).Addr().String()}
	defer c.Close()
	replies, err := c.Exchange(t.Context(), []byte(strings.ReplaceAll(pipeline, ";", "\r\n")+"\r\n"), strings.Count(pipeline, ";")+1)
	require.NoError(t, err)
	for _, reply := range replies {
		require.NoError(t, reply.Err())
	}
	mu.Lock()
	defer mu.Unlock()
	return trips
}

func TestAPipelineGoesRunByRunOrAsOneTransaction(t *testing.T) {
	for pipeline, want := range map[string][]string{
		"SET a 1;SET b 1;SETEX a 9 2;MSET c 1 {c}2 1":       {"a a<|b<|c {c}2<"},
		"GET a;MGET b c;EXISTS d":                           {"a b c d"},
		"SET a 1;SET b 1;GET c;GET d":                       {"a<|b<", "c d"},
		"INCR a;EXPIRE a 9;GET a":                           {"a a a"},
		"SET a 1 NX;SET b 1 KEEPTTL;SET c 1":                {"a", "b", "c"},
		"MSET a 1 b 1;SET c 1":                              {"a b", "c"},
		"INCR a;INCR b;INCR c;INCR d":                       {"a b c d"},
		"SET a 1;GET b;SET c 1;GET d":                       {"a b c d"},
		"WATCH a b;MULTI;SET c 1;EXEC":                      {"a a|b b", "a b c"},
		"INCR a;INCR b" + strings.Repeat(";GET c;GET d", 4): {"a", "b", "c d c d c d c d"},
	} {
		assert.Equal(t, want, tripsOf(t, Layout{Transacts: true}, pipeline), pipeline)
	}
}

func TestAGridOfFormat1IsServedSlotBySlot(t *testing.T) {
	assert.Equal(t, []string{"a a|b", "a b/", "c"}, tripsOf(t, Layout{}, "SET a 1;INCR b;GET a;MSET a 1 b 2;GET c"))

	grid := newTestGrid().failing(func(ops []kv.Op) error {
		if kv.Spans(ops, ring.Slots) || kv.Transacts(ops) {
			return kv.NotApplied(kv.ErrCrossSlot)
		}
		return nil
	})
	grid.layout.Store(&Layout{})
	crossSlot := "-" + string(command.ErrCrossSlot)
	c := connect(t, serve(t, grid, Config{}))
	c.check("MSETNX a 1 b 2;RENAME a b;COPY a b", crossSlot, crossSlot, crossSlot)
	c.check("MULTI;SET a 1;SET b 1;EXEC", "+OK", "+QUEUED", "+QUEUED", crossSlot)
	c.check("MULTI;SET a 1;FLUSHALL;EXEC", "+OK", "+QUEUED", crossSlot, "-EXECABORT Transaction discarded because of previous errors.")
	c.check("WATCH a;SET a 1;MULTI;INCR a;EXEC", "+OK", "+OK", "+OK", "+QUEUED", "*-1")
	c.check("WATCH a;MULTI;INCR a;EXEC", "+OK", "+OK", "+QUEUED", "*1", ":2")
}

func TestWritesThatCannotBeOrderedGoAsATransaction(t *testing.T) {
	grid := newTestGrid()
	grid.intercept = func(ctx context.Context, calls []kv.Call) {
		if !calls[0].Ordered {
			assert.Len(t, calls, 1)
			grid.Executor.Do(ctx, calls)
			return
		}
		for i := range calls {
			calls[i].Err = kv.NotApplied(kv.ErrCrossSlot)
		}
	}
	connect(t, serve(t, grid, Config{})).check("SET a 1;SET b 2;SET a 3;MGET a b", "+OK", "+OK", "+OK", "*2", "$1", "3", "$1", "2")
	assert.EqualValues(t, 3, grid.trips.Load())
}

func TestAnUnavailableSegmentFailsOnlyItsOwnCommandsAndIsAwaitedOnce(t *testing.T) {
	layout := &Layout{Transacts: true, Unavailable: make([]bool, testSegments)}
	layout.Unavailable[ring.SegmentOf(ring.Slot([]byte("gone")), testSegments)] = true
	waits := make(chan struct{}, 10)
	grid := newTestGrid().failing(func(ops []kv.Op) error {
		if slices.ContainsFunc(ops, func(op kv.Op) bool { return string(op.Key) == "gone" }) {
			waits <- struct{}{}
			return kv.NotApplied(kv.ErrUnavailable)
		}
		return nil
	})
	grid.layout.Store(layout)
	refused := "-ERR not applied: " + kv.ErrUnavailable.Error()
	connect(t, serve(t, grid, Config{})).check("INCR a;GET gone;INCR b;SET gone 1;INCR a;MGET a gone;GET a",
		":1", refused, ":1", refused, ":2", refused, "$1", "2")
	assert.Len(t, waits, 1)
}

func TestWatchSeesAKeyComeAndGo(t *testing.T) {
	l := serve(t, newTestGrid(), Config{})
	c, other := connect(t, l), connect(t, l)
	c.check("WATCH a b;MULTI;SET c 1", "+OK", "+OK", "+QUEUED")
	other.check("SET b 1;DEL b", "+OK", ":1")
	c.check("EXEC;EXISTS c", "*-1", ":0")
}

func TestCommandsOnTheWholeGridTakeTheirPlaceInATransaction(t *testing.T) {
	c := connect(t, serve(t, newTestGrid(), Config{}))
	c.check("MULTI;SET a 1;DBSIZE;FLUSHDB;SET b 1;INCR b;KEYS *;EXEC;INCR b",
		slices.Concat([]string{"+OK"}, slices.Repeat([]string{"+QUEUED"}, 6),
			[]string{"*6", "+OK", ":1", "+OK", "+OK", ":2", "*1", "$1", "b", ":3"})...)
	c.check("WATCH b;INCR b;MULTI;FLUSHALL;EXEC;DBSIZE", "+OK", ":4", "+OK", "+QUEUED", "*-1", ":1")
}

func TestACommandWithMoreKeysThanACallTakesRunsInPieces(t *testing.T) {
	keys := make([]string, kv.MaxCallOps+1)
	for i := range keys {
		keys[i] = strconv.Itoa(i)
	}
	c := connect(t, serve(t, newTestGrid(), Config{}))
	c.check(fmt.Sprintf("MSET 0 x %d x", kv.MaxCallOps), "+OK")
	c.send(string(resptest.AppendCommand(nil, "DEL", keys...)))
	c.expect(":2")
}
