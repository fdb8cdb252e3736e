package cli

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/cmd/pushgrid/internal/backup"
	"github.com/pushgrid/pushgrid/node/embedded"
	"github.com/pushgrid/pushgrid/tests/certtest"
)

func TestImportOverMutualTLS(t *testing.T) {
	t.Parallel()
	s := newShell(t, embedded.Config{Nodes: 1})
	cert, key := certtest.SelfSigned(t)
	otherCert, otherKey := certtest.SelfSigned(t)
	port := freePort(t)
	valkey := s.startValkey("--tls-port", port, "--tls-cert-file", cert, "--tls-key-file", key, "--tls-ca-cert-file", cert)
	require.NoError(t, valkey.Set(s.ctx, "k", "v", 0).Err())
	plain, secure := ":pw@"+valkey.Options().Addr, ":pw@127.0.0.1:"+port

	require.Contains(t, s.fails(exitFailed, "import", "redis://"+secure), "it speaks TLS: write rediss://")
	require.Contains(t, s.fails(exitFailed, "import", "rediss://"+plain), "it does not speak TLS: write redis://")
	require.Contains(t, s.fails(exitFailed, "import", "rediss://"+secure), "--source-tls-ca names a private authority")
	trusting := []string{"import", "rediss://" + secure, "--source-tls-ca", cert}
	require.Contains(t, s.fails(exitFailed, trusting...), "wants a client certificate")
	require.Contains(t, s.fails(exitFailed, append(trusting, "--source-tls-cert", otherCert, "--source-tls-key", otherKey)...), "wants a client certificate")
	require.Contains(t, s.fails(exitBadInput, append(trusting, "--source-tls-cert", cert)...), "together")
	require.Contains(t, s.fails(exitBadInput, "import", "rediss://"+secure, "--source-tls-ca", key), "no certificate")
	require.Contains(t, s.fails(exitBadInput, "import", "redis://"+plain, "--source-tls-ca", cert), "rediss://")
	require.Empty(t, s.contents())

	s.ok(append(trusting, "--source-tls-cert", cert, "--source-tls-key", key)...)
	require.Equal(t, "v", s.ok("get", "k"))
}

func TestImportAsALimitedUser(t *testing.T) {
	t.Parallel()
	s := newShell(t, embedded.Config{Nodes: 1})
	valkey := s.startValkey("--databases", "20")
	for key, db := range map[string]int{"app:far": 17, "app:near": 5} {
		require.NoError(t, valkey.Set(s.ctx, key, "v", 0).Err())
		require.NoError(t, valkey.Move(s.ctx, key, db).Err())
	}
	require.NoError(t, valkey.MSet(s.ctx, "app:1", "v", "app:2", "v", "other", "v").Err())
	as := func(user string, rules ...string) string {
		require.NoError(t, valkey.ACLSetUser(s.ctx, user, append([]string{"on", ">secret", "~app:*"}, rules...)...).Err())
		return fmt.Sprintf("redis://%s:secret@%s", user, valkey.Options().Addr)
	}

	reader := as("reader", "+@read")
	out, _ := s.pipe(nil, exitCondition, "import", reader)
	require.Contains(t, out, "Skipped 1 key: that the user may not read (--match leaves those out), such as other.")
	out = s.ok("import", reader, "--match", "app:*", "--prefix", "old:")
	require.Contains(t, out, "Imported 2 keys")
	require.Contains(t, out, "there may be keys in those that were not read")
	require.Equal(t, "v", s.ok("get", "old:app:1"))

	report := jsonOf[backup.Report](s, "import", as("selector", "+@read", "+select"), "--match", "app:*", "--leave-behind")
	require.Equal(t, map[string]int64{"in database 17": 1}, report.Skipped)
	require.Empty(t, report.Notes)
	require.Equal(t, "v", s.ok("get", "app:near", "--db", "5"))

	report = jsonOf[backup.Report](s, "import", as("informed", "+@read", "+info"), "--match", "app:*", "--leave-behind")
	require.EqualValues(t, 1, report.Skipped["in database 5, which the user may not select"])
	require.Contains(t, s.fails(exitFailed, "import", as("scanner", "+scan")), "'type' command")

	require.NoError(t, valkey.Do(s.ctx, "replicaof", "127.0.0.1", freePort(t)).Err())
	require.Contains(t, s.fails(exitFailed, "import", reader), "only INFO tells whether it is up to date")
}

