package redis

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
)

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, testTimeout, 5*time.Millisecond)
}

func TestConfigIsChecked(t *testing.T) {
	for _, addr := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		_, err := Listen(addr, Config{})
		assert.ErrorContains(t, err, "--resp-password")
	}
	assert.NoError(t, Config{Password: "x"}.check(net.IPv4zero))
	assert.NoError(t, Config{NoPassword: true}.check(net.IPv4zero))
	for want, cfg := range map[string]Config{
		"contradict":   {Password: "x", NoPassword: true},
		"go together":  {TLSKey: "key.pem"},
		"no such file": {TLSCert: "missing.pem", TLSKey: "missing.pem"},
		"negative":     {MaxClients: -1},
	} {
		_, err := Listen("127.0.0.1:0", cfg)
		assert.ErrorContains(t, err, want)
	}
}

func TestConfigIsFlags(t *testing.T) {
	var cfg Config
	_, err := kong.Must(&cfg).Parse([]string{"--resp-no-password", "--resp-cluster", "--resp-tls-cert=c", "--resp-tls-key=k"})
	require.NoError(t, err)
	assert.Equal(t, Config{NoPassword: true, Cluster: true, TLSCert: "c", TLSKey: "k", MaxClients: defaultMaxClients}, cfg)
}

func TestAPasswordIsRequired(t *testing.T) {
	const noAuth, wrong = "-NOAUTH Authentication required.", "-WRONGPASS invalid username-password pair or user is disabled."
	c := connect(t, serve(t, newTestGrid(), Config{Password: "secret"}))
	c.check("GET a;MULTI;INFO;AUTH guess;AUTH admin secret;HELLO 3 AUTH default guess;PING", noAuth, noAuth, noAuth, wrong, wrong, wrong, noAuth)
	c.send(array("AUTH", "secret") + array("SET", "a", strings.Repeat("v", 20<<10)))
	c.expect("+OK", "+OK")
	c.check("AUTH guess;EXISTS a;RESET;EXISTS a", wrong, ":1", "+RESET", noAuth)
}

func TestStrangersGetLittle(t *testing.T) {
	l := serve(t, newTestGrid(), Config{Password: "secret"})
	for request, what := range map[string]string{"*11": "multibulk", "*1;$16385": "bulk"} {
		c := connect(t, l)
		c.check(request, "-ERR Protocol error: unauthenticated "+what+" length")
		c.expectEnd()
	}

	l = serve(t, newTestGrid(), Config{Password: "secret"}, func(l *Listener) { l.patience.login = 500 * time.Millisecond })
	member := connect(t, l)
	member.check("AUTH secret", "+OK")
	connect(t, l).expectEnd()
	member.check("PING", "+PONG")
}

func selfSigned(t *testing.T) (Config, *tls.Config) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	cfg := Config{TLSCert: filepath.Join(t.TempDir(), "cert.pem"), TLSKey: filepath.Join(t.TempDir(), "key.pem")}
	require.NoError(t, os.WriteFile(cfg.TLSCert, certPEM, 0o600))
	require.NoError(t, os.WriteFile(cfg.TLSKey, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(certPEM))
	return cfg, &tls.Config{RootCAs: roots}
}

func TestGoRedisOverTLS(t *testing.T) {
	cfg, clientTLS := selfSigned(t)
	cfg.Password = "secret"
	l := serve(t, newTestGrid(), cfg)
	for _, protocol := range []int{2, 3} {
		client := redis.NewClient(&redis.Options{
			Addr: l.Addr().String(), Protocol: protocol, TLSConfig: clientTLS, Password: "secret", ClientName: "app",
			ReadTimeout: testTimeout, MaxRetries: -1,
		})
		ctx := t.Context()
		// Both directions carry more than the kernel buffers, and the client reads last.
		value, pipeline := strings.Repeat("v", 1<<20), client.Pipeline()
		for range 32 {
			pipeline.Echo(ctx, value)
		}
		replies, err := pipeline.Exec(ctx)
		require.NoError(t, err)
		assert.True(t, value == replies[31].(*redis.StringCmd).Val())

		self, err := client.ClientInfo(ctx).Result()
		require.NoError(t, err)
		assert.Equal(t, "app", self.Name)
		assert.Contains(t, self.LibName, "go-redis")
		assert.Contains(t, client.ClientList(ctx).Val(), "name=app")
		assert.Equal(t, map[string]string{"maxmemory": "4096", "maxmemory-policy": "noeviction"}, client.ConfigGet(ctx, "maxmem*").Val())
		assert.EqualValues(t, 2, client.Command(ctx).Val()["mset"].StepCount)
		assert.Equal(t, "1.2.3", client.InfoMap(ctx).Item("Server", "pushgrid_version"))
		require.NoError(t, client.Set(ctx, "a", 1, time.Hour).Err())
		assert.Contains(t, client.Info(ctx, "keyspace").Val(), "# Keyspace\r\ndb0:keys=1,expires=1,")
		assert.EqualValues(t, 1, client.Wait(ctx, 1, 0).Val())
		assert.WithinDuration(t, time.Now(), client.Time(ctx).Val(), testTimeout)
		require.NoError(t, client.Close())
	}

	inTheClear := connect(t, l)
	inTheClear.send("AUTH secret\r\n")
	answer, _ := io.ReadAll(inTheClear)
	assert.NotContains(t, string(answer), "OK")
}

