package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/client/jsonkv"
	"github.com/pushgrid/pushgrid/node/embedded"
)

func TestKeyCommands(t *testing.T) {
	s := newShell(t, embedded.Config{Nodes: 1})
	require.Contains(t, s.fails(exitNotFound, "--json", "get", "k"), `"code":"not_found","outcome":"not_applied"`)
	version := strings.TrimSpace(s.ok("put", "k", "one", "--ttl", "1h", "--if-absent"))
	s.fails(exitCondition, "put", "k", "two", "--if-absent")
	s.fails(exitCondition, "put", "k", "two", "--if-version", "0")
	s.fails(exitBadInput, "put", "k", "two", "--ttl=-1s")
	s.fails(exitFailed, "incr", "k")
	require.Equal(t, "one", s.ok("get", "k"))
	s.ok("put", "k", "7", "--if-version", version, "--keep-ttl")
	require.Equal(t, "2\n", s.ok("incr", "k", "--by=-5"))
	require.NotZero(t, jsonOf[jsonkv.Entry](s, "get", "k").Deadline)
	s.ok("expire", "k", "none")
	require.Zero(t, jsonOf[jsonkv.Entry](s, "get", "k").Deadline)
	s.fails(exitCondition, "del", "k", "--if-version", version)
	require.Equal(t, "1\n", s.ok("del", "k", "absent"))

	const key, value = "\xff\x1b[2J\n", "\x00\xfe\n"
	s.pipe(strings.NewReader(value), exitDone, "put", key)
	require.Equal(t, value, s.ok("get", "--base64", "/xtbMkoK"))
	require.Equal(t, `"\xff\x1b[2J\n"`+"\t"+`"\x00\xfe\n"`+"\n", s.ok("scan", "--values"))
	s.pipe(strings.NewReader("unread"), exitDone, "put", "--", "-a,b", "")
	require.Empty(t, s.ok("get", "--", "-a,b"))
	require.Equal(t, "-a,b\n", s.ok("scan", "*,*"))
	require.Equal(t, 1, strings.Count(s.ok("scan", "--limit", "1"), "\n"))
	require.Equal(t, "2\n", s.ok("count"))
	require.Equal(t, "2\n", s.ok("del", "--", key, "-a,b"))
}

func TestMistakes(t *testing.T) {
	s := newShell(t, embedded.Config{})
	require.Contains(t, s.ok("--help"), "restart-hold")
	require.Equal(t, "pushgrid test\n", s.ok("--version"))
	require.Contains(t, s.ok("completion", "zsh"), "complete -C")
	for _, args := range [][]string{
		{"gte", "k"}, {"get"}, {"get", "--base64", "!"}, {"--grid", "a.b", "status"}, {"weight", "a", "NaN"},
		{"restart-hold", "a", "--for", "0s"}, {"plan", "--add", "a,b"}, {"import", "--dry-run", "ftp://x"}, {"import", "--dry-run", "no-such-file"},
	} {
		s.fails(exitBadInput, args...)
	}
	for _, args := range [][]string{{"status"}, {"history"}, {"reseed"}, {"wait", "--timeout", "100ms"}} {
		s.fails(exitUnavailable, args...)
	}
	require.NotContains(t, s.fails(exitBadInput, "import", "--dry-run", "redis://:se cret@host"), "cret")
}

func TestEnvironmentAndCompletion(t *testing.T) {
	s := newShell(t, embedded.Config{})
	t.Setenv("PUSHGRID_GRID", "elsewhere")
	require.Contains(t, s.fails(exitUnavailable, "status"), "elsewhere")
	t.Setenv("COMP_LINE", "pushgrid rese")
	require.Equal(t, "reseed\n", s.ok())
}

func TestBadNATSSettingsAreBadInput(t *testing.T) {
	s := newShell(t, embedded.Config{})
	for _, flags := range [][]string{
		{"--password", "p"},
		{"--tls-cert", "cert.pem"},
		{"--creds", "a", "--nkey", "b"},
		{"--inbox-prefix", "a.*"},
		{"--creds", filepath.Join(t.TempDir(), "absent")},
	} {
		require.Contains(t, s.fails(exitBadInput, append(flags, "status")...), flags[0])
	}
}

func TestUsersWithFewRights(t *testing.T) {
	config := filepath.Join(t.TempDir(), "nats.conf")
	require.NoError(t, os.WriteFile(config, []byte(`
		no_auth_user: node
		authorization { users: [
			{user: node, password: p}
			{user: reader, password: p, permissions: {publish: "pushgrid.*.read.>"}}
			{user: observer, password: p, permissions: {publish: [
				"pushgrid.*.status", "$JS.API.STREAM.INFO.*", "$JS.API.STREAM.MSG.GET.*", "$JS.API.CONSUMER.>"]}}
		]}`), 0o600))
	s := newShell(t, embedded.Config{Nodes: 2, NATSConfig: config})
	as := func(user string, args ...string) []string { return append(args, "--user", user, "--password", "p") }

	require.Contains(t, s.fails(exitDenied, as("reader", "put", "k", "v")...), "not applied")
	s.fails(exitNotFound, as("reader", "get", "k")...)
	s.fails(exitDenied, as("reader", "status")...)
	s.fails(exitDenied, as("reader", "history")...)
	s.fails(exitDenied, as("nobody", "status")...)
	for _, args := range [][]string{{"status"}, {"wait"}, {"history"}, {"locate", "k"}} {
		s.ok(as("observer", args...)...)
	}
	s.fails(exitDenied, as("observer", "get", "k")...)
	s.fails(exitDenied, as("observer", "leave", "node-1")...)
}

func FuzzOutputStaysText(f *testing.F) {
	f.Add("a\x1b]0;title\a\u009b\u202e\xff\r")
	f.Add("d,rack=r1,weight=2")
	f.Fuzz(func(t *testing.T, text string) {
		var encoded bytes.Buffer
		require.NoError(t, writeJSON(&encoded, jsonkv.Bytes(text)))
		for _, shown := range []string{quoted(text), inert(text), encoded.String()} {
			require.False(t, strings.ContainsAny(shown, "\x00\x1b\a\r\x7f\u009b\u202e"), "%q", shown)
		}
		require.False(t, strings.ContainsAny(quoted(text), "\n\t"))
		if node, err := parseNode(text); err == nil {
			require.NotEmpty(t, node.Name)
		}
	})
}
