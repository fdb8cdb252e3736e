package clients

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pushgrid/pushgrid/tests/differential"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

var seeds = flag.Uint64("seeds", 2, "how many seeds to compare with Valkey")

func TestRepliesMatchValkey(t *testing.T) {
	t.Parallel()
	valkey := differential.StartValkey(t)
	g := startGrid(t)
	assert.NoError(t, differential.CompareFraming(g.ctx, g.home.RESP, valkey))
	assert.NoError(t, differential.CompareScripts(g.ctx, g.other.RESP, valkey, 3))
	nodes := []*rig.Node{g.home, g.other, g.leaver}
	for seed := range *seeds {
		opts := differential.Options{Seed: seed, Protocol: 2 + int(seed%2), Commands: 3000}
		assert.NoError(t, differential.Compare(g.ctx, nodes[seed%3].RESP, valkey, opts))
		opts.Commands = 1000
		assert.NoError(t, differential.CompareCollections(g.ctx, nodes[seed%3].RESP, valkey, opts))
		assert.NoError(t, differential.CompareBitmaps(g.ctx, nodes[seed%3].RESP, valkey, opts))
	}
}
