package redis

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/node/internal/command"
)

const testUsers = `{"users": {
	"default": {"passwords": ["d"], "flush": true},
	"app":     {"passwords": ["old", "new"]},
	"reader":  {"passwords": ["r"], "read_only": true},
	"tenant":  {"passwords": ["t"], "databases": [2, 3], "flush": true}
}}`

func serveUsers(t *testing.T, cfg Config) *Listener {
	cfg.Users = filepath.Join(t.TempDir(), "users.json")
	require.NoError(t, os.WriteFile(cfg.Users, []byte(testUsers), 0o600))
	return serve(t, newTestGrid(), cfg)
}

func loggedIn(t *testing.T, l *Listener, credentials string) *rawClient {
	t.Helper()
	c := connect(t, l)
	c.check("AUTH "+credentials, "+OK")
	return c
}

// refuses checks that each of some commands has an error with this text.
func (c *rawClient) refuses(text string, commands ...string) {
	c.t.Helper()
	for _, request := range commands {
		require.ErrorContains(c.t, c.ask(request).Err(), text, request)
	}
}

func TestEachUserLogsInWithItsOwnPasswords(t *testing.T) {
	l := serveUsers(t, Config{})
	c := connect(t, l)
	c.refuses("NOAUTH", "GET a")
	c.refuses("WRONGPASS", "AUTH old", "AUTH app d", "AUTH nobody d", `AUTH app ""`)
	c.refuses("ends in a newline", `AUTH app "old\n"`, `AUTH app "old\r"`, `AUTH app "wrong too\n"`)
	c.check("AUTH app old;AUTH app new;AUTH d;ACL WHOAMI", "+OK", "+OK", "+OK", "$7", "default")
	require.Contains(t, string(c.ask("HELLO 3 AUTH reader r;CLIENT INFO").Text), " user=reader ")
	c.refuses("NOAUTH", "RESET;GET a")
}

func TestAReadOnlyUserChangesNothing(t *testing.T) {
	l := serveUsers(t, Config{})
	app, c := loggedIn(t, l, "app new"), loggedIn(t, l, "reader r")
	app.check("SET a 1", "+OK")
	c.refuses("NOPERM This user is read-only", "SET a 2", "GETEX a EX 1", "HSET h f v", "BLPOP l 1", "DEL a", "FLUSHALL", "SCRIPT FLUSH", "SCRIPT KILL", "PUBLISH c m",
		"SLOWLOG RESET", "CLIENT KILL USER app")
	c.refuses("EXECABORT", "MULTI;GET a;SET a 2;EXEC")
	c.refuses("Write commands are not allowed", `EVAL "return redis.call('set', 'a', 2)" 0`, `EVAL "return redis.call('publish', 'c', 'm')" 0`,
		`EVAL "for i = 1, 300000 do end return redis.call('del', 'a')" 0`) // This one is too long for a head.
	c.check(`MULTI;EVAL "return redis.pcall('del', 'a')" 0;EXEC`, "+OK", "+QUEUED", "*1", "-ERR Write commands are not allowed from read-only scripts.")
	c.check(`EVAL "return {redis.call('get', 'a'), redis.acl_check_cmd('get', 'a'), redis.acl_check_cmd('del', 'a')}" 0`, "*3", "$1", "1", ":1", "$-1")
	c.check("AUTH app new;SET a 3;AUTH reader r;STRLEN a", "+OK", "+OK", "+OK", ":1")
}

func TestEveryCommandOnDataIsSubjectToRights(t *testing.T) {
	l := serveUsers(t, Config{})
	for name, cmd := range l.commands {
		if cmd.Is(command.Reads|command.Writes) && !strings.HasSuffix(name, "publish") {
			require.Error(t, command.Rights{Barred: 1}.Admit(cmd, 0), name)
		}
		if cmd.Keys.Any() && !slices.Contains([]string{"eval", "evalsha", "watch"}, name) {
			require.True(t, cmd.Is(command.Reads) || command.Rights{ReadOnly: true}.Admit(cmd, 0) != nil, name)
		}
	}
}

func TestOnlySomeUsersMayFlush(t *testing.T) {
	l := serveUsers(t, Config{})
	app, tenant := loggedIn(t, l, "app new"), loggedIn(t, l, "tenant t")
	app.refuses("NOPERM This user may not flush", "SET a 1;FLUSHDB", "FLUSHALL ASYNC", "SCRIPT FLUSH")
	app.refuses("EXECABORT", "MULTI;FLUSHDB;EXEC")
	app.refuses("ERR", `EVAL "return redis.call('flushdb')" 0`)
	tenant.refuses("NOPERM", "FLUSHDB", "SELECT 2;FLUSHALL", "SCRIPT FLUSH")
	tenant.check("SET a 1;FLUSHDB;DBSIZE", "+OK", "+OK", ":0")
	loggedIn(t, l, "d").check("DBSIZE;FLUSHALL;DBSIZE", ":1", "+OK", ":0")
}

