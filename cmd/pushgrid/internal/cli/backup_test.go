package cli

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/cmd/pushgrid/internal/backup"
	"github.com/pushgrid/pushgrid/node/embedded"
	"github.com/pushgrid/pushgrid/tests/outside"
)

func TestExportAndImport(t *testing.T) {
	t.Parallel()
	from, to := newShell(t, embedded.Config{Nodes: 2}), newShell(t, embedded.Config{Nodes: 1})
	from.fill(10_000)
	from.ok("import", "../backup/testdata/format-1.jsonl")
	from.pipe(bytes.NewReader(bytes.Repeat([]byte{0xfe, 1}, 1<<20)), exitDone, "put", "large", "--ttl", "1h")
	path := filepath.Join(t.TempDir(), "grid.jsonl")
	require.Contains(t, from.ok("export", path), "Exported 10005 keys")

	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	cut := whole[:len(whole)-10]
	_, errs := to.pipe(bytes.NewReader(cut), exitBadInput, "import", "-")
	require.Contains(t, errs, "nothing was imported")
	require.Contains(t, to.ok("import", "--dry-run", path), "Would import 10005 keys")
	require.Empty(t, to.contents())

	// A pipe is written as it is read, a batch at a time.
	batch := fmt.Sprintf(`{"key":"large","value":"%s"}`+"\n", strings.Repeat("v", 8<<20))
	_, errs = to.pipe(io.MultiReader(strings.NewReader(batch), bytes.NewReader(cut)), exitBadInput, "import", "-")
	require.Contains(t, errs, "stopped after importing "+strings.TrimSpace(to.ok("count")))

	to.ok("put", "key:1", "mine")
	require.Contains(t, to.ok("import", "--keep-existing", "--match", "key:1", path), "Skipped 1 key: already in the grid")
	require.Equal(t, "mine", to.ok("get", "key:1"))
	to.ok("import", path)
	require.Equal(t, from.contents(), to.contents())

	require.Equal(t, 3, strings.Count(from.ok("export", "--match", "greet*"), "\n"))
	out, _ := to.pipe(strings.NewReader(`{"key":"k","value":"1"}
		{"key":"k","value":"2"}
		{"key":"old","value":"","deadline":1000000000000}`), exitDone, "import", "-")
	require.Contains(t, out, "Skipped 1 key: expired")
	require.Equal(t, "2", to.ok("get", "k"))
}

func TestImportFromNATSKV(t *testing.T) {
	t.Parallel()
	s := newShell(t, embedded.Config{Nodes: 1})
	js, err := jetstream.New(s.nc)
	require.NoError(t, err)
	bucket, err := js.CreateKeyValue(s.ctx, jetstream.KeyValueConfig{
		Bucket: "old", History: 5, TTL: 10 * time.Hour, LimitMarkerTTL: time.Hour, Storage: jetstream.MemoryStorage,
	})
	require.NoError(t, err)
	require.Zero(t, jsonOf[backup.Report](s, "import", "kv://old").Entries)
	for _, pair := range [][2]string{{"a.b", "stale"}, {"a.b", "latest"}, {"gone", "x"}} {
		_, err = bucket.PutString(s.ctx, pair[0], pair[1])
		require.NoError(t, err)
	}
	require.NoError(t, bucket.Delete(s.ctx, "gone"))
	_, err = bucket.Create(s.ctx, "brief", nil, jetstream.KeyTTL(2*time.Hour))
	require.NoError(t, err)

	require.Contains(t, s.ok("import", "kv://old"), "Skipped 1 key: deleted")
	got := s.contents()
	require.Len(t, got, 2)
	require.Equal(t, "latest", string(got["a.b"].Value))
	require.WithinDuration(t, time.Now().Add(10*time.Hour), got["a.b"].Deadline, time.Minute)
	require.WithinDuration(t, time.Now().Add(2*time.Hour), got["brief"].Deadline, time.Minute)
	require.Contains(t, s.fails(exitFailed, "import", "kv://absent"), "not found")
}

