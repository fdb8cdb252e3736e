package script_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve/resolvetest"
	"github.com/pushgrid/pushgrid/node/internal/command/script"
)

const now = 1_800_000_000_123

func newHead() *resolve.Resolver { return &resolve.Resolver{Scripts: new(script.Interpreter)} }

func opOf(t testing.TB, body string, q script.Request, args ...string) []kv.Op {
	t.Helper()
	s, err := script.Compile([]byte(body))
	require.NoError(t, err)
	for _, arg := range args {
		q.Args = append(q.Args, []byte(arg))
	}
	return []kv.Op{s.Op(q)}
}

func replyOf(t testing.TB, out resolve.Outcome) reply.Value {
	t.Helper()
	require.Equal(t, kv.OK, out.Code)
	return script.ReadResult(&out.Results[0], func(slog.Level, []byte) {})
}

func TestARunDependsOnlyOnItsCall(t *testing.T) {
	const body = `local t = redis.call('time')
		redis.call('set', 'k', 1, 'pxat', t[1] * 1000 + 200)
		return table.concat({t[1], t[2], redis.call('pttl', 'k'), math.random(1e9), tostring({}), os.clock(), gcinfo(), pcall(pcall, error) and 1}, ' ') .. os.clock()`
	head := newHead()
	run := func(head *resolve.Resolver, seed uint64) string {
		return string(replyOf(t, head.Run(resolvetest.Copy{}, opOf(t, body, script.Request{Seed: seed}), now, 1)).Bytes)
	}
	first := run(head, 1)
	assert.Regexp(t, "^1800000000 123000 77 ", first)
	assert.NotEqual(t, first, run(head, 2))
	assert.Equal(t, first, run(head, 1), "on a head that has run others")
}

func TestAScriptThatIsTooLongForAHeadChangesNothing(t *testing.T) {
	out := newHead().Run(resolvetest.Copy{}, opOf(t, "redis.call('set', 'k', 1) while true do end", script.Request{}), now, 1)
	assert.Equal(t, kv.ErrScriptTooLong, out.Code)
	assert.Empty(t, out.Changes)
}

func TestAFloodOfLongScriptsGetsABoundedShareOfAHead(t *testing.T) {
	head := newHead()
	code := func(body string, at int64) kv.Code {
		return head.Run(resolvetest.Copy{}, opOf(t, body, script.Request{}), at, 1).Code
	}
	const short, middling = "return redis.call('incr', 'k')", "for i = 1, 50000 do end"
	require.Equal(t, kv.OK, code(short, now))
	require.Equal(t, kv.OK, code(middling, now))
	work := 0
	for range 1000 {
		require.Equal(t, kv.ErrScriptTooLong, code("while true do end", now))
		work += head.Work()
	}
	first := newHead()
	first.Run(resolvetest.Copy{}, opOf(t, "while true do end", script.Request{}), now, 1)
	assert.Less(t, work, 30*first.Work(), "a thousand at once cost no more than thirty")
	assert.Equal(t, kv.OK, code(short, now), "short scripts go on")
	assert.Equal(t, kv.ErrScriptTooLong, code(middling, now))
	assert.Equal(t, kv.OK, code(middling, now+10))
}

func TestAHeadAsksForABodyOnceAndChecksIt(t *testing.T) {
	head, ops := newHead(), opOf(t, "return 1", script.Request{})
	for _, try := range []struct {
		body string
		want kv.Code
	}{{"", kv.ErrNoScript}, {"return 2", kv.ErrNoScript}, {"return 1", kv.OK}, {"", kv.OK}} {
		ops[0].Expect = []byte(try.body)
		assert.Equal(t, try.want, head.Run(resolvetest.Copy{}, ops, now, 1).Code, try.body)
	}
}

// A head lets a reader make any call that has no writing kind.
func TestAReadingKindCannotWrite(t *testing.T) {
	for _, command := range []string{"'set', 'k', 2", "'del', 'k'", "'getex', 'k', 'ex', 1", "'copy', 'k', 'l'", "'flushall'"} {
		ops := opOf(t, "return redis.pcall("+command+")", script.Request{})
		require.True(t, kv.Writes(ops))
		ops[0].Kind = kv.ReadScript
		require.False(t, kv.Writes(ops))
		out := newHead().Run(resolvetest.Copy{"k": {Key: []byte("k")}}, ops, now, 1)
		assert.Contains(t, string(replyOf(t, out).Bytes), "not allowed from read-only scripts")
		assert.Empty(t, out.Changes)
	}
}

func TestInClusterModeAScriptKeepsToOneSlot(t *testing.T) {
	const body = "for _, key in ipairs(ARGV) do redis.call('set', key, 1) end return 'fine'"
	for args, want := range map[string]string{"1 a {a}1": "fine", "1 a b": "same slot", "0 b {b}1": "fine", "0 b a": "same slot"} {
		q := script.Request{OneSlot: true, Keys: int(args[0] - '0')}
		out := newHead().Run(resolvetest.Copy{}, opOf(t, body, q, strings.Fields(args)[1:]...), now, 1)
		assert.Contains(t, string(replyOf(t, out).Bytes), want, args)
	}
}

func TestLoggedLinesLeaveWithTheResult(t *testing.T) {
	const body = "redis.log(redis.LOG_WARNING, 'a', 1) for i = 1, 20 do redis.log(redis.LOG_NOTICE, ('x'):rep(1000)) end"
	out := newHead().Run(resolvetest.Copy{}, opOf(t, body, script.Request{}), now, 1)
	var log strings.Builder
	script.ReadResult(&out.Results[0], func(level slog.Level, line []byte) { fmt.Fprintf(&log, "%v %s\n", level, line) })
	assert.Regexp(t, "^WARN a 1\nINFO xxx", log.String())
	assert.Less(t, log.Len(), 5000)
}

func FuzzOperation(f *testing.F) {
	op := opOf(f, "return {redis.pcall(unpack(ARGV)), KEYS}", script.Request{Keys: 2}, "a", "b", "incr", "a")[0]
	f.Add(op.Value)
	f.Add(op.Value[:len(op.Value)-1])
	f.Add(op.Value[:5])
	head := newHead()
	f.Fuzz(func(t *testing.T, value []byte) {
		op.Value = value
		if out := head.Run(resolvetest.Copy{}, []kv.Op{op}, now, 1); out.Code == kv.OK {
			assert.NotContains(t, string(replyOf(t, out).Bytes), "cannot be read")
		}
		script.ReadResult(&kv.Result{Value: value}, func(slog.Level, []byte) {})
	})
}

func BenchmarkLock(b *testing.B) {
	const body = `if redis.call("GET", KEYS[1]) == ARGV[1] then return redis.call("DEL", KEYS[1]) end
		return redis.call("SET", KEYS[1], ARGV[1], "NX", "PX", 30000)`
	head, ops := newHead(), opOf(b, body, script.Request{Keys: 1}, "key", "token")
	b.ReportAllocs()
	for b.Loop() {
		if head.Run(resolvetest.Copy{}, ops, now, 1).Code != kv.OK {
			b.Fail()
		}
	}
}
