package bus

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"
)

func TestConfigComesFromFlagsAndEnvironment(t *testing.T) {
	t.Setenv("PUSHGRID_NATS", "nats://a,nats://b")
	t.Setenv("PUSHGRID_JS_DOMAIN", "hub")
	var flags struct {
		Config `embed:""`
	}
	_, err := kong.Must(&flags, kong.DefaultEnvars("PUSHGRID")).Parse([]string{"--nkey=seed.nk"})
	require.NoError(t, err)
	require.Equal(t, Config{URL: "nats://a,nats://b", Grid: DefaultGrid, NKey: "seed.nk", JSDomain: "hub"}, flags.Config)
}

func TestConnectErrorsAdviseAndKeepSecrets(t *testing.T) {
	guarded := strings.TrimPrefix(startServer(t, "authorization: {user: u, password: right}").URL(), "nats://")
	for _, tc := range []struct {
		config Config
		advice string
	}{
		{Config{URL: "nats://u:hunter2@" + freeAddr(t)}, "nats-server -js"},
		{Config{URL: "nats://u:hunter2@" + guarded}, "give valid credentials"},
		{Config{URL: "hunter2@" + guarded}, "give valid credentials"},
		{Config{URL: guarded, User: "u", Password: "hunter2"}, "give valid credentials"},
		{Config{URL: "nats://u:hunter2/x@" + guarded}, "percent-encode"},
		{Config{URL: "nats://hunter2#@" + guarded}, "percent-encode"},
		{Config{URL: guarded, NKey: "hunter2"}, "--nkey"},
		{Config{URL: guarded, Creds: "hunter2"}, "--creds"},
		{Config{URL: guarded, Password: "hunter2"}, "needs --user"},
		{Config{URL: guarded, TLSKey: "hunter2"}, "together"},
		{Config{URL: guarded, TLSCert: "hunter2", TLSKey: "hunter2"}, "--tls-key"},
		{Config{URL: guarded, InboxPrefix: "pushgrid.me"}, "--inbox-prefix"},
	} {
		_, err := tc.config.Connect("test")
		require.ErrorContains(t, err, tc.advice)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestFlagsOverrideAContext(t *testing.T) {
	const settings = "authorization: {token: open}"
	named, other := startServer(t, settings), startServer(t, settings)
	config := Config{Context: writeFile(t, "work.json",
		fmt.Sprintf(`{"url": %q, "token": "open", "jetstream_domain": "hub"}`, named.URL()))}

	for _, want := range []string{named.URL(), other.URL()} {
		nc, err := config.Connect("test")
		require.NoError(t, err)
		require.Equal(t, want, nc.ConnectedUrl())
		require.Equal(t, "hub", config.JSDomain)
		nc.Close()
		config.URL = other.URL()
	}
}

func TestNothingIsBufferedDuringAnOutage(t *testing.T) {
	s := startServer(t, "")
	nc := connect(t, s.URL())
	require.NoError(t, s.Close())
	require.Eventually(t, nc.IsReconnecting, patience, time.Millisecond)
	require.ErrorIs(t, Send(nc, "x", "", nil), nats.ErrReconnectBufExceeded)
	s.start(t)
	require.Eventually(t, nc.IsConnected, patience, time.Millisecond)
}

// startBareServer starts a server without JetStream, which as a lame duck keeps
// its clients for longer than any test waits.
func startBareServer(t *testing.T) *server.Server {
	t.Helper()
	s, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true,
		LameDuckGracePeriod: time.Hour, LameDuckDuration: 2 * time.Hour,
	})
	require.NoError(t, err)
	s.Start()
	t.Cleanup(s.Shutdown)
	require.True(t, s.ReadyForConnections(patience))
	return s
}

func TestAConnectionLeavesALameDuck(t *testing.T) {
	duck, other := startBareServer(t), startBareServer(t)
	config := Config{URL: duck.ClientURL() + "," + other.ClientURL()}
	nc, err := config.Connect("test", nats.DontRandomize())
	require.NoError(t, err)
	defer nc.Close()
	require.NoError(t, nc.Flush())
	go duck.LameDuckShutdown()
	require.Eventually(t, func() bool { return nc.ConnectedUrl() == other.ClientURL() }, patience, time.Millisecond)
}