func freePort(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer l.Close()
	return fmt.Sprint(l.Addr().(*net.TCPAddr).Port)
}

func (s *shell) startValkey(args ...string) *redis.Client {
	return s.startValkeyWith(`save ""`, args...)
}

func (s *shell) startValkeyWith(config string, args ...string) *redis.Client {
	program := outside.Program(s.T, "valkey-server")
	port, dir := freePort(s.T), s.TempDir()
	file := filepath.Join(dir, "valkey.conf")
	require.NoError(s, os.WriteFile(file, []byte(config+"\n"), 0o600))
	server := exec.CommandContext(s.Context(), program,
		append([]string{file, "--bind", "127.0.0.1", "--port", port, "--dir", dir, "--requirepass", "pw"}, args...)...)
	require.NoError(s, server.Start())
	s.Cleanup(func() { _ = server.Wait() }) // it has been killed
	c := redis.NewClient(&redis.Options{Addr: "127.0.0.1:" + port, Password: "pw"})
	s.Cleanup(func() { require.NoError(s, c.Close()) })
	require.Eventually(s, func() bool { return c.Ping(s.ctx).Err() == nil }, 20*time.Second, 10*time.Millisecond)
	return c
}

// requireImport fills a Valkey through w, and imports it from address.
func (s *shell) requireImport(w redis.Cmdable, address string) backup.Report {
	const keys = 2500
	_, err := w.Pipelined(s.ctx, func(p redis.Pipeliner) error {
		for i := range keys {
			p.Set(s.ctx, fmt.Sprint("\xff:", i), fmt.Sprint("\x00", i), time.Duration(i%2)*time.Hour)
		}
		p.HSet(s.ctx, "a hash", "f", "v")
		return p.HExpire(s.ctx, "a hash", time.Hour, "f").Err()
	})
	require.NoError(s, err)

	require.Contains(s, s.fails(exitFailed, "import", "redis://"+address), "NOAUTH")
	require.Contains(s, s.fails(exitCondition, "import", "--dry-run", "redis://:pw@"+address), "behind in the source")
	s.ok("import", "--dry-run", "--match", "\xff*", "redis://:pw@"+address+"/0")
	report := jsonOf[backup.Report](s, "import", "valkey://"+address, "--source-password", "pw", "--leave-behind")
	require.EqualValues(s, 1, report.Skipped["a hash with TTLs on fields"])
	got := s.contents()
	require.Len(s, got, keys)
	require.Equal(s, client.Entry{Key: "\xff:0", Value: []byte("\x000")}, got["\xff:0"])
	require.WithinDuration(s, time.Now().Add(time.Hour), got["\xff:1"].Deadline, time.Minute)
	return report
}

func TestImportFromValkey(t *testing.T) {
	t.Parallel()
	s := newShell(t, embedded.Config{Nodes: 1})
	valkey := s.startValkey()
	require.NoError(t, valkey.Set(s.ctx, "elsewhere", "v", 0).Err())
	require.NoError(t, valkey.Move(s.ctx, "elsewhere", 3).Err())
	report := s.requireImport(valkey, valkey.Options().Addr)
	require.EqualValues(t, 1, report.LeftBehind)
	require.Equal(t, "v", s.ok("get", "elsewhere", "--db", "3"))

	report = jsonOf[backup.Report](s, "import", "redis://:pw@"+valkey.Options().Addr+"/3", "--db", "4")
	require.EqualValues(t, 2501, report.Skipped["in database 0"])
	require.Equal(t, "elsewhere\n", s.ok("scan", "--db", "4"))
}

