package redis

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/command/usage"
	"github.com/pushgrid/pushgrid/tests/resptest"
)

// ask sends commands, separated by semicolons, in one write and returns the last reply.
func (c *rawClient) ask(commands string) (last resptest.Reply) {
	c.t.Helper()
	c.send(strings.ReplaceAll(commands, ";", "\r\n") + "\r\n")
	for range strings.Count(commands, ";") + 1 {
		var err error
		last, err = (&resptest.Client{In: c.in}).Read()
		require.NoError(c.t, err)
	}
	return last
}

func text(r resptest.Reply) string { return string(r.Text) }

// info returns the lines of the INFO that follows commands, without their times.
func (c *rawClient) info(commands string) []string {
	report := regexp.MustCompile(`usec=\d+,usec_per_call=[\d.]+,`).ReplaceAllString(text(c.ask(commands+";INFO all")), "")
	return strings.Split(report, "\r\n")
}

func TestInfoCountsCommandsHitsAndRefusals(t *testing.T) {
	c := connect(t, serve(t, newTestGrid(), Config{}))
	require.Subset(t, c.info("SET a x;GET a;GET b;MGET a b c;PING;INCR a;GET;MULTI;GET a;INCR a;EXEC;GEOADD k 1 2 m;CONFIG REWRITE;DBSIZE"), []string{
		"keyspace_hits:3", "keyspace_misses:3", "total_commands_processed:11", "total_error_replies:5",
		"cmdstat_get:calls=3,rejected_calls=1,failed_calls=0",
		"cmdstat_incr:calls=2,rejected_calls=0,failed_calls=2",
		"cmdstat_exec:calls=1,rejected_calls=0,failed_calls=0",
		"cmdstat_geoadd:calls=0,rejected_calls=1,failed_calls=0",
		"errorstat_ERR:count=5",
		"refused_get:syntax=1", "refused_incr:not_integer=2", "refused_geoadd:unsupported=1", "refused_config|rewrite:unsupported=1",
	})
}

func TestInfoCountsBytesAlsoOfConnectionsThatHaveEnded(t *testing.T) {
	l := serve(t, newTestGrid(), Config{})
	connect(t, l).check("PING;QUIT", "+PONG", "+OK")
	require.Eventually(t, func() bool { return l.clients() == 0 }, testTimeout, time.Millisecond)
	require.Contains(t, text(connect(t, l).ask("INFO")), "total_net_input_bytes:18\r\ntotal_net_output_bytes:12\r\n")
}

func TestTheGridsErrorsAreCountedByCause(t *testing.T) {
	l := serve(t, newTestGrid().failing(func(ops []kv.Op) error {
		return map[string]error{"full": kv.NotApplied(kv.ErrFull), "late": kv.OutcomeUnknown(kv.ErrTimeout)}[string(ops[0].Key)]
	}), Config{})
	c := connect(t, l)
	c.ask("SET late 1")
	c.ask("SET full 1")
	require.Subset(t, c.info("PING"), []string{"refused_set:full=1,timeout=1", "errorstat_OOM:count=1", "errorstat_ERR:count=1"})
}

func TestNothingThatAClientSendsGetsIntoTheCounts(t *testing.T) {
	l := serve(t, newTestGrid(), Config{})
	c := connect(t, l)
	for i := range 100 {
		c.ask(fmt.Sprintf(`secret%d;CLIENT secret%[1]d;EVAL "return {err='SECRET%[1]d secret'}" 0`, i))
	}
	require.Equal(t, map[usage.Refusal]uint64{
		{Command: command.UnknownName, Cause: "unsupported"}: 100, {Command: "client", Cause: "unsupported"}: 100, {Command: "eval", Cause: "other"}: 100,
	}, l.Usage().Refusals)
	require.Len(t, l.Usage().Commands, 3)
}

func TestInfoSaysHowManyKeysExpire(t *testing.T) {
	c := connect(t, serve(t, newTestGrid(), Config{}))
	report := text(c.ask("SET a 1;SET b 1 EX 1000;SET c 1 EX 3000;SELECT 4;SET a 1;INFO keyspace"))
	found := regexp.MustCompile(`^# Keyspace\r\ndb0:keys=3,expires=2,avg_ttl=(\d+)\r\ndb4:keys=1,expires=0,avg_ttl=0\r\n$`).FindStringSubmatch(report)
	require.NotNil(t, found, report)
	ttl, _ := strconv.Atoi(found[1])
	require.InDelta(t, 2_000_000, ttl, float64(testTimeout.Milliseconds()))
}

// slowGrid takes a while over any key that begins with "slow".
func slowGrid(delay time.Duration) *testGrid {
	g := newTestGrid()
	g.intercept = func(ctx context.Context, calls []kv.Call) {
		if strings.HasPrefix(string(calls[0].Ops[0].Key), "slow") {
			time.Sleep(delay)
		}
		g.Executor.Do(ctx, calls)
	}
	return g
}

