package deploy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

// hangUp sends SIGHUP, and waits for one more line with some text.
func hangUp(t *testing.T, p *rig.Process, text string) {
	t.Helper()
	before := strings.Count(p.Logs(), text)
	require.NoError(t, p.Signal(syscall.SIGHUP))
	require.Eventually(t, func() bool { return strings.Count(p.Logs(), text) > before || p.Exited() }, patience, 5*time.Millisecond)
	require.False(t, p.Exited(), p.Logs())
}

func spoil(t *testing.T, dir string) {
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	for _, file := range files {
		writeFile(t, file, []byte("half a fi"))
	}
}

func TestANodeReconnectsWithItsLastGoodSecrets(t *testing.T) {
	for name, prepare := range map[string]func(t *testing.T, dir string) login{
		"nkey": withNKey, "creds": withCreds, "mutual TLS": withCertificate,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			first := prepare(t, dir)
			servers := startNATS(t, rig.NATSConfig{Extra: first.server})
			node := startNodes(t, rig.GridConfig{NATS: servers.Addrs(), Env: first.env}, "a")[0]

			// The server gets a copy of the new files, so that only the node's are spoilt.
			own := t.TempDir()
			second := strings.ReplaceAll(prepare(t, dir).server, dir, own)
			require.NoError(t, os.CopyFS(own, os.DirFS(dir)))
			hangUp(t, node.Process, "reloaded the secrets")
			spoil(t, dir)
			noticed := func() bool { return strings.Contains(node.Logs(), "cannot use the file given as") }
			require.Eventually(t, noticed, patience, 5*time.Millisecond, "without a signal")

			server := servers.Servers[0]
			config, err := os.ReadFile(server.StoreDir + ".conf")
			require.NoError(t, err)
			writeFile(t, server.StoreDir+".conf", []byte(strings.Replace(string(config), first.server, second, 1)))
			require.NoError(t, server.Restart(bounded(t)))
			require.Eventually(t, func() bool { return clientsOf(t.Context(), server) >= 3 }, patience, 10*time.Millisecond)
		})
	}
}

// clientsOf counts a server's connections that have logged in and subscribed.
func clientsOf(ctx context.Context, server *rig.NATSServer) (n int) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+server.Monitor+"/connz", nil) // The address is well formed.
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	var page struct{ Connections []struct{ Subscriptions int } }
	_ = json.NewDecoder(response.Body).Decode(&page) // What cannot be read counts as none.
	for _, c := range page.Connections {
		n += min(c.Subscriptions, 1)
	}
	return n
}

func TestSIGHUPReloadsCertificatesAndKeepsTheData(t *testing.T) {
	dir := t.TempDir()
	secret := withCertificate(t, dir).secret
	tlsEnv := []string{"PUSHGRID_RESP_TLS_CERT=" + filepath.Join(dir, "cert.pem"), "PUSHGRID_RESP_TLS_KEY=" + filepath.Join(dir, "key.pem")}
	natsConfig := writeFile(t, filepath.Join(t.TempDir(), "nats.conf"), []byte("authorization {users: [{user: a, password: a}]}"))

	path, err := rig.EmbeddedProgram()
	require.NoError(t, err)
	embedded, err := rig.Start("embedded", command(bounded(t), append(tlsEnv, "HOME="+t.TempDir()), path,
		"--nodes=1", "--listen=127.0.0.1:0", "--nats-config="+natsConfig, "--user=a", "--password=a"))
	require.NoError(t, err)
	t.Cleanup(embedded.Kill)
	require.Eventually(t, func() bool { return strings.Contains(embedded.Logs(), "Ready.") }, patience, 5*time.Millisecond)
	printed := regexp.MustCompile(`(?s)NATS +(nats://\S+).*redis://(\S+)`).FindStringSubmatch(embedded.Logs())
	node := startNodes(t, rig.GridConfig{NATS: startNATS(t, rig.NATSConfig{}).Addrs(), Env: tlsEnv}, "a")[0]

	for addr, p := range map[string]*rig.Process{printed[2]: embedded, node.RESP: node.Process} {
		trusting := func() *redis.Client {
			pem, err := os.ReadFile(filepath.Join(dir, "cert.pem"))
			require.NoError(t, err)
			roots := x509.NewCertPool()
			roots.AppendCertsFromPEM(pem)
			c := redis.NewClient(&redis.Options{Addr: addr, TLSConfig: &tls.Config{RootCAs: roots, ServerName: "127.0.0.1"}})
			t.Cleanup(func() { _ = c.Close() })
			return c
		}
		withCertificate(t, dir)
		hangUp(t, p, "reloaded the secrets")
		writer, reader := trusting(), trusting()
		require.NoError(t, writer.Set(t.Context(), key, value, 0).Err())

		spoil(t, dir)
		hangUp(t, p, "the earlier one stays in use")
		require.Equal(t, value, reader.Get(t.Context(), key).Val(), "on a new connection")
		require.NotContains(t, p.Logs(), secret)
	}

	writeFile(t, natsConfig, []byte("authorization {"))
	hangUp(t, embedded, "cannot reload the configuration")
	writeFile(t, natsConfig, []byte("authorization {users: [{user: a, password: a}, {user: b, password: b}]}"))
	withCertificate(t, dir)
	hangUp(t, embedded, "reloaded the secrets")
	nc, err := nats.Connect(printed[1], nats.UserInfo("b", "b"))
	require.NoError(t, err)
	nc.Close()
}
