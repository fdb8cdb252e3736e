package faults

import (
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/assert"

	"github.com/pushgrid/pushgrid/tests/internal/rig"
	"github.com/pushgrid/pushgrid/tests/internal/workload"
)

// detection is how long a member may be silent. A mistaken eviction would come within it.
const detection = 3 * time.Second

var cluster = rig.NATSConfig{Servers: 3}

func (g *grid) logLeader() *rig.NATSServer {
	g.t.Helper()
	leader, err := g.servers.Leader(g.ctx, g.subjects.Stream())
	g.must(err)
	return leader
}

// checkUnharmed ends a story in which only the bus was at fault.
func (g *grid) checkUnharmed(excused ...string) {
	g.t.Helper()
	g.work()
	g.outlast(detection)
	g.checkClients(excused...)
	g.checkEvictions()
}

func TestTheWholeBusIsDownFor30Seconds(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{bus: cluster, nodes: "abc"})
	g.startClients()

	for _, server := range g.servers.Servers {
		server.Kill()
	}
	g.outlast(30 * time.Second)
	for _, server := range g.servers.Servers {
		g.must(server.Restart(g.ctx))
	}
	g.work()
	g.start("d")
	g.settle()

	g.checkUnharmed(g.everyone()...)
}

func TestTheOnlyServerRestarts(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc"})
	g.startClients()

	for range 2 {
		g.must(g.servers.Servers[0].Restart(g.ctx))
		g.work()
	}

	g.checkUnharmed(anyNode)
}

func TestTheServersRestartInTurnAsLameDucks(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{bus: cluster, nodes: "abc"})
	g.startClients()

	for _, server := range g.servers.Servers {
		g.must(server.LameDuck())
		_, err := server.Wait(g.ctx)
		g.must(err)
		g.must(server.Restart(g.ctx))
		g.must(g.servers.WaitReady(g.ctx))
		g.work()
	}

	g.checkUnharmed(anyNode)
}

func TestTheJetStreamLeaderIsKilledMidRehash(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{bus: cluster, nodes: "abc", flags: []string{slowPushes}})
	g.startClients()
	leader := g.logLeader()

	g.beginJoin("d")
	leader.Kill()
	g.settle()

	g.checkUnharmed(anyNode)
}

func TestSettledSegmentsServeWhileJetStreamHasNoLeader(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{bus: cluster, nodes: "abc"})
	g.startClients()
	leader := g.logLeader()
	follower := g.servers.Servers[0]
	if follower == leader {
		follower = g.servers.Servers[1]
	}

	// With one server left, the election lasts for as long as the story needs.
	leader.Kill()
	follower.Kill()
	g.until("a finds the log unreachable", func() bool { return !g.status("a").Log.Reachable })
	g.work()
	g.must(sample.Verify(g.ctx, g.client))
	g.write(sample)
	g.must(follower.Restart(g.ctx))
	g.until("a reaches the log again", func() bool { return g.status("a").Log.Reachable })

	g.checkUnharmed(anyNode)
}

func TestAServerTakesOnlySmallMessages(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{bus: rig.NATSConfig{Extra: "max_payload: 64KB"}, nodes: "abc"})
	large := workload.Dataset{Prefix: "large", Keys: 12, ValueSize: humanize.MiByte}
	g.write(large)
	g.startClients()

	g.start("d")
	g.settle()
	g.kill("a")
	g.settle()

	g.checkClients("a", anyNode)
	g.checkData(large)
	for _, name := range g.running() {
		assert.NotContains(t, g.nodes[name].Logs(), "does not fit")
	}
}
