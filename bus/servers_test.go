package bus

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/natsserver"
)

// patience outlasts several elections on a busy machine.
const patience = 90 * time.Second

const smallPayload = "max_payload: 4096"

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func receive[T any](t *testing.T, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(patience):
		require.FailNow(t, "nothing arrived")
	}
	return value
}

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func freeAddr(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// testServer can be closed and started again on the same port and store.
type testServer struct {
	*natsserver.Server
	config natsserver.Config
}

func startServer(t *testing.T, settings string) *testServer {
	t.Helper()
	s := &testServer{config: natsserver.Config{StoreDir: t.TempDir(), ConfigFile: writeFile(t, "nats.conf", "debug: false\n"+settings)}}
	s.start(t)
	s.config.Listen = strings.TrimPrefix(s.URL(), "nats://")
	return s
}

func (s *testServer) start(t *testing.T) {
	t.Helper()
	server, err := natsserver.Start(s.config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	s.Server = server
}

// startCluster returns servers named by their indexes, and a URL for all of them.
func startCluster(t *testing.T, size int) (servers []*testServer, url string) {
	t.Helper()
	var routes, urls []string
	for range size {
		routes = append(routes, freeAddr(t))
	}
	for i := range routes {
		s := startPeer(t, routes, i)
		servers, urls = append(servers, s), append(urls, s.URL())
	}
	return servers, strings.Join(urls, ",")
}

func startPeer(t *testing.T, routes []string, i int) *testServer {
	t.Helper()
	return startServer(t, fmt.Sprintf(`server_name: "%d", cluster: {name: test, listen: %q, routes: ["nats://%s"]}`,
		i, routes[i], strings.Join(routes, `", "nats://`)))
}

func connect(t *testing.T, url string) *nats.Conn {
	t.Helper()
	config := Config{URL: url}
	nc, err := config.Connect(t.Name())
	require.NoError(t, err)
	t.Cleanup(nc.Close)
	return nc
}

func testSubjects(t *testing.T) Subjects {
	t.Helper()
	subjects, err := NewSubjects("test")
	require.NoError(t, err)
	return subjects
}

func openLog(t *testing.T, url string) *Log {
	t.Helper()
	log, err := API{}.OpenLog(patient(t), connect(t, url), testSubjects(t))
	require.NoError(t, err)
	return log
}

// createLog returns a new log that holds the given events.
func createLog(t *testing.T, url string, events ...string) *Log {
	t.Helper()
	log := openLog(t, url)
	require.NoError(t, log.Create(patient(t), 1))
	for _, event := range events {
		require.NoError(t, log.Append(patient(t), "note", []byte(event)))
	}
	return log
}
