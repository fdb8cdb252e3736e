package redis

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command/script"
	"github.com/pushgrid/pushgrid/tests/differential"
	"github.com/pushgrid/pushgrid/tests/resptest"
)

// dawdle makes a script too long for a head.
const dawdle = "for i = 1, 200000 do end "

func eval(body string, args ...string) string {
	return strings.TrimSuffix(array(append([]string{"EVAL", body}, args...)...), "\r\n")
}

func shaOf(body string) string { return script.Sum([]byte(body)).String() }

func TestScriptsMatchValkey(t *testing.T) {
	valkey := differential.StartValkey(t)
	subject := serve(t, newTestGrid(), Config{}).Addr().String()
	for _, protocol := range []int{2, 3} {
		require.NoError(t, differential.CompareScripts(t.Context(), subject, valkey, protocol))
	}
}

func TestAScriptThatPassesALimitChangesNothing(t *testing.T) {
	const (
		memory = "-ERR Script passed its limit of 128 MiB of memory (not applied)"
		stack  = "-ERR Script passed its limit of nested calls or tables: stack overflow (not applied)"
		late   = "-ERR Script passed its time limit of 50ms (not applied)"
	)
	patient := connect(t, serve(t, newTestGrid(), Config{}))
	hasty := connect(t, serve(t, newTestGrid(), Config{}, func(l *Listener) { l.patience.script = 50 * time.Millisecond }))
	for body, want := range map[string]string{
		"while true do pcall(function() while true do end end) end":                   late,
		"return (('a'):rep(60)):find(('a*'):rep(30) .. 'b')":                          late,
		"pcall(string.rep, 'x', 2e9)":                                                 memory,
		"local t = {('x'):rep(1e7)} for i = 1, 60 do t = {t, t} end return t":         memory,
		"for i = 1, 9 do redis.call('setrange', 'large' .. i, 3e7, 'x') end return 1": "",
		"local function f() return 1 + f() end pcall(f)":                              stack,
		"local t = {} t[1] = t return t":                                              stack,
	} {
		c := patient
		if want == late {
			c = hasty
		}
		if want == "" {
			want = "-ERR not applied: " + kv.ErrCallTooLarge.Error()
		}
		// The commands around it share its call, and are not to share its fate.
		c.check("SET k 1;"+eval("redis.call('incr', 'k') "+body, "1", "k")+";INCR k;DBSIZE", "+OK", want, ":2", ":1")
	}
	patient.check("MULTI;INCR k;"+eval("string.rep('x', 2e9)", "0")+";EXEC;GET k", "+OK", "+QUEUED", "+QUEUED", memory, "$1", "2")
}

func TestScriptKillEndsALongScript(t *testing.T) {
	l := serve(t, newTestGrid(), Config{}, func(l *Listener) { l.patience.script = testTimeout })
	runner, killer := connect(t, l), resptest.Client{Addr: l.Addr().String()}
	defer killer.Close()
	runner.check(eval("redis.call('set', 'k', 1) while true do end", "0"))
	require.Eventually(t, func() bool {
		reply, err := killer.Ask(t.Context(), "SCRIPT", "KILL")
		return err == nil && reply.Err() == nil
	}, testTimeout, time.Millisecond)
	runner.check("EXISTS k", "-ERR Script killed by user with SCRIPT KILL... (not applied)", ":0")
}

// meddling has a rival's write come just before each of the first so many commits of a long script.
func meddling(times int64, rival kv.Op) *testGrid {
	g := newTestGrid()
	var commits atomic.Int64
	return g.failing(func(ops []kv.Op) error {
		if ops[0].Kind == kv.Unchanged && kv.Writes(ops) && !kv.Strays(ops) && commits.Add(1) <= times {
			g.Executor.Do(context.Background(), []kv.Call{{Ops: []kv.Op{rival}}})
		}
		return nil
	})
}