func TestImportRefusesAReplicaThatIsNotUpToDate(t *testing.T) {
	t.Parallel()
	s := newShell(t, embedded.Config{Nodes: 1})
	primary := s.startValkey("--repl-diskless-sync-delay", "0")
	require.NoError(t, primary.Set(s.ctx, "k", "v", 0).Err())
	host, port, _ := strings.Cut(primary.Options().Addr, ":")
	replica := s.startValkey("--replicaof", host, port, "--masterauth", "wrong")
	source := "redis://:pw@" + replica.Options().Addr
	awaitLink := func(status string) {
		require.Eventually(t, func() bool {
			return strings.Contains(replica.Info(s.ctx, "replication").Val(), "master_link_status:"+status)
		}, 30*time.Second, 20*time.Millisecond)
	}
	require.Contains(t, s.fails(exitFailed, "import", source), "has not synced")

	require.NoError(t, replica.ConfigSet(s.ctx, "masterauth", "pw").Err())
	awaitLink("up")
	require.Contains(t, s.ok("import", source), "Imported 1 key")

	require.NoError(t, replica.ConfigSet(s.ctx, "masterauth", "wrong").Err())
	require.NoError(t, primary.ClientKillByFilter(s.ctx, "TYPE", "replica").Err())
	awaitLink("down")
	require.Contains(t, s.fails(exitFailed, "import", source), "may be stale")

	require.NoError(t, replica.Do(s.ctx, "replicaof", "no", "one").Err())
	require.Contains(t, s.ok("import", source), "Imported 1 key")
}

// startCluster starts a Valkey cluster of two primaries, and returns them and a client for each of two databases.
func (s *shell) startCluster() (nodes [2]*redis.Client, databases [2]*redis.ClusterClient) {
	var busPort string
	for i := range nodes {
		busPort = freePort(s.T)
		nodes[i] = s.startValkey("--cluster-enabled", "yes", "--cluster-port", busPort, "--cluster-databases", "4")
		require.NoError(s, nodes[i].ClusterAddSlotsRange(s.ctx, 8192*i, 8192*i+8191).Err())
	}
	host, port, _ := strings.Cut(nodes[1].Options().Addr, ":")
	require.NoError(s, nodes[0].Do(s.ctx, "cluster", "meet", host, port, busPort).Err())
	for _, c := range nodes {
		require.Eventually(s, func() bool { return strings.Contains(c.ClusterInfo(s.ctx).Val(), "cluster_state:ok") }, 30*time.Second, 20*time.Millisecond)
	}
	for db := range databases {
		databases[db] = redis.NewClusterClient(&redis.ClusterOptions{
			Addrs: []string{nodes[0].Options().Addr}, Password: "pw",
			NewClient: func(o *redis.Options) *redis.Client { o.DB = db; return redis.NewClient(o) },
		})
		s.Cleanup(func() { require.NoError(s, databases[db].Close()) })
	}
	return nodes, databases
}

func TestImportFromAValkeyCluster(t *testing.T) {
	t.Parallel()
	s := newShell(t, embedded.Config{Nodes: 1})
	half := s.startValkey("--cluster-enabled", "yes", "--cluster-port", freePort(t))
	require.NoError(t, half.ClusterAddSlotsRange(s.ctx, 0, 8191).Err())
	require.Contains(t, s.fails(exitFailed, "import", "redis://:pw@"+half.Options().Addr), "only 8192 of the 16384 slots")

	nodes, databases := s.startCluster()
	for _, key := range []string{"a", "b"} { // One lies on each primary.
		require.NoError(t, databases[1].Set(s.ctx, key, "v", 0).Err())
	}
	address := nodes[1].Options().Addr
	s.requireImport(databases[0], address)
	require.Equal(t, "2\n", s.ok("count", "--db", "1"))
	require.Contains(t, s.ok("import", "redis://:pw@"+address+"/1", "--db", "7"), "Imported 2 keys")
	require.Equal(t, "2\n", s.ok("count", "--db", "7"))

	for _, node := range nodes {
		require.NoError(t, node.ACLSetUser(s.ctx, "mover", "on", ">secret", "~*", "+@read", "+select", "+cluster|slots").Err())
	}
	require.Contains(t, s.ok("import", "redis://mover:secret@"+address, "--match", "[ab]"), "Imported 2 keys")
}
