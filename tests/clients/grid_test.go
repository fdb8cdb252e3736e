package clients

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

const (
	// patience bounds the life of a grid. It is there to end a hang, not to judge speed.
	patience = 2 * time.Minute
	poll     = 40 * time.Millisecond
)

// grid is three nodes on a bus of their own, for the length of a test.
type grid struct {
	*rig.Grid
	ctx     context.Context
	abandon context.CancelFunc
	bus     *rig.NATS
	// Plain clients connect to home, which stays. Cluster clients start from leaver.
	home, other, leaver *rig.Node
	// joiner is nil until it has been started.
	joiner *rig.Node
	// killsLeaver makes its leaving a crash.
	killsLeaver bool
}

func startGrid(t *testing.T, flags ...string) *grid {
	t.Helper()
	if testing.Short() {
		t.Skip("runs real processes")
	}
	bus, err := rig.StartNATS(t.Context(), rig.NATSConfig{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, bus.Close()) })
	nodes, err := rig.NewGrid(rig.GridConfig{NATS: bus.Addrs(), Flags: flags, Poll: poll})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, nodes.Close()) })

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	g := &grid{Grid: nodes, ctx: ctx, abandon: cancel, bus: bus}
	g.home, g.other, g.leaver = g.start(t, "home"), g.start(t, "other"), g.start(t, "leaver")
	require.NoError(t, g.WaitSettled(ctx, g.home, g.other, g.leaver))
	return g
}

func (g *grid) start(t *testing.T, name string) *rig.Node {
	t.Helper()
	node, err := g.StartNode(name)
	require.NoError(t, err)
	return node
}

// seeds returns the addresses that a cluster client is configured with.
func (g *grid) seeds() []string { return []string{g.leaver.RESP, g.home.RESP} }
