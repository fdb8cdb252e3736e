package faults

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/health"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
	"github.com/pushgrid/pushgrid/tests/internal/workload"
)

func TestAHarmfulMemberIsOutUntilItIsWell(t *testing.T) {
	for name, c := range map[string]struct {
		harm   func(*grid, *rig.Node) (mend func())
		reason string
		// excused may see errors, beside the member's own clients.
		excused []string
	}{
		"far": {reason: "a round trip through NATS takes", harm: func(_ *grid, n *rig.Node) func() {
			n.Link.Slow(400*time.Millisecond, 0)
			return n.Link.Heal
		}},
		"starved": {reason: "kept from running", harm: func(g *grid, n *rig.Node) func() {
			return n.Stutter(g.ctx, time.Second, 50*time.Millisecond)
		}},
		"thin": {reason: "link to NATS is full", harm: func(g *grid, n *rig.Node) func() {
			n.Link.Slow(0, 10*rig.Mbit)
			flood := workload.StartFlood(g.ctx, g.client, workload.Dataset{Prefix: "flood", Keys: 64, ValueSize: 8 << 10})
			g.until("the link is found to be thin", func() bool { return g.status(n.Name).Impaired != "" })
			g.must(flood.Stop())
			return n.Link.Heal
		}},
		"short of a connection": {reason: "data connection", excused: []string{anyNode}, harm: func(_ *grid, n *rig.Node) func() {
			n.Link.Drop("(data)")
			return n.Link.Heal
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newGrid(t, setup{nodes: "abcd", links: true})
			g.startClients()

			mend := c.harm(g, g.nodes["a"])
			t.Cleanup(mend)
			g.until("a is out", func() bool { return g.status("b").Health.Has(health.Impaired) && g.status("a").Impaired != "" })
			assert.Contains(t, g.status("a").Impaired, c.reason)
			_, err := g.nodes["a"].Get(g.ctx, "/readyz")
			assert.Error(t, err, "a member that is out is not ready")
			g.until("b tells why", func() bool { return strings.Contains(g.nodes["b"].Logs(), "a takes itself out") })
			g.until("the others have all copies", func() bool { return g.state().Settled() })
			g.until("the others answer on the NATS API alone", func() bool { return g.services() == 3 })
			g.work()
			assert.NotEmpty(t, g.status("a").Impaired)

			mend()
			g.settle()
			assert.Positive(t, g.status("a").Entries)
			g.until("a answers on the NATS API again", func() bool { return g.services() == 4 })
			g.checkClients(append(c.excused, "a")...)
			g.checkEvictions("a")
			assert.Equal(t, 1, strings.Count(g.nodes["b"].Logs(), "a is well again"), "it does not flap")
		})
	}
}

// services counts the subscribers to a subject of the NATS API.
func (g *grid) services() int {
	g.t.Helper()
	n, err := g.servers.Servers[0].Subscribers(g.ctx, g.subjects.ReadAPI("get"))
	g.must(err)
	return n
}

func TestTheLargestValueOverASlowLinkTakesOutNobody(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "ab", links: true, flags: []string{"--max-memory=1GiB"}})
	g.nodes["a"].Link.Slow(0, 100*rig.Mbit)
	value := workload.Dataset{Prefix: "largest", Keys: 1, ValueSize: kv.MaxValueSize}
	g.must(g.redis("a").Set(g.ctx, value.Key(0), value.Value(0), 0).Err())
	g.write(value)
	g.checkData(value)
	g.checkEvictions()
}

func TestReadsAreServedWhenAllAreTooFarForALease(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "ab", links: true})
	data := workload.Dataset{Prefix: "far", Keys: 50, ValueSize: 100}
	g.write(data)
	for _, n := range g.nodes {
		n.Link.Slow(250*time.Millisecond, 0)
	}
	g.until("the verdict tells of it", func() bool { return g.status("a").Health.Has(health.Slow) })
	g.must(data.Verify(g.ctx, g.client))
	g.checkEvictions()
}

// A server that lowers max_payload does not tell its clients, and closes for good the
// connection of one that exceeds it.
func TestAConnectionThatClosesForGoodIsReplaced(t *testing.T) {
	g := newGrid(t, setup{nodes: "ab"})
	large := workload.Dataset{Prefix: "large", Keys: 8, ValueSize: 100 << 10}
	g.write(large)
	g.must(g.servers.Servers[0].Reload(g.ctx, "max_payload: 64KB"))

	g.must(large.Verify(g.ctx, g.client))
	require.Contains(t, g.nodes["a"].Logs()+g.nodes["b"].Logs(), "closed a connection for good")
	g.until("both answer on the NATS API", func() bool { return g.services() == 2 })
	for _, name := range g.running() {
		g.must(g.redis(name).Set(g.ctx, "after "+name, "it", 0).Err())
	}
	g.pushgrid("verify")
	g.checkEvictions()
}