func TestOtherFeaturesAreRefusedByName(t *testing.T) {
	connect(t, serve(t, newTestGrid(), Config{})).check("XGROUP CREATE a b 0;XINFO GROUPS a;FCALL x 0;SELECT 16;CLUSTER SLOTS;CONFIG SET a b;FUNCTION FLUSH",
		"-ERR unknown command 'XGROUP': Pushgrid does not support consumer groups; use JetStream",
		"-ERR unknown subcommand 'GROUPS': Pushgrid does not support consumer groups; use JetStream",
		"-ERR unknown command 'FCALL': Pushgrid does not support functions; use EVAL",
		"-ERR DB index is out of range", "-ERR This instance has cluster support disabled",
		"-ERR Unknown option or number of arguments for CONFIG SET - 'a': Pushgrid sets only notify-keyspace-events, and takes the rest as flags", "+OK")
}

func TestAnHTTPRequestRunsNothing(t *testing.T) {
	l := serve(t, newTestGrid(), Config{})
	c := connect(t, l)
	c.check("PUT / HTTP/1.1;Host: localhost;;SET a 1", "-ERR unknown command 'PUT', with args beginning with: '/' 'HTTP/1.1' ")
	c.expectEnd()
	connect(t, l).check("DBSIZE", ":0")
}

func TestClientsAreLimited(t *testing.T) {
	l := serve(t, newTestGrid(), Config{MaxClients: 1})
	first := connect(t, l)
	first.check("PING", "+PONG")
	connect(t, l).expect("-ERR max number of clients reached")
	require.NoError(t, first.Close())
	eventually(t, func() bool { return l.clients() == 0 })
	connect(t, l).check("PING", "+PONG")
}

func TestOversizedInputLeavesTheConnectionUsable(t *testing.T) {
	c := connect(t, serve(t, newTestGrid(), Config{}))
	huge := strings.Repeat("v", kv.MaxValueSize+1)
	c.send(array("SET", "a", huge) + array("MSET", "a", "1", huge[:kv.MaxKeySize+1], "1") + array("DBSIZE"))
	c.expect("-ERR not applied: the value is larger than 32 MiB", "-ERR not applied: the key is larger than 64 KiB", ":0")
	c.send(array("SET", huge[:kv.MaxKeySize], huge[1:]) + array("STRLEN", huge[:kv.MaxKeySize]))
	c.expect("+OK", ":"+strconv.Itoa(kv.MaxValueSize))
}

func TestAClientThatNeverReadsIsDropped(t *testing.T) {
	l := serve(t, newTestGrid(), Config{}, func(l *Listener) {
		l.patience.backlog, l.patience.stall, l.patience.quiet = 1<<20, 20*time.Millisecond, 10*time.Millisecond
	})
	c := connect(t, l)
	request := []byte(array("ECHO", strings.Repeat("v", 1<<20)))
	var err error
	for sent := 0; err == nil && sent < 4096; sent++ {
		_, err = c.Write(request)
	}
	assert.Error(t, err)
	assert.NotErrorIs(t, err, os.ErrDeadlineExceeded)
}

// gated makes the grid announce each round trip and wait to be let through.
func gated(grid *testGrid) (entered, release chan struct{}) {
	entered, release = make(chan struct{}, 16), make(chan struct{})
	grid.intercept = func(ctx context.Context, calls []kv.Call) {
		entered <- struct{}{}
		select {
		case <-release:
		case <-ctx.Done():
		}
		grid.Executor.Do(ctx, calls)
	}
	return entered, release
}

func TestShutdownAnswersWhatItHasRead(t *testing.T) {
	const size = 8 << 20
	grid := newTestGrid()
	entered, release := gated(grid)
	l := serve(t, grid, Config{})
	idle, busy := connect(t, l), connect(t, l)
	idle.check("PING", "+PONG")
	busy.send("SETRANGE a " + strconv.Itoa(size-1) + " x\r\nGET a\r\nPING\r\n")
	<-entered
	busy.send("SET unread 1\r\n")

	done := make(chan error)
	go func() { done <- l.Shutdown(t.Context()) }()
	idle.expectEnd()
	require.NoError(t, idle.Close())
	eventually(t, func() bool { return l.clients() == 1 })
	close(release)
	busy.expect(":"+strconv.Itoa(size), "$"+strconv.Itoa(size))
	_, err := busy.in.Discard(size)
	require.NoError(t, err)
	busy.expect("", "+PONG")
	busy.expectEnd()
	assert.NoError(t, <-done)
	keys, err := kv.CountAll(t.Context(), grid.Executor, nil)
	require.NoError(t, err)
	assert.EqualValues(t, 1, keys, "what was not read is not run")
}

func TestShutdownGivesUpWithItsContext(t *testing.T) {
	grid := newTestGrid()
	entered, _ := gated(grid)
	l := serve(t, grid, Config{})
	connect(t, l).send("GET a\r\n")
	<-entered
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	assert.ErrorIs(t, l.Shutdown(ctx), context.DeadlineExceeded)
	assert.Zero(t, l.clients())
}

func TestShutdownWithoutServe(t *testing.T) {
	l, err := Listen("127.0.0.1:0", Config{})
	require.NoError(t, err)
	assert.NoError(t, l.Shutdown(t.Context()))
}
