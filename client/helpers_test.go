package client_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/node"
	"github.com/pushgrid/pushgrid/node/embedded"
)

// bounded keeps a test that would hang from doing so.
func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func startGrid(t testing.TB, cfg embedded.Config) *embedded.Grid {
	t.Helper()
	adjust := cfg.Node
	cfg.Node = func(c *node.Config) {
		if c.Grid.Segments = 64; adjust != nil {
			adjust(c)
		}
	}
	grid, err := embedded.Start(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, grid.Close()) })
	return grid
}

func connect(t testing.TB, url string, options ...nats.Option) *nats.Conn {
	t.Helper()
	nc, err := nats.Connect(url, options...)
	require.NoError(t, err)
	t.Cleanup(nc.Close)
	return nc
}

func newClient(t testing.TB, nc *nats.Conn, with ...client.Setting) *client.Client {
	t.Helper()
	c, err := client.New(t.Context(), nc, with...)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func writeFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "nats.conf")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// requireRefused checks that err has the cause, and is "not applied" and no more.
func requireRefused(t *testing.T, err, cause error) {
	t.Helper()
	require.ErrorIs(t, err, cause)
	require.ErrorIs(t, err, client.ErrNotApplied)
	require.NotErrorIs(t, err, client.ErrOutcomeUnknown)
}

func errOf[T any](_ T, err error) error { return err }
