package deploy

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

// credentials are what an application is configured with.
type credentials struct {
	password string
	trusted  []string // directories with a cert.pem
}

// connect returns a client that hides no error.
func (c credentials) connect(t *testing.T, addr string) *redis.Client {
	roots := x509.NewCertPool()
	for _, dir := range c.trusted {
		pem, err := os.ReadFile(filepath.Join(dir, "cert.pem"))
		assert.NoError(t, err)
		roots.AppendCertsFromPEM(pem)
	}
	return redis.NewClient(&redis.Options{
		Addr: addr, Username: "app", Password: c.password, TLSConfig: &tls.Config{RootCAs: roots, ServerName: "127.0.0.1"},
		PoolSize: 1, MaxRetries: -1, DialerRetries: 1, DialTimeout: patience, ReadTimeout: patience,
	})
}

func TestAPasswordAndACertificateAreRotatedUnderLoad(t *testing.T) {
	t.Parallel()
	live, first, second := t.TempDir(), t.TempDir(), t.TempDir()
	withCertificate(t, first)
	withCertificate(t, second)
	install := func(from string) {
		for _, name := range []string{"cert.pem", "key.pem"} {
			contents, err := os.ReadFile(filepath.Join(from, name))
			require.NoError(t, err)
			writeFile(t, filepath.Join(live, name), contents)
		}
	}
	allow := func(passwords string) string {
		return writeFile(t, filepath.Join(live, "users.json"), fmt.Appendf(nil, `{"users": {"app": {"passwords": [%s]}}}`, passwords))
	}
	install(first)
	nodes := startNodes(t, rig.GridConfig{NATS: startNATS(t, rig.NATSConfig{}).Addrs(), Flags: []string{
		"--resp-users", allow(`"first-secret"`), "--resp-tls-cert", filepath.Join(live, "cert.pem"), "--resp-tls-key", filepath.Join(live, "key.pem"),
	}}, "a", "b")
	everywhere := func(holds func(*rig.Node) bool) {
		t.Helper()
		for _, node := range nodes {
			require.Eventually(t, func() bool { return holds(node) }, patience, 50*time.Millisecond)
		}
	}
	accepts := func(c credentials) func(*rig.Node) bool {
		return func(node *rig.Node) bool {
			client := c.connect(t, node.RESP)
			defer client.Close()
			return client.Ping(t.Context()).Err() == nil
		}
	}
	reports := func(metric string) func(*rig.Node) bool {
		return func(node *rig.Node) bool {
			page, _ := node.Get(t.Context(), "/metrics")
			return strings.Contains(string(page), metric)
		}
	}

	// Each node has a client that keeps its first connection, and one that keeps making new ones.
	var configured sync.RWMutex
	var load sync.WaitGroup
	var stopped atomic.Bool
	var increments atomic.Int64
	defer load.Wait()
	defer stopped.Store(true)
	app := credentials{"first-secret", []string{first, second}}
	for _, node := range nodes {
		lasting := app.connect(t, node.RESP)
		require.NoError(t, lasting.Ping(t.Context()).Err())
		load.Go(func() {
			defer lasting.Close()
			for !stopped.Load() && !t.Failed() {
				configured.RLock()
				fresh := app.connect(t, node.RESP)
				for _, client := range []*redis.Client{fresh, lasting} {
					assert.NoError(t, client.Incr(t.Context(), key).Err())
					increments.Add(1)
				}
				assert.NoError(t, fresh.Close())
				configured.RUnlock()
			}
		})
	}

	allow(`"first-secret", "second-secret`)
	everywhere(reports("\npushgrid_secrets_unusable 1"))
	install(second)
	allow(`"first-secret", "second-secret"`)
	everywhere(reports("\npushgrid_secrets_unusable 0"))
	everywhere(accepts(credentials{"second-secret", []string{second}}))
	configured.Lock()
	app = credentials{"second-secret", []string{second}}
	configured.Unlock()
	allow(`"second-secret"`)
	everywhere(func(node *rig.Node) bool { return !accepts(credentials{"first-secret", []string{second}})(node) })
	rotated := increments.Load()
	everywhere(func(*rig.Node) bool { return increments.Load() > rotated+20 || t.Failed() })

	stopped.Store(true)
	load.Wait()
	client := app.connect(t, nodes[0].RESP)
	defer client.Close()
	require.Equal(t, fmt.Sprint(increments.Load()), client.Get(t.Context(), key).Val())
	for _, node := range nodes {
		require.Contains(t, node.Logs(), "cannot use the file given as --resp-users: line 1")
		require.NotContains(t, node.Logs(), "-secret")
	}
}

func TestANATSSecretThatEndsInANewlineIsNamed(t *testing.T) {
	t.Parallel()
	servers := startNATS(t, rig.NATSConfig{Extra: "authorization {user: a, password: hunter2}"})
	code, out := run(t, []string{"PUSHGRID_NATS=" + servers.URL(), "PUSHGRID_USER=a", "PUSHGRID_PASSWORD=hunter2\n"}, rig.CLIProgram, "status")
	require.Equal(t, 7, code, out)
	require.Contains(t, out, "--password ends in a newline")
	require.NotContains(t, out, "hunter2")
}
