package redis

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve/resolvetest"
	"github.com/pushgrid/pushgrid/node/internal/frontend/budget"
	"github.com/pushgrid/pushgrid/node/internal/frontend/follow"
	"github.com/pushgrid/pushgrid/node/internal/frontend/pubsub"
	"github.com/pushgrid/pushgrid/ring"
	"github.com/pushgrid/pushgrid/tests/resptest"
)

const (
	testSegments = 64
	testTimeout  = time.Minute
)

// testGrid is a node of a grid that lives in maps.
type testGrid struct {
	*resolvetest.Executor
	changes changes
	hub     *pubsub.Hub
	layout  atomic.Pointer[Layout]
	// intercept, if set, stands in for Do.
	intercept func(ctx context.Context, calls []kv.Call)
	trips     atomic.Int64
}

func newTestGrid() *testGrid {
	g := &testGrid{Executor: resolvetest.NewExecutor(testSegments), hub: pubsub.New(0)}
	g.changes = make(changes)
	g.hub.SetMembers(ring.ID{1}, []ring.ID{{1}})
	g.Scripts.Receivers = g.hub.Receivers
	g.layout.Store(&Layout{Transacts: true})
	return g
}

func (g *testGrid) Do(ctx context.Context, calls []kv.Call) {
	if g.trips.Add(1); g.intercept != nil {
		g.intercept(ctx, calls)
	} else {
		g.Executor.Do(ctx, calls)
	}
}

// failing makes the grid end with the error that fail gives a call, if it gives one.
func (g *testGrid) failing(fail func(ops []kv.Op) error) *testGrid {
	g.intercept = func(ctx context.Context, calls []kv.Call) {
		for i := range calls {
			if calls[i].Err = fail(calls[i].Ops); calls[i].Err == nil {
				g.Executor.Do(ctx, calls[i:i+1])
			}
		}
	}
	return g
}

func (g *testGrid) Hub() *pubsub.Hub { return g.hub }

func (g *testGrid) Changes() follow.Source {
	return func() (follow.Watch, error) { return g.changes, nil }
}

func (g *testGrid) Layout() *Layout { return g.layout.Load() }

func (g *testGrid) Info() command.Node {
	return command.Node{Version: "1.2.3", Uptime: time.Minute, MemoryUsed: 100, MemoryLimit: 4096, Replicas: 1}
}

func serve(t testing.TB, grid Grid, cfg Config, adjust ...func(*Listener)) *Listener {
	t.Helper()
	l, err := Listen("127.0.0.1:0", cfg)
	require.NoError(t, err)
	l.budget = budget.New(budget.Default)
	for _, f := range adjust {
		f(l)
	}
	l.Serve(grid, l.budget, slog.New(slog.DiscardHandler))
	t.Cleanup(func() {
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		_ = l.Shutdown(ctx) // cutting connections off is what is wanted here
	})
	return l
}

// rawClient speaks the protocol byte for byte.
type rawClient struct {
	t testing.TB
	net.Conn
	in *bufio.Reader
}

func connect(t testing.TB, l *Listener) *rawClient {
	t.Helper()
	conn, err := net.Dial("tcp", l.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(testTimeout)))
	return &rawClient{t, conn, bufio.NewReader(conn)}
}

func (c *rawClient) send(request string) {
	c.t.Helper()
	_, err := io.WriteString(c, request)
	require.NoError(c.t, err)
}

// expect reads the given lines.
func (c *rawClient) expect(lines ...string) {
	c.t.Helper()
	for i, want := range lines {
		got, err := c.in.ReadString('\n')
		require.NoError(c.t, err, "line %d", i)
		require.Equal(c.t, want+"\r\n", got, "line %d", i)
	}
}

// check sends commands, separated by semicolons, in one write and reads the given lines.
func (c *rawClient) check(commands string, lines ...string) {
	c.t.Helper()
	c.send(strings.ReplaceAll(commands, ";", "\r\n") + "\r\n")
	c.expect(lines...)
}

func (c *rawClient) expectEnd() {
	c.t.Helper()
	rest, err := io.ReadAll(c.in)
	require.NoError(c.t, err)
	require.Empty(c.t, string(rest))
}

func array(args ...string) string { return string(resptest.AppendCommand(nil, args[0], args[1:]...)) }
