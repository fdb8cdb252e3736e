package node_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv/dataset"
	"github.com/pushgrid/pushgrid/bus/natsserver"
	"github.com/pushgrid/pushgrid/node"
)

const (
	patience = time.Minute
	poll     = 5 * time.Millisecond
)

// newConfig starts a NATS server, and returns settings for nodes on it.
func newConfig(t *testing.T) node.Config {
	t.Helper()
	server, err := natsserver.Start(natsserver.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	cfg := node.Config{
		RESP: "127.0.0.1:0", HTTP: "127.0.0.1:0", MaxMemory: 64 << 20, LockDir: t.TempDir(),
		Grid: node.GridConfig{Segments: 16}, Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
	}
	cfg.Bus.URL = server.URL()
	return cfg
}

func start(t *testing.T, cfg node.Config) *node.Node {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	n, err := node.Start(ctx, cfg)
	require.NoError(t, err)
	t.Cleanup(n.Kill)
	return n
}

func settle(t *testing.T, nodes ...*node.Node) {
	t.Helper()
	for _, n := range nodes {
		require.Eventually(t, func() bool { s := n.Status(); return s.Settled && len(s.Members) == len(nodes) }, patience, poll)
	}
}

func dial(t *testing.T, n *node.Node) *redis.Client {
	r := redis.NewClient(&redis.Options{Addr: n.RESPAddr(), MaxRetries: -1, ReadTimeout: patience})
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func freeAddr(t *testing.T) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer l.Close()
	return l.Addr().String()
}

func TestStopHandsOver(t *testing.T) {
	cfg := newConfig(t)
	cfg.Grid.Owners = 1
	a, b := start(t, cfg), start(t, cfg)
	assert.NotEqual(t, a.Name(), b.Name())
	settle(t, a, b)
	r := dial(t, b)
	for i := range 100 {
		require.NoError(t, r.Set(t.Context(), fmt.Sprint(i), i, 0).Err())
	}
	require.Positive(t, a.Status().Entries)
	assert.Positive(t, a.Status().Counters.LockedSeconds)

	require.NoError(t, a.Stop(t.Context()))
	settle(t, b)
	assert.Equal(t, 100, b.Status().Entries)
	assert.ErrorIs(t, b.Stop(t.Context()), node.ErrNotHandedOver, "the last node has no one to hand over to")
}

func TestRestartProvesItsPredecessorDead(t *testing.T) {
	cfg := newConfig(t)
	first := start(t, cfg)
	require.NoError(t, dial(t, first).Set(t.Context(), "k", "v", 0).Err())
	first.Kill()

	second := start(t, cfg)
	assert.Equal(t, first.Name(), second.Name())
	settle(t, second) // Without the proof, every segment would wait for an operator.
	assert.ErrorIs(t, dial(t, second).Get(t.Context(), "k").Err(), redis.Nil)
}

func TestStoreKeepsNameAndData(t *testing.T) {
	cfg := newConfig(t)
	cfg.StoreDir = t.TempDir()
	first := start(t, cfg)
	require.NoError(t, dial(t, first).Set(t.Context(), "k", "v", 0).Err())
	first.Kill()

	cfg.LockDir = t.TempDir()
	second := start(t, cfg)
	assert.Equal(t, first.Name(), second.Name())
	settle(t, second)
	assert.Equal(t, "v", dial(t, second).Get(t.Context(), "k").Val())
}

func TestFailedStartHoldsNothing(t *testing.T) {
	good := newConfig(t)
	good.Name = "a"
	start(t, good)
	good.Name, good.RESP, good.HTTP, good.StoreDir = "b", freeAddr(t), freeAddr(t), t.TempDir()

	for want, spoil := range map[string]func(*node.Config){
		"^name in use":                func(c *node.Config) { c.Name = "a" },
		"^--advertise":                func(c *node.Config) { c.Advertise = "0.0.0.0" },
		"address already in use":      func(c *node.Config) { c.HTTP = c.RESP },
		"set --resp-password":         func(c *node.Config) { c.RESP = "0.0.0.0:0" },
		"--password needs --user":     func(c *node.Config) { c.Bus.Password = "p" },
		"segments.*16|16.*segments.*": func(c *node.Config) { c.Grid.Segments = 32 },
	} {
		bad := good
		spoil(&bad)
		_, err := node.Start(t.Context(), bad)
		require.Error(t, err, want)
		assert.Regexp(t, want, err.Error())
	}
	start(t, good)
}

func TestAliveButNotReadyWhileJoining(t *testing.T) {
	cfg := newConfig(t)
	cfg.StoreDir, cfg.HTTP = t.TempDir(), freeAddr(t)
	start(t, cfg).Kill()
	cfg.Bus.URL = newConfig(t).Bus.URL // With a store and no log, a node waits for a reseed.

	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() {
		_, err := node.Start(ctx, cfg)
		result <- err
	}()
	get := func(path string) int {
		response, err := http.Get("http://" + cfg.HTTP + path)
		if err != nil {
			return 0
		}
		defer response.Body.Close()
		return response.StatusCode
	}
	assert.Eventually(t, func() bool { return get("/livez") == http.StatusOK }, patience, poll)
	assert.Equal(t, http.StatusServiceUnavailable, get("/readyz"))
	cancel()
	require.ErrorIs(t, <-result, context.Canceled)
}

func TestStopIsCutShortByItsContext(t *testing.T) {
	cfg := newConfig(t)
	cfg.Grid.Owners, cfg.RehashRate, cfg.LeaveTimeout = 1, 1, time.Hour
	a := start(t, cfg)
	cfg.RehashRate = 0
	r := dial(t, a)
	for i := range 64 {
		require.NoError(t, r.Set(t.Context(), fmt.Sprint(i), dataset.Set{ValueSize: 128 << 10}.Value(i), 0).Err())
	}
	start(t, cfg)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	assert.ErrorIs(t, a.Stop(ctx), node.ErrNotHandedOver)
}

func TestClusterClientsAreToldOfEveryNode(t *testing.T) {
	cfg := newConfig(t)
	cfg.Redis.Cluster = true
	a, b := start(t, cfg), start(t, cfg)
	settle(t, a, b)
	r := dial(t, a)
	slots := map[string]int{}
	for _, shard := range r.ClusterShards(t.Context()).Val() {
		for _, run := range shard.Slots {
			slots[fmt.Sprintf("%s:%d", shard.Nodes[0].Endpoint, shard.Nodes[0].Port)] += int(run.End - run.Start + 1)
		}
	}
	assert.Equal(t, map[string]int{a.RESPAddr(): 8192, b.RESPAddr(): 8192}, slots)
	assert.Regexp(t, a.RESPAddr()+`\S* myself`, r.ClusterNodes(t.Context()).Val())
	assert.Contains(t, r.Info(t.Context()).Val(), fmt.Sprintf("maxmemory:%d\r\n", int64(cfg.MaxMemory)))
	assert.EqualValues(t, 1, r.Wait(t.Context(), 1, 0).Val())
}

func TestKeyEvents(t *testing.T) {
	cfg := newConfig(t)
	cfg.KeyEvents = true
	n := start(t, cfg)
	nc, err := nats.Connect(cfg.Bus.URL)
	require.NoError(t, err)
	defer nc.Close()
	events, err := nc.SubscribeSync("pushgrid.*.keys.put")
	require.NoError(t, err)
	require.NoError(t, nc.Flush())

	require.NoError(t, dial(t, n).Set(t.Context(), "k", "v", 0).Err())
	event, err := events.NextMsg(patience)
	require.NoError(t, err)
	assert.Contains(t, string(event.Data), `"key":"k"`)
}
