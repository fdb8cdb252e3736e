package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/cmd/pushgrid/internal/operate"
	"github.com/pushgrid/pushgrid/node"
	"github.com/pushgrid/pushgrid/node/embedded"
)

func TestDestroy(t *testing.T) {
	t.Parallel()
	s := newShell(t, embedded.Config{Nodes: 1, Node: func(c *node.Config) { c.StoreDir = t.TempDir() }})
	s.fill(10)
	before := jsonOf[operate.Survey](s, "status").Nodes[0].GridID
	require.Contains(t, s.fails(exitCondition, "destroy", "--yes"), `stop ["node-1"] first`)

	s.Nodes()[0].Kill()
	_, errs := s.pipe(strings.NewReader("no\n"), exitCondition, "destroy")
	require.Contains(t, errs, "behind a partition: node-1")
	require.Contains(t, errs, "delete their directories: node-1")
	s.ok("history")

	out, _ := s.pipe(strings.NewReader("yes\n"), exitDone, "destroy")
	require.Contains(t, out, "removed")
	require.Contains(t, s.fails(exitUnavailable, "destroy", "--yes"), "no log")

	_, err := s.AddNode(s.ctx)
	require.NoError(t, err)
	require.NotEqual(t, before, jsonOf[operate.Survey](s, "wait").Nodes[0].GridID)
	require.Empty(t, s.contents())
}
