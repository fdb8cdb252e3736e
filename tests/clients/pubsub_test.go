package clients

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pushgrid/pushgrid/tests/differential"
)

func TestPubSubAcrossNodesMatchesOneValkey(t *testing.T) {
	t.Parallel()
	valkey, g := differential.StartValkey(t), startGrid(t)
	for seed := range uint64(2) {
		opts := differential.Options{Seed: seed, Protocol: 2 + int(seed), Commands: 150}
		assert.NoError(t, differential.ComparePubSub(g.ctx, []string{g.home.RESP, g.other.RESP, g.leaver.RESP}, valkey, opts))
	}
}
