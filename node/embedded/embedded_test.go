package embedded_test

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/node"
	"github.com/pushgrid/pushgrid/node/embedded"
)

const keys = 200

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(t *testing.T, cfg embedded.Config) (context.Context, *embedded.Grid) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	grid, err := embedded.Start(ctx, cfg)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, grid.Close()) })
	return ctx, grid
}

// everyKey runs an operation on each key, and requires success.
func everyKey(ctx context.Context, t *testing.T, grid *embedded.Grid, op func(key string) client.Op) {
	t.Helper()
	nc, err := nats.Connect(grid.URL())
	require.NoError(t, err)
	defer nc.Close()
	c, err := client.New(ctx, nc)
	require.NoError(t, err)
	defer c.Close()
	ops := make([]client.Op, keys)
	for i := range ops {
		ops[i] = op(fmt.Sprint(i))
	}
	for _, result := range c.Batch(ctx, ops...) {
		require.NoError(t, result.Err)
	}
}

func put(key string) client.Op { return client.Put(key, []byte(key)) }

func TestNodesComeAndGo(t *testing.T) {
	ctx, grid := start(t, embedded.Config{Nodes: 3, Node: func(c *node.Config) { c.Grid.Segments = 32 }})
	everyKey(ctx, t, grid, put)
	settled := func(want ...string) {
		t.Helper()
		require.NoError(t, grid.WaitSettled(ctx))
		var names []string
		copies := 0
		for _, n := range grid.Nodes() {
			s := n.Status()
			names, copies = append(names, n.Name()), copies+s.Entries
			assert.Len(t, s.Members, len(want))
			assert.Equal(t, 32, s.Segments.Total)
		}
		assert.Equal(t, want, names)
		assert.Equal(t, 2*keys, copies)
	}
	settled("node-1", "node-2", "node-3")

	router, err := grid.AddNode(ctx, func(c *node.Config) { c.Weight = new(0.0) })
	require.NoError(t, err)
	settled("node-1", "node-2", "node-3", "node-4")
	assert.Zero(t, router.Status().Entries)

	grid.Nodes()[0].Kill()
	settled("node-2", "node-3", "node-4")

	_, err = grid.AddNode(ctx, func(c *node.Config) { c.Name = "node-1" })
	require.NoError(t, err)
	require.NoError(t, grid.Nodes()[0].Stop(ctx))
	settled("node-3", "node-4", "node-1")
	everyKey(ctx, t, grid, client.Get)
}

func TestStoreDirOutlivesTheGrid(t *testing.T) {
	cfg := embedded.Config{Nodes: 3, StoreDir: t.TempDir(), Node: func(c *node.Config) { c.Grid.Segments = 32 }}
	ctx, grid := start(t, cfg)
	everyKey(ctx, t, grid, put)
	require.NoError(t, grid.Shutdown(ctx))

	ctx, grid = start(t, cfg)
	everyKey(ctx, t, grid, client.Get)
	require.NoError(t, grid.Close())

	ctx, grid = start(t, cfg)
	everyKey(ctx, t, grid, client.Get)
	require.NoError(t, grid.Close())

	cfg.Nodes = 2
	_, err := embedded.Start(ctx, cfg)
	assert.ErrorContains(t, err, "node-3")
}

func TestNothingIsLeftBehind(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	ctx, grid := start(t, embedded.Config{})
	assert.Empty(t, grid.Nodes())
	_, err := grid.AddNode(ctx)
	require.NoError(t, err)
	require.NoError(t, grid.Close())
	_, err = grid.AddNode(ctx)
	require.ErrorIs(t, err, embedded.ErrClosed)

	_, err = embedded.Start(ctx, embedded.Config{Nodes: 2, Node: func(c *node.Config) { c.Name = "same" }})
	require.ErrorContains(t, err, "name in use")

	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestWaitSettledSaysWhatIsAmiss(t *testing.T) {
	ctx, grid := start(t, embedded.Config{Nodes: 2, Node: func(c *node.Config) { c.Grid = node.GridConfig{Owners: 1, Segments: 8} }})
	grid.Nodes()[0].Kill()
	require.Eventually(t, func() bool { return grid.Nodes()[0].Status().Segments.Unavailable > 0 }, time.Minute, time.Millisecond)
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	err := grid.WaitSettled(ctx)
	require.ErrorIs(t, err, context.Canceled)
	assert.ErrorContains(t, err, "4 unavailable")
}
