package faults

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

func TestAScriptIsKnownToLaterMembersAndAfterARestart(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "ab", stores: true})
	count := redis.NewScript("return redis.call('incr', KEYS[1])")
	g.must(count.Load(g.ctx, g.redis("a")).Err())
	g.must(g.redis("a").FlushAll(g.ctx).Err())
	next := func(node string) int {
		n, err := count.EvalSha(g.ctx, g.redis(node), []string{"n"}).Int()
		g.must(err)
		return n
	}

	g.start("c")
	g.settle()
	assert.Equal(t, 1, next("c"))
	g.kill("a", "b", "c")
	g.restart("a", "b", "c")
	g.settle()
	assert.Equal(t, 2, next("b"))

	g.must(g.redis("a").ScriptFlush(g.ctx).Err())
	require.ErrorContains(t, count.EvalSha(g.ctx, g.redis("b"), []string{"n"}).Err(), "NOSCRIPT")
}

func TestScriptsWaitForTheLastOldNodeToBeUpgraded(t *testing.T) {
	t.Parallel()
	g := oldGrid(t, setup{nodes: "ab"})
	upgrade := func(name string) {
		g.stop(name)
		g.run(rig.NodeProgram, name)
		g.settle()
	}
	upgrade("a")
	conn := g.redis("a")
	require.ErrorContains(t, conn.Eval(g.ctx, "return 1", nil).Err(), "upgrade the nodes")
	require.ErrorContains(t, conn.ScriptLoad(g.ctx, "return 1").Err(), "upgrade the nodes")
	upgrade("b")
	g.until("scripts run", func() bool { return conn.Eval(g.ctx, "return 1", nil).Err() == nil })
}

func TestALongScriptKeepsWhatItHasReadFromItsOwnNode(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "a"})
	conn := g.redis("a")
	g.must(conn.MSet(g.ctx, "first", "one", "second", "two").Err())
	got, err := conn.Eval(g.ctx, "for i = 1, 150000 do end return redis.call('mget', KEYS[1], KEYS[2])", []string{"first", "second"}).StringSlice()
	g.must(err)
	assert.Equal(t, []string{"one", "two"}, got)
}

func TestLongScriptsAreAtomicAndRunawaysCostNoMember(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc"})
	g.startClients()

	// Each reads an account, takes too long for a head, and only then moves money to another slot.
	transfer := redis.NewScript(`local from = redis.call('get', KEYS[1]) or 0
		for i = 1, 150000 do end
		redis.call('set', KEYS[1], from - 1)
		return redis.call('incr', 'undeclared')`)
	var clients errgroup.Group
	var moved atomic.Int64
	for _, name := range []string{"a", "b", "a", "b"} {
		conn := g.redis(name)
		clients.Go(func() error {
			for range 5 {
				switch err := transfer.Run(g.ctx, conn, []string{"account"}).Err(); {
				case err == nil:
					moved.Add(1)
				case !strings.Contains(err.Error(), "not applied"):
					return err
				}
			}
			return nil
		})
	}
	conn := g.redis("c")
	for body, limit := range map[string]string{
		"while true do end":                          "time limit of 5s",
		"local s = 'x' while true do s = s .. s end": "128 MiB of memory",
		"local function f() return 1 + f() end f()":  "stack overflow",
	} {
		require.ErrorContains(t, conn.Eval(g.ctx, "redis.call('del', 'account') "+body, nil).Err(), limit)
	}
	g.must(clients.Wait())

	balances, err := conn.Eval(g.ctx, "return {-redis.call('get', 'account'), redis.call('get', 'undeclared') + 0}", nil).Int64Slice()
	g.must(err)
	assert.Equal(t, []int64{moved.Load(), moved.Load()}, balances)
	g.must(errors.Join(conn.Del(g.ctx, "account", "undeclared").Err(), conn.ScriptFlush(g.ctx).Err())) // Entries are counted next.
	g.checkClients()
	g.checkEvictions()
}
