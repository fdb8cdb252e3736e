package command_test

import (
	"bytes"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve/resolvetest"
	"github.com/pushgrid/pushgrid/node/internal/command/script"
)

// What these commands mean is tested against Valkey, in package differential. These tests are
// about what that cannot compare: clocks, chance, limits, and nodes that are not at hand.

// head runs commands on one segment, at a time of the test's choosing.
type head struct {
	resolvetest.Copy
	t        testing.TB
	table    command.Table
	resolver resolve.Resolver
	now      int64
	version  uint64
	// fetched, unless nil, has the positions of the only hidden entries that are at hand.
	fetched map[kv.Position]bool
	// reruns counts the runs that have lacked one.
	reruns int
}

func newHead(t testing.TB) *head {
	h := &head{Copy: resolvetest.Copy{}, t: t, table: command.NewTable(), now: 1000}
	h.resolver.Scripts = new(script.Interpreter)
	return h
}

func (h *head) Cold(space kv.Space, key []byte) (kv.Position, bool) {
	at := kv.Position(xxh3.Hash(key))
	return at, h.fetched != nil && space.Hidden() && !h.fetched[at]
}

func (h *head) plan(line string) ([]kv.Op, command.Replier) {
	args := bytes.Fields([]byte(line))
	cmd, err := h.table.Find(args)
	require.NoError(h.t, err)
	var plan command.Plan
	replier, err := cmd.Plan(&plan, args)
	require.NoError(h.t, err)
	return plan.Ops, replier
}

func (h *head) do(line string) reply.Value {
	ops, replier := h.plan(line)
	h.version++
	for clear(h.fetched); ; h.reruns++ {
		h.resolver.Seed = resolve.Seed{1, h.version}
		out := h.resolver.Run(h, ops, h.now, h.version)
		for _, at := range out.Cold {
			h.fetched[at] = true
		}
		if out.Code != kv.OK {
			return command.Failure(kv.NotApplied(out.Code))
		}
		if len(out.Cold) == 0 {
			out.Results[0].Value = bytes.Clone(out.Results[0].Value)
			h.Apply(out, h.version)
			return replier(out.Results)
		}
	}
}

func (h *head) check(line, want string) {
	h.t.Helper()
	assert.Equal(h.t, want, show(h.do(line)), "%.60s", line)
}

// numbered repeats words, with "#" standing for the numbers from one up to another.
func numbered(from, to int, words string) string {
	var line strings.Builder
	for n := from; n < to; n++ {
		line.WriteString(" " + strings.ReplaceAll(words, "#", strconv.Itoa(n)))
	}
	return line.String()
}

func TestStreamIDsFollowTheClockButNeverGoBack(t *testing.T) {
	h := newHead(t)
	h.check("XADD s * f v", "1000-0")
	h.check("XADD s * f v", "1000-1")
	h.now = 2000
	h.check("XADD s MAXLEN 0 * f v", "2000-0")
	h.now = 1500 // as after a handover to a node whose clock is behind
	h.check("XADD s * f v", "2000-1")
}

func TestRandomPicksAreFair(t *testing.T) {
	const members, rounds = 300, 200
	h := newHead(t)
	h.do("SADD s" + numbered(0, members, "a-member-of-a-tree-#"))
	for _, count := range []int{members / 2, -members / 2} {
		picked := map[string]int{}
		for range rounds {
			for _, member := range h.do(fmt.Sprint("SRANDMEMBER s ", count)).Items {
				picked[string(member.Bytes)]++
			}
		}
		require.Len(t, picked, members)
		for member, times := range picked {
			assert.InDelta(t, rounds/2, times, 45, member) // over four standard deviations
		}
	}
}

