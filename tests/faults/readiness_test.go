package faults

import (
	"testing"

	"github.com/pushgrid/pushgrid/tests/internal/workload"
)

func TestNodesInMemoryAreKilledInTurnOnceReady(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc", flags: []string{"--segments=64", "--rehash-rate=1MiB"}})
	data := workload.Dataset{Prefix: "key", Keys: 4000, ValueSize: 256}
	g.write(data)

	for _, name := range g.running() {
		g.restart(name)
		g.must(g.nodes[name].WaitReady(g.ctx))
	}
	g.checkData(data)
}
