package cli

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/node/embedded"
)

func TestRedisCommands(t *testing.T) {
	t.Parallel()
	s := newShell(t, embedded.Config{Nodes: 2})
	require.Equal(t, "3\n", s.ok("redis", "RPUSH", "l", "--json", "\x1b[2J", "\xff"))
	require.Equal(t, "1) --json\n2) \"\\x1b[2J\"\n3) \"\\xff\"\n", s.ok("redis", "LRANGE", "l", "0", "-1"))
	require.JSONEq(t, `{"reply": ["l", {"base64": "/w=="}]}`, s.ok("redis", "--json", "BRPOP", "l", "0"))
	require.Equal(t, "1) 0\n2) 1) l\n", s.ok("redis", "SCAN", "0", "COUNT", "100000"))
	require.Equal(t, "(nil)\n", s.ok("redis", "--db", "1", "BLPOP", "l", "0.001"))
	require.Equal(t, "(empty)\n", s.ok("redis", "HGETALL", "none"))
	require.Contains(t, s.fails(exitFailed, "redis", "HGETALL", "l"), "WRONGTYPE")
	require.Contains(t, s.fails(exitBadInput, "redis", "MULTI"), "Redis listener")
	s.fails(exitBadInput, "redis")
}