func TestImportNamesASentinel(t *testing.T) {
	t.Parallel()
	s := newShell(t, embedded.Config{})
	port := freePort(t)
	sentinel := s.startValkeyWith("sentinel monitor cache 127.0.0.1 "+port+" 1", "--sentinel")
	for _, database := range []string{"", "/2"} {
		require.Contains(t, s.fails(exitFailed, "import", "--dry-run", "redis://:pw@"+sentinel.Options().Addr+database),
			`it is a Sentinel, which holds no keys: import from the primary; that of "cache" is 127.0.0.1:`+port)
	}
}

func TestImportExplainsAServersOwnFiles(t *testing.T) {
	t.Parallel()
	s := newShell(t, embedded.Config{Nodes: 1})
	valkey := s.startValkey("--appendonly", "yes", "--appendfsync", "always")
	require.NoError(t, valkey.Set(s.ctx, "k", "v", 0).Err())
	require.NoError(t, valkey.Save(s.ctx).Err())
	dir := valkey.ConfigGet(s.ctx, "dir").Val()["dir"]

	// Each is then loaded as its error advises.
	for file, flags := range map[string][]string{
		"dump.rdb":      {"--dbfilename", "FILE"},
		"appendonlydir": {"--appendonly", "yes", "--appenddirname", "DIRECTORY"},
		"appendonlydir/appendonly.aof.1.incr.aof": {"--appendonly", "yes", "--appendfilename", "FILE"},
	} {
		path := filepath.Join(dir, file)
		require.Contains(t, s.fails(exitBadInput, "import", path), "valkey-server --bind 127.0.0.1 --port 6390 --save '' "+strings.Join(flags, " "))
		empty := t.TempDir()
		if contents, err := os.ReadFile(path); err == nil {
			require.NoError(t, os.WriteFile(filepath.Join(empty, "FILE"), contents, 0o600))
		} else {
			require.NoError(t, os.CopyFS(filepath.Join(empty, "DIRECTORY"), os.DirFS(path)))
		}
		loaded := s.startValkey(append(flags, "--dir", empty)...)
		require.Contains(t, s.ok("import", "redis://:pw@"+loaded.Options().Addr), "Imported 1 key", file)
	}
	require.Contains(t, s.fails(exitBadInput, "import", filepath.Join(dir, "appendonlydir/appendonly.aof.manifest")), "append-only directory")
	require.Contains(t, s.fails(exitBadInput, "import", dir), "is a directory")
	_, errs := s.pipe(strings.NewReader("REDIS0012\xfa\x09redis-ver"), exitBadInput, "import", "-")
	require.Contains(t, errs, "`redis-server ")
}

func TestGzipGoesByTheName(t *testing.T) {
	t.Parallel()
	from, to := newShell(t, embedded.Config{Nodes: 1}), newShell(t, embedded.Config{Nodes: 1})
	from.fill(20_000)
	path := filepath.Join(t.TempDir(), "grid.jsonl.gz")
	from.ok("export", path)
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	_, errs := to.pipe(bytes.NewReader(whole), exitBadInput, "import", "-")
	require.Contains(t, errs, "this is gzip")

	flipped := bytes.Clone(whole)
	flipped[len(flipped)-6] ^= 1
	for explanation, contents := range map[string][]byte{"not gzip": []byte(`{"key":"k","value":"v"}`), "damaged": flipped, "--partial": whole[:len(whole)/2]} {
		require.NoError(t, os.WriteFile(path, contents, 0o600))
		require.Contains(t, to.fails(exitBadInput, "import", path), explanation)
	}
	require.Empty(t, to.contents())
	require.NoError(t, os.WriteFile(path, whole[:len(whole)/2], 0o600))
	require.Positive(t, jsonOf[backup.Report](to, "import", "--partial", path).Entries)

	require.NoError(t, os.WriteFile(path, whole, 0o600))
	to.ok("import", path)
	require.Equal(t, from.contents(), to.contents())
}
