package cli

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/node/embedded"
)

// tests/faults has the grids in which these commands have something to do.
func TestResumeAndResolveLeaveASoundGridAlone(t *testing.T) {
	t.Parallel()
	s := newShell(t, embedded.Config{Nodes: 1})
	name := s.Nodes()[0].Name()
	require.Contains(t, s.ok("resume"), "nothing to resume")
	require.Contains(t, s.ok("resolve", name, "--keep=aside"), "nothing aside")
	s.fails(exitNotFound, "resolve", "stranger", "--keep=current")
	s.fails(exitBadInput, "resolve", name)
}