func TestALongScriptRunsAgainIfWhatItReadHasChanged(t *testing.T) {
	increment := kv.Op{Kind: kv.Increment, Key: []byte("undeclared"), Number: 1}
	copying := eval(dawdle+"redis.call('set', KEYS[1], redis.call('get', 'undeclared') or 'none', 'ex', 1000) return redis.call('incr', 'runs')", "1", "copy")
	connect(t, serve(t, meddling(2, increment), Config{})).check(copying+";GET copy;PERSIST copy", ":1", "$1", "2", ":1")

	hasty := func(l *Listener) { l.patience.script = 500 * time.Millisecond }
	connect(t, serve(t, meddling(1<<62, increment), Config{}, hasty)).check(copying+";EXISTS copy runs",
		"-ERR Script is too long to lock its keys, and other clients kept changing them while it ran (not applied)", ":0")
}

func TestALongScriptKeepsToItsTransaction(t *testing.T) {
	transaction := "WATCH watched;MULTI;INCR n;" + eval(dawdle+"return redis.call('incr', 'n')", "0") + ";INCR n;EXEC;EXISTS n"
	queued := []string{"+OK", "+OK", "+QUEUED", "+QUEUED", "+QUEUED"}
	rival := kv.Op{Kind: kv.Put, Key: []byte("watched")}
	connect(t, serve(t, meddling(0, rival), Config{})).check(transaction, append(queued, "*3", ":1", ":2", ":3", ":1")...)
	connect(t, serve(t, meddling(1, rival), Config{})).check(transaction, append(queued, "*-1", ":0")...)
}

func TestAScriptIsKnownThroughEveryNodeUntilItIsFlushed(t *testing.T) {
	var bodies atomic.Int64
	g := newTestGrid().failing(func(ops []kv.Op) error {
		if ops[0].Kind.IsScript() && len(ops[0].Expect) > 0 {
			bodies.Add(1)
		}
		return nil
	})
	a, b := connect(t, serve(t, g, Config{})), connect(t, serve(t, g, Config{}))
	loaded, evaluated := "EVALSHA "+shaOf("return 1")+" 0", "EVALSHA "+shaOf("return 2")+" 0"
	a.check(`SCRIPT LOAD "return 1";EVAL "return 2" 0;FLUSHALL;DBSIZE;KEYS *`, "$40", shaOf("return 1"), ":2", "+OK", ":0", "*0")
	for range 3 {
		b.check(loaded, ":1")
		b.check(evaluated, ":2")
	}
	assert.EqualValues(t, 2, bodies.Load(), "a head is sent each body once")
	a.check("SCRIPT FLUSH", "+OK")
	b.check(loaded+";"+evaluated, "-NOSCRIPT No matching script.", "-NOSCRIPT No matching script.")
}

func TestAScriptAtHandRunsWhileTheRegistryIsUnavailable(t *testing.T) {
	g := newTestGrid().failing(func(ops []kv.Op) error {
		if ops[0].Space == kv.ScriptSpace {
			return kv.NotApplied(kv.ErrUnavailable)
		}
		return nil
	})
	unavailable := "-ERR not applied: " + kv.ErrUnavailable.Error()
	connect(t, serve(t, g, Config{})).check(`EVAL "return 1" 0;EVALSHA `+shaOf("return 1")+` 0;EVALSHA `+shaOf("return 2")+` 0;SCRIPT LOAD ""`,
		":1", ":1", unavailable, unavailable)
}

func TestEndlessScriptsNeitherFillTheGridNorDisplaceLoadedOnes(t *testing.T) {
	var stored atomic.Int64
	g := newTestGrid().failing(func(ops []kv.Op) error {
		for _, op := range ops[min(2, len(ops)):] { // The first two are for the index.
			if op.Space == kv.ScriptSpace {
				stored.Add(map[kv.Kind]int64{kv.Put: 1, kv.Delete: -1}[op.Kind])
			}
		}
		return nil
	})
	c := connect(t, serve(t, g, Config{}))
	c.check(`SCRIPT LOAD "return 0"`, "$40", shaOf("return 0"))
	for i := 1; i <= 4000; i++ {
		c.check(eval(fmt.Sprint("return ", i), "0"), fmt.Sprint(":", i))
	}
	assert.EqualValues(t, 1+2048, stored.Load())
	c.check("SCRIPT EXISTS "+shaOf("return 0")+" "+shaOf("return 1")+" "+shaOf("return 4000"), "*3", ":1", ":0", ":1")
}
