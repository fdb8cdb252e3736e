package redis

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/frontend/budget"
)

const oom = "-OOM command not allowed when used memory > 'maxmemory'. (not applied)"

func TestAPipelineIsOneRoundTrip(t *testing.T) {
	grid := newTestGrid()
	connect(t, serve(t, grid, Config{})).check(
		"SET a 1;INCR a;SET b x;INCR b;SET c;MULTI;INCR a;GET a;EXEC;MGET b a;MSETNX a 9 {a}2 9;DEL a b c",
		"+OK", ":2", "+OK", "-ERR value is not an integer or out of range", "-ERR wrong number of arguments for 'set' command",
		"+OK", "+QUEUED", "+QUEUED", "*2", ":3", "$1", "3", "*2", "$1", "x", "$1", "3", ":0", ":2")
	assert.EqualValues(t, 1, grid.trips.Load())
}

func TestCommandsOnTheWholeGridAreBarriers(t *testing.T) {
	connect(t, serve(t, newTestGrid(), Config{})).check(
		"SET a 1;DBSIZE;RANDOMKEY;FLUSHALL;RANDOMKEY;SET b 2;KEYS *;SCAN 0 TYPE string;SCAN 0 TYPE hash",
		"+OK", ":1", "$1", "a", "+OK", "$-1", "+OK", "*1", "$1", "b", "*2", "$1", "0", "*1", "$1", "b", "*2", "$1", "0", "*0")
}

func TestARefusalHitsOnlyTheCommandThatEarnedIt(t *testing.T) {
	grid := newTestGrid().failing(func(ops []kv.Op) error {
		if slices.ContainsFunc(ops, func(op kv.Op) bool { return string(op.Value) == "big" }) {
			return kv.NotApplied(kv.ErrFull)
		}
		return nil
	})
	connect(t, serve(t, grid, Config{})).check("SET a 1;SET a big;INCR a;MSET a big {a}2 2;GET a;EXISTS {a}2",
		"+OK", oom, ":2", oom, "$1", "2", ":0")
}

func TestErrorsSayWhetherACommandApplied(t *testing.T) {
	var attempts atomic.Int64
	grid := newTestGrid().failing(func(ops []kv.Op) error {
		switch {
		case string(ops[0].Key) == "gone", ops[0].Kind.OnSegment() && ops[0].Segment == 5:
			return kv.NotApplied(kv.ErrUnavailable)
		case string(ops[0].Key) == "slow":
			attempts.Add(1)
			return kv.OutcomeUnknown(kv.ErrFull)
		}
		return nil
	})
	refused, partial := "-ERR not applied: "+kv.ErrUnavailable.Error(), "-ERR outcome unknown: "+kv.ErrUnavailable.Error()
	unknown := "-ERR outcome unknown: " + kv.ErrFull.Error()
	c := connect(t, serve(t, grid, Config{}))
	c.check("SET gone 1;MGET gone a b;MSET gone 1 a 1", refused, refused, refused)
	c.check("GET a", "$-1")
	c.check("DBSIZE;KEYS *;FLUSHALL", refused, refused, partial)
	c.check("INCR slow;INCR slow", unknown, unknown)
	assert.EqualValues(t, 1, attempts.Load(), "a call that may have applied is never repeated")
	c.check("WATCH gone;MULTI;SET a 2;EXEC;EXISTS a", refused, "+OK", "+QUEUED", "*-1", ":0")
}

func TestWatchSeesAnotherClientsWrite(t *testing.T) {
	l := serve(t, newTestGrid(), Config{})
	c, other := connect(t, l), connect(t, l)
	c.check("SET a 1;WATCH a;MULTI;INCR a", "+OK", "+OK", "+OK", "+QUEUED")
	other.check("SET a 1", "+OK")
	c.check("EXEC;INCR a", "*-1", ":2")
}

func TestATransactionIsBounded(t *testing.T) {
	c := connect(t, serve(t, newTestGrid(), Config{}))
	c.send("MULTI\r\n" + strings.Repeat("INCR a\r\n", kv.MaxCallOps+1))
	c.expect("+OK")
	_, err := c.in.Discard(kv.MaxCallOps * len("+QUEUED\r\n"))
	require.NoError(t, err)
	c.check("EXEC", "-ERR not applied: "+kv.ErrCallTooLarge.Error(), "-EXECABORT Transaction discarded because of previous errors.")
}

func TestAPipelineOfLargeReadsHoldsFewValues(t *testing.T) {
	const size, reads = 8 << 20, 24
	grid := newTestGrid()
	var most atomic.Int64
	grid.intercept = func(ctx context.Context, calls []kv.Call) {
		grid.Executor.Do(ctx, calls)
		var held int64
		for _, call := range calls {
			for _, result := range call.Results {
				held += int64(len(result.Value))
			}
		}
		most.Store(max(most.Load(), held))
	}
	c := connect(t, serve(t, grid, Config{}))
	c.check(fmt.Sprintf("SETRANGE a %d x;SETRANGE b %[1]d x", size-1), ":"+strconv.Itoa(size), ":"+strconv.Itoa(size))
	c.send(strings.Repeat("GET a\r\nAPPEND a x\r\nGET b\r\nAPPEND b x\r\n", reads/2))
	for i := range reads {
		c.expect("$" + strconv.Itoa(size+i/2))
		_, err := c.in.Discard(size + i/2)
		require.NoError(t, err)
		c.expect("", ":"+strconv.Itoa(size+i/2+1))
	}
	assert.LessOrEqual(t, most.Load(), int64(budget.Default))
}

func TestOneReplyIsBounded(t *testing.T) {
	c := connect(t, serve(t, newTestGrid(), Config{}))
	for _, key := range strings.Fields("a b c d e") {
		c.check(fmt.Sprintf("SETRANGE %s %d x", key, kv.MaxValueSize-1), ":"+strconv.Itoa(kv.MaxValueSize))
	}
	c.check("MGET a b c d e;APPEND a x", "-ERR not applied: the reply would be larger than 128 MiB",
		"-ERR string exceeds maximum allowed size (proto-max-bulk-len)")
}

// instant answers every operation at once, without allocating.
type instant struct{ *testGrid }

func (instant) Do(_ context.Context, calls []kv.Call) {
	for i := range calls {
		call := &calls[i]
		call.Results = call.Results[:0]
		for _, op := range call.Ops {
			call.Results = append(call.Results, kv.Result{Found: true, Applied: true, Value: op.Key})
		}
	}
}

// exchanger returns a function that sends a pipeline of 32 commands and reads the replies.
func exchanger(t testing.TB) func() {
	var request, replies []byte
	for i := range 16 {
		key := fmt.Sprintf("key:%04d", i)
		request = append(request, array("SET", key, "value", "EX", "100")+array("get", key)...)
		replies = append(replies, "+OK\r\n$8\r\n"+key+"\r\n"...)
	}
	c := connect(t, serve(t, instant{newTestGrid()}, Config{}))
	return func() {
		_, err := c.Write(request)
		if err == nil {
			_, err = io.ReadFull(c.Conn, replies)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestCommandsAllocateNothing(t *testing.T) {
	assert.Zero(t, testing.AllocsPerRun(1000, exchanger(t)))
}

func BenchmarkPipelineOf32(b *testing.B) {
	exchange := exchanger(b)
	b.ReportAllocs()
	for b.Loop() {
		exchange()
	}
}
