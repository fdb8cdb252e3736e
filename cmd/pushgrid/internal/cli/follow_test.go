package cli

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/node/embedded"
)

// follow runs the command until the test ends, and returns its next line each time.
func (s *shell) follow(args ...string) (next func() string) {
	ctx, stop := context.WithCancel(s.ctx)
	r, w := io.Pipe()
	code := make(chan int, 1)
	go func() {
		code <- Run(ctx, "", append([]string{"follow", "--nats", s.URL()}, args...), Streams{Out: w, Err: w})
		_ = w.Close()
	}()
	s.Cleanup(func() {
		stop()
		_, _ = io.Copy(io.Discard, r)
		require.Equal(s, exitDone, <-code)
	})
	lines := bufio.NewScanner(r)
	return func() string {
		require.True(s, lines.Scan())
		return lines.Text()
	}
}

func TestFollow(t *testing.T) {
	t.Parallel()
	s := newShell(t, embedded.Config{Nodes: 1})
	s.ok("put", "--db", "2", "user:1", "a\tb")
	text, asJSON := s.follow("--db", "2", "user:*"), s.follow("--db", "2", "--json", "--no-values", "--key", "user:1")
	require.Equal(t, "put\tuser:1\t1\tstring\t\"a\\tb\"", text())
	require.Equal(t, "caught-up", text())
	require.JSONEq(t, `{"event": "put", "key": "user:1", "version": "1", "type": "string", "read": true}`, asJSON())
	require.JSONEq(t, `{"event": "caught-up"}`, asJSON())

	s.ok("del", "--db", "2", "user:1")
	require.Equal(t, "delete\tuser:1\t2", text())
	require.JSONEq(t, `{"event": "delete", "key": "user:1", "version": "2"}`, asJSON())

	s.fails(exitBadInput, "follow", "--key")
	s.fails(exitBadInput, "follow", "--db", "16")
	s.fails(exitBadInput, "follow", strings.Repeat("x", 2000))
}
