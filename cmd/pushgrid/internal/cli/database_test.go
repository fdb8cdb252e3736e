package cli

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/node/embedded"
)

func TestDatabasesAreKeptApart(t *testing.T) {
	t.Parallel()
	s := newShell(t, embedded.Config{Nodes: 2})
	s.ok("import", "../backup/testdata/format-2.jsonl")
	s.ok("incr", "n", "--db", "3")
	require.Equal(t, "hello", s.ok("get", "greeting"))
	require.Equal(t, "bonjour", s.ok("get", "greeting", "--db", "3"))
	require.Equal(t, "2\n", s.ok("count", "--db", "3"))
	require.Equal(t, "n\n", s.ok("scan", "n*", "--db", "3"))
	s.fails(exitNotFound, "get", "n")
	for _, command := range []string{"count", "export"} {
		s.fails(exitBadInput, command, "--db", "16")
	}

	all, one := filepath.Join(t.TempDir(), "all"), filepath.Join(t.TempDir(), "one")
	s.ok("export", all)
	s.ok("export", one, "--db", "3")
	require.Contains(t, s.ok("export", "--db", "3"), `{"pushgrid_export":1,`, "release 0.1.0 can read it")
	require.Equal(t, "2\n", s.ok("del", "greeting", "n", "--db", "3"))
	s.ok("import", all)
	s.ok("import", one, "--db", "15")
	for _, db := range []string{"3", "15"} {
		require.Equal(t, "bonjour", s.ok("get", "greeting", "--db", db))
	}
	require.Equal(t, "1\n", s.ok("count"))
}