func argsOf(entry resptest.Reply) (args []string) {
	for _, arg := range entry.Items[3].Items {
		args = append(args, text(arg))
	}
	return args
}

func TestSlowCommandsAreTimedAndLogged(t *testing.T) {
	const delay = 20 * time.Millisecond
	l := serve(t, slowGrid(delay), Config{SlowLog: delay})
	c := connect(t, l)
	c.ask("CLIENT SETNAME app")
	c.ask("SET slow " + strings.Repeat("v", 200))
	single := c.ask("SLOWLOG GET 1").Items[0]
	require.Equal(t, []string{"SET", "slow", strings.Repeat("v", 128) + "... (72 more bytes)"}, argsOf(single))
	require.Equal(t, []string{c.LocalAddr().String(), "app"}, []string{text(single.Items[4]), text(single.Items[5])})
	require.GreaterOrEqual(t, l.Usage().Commands["set"].Time, delay)

	c.ask("GET slow;MGET" + strings.Repeat(" k", 20) + ";GET b")
	args := argsOf(c.ask("SLOWLOG GET 1").Items[0])
	require.Equal(t, "MGET", args[0])
	require.Equal(t, []string{"... (5 more arguments)", "... (with 2 more of a pipeline's commands)"}, args[slowArgs:])
	require.GreaterOrEqual(t, l.Usage().Commands["get"].Time, delay/3*2)
	c.check("SLOWLOG GET -2", "-ERR count should be greater than or equal to -1")
}

func TestTheSlowLogIsBoundedAndHasNoPasswords(t *testing.T) {
	c := connect(t, serve(t, newTestGrid(), Config{Password: "hunter2", SlowLog: time.Nanosecond}))
	require.Empty(t, c.ask("AUTH hunter2;HELLO 2 AUTH default hunter2;AUHT hunter2;SLOWLOG GET").Items)
	for range command.SlowLogLength {
		c.ask("GET a")
	}
	require.Len(t, c.ask("SLOWLOG GET -1").Items, command.SlowLogLength)
	require.Len(t, c.ask("SLOWLOG GET").Items, 10)
	c.check("SLOWLOG RESET;SLOWLOG LEN", "+OK", ":1") // the RESET itself
}

func TestClientListShowsWhatOthersAreDoing(t *testing.T) {
	l := serve(t, newTestGrid(), Config{})
	admin, app, deaf := connect(t, l), connect(t, l), connect(t, l)
	shows := func(c *rawClient, pattern string) {
		t.Helper()
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			assert.Regexp(t, pattern, text(admin.ask("CLIENT LIST ADDR "+c.LocalAddr().String())))
		}, testTimeout, 5*time.Millisecond)
	}
	shows(app, ` flags=N db=0 .* multi=-1 .* cmd=NULL user=default resp=2 `)
	app.ask("CLIENT SETNAME app;SELECT 3;WATCH a;MULTI;GET a")
	app.send("*2\r\n$3\r\nGET")
	shows(app, ` name=app age=\d+ idle=[1-9]\d* flags=x db=3 .* multi=1 watch=1 qbuf=11 .* cmd=get `)
	require.Regexp(t, ` idle=0 .* cmd=client\|info `, text(admin.ask("CLIENT INFO")))

	deaf.send(array("SET", "big", strings.Repeat("v", 16<<20)) + "GET big\r\nGET big\r\n")
	shows(deaf, ` omem=[1-9]\d{5,} `)
	admin.check("CLIENT LIST TYPE nonsense", "-ERR Unknown client type 'nonsense'")
}

func TestClientKill(t *testing.T) {
	l := serve(t, newTestGrid(), Config{})
	admin, a, b, c := connect(t, l), connect(t, l), connect(t, l), connect(t, l)
	id := text(b.ask("CLIENT ID"))
	c.ask("PING")
	admin.check("CLIENT KILL "+a.LocalAddr().String()+";CLIENT KILL "+a.LocalAddr().String(), "+OK", "-ERR No such client")
	a.expectEnd()
	admin.check("CLIENT KILL ID 99 "+id+" TYPE normal;CLIENT KILL ID 0;CLIENT KILL MAXAGE 1000;CLIENT KILL TYPE normal COLOUR red",
		":1", "-ERR client-id should be greater than 0", ":0", "-ERR syntax error")
	b.expectEnd()
	admin.check("CLIENT KILL USER default", ":1")
	c.expectEnd()
	admin.check("CLIENT KILL LADDR "+l.Addr().String()+" SKIPME no;PING", ":1")
	admin.expectEnd()
}