func TestAUserKeepsToItsDatabases(t *testing.T) {
	l := serveUsers(t, Config{SlowLog: time.Nanosecond})
	app, c := loggedIn(t, l, "app new"), loggedIn(t, l, "tenant t")
	app.check("SET a theirs", "+OK")
	const barred = "NOPERM This user may not use database 0"
	c.refuses(barred, "GET a", "SET a 1", "KEYS *", "SCAN 0", "RANDOMKEY", "WATCH a", "HGETALL h", "BLPOP l 1", "XREAD STREAMS s 0", "MEMORY USAGE a", "OBJECT ENCODING a", `EVAL "return 1" 0`)
	c.refuses("EXECABORT", "MULTI;GET a;EXEC")
	c.check("SELECT 2;SET a ours;COPY a a DB 3", "+OK", "+OK", ":1")
	c.refuses(barred, "MOVE a 0", "COPY a a DB 0 REPLACE",
		`EVAL "redis.call('select', 0) return redis.call('get', 'a')" 0`,
		`EVAL "return redis.call('copy', 'a', 'a', 'db', 0, 'replace')" 0`,
		`EVAL "for i = 1, 300000 do end return redis.call('move', 'a', 0)" 0`, "SELECT 0")
	c.check(`SELECT 2;EVAL "redis.pcall('select', 0) return redis.call('get', 'a')" 0`, "+OK", "$4", "ours")
	c.check("MULTI;SELECT 0;GET a;EXEC", "+OK", "+QUEUED", "+QUEUED", "*2", "-"+barred, "$4", "ours")
	c.check(`SELECT 3;EVAL "redis.call('select', 2) return redis.call('del', 'a')" 0`, "+OK", ":1")
	app.check("GET a", "$6", "theirs")
	c.check("SET b ours", "+OK")

	require.Contains(t, app.ask("SLOWLOG GET -1").String(), `"ours"`)
	require.Contains(t, c.ask("SLOWLOG GET -1").String(), `"ours"`)
	require.NotContains(t, c.ask("SLOWLOG GET -1").String(), "theirs")
	c.check("CLIENT KILL USER app", ":0")
	app.check("CLIENT KILL USER tenant", ":0") // It may not flush, and the tenant may.
	loggedIn(t, l, "d").check("CLIENT KILL USER tenant", ":1")
	app.refuses(barred, "AUTH tenant t;GET a")
}

func TestAReloadCutsOffOnlyThoseWhoLoseSomething(t *testing.T) {
	l := serveUsers(t, Config{})
	reload := func(text string) error {
		require.NoError(t, os.WriteFile(l.cfg.Users, []byte(text), 0o600))
		return l.ReloadUsers()
	}
	admin, app, reader, tenant := loggedIn(t, l, "d"), loggedIn(t, l, "app old"), loggedIn(t, l, "reader r"), loggedIn(t, l, "tenant t")
	tenant.check("SELECT 2;MULTI;SET a 1", "+OK", "+OK", "+QUEUED")

	require.ErrorContains(t, reload(testUsers[:100]), "cannot use the file given as --resp-users: line 3")
	loggedIn(t, l, "app old")

	require.NoError(t, reload(strings.NewReplacer(`"old", `, "", `"default"`, `"admin"`, `, "read_only": true`, "", "2, 3", "3").Replace(testUsers)))
	admin.expectEnd()
	tenant.expectEnd()
	app.check("PING", "+PONG")
	reader.check("SET a 1", "+OK")
	connect(t, l).refuses("WRONGPASS", "AUTH app old", "AUTH d")
}

func TestAPasswordThatEndsInANewlineIsNamedInTheLog(t *testing.T) {
	var logged strings.Builder
	l := serve(t, newTestGrid(), Config{Password: "hunter2\n"})
	l.log = slog.New(slog.NewTextHandler(&logged, nil))
	l.warnOfNewlines(l.users)
	require.Regexp(t, "ends in a newline.* user=default", logged.String())
	require.NotContains(t, logged.String(), "hunter2")
	connect(t, l).check("AUTH hunter2", "-"+string(errWrongPassword))
}
