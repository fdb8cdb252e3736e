package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/node"
	"github.com/pushgrid/pushgrid/node/embedded"
)

const testSegments = 32

// shell runs commands against a grid of its own.
type shell struct {
	*testing.T
	*embedded.Grid
	ctx context.Context
	nc  *nats.Conn
}

func newShell(t *testing.T, cfg embedded.Config) *shell {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	adjust := cfg.Node
	cfg.Node = func(c *node.Config) {
		if c.Grid.Segments = testSegments; adjust != nil {
			adjust(c)
		}
	}
	grid, err := embedded.Start(ctx, cfg)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, grid.Close()) })
	nc, err := nats.Connect(grid.URL())
	require.NoError(t, err)
	t.Cleanup(nc.Close)
	return &shell{t, grid, ctx, nc}
}

// pipe runs a command, checks its exit code, and returns its output and errors.
func (s *shell) pipe(in io.Reader, code int, args ...string) (stdout, stderr string) {
	s.Helper()
	var out, errs bytes.Buffer
	got := Run(s.ctx, "test", append([]string{"--nats", s.URL()}, args...), Streams{in, &out, &errs})
	require.Equal(s, code, got, "pushgrid %.200q: %s%s", args, &out, &errs)
	return out.String(), errs.String()
}

func (s *shell) ok(args ...string) string {
	s.Helper()
	out, _ := s.pipe(strings.NewReader(""), exitDone, args...)
	return out
}

func (s *shell) fails(code int, args ...string) string {
	s.Helper()
	_, errs := s.pipe(strings.NewReader(""), code, args...)
	require.NotEmpty(s, errs)
	return errs
}

func jsonOf[T any](s *shell, args ...string) (v T) {
	s.Helper()
	require.NoError(s, json.Unmarshal([]byte(s.ok(append([]string{"--json"}, args...)...)), &v))
	return v
}

func (s *shell) client() *client.Client {
	c, err := client.New(s.ctx, s.nc)
	require.NoError(s, err)
	s.Cleanup(c.Close)
	return c
}

func (s *shell) fill(keys int) {
	ops := make([]client.Op, keys)
	for i := range ops {
		ops[i] = client.Put(fmt.Sprint("key:", i), fmt.Append(nil, "value ", i))
	}
	for _, r := range s.client().Batch(s.ctx, ops...) {
		require.NoError(s, r.Err)
	}
}

// contents returns the grid's entries without their versions, which are not copied.
func (s *shell) contents() map[string]client.Entry {
	entries := map[string]client.Entry{}
	for e, err := range s.client().Scan(s.ctx, "") {
		require.NoError(s, err)
		e.Version = 0
		entries[e.Key] = e
	}
	return entries
}