func TestAReplyThatRepeatsALargeMemberIsRefusedUnbuilt(t *testing.T) {
	h := newHead(t)
	large := strings.Repeat("x", 1<<20)
	h.do("HSET h f " + large)
	h.do("SADD s " + large)
	for line, cause := range map[string]kv.Code{
		"HMGET h" + strings.Repeat(" f", 1000):    kv.ErrCallTooLarge,
		"HMGET h" + strings.Repeat(" f", 100_000): kv.ErrTooMuchWork,
		"SRANDMEMBER s -1000":                     kv.ErrCallTooLarge,
		"SRANDMEMBER s -9223372036854775807":      kv.ErrTooMuchWork,
		"SINTER" + strings.Repeat(" s", 100_000):  kv.ErrTooMuchWork,
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		h.check(line, "ERR "+kv.NotApplied(cause).Error())
		runtime.ReadMemStats(&after)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(kv.MaxCallSize/2), "%.60s", line)
	}
}

func TestCommandsEndAlikeWhenNodesMustBeFetched(t *testing.T) {
	warm, cold := newHead(t), newHead(t)
	cold.fetched = map[kv.Position]bool{}
	both := func(line string) {
		want := warm.do(line)
		require.NotEqual(t, reply.KindError, want.Kind, "%.60s: %s", line, want.Bytes)
		require.Equal(t, want, cold.do(line), "%.60s", line)
	}
	both("HSET h" + numbered(0, 900, "field# #"))
	both("SADD s" + numbered(0, 900, "member#"))
	both("SADD t" + numbered(600, 1500, "member#"))
	both("RPUSH l" + numbered(0, 900, "element# again"))
	both("ZADD z" + numbered(0, 900, "# member#"))
	both("ZADD d" + numbered(0, 900, "0 member#"))
	for n := range 500 {
		both(fmt.Sprintf("XADD x %d field value", n+1))
	}
	for line := range strings.SplitSeq(`HINCRBY h field7 1; HSETNX h field8 x; HGETDEL h FIELDS 2 field1 field800; HRANDFIELD h -40 WITHVALUES;
		HSCAN h 0 COUNT 300; HGETALL h; SPOP s 100; SMOVE t s member1400; SINTERCARD 2 s t LIMIT 200; SDIFFSTORE u s t; SUNIONSTORE s s u;
		SINTER s t; SMEMBERS s; LPOS l again RANK -500 COUNT 3; LINSERT l AFTER element700 x; LREM l -600 again; LSET l 300 y;
		LMOVE l l LEFT RIGHT; LMPOP 2 absent l RIGHT COUNT 300; LTRIM l 200 -200; LRANGE l 0 -1; ZINCRBY z 500 member3; ZADD z GT CH 1 member9;
		ZREVRANK z member500 WITHSCORE; ZRANGE z (700 100 BYSCORE REV LIMIT 200 200; ZRANGESTORE r d [member2 (member7 BYLEX;
		ZUNIONSTORE z 3 z t r WEIGHTS 1 2 3; ZINTER 2 z s WITHSCORES; ZDIFF 2 z r; ZPOPMAX z 300; ZREMRANGEBYSCORE z 100 400;
		ZRANDMEMBER z 50; ZRANGE z 0 -1 WITHSCORES; XDEL x 7 400; XREAD COUNT 200 STREAMS x 150; XADD x MINID 200 * f v; XSETID x 5000;
		XINFO STREAM x; XREVRANGE x + -`, ";") {
		before := cold.reruns
		both(line)
		assert.Greater(t, cold.reruns, before, line)
	}
}

func BenchmarkCollections(b *testing.B) {
	for _, members := range []int{10, 100_000} {
		h := newHead(b)
		for from := 0; from < members; from += 10_000 {
			to := min(from+10_000, members)
			h.do("HSET h" + numbered(from, to, "field# value"))
			h.do("ZADD z" + numbered(from, to, "# member#"))
			h.do("RPUSH l" + numbered(from, to, "element#"))
		}
		for _, line := range []string{"HSET h field5 other", "HGET h field5", "ZADD z 7.5 member5", "ZRANK z member5", "LPUSH l x", "RPOP l"} {
			ops, _ := h.plan(line)
			b.Run(fmt.Sprint(strings.Fields(line)[0], "/", members), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					h.resolver.Run(h, ops, h.now, h.version)
				}
			})
		}
	}
}
