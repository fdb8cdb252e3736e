package faults

import (
	"context"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/events"
)

func TestADeletedLogIsDetectedAndReseeded(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc"})
	g.startClients()

	g.must(g.log().Destroy(g.ctx))

	g.detectAndReseed()
	g.checkClients()
}

func TestARewoundLogIsDetectedAndReseeded(t *testing.T) {
	t.Parallel()
	g := newGridWithStaleBackup(t)

	g.whileBusIsDown(g.servers.Servers[0].RestoreStore)

	g.detectAndReseed()
	g.checkClients(anyNode)
}

func TestAForkedLogIsDetectedAndReseeded(t *testing.T) {
	t.Parallel()
	g := newGridWithStaleBackup(t)
	folded := g.state()

	// The nodes miss the time in which the log is too short.
	g.signal(syscall.SIGSTOP, g.running()...)
	g.whileBusIsDown(g.servers.Servers[0].RestoreStore)
	probe := &events.Probe{By: folded.Members[0].ID}
	for log := g.log(); g.logState().LastSeq <= folded.Position; {
		g.must(log.Append(g.ctx, probe.Type().Token(), events.Encode(probe)))
	}
	g.signal(syscall.SIGCONT, g.running()...)

	g.detectAndReseed()
	g.checkClients(anyNode)
}

// newGridWithStaleBackup returns a grid at work, whose server was backed up before
// the last node joined.
func newGridWithStaleBackup(t *testing.T) *grid {
	t.Helper()
	g := newGrid(t, setup{nodes: "abc"})
	g.whileBusIsDown(g.servers.Servers[0].BackupStore)
	g.start("d")
	g.settle()
	g.startClients()
	return g
}

// detectAndReseed expects the nodes to report a broken log, and to go on serving but
// admit nobody until it is reseeded.
func (g *grid) detectAndReseed() {
	g.t.Helper()
	members := g.running()
	for _, name := range members {
		g.until(name+" distrusts the log", func() bool { return g.status(name).Log.Fault != "" })
		g.t.Logf("%s: %s", name, g.status(name).Log.Fault)
		g.until(name+" logs the remedy", func() bool { return strings.Contains(g.nodes[name].Logs(), "pushgrid reseed") })
	}
	g.start("joiner")
	g.status("joiner")
	g.work()
	assert.Len(g.t, g.status(members[0]).Members, len(members))

	g.pushgrid("reseed")
	g.settle()
	for _, name := range g.running() {
		assert.Empty(g.t, g.status(name).Log.Fault, name)
	}
}

// whileBusIsDown stops the only server, does something, and starts it again.
func (g *grid) whileBusIsDown(do func() error) {
	g.t.Helper()
	server := g.servers.Servers[0]
	g.must(server.Signal(syscall.SIGTERM))
	_, err := server.Wait(g.ctx)
	g.must(err)
	g.must(do())
	g.must(server.Restart(g.ctx))
	g.until("the test is connected again", func() bool { return g.nc.Flush() == nil })
}

func (g *grid) log() *bus.Log {
	g.t.Helper()
	log, err := bus.API{}.OpenLog(g.ctx, g.nc, g.subjects)
	g.must(err)
	return log
}

func (g *grid) logState() jetstream.StreamState {
	g.t.Helper()
	return streamState(g.ctx, g.t, g.nc, g.subjects)
}

func streamState(ctx context.Context, t *testing.T, nc *nats.Conn, subjects bus.Subjects) jetstream.StreamState {
	t.Helper()
	js, err := jetstream.New(nc)
	require.NoError(t, err)
	stream, err := js.Stream(ctx, subjects.Stream())
	require.NoError(t, err)
	return stream.CachedInfo().State
}
