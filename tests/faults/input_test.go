package faults

import (
	"math/rand/v2"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

// refused starts a node that is to fail, and returns what it printed.
func (g *grid) refused(name string, flags ...string) string {
	g.t.Helper()
	node, err := g.processes.StartNode(name, flags...)
	g.must(err)
	assert.Equal(g.t, 1, g.exitCode(node.Process), node.Logs())
	return node.Logs()
}

func TestASecondNodeWithOneNameIsRefused(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc"})
	g.startClients()

	assert.Contains(t, g.refused("a"), "choose another --name", "on the same host")
	assert.Contains(t, g.refused("a", "--lock-dir=elsewhere"), "choose another --name", "on another host")

	g.checkClients()
	g.checkEvictions()
}

func TestANodeWithOtherGridSettingsIsRefused(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "a"})

	assert.Contains(t, g.refused("b", "--owners=3"), "created with --owners 2, not 3")
	assert.Contains(t, g.refused("b", "--segments=64"), "created with --segments 1024, not 64")
	assert.Contains(t, g.refused("b", "--eviction=lfu"), "created with --eviction none, not lfu")

	assert.Len(t, g.state().Members, 1)
}

func TestANodeWithoutNATSSaysWhatToDo(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{})
	g.servers.Servers[0].Kill()

	said := g.refused("a")
	assert.Contains(t, said, "cannot connect to NATS at "+g.servers.Servers[0].Addr)
	assert.Contains(t, said, "nats-server -js")
}

func TestANodeWithoutJetStreamSaysWhatToDo(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{bus: rig.NATSConfig{Extra: "jetstream: disabled"}})

	assert.Contains(t, g.refused("a"), "JetStream is not available: start nats-server with -js")
}

func TestGarbageIsCountedAndStopsNothing(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc"})
	g.startClients()
	s, id := g.subjects, g.status("a").ID
	malformed := func() (total uint64) {
		for _, name := range g.running() {
			total += g.status(name).Counters.Malformed
		}
		return total
	}
	assert.Zero(t, malformed())

	subjects := []string{
		s.Heartbeats(), s.Inbox(id), s.Bulk(id), s.Read(id), s.Write(id), s.Table(), s.Status(), s.Log("join"), s.Log("nonsense"),
	}
	for _, verb := range []admin.Verb{admin.Leave, admin.Hold, admin.Reweigh, admin.State, admin.Copies} {
		subjects = append(subjects, s.Admin(string(verb)))
	}
	for _, verb := range []string{"get", "count", "batch", "scan"} {
		subjects = append(subjects, s.ReadAPI(verb))
	}
	for _, verb := range []string{"put", "delete", "increment", "expire", "batch"} {
		subjects = append(subjects, s.WriteAPI(verb))
	}
	random := rand.NewChaCha8([32]byte{})
	for _, subject := range subjects {
		before := malformed()
		g.sendGarbage(subject, random)
		g.until("garbage on "+subject+" is counted", func() bool { return malformed() > before })
	}
	g.sendGarbage(s.Probe(id), random) // Nobody reads a probe's body.

	g.start("d")
	g.settle()
	g.checkClients()
	g.checkEvictions()
}

// sendGarbage publishes random bytes that begin like each kind of frame, or like JSON.
func (g *grid) sendGarbage(subject string, random *rand.ChaCha8) {
	g.t.Helper()
	starts := []wire.Kind{0, wire.KindHeartbeat, wire.KindLink, wire.KindRequests, wire.KindResponses, wire.KindTable, '{'}
	for _, start := range starts {
		for _, length := range []int{1, 20, 2000} {
			data := make([]byte, length)
			_, _ = random.Read(data) // It never fails.
			data[0] = byte(start)
			g.must(g.nc.Publish(subject, data))
			g.must(g.nc.PublishRequest(subject, nats.NewInbox(), data))
		}
	}
	g.must(g.nc.Publish(subject, nil))
	g.must(g.nc.PublishMsg(&nats.Msg{Subject: subject, Data: []byte("x"), Header: nats.Header{"Pushgrid-Fragment": {"stray 5 9"}}}))
}
