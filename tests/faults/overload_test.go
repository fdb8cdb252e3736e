package faults

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
	"github.com/pushgrid/pushgrid/tests/internal/workload"
)

// These loads are long enough to exceed the bounds several times over. Package bench
// runs them at their full length, and times the other clients.

func (g *grid) overload(clients, calls int, data workload.Dataset) workload.Overload {
	o := workload.Overload{NATS: g.servers.URL(), Subjects: g.subjects, Clients: clients, Calls: calls, Data: data}
	for _, name := range g.running() {
		o.Redis = append(o.Redis, g.nodes[name].RESP)
	}
	return o
}

// checkOverload requires that the other clients, the members and NATS have come to no
// harm, and that no node has outgrown what the manual allows for calls of a size.
func (g *grid) checkOverload(maxMemory, largestCall int) {
	g.t.Helper()
	for _, name := range g.running() {
		if usage, err := g.nodes[name].Usage(); err == nil {
			g.t.Logf("%s: at most %s resident", name, size(usage.PeakRSS))
			assert.LessOrEqual(g.t, usage.PeakRSS, uint64(workload.ResidentBound(maxMemory, largestCall)), "peak resident bytes of %s", name)
		}
	}
	assert.NotContains(g.t, g.servers.Servers[0].Logs(), "Slow Consumer")
	g.checkClients()
	g.checkEvictions()
}

func TestFloodsOfCallsStayWithinTheMemoryBound(t *testing.T) {
	const limit = 64 * humanize.MiByte
	g := newGrid(t, setup{nodes: "abc", flags: []string{fmt.Sprint("--max-memory=", limit)}})
	medium := workload.Dataset{Prefix: "medium", Keys: 100, ValueSize: 100_000}
	long := workload.Dataset{Prefix: "long", Keys: 100, ValueSize: 256 << 10}
	taken := workload.Dataset{Prefix: "taken", Keys: 400, ValueSize: 1 << 20}
	g.write(medium, long)
	g.startClients()

	for name, flood := range map[string]func() error{
		"Redis clients that read late": func() error { return g.overload(50, 200, medium).PipelineGets(g.ctx, time.Second) },
		"the NATS API":                 func() error { return g.overload(50, 100, medium).RequestGets(g.ctx) },
		"a batch of gets":              func() error { return g.overload(1, 1000, long).Batches(g.ctx, false) },
		"batches of puts":              func() error { return g.overload(30, 40, long).Batches(g.ctx, true) },
		"GETDEL on many segments":      func() error { return g.overload(4, 100, taken).Sets(g.ctx, taken.Value(0), true) },
	} {
		require.NoError(t, flood(), name)
	}
	g.checkOverload(limit, 0)
}

func TestSixteenWritersOfTheLargestValuesAreSlowedAndNothingElse(t *testing.T) {
	const limit = 160 * humanize.MiByte
	g := newGrid(t, setup{nodes: "abc", flags: []string{fmt.Sprint("--max-memory=", limit)}})
	largest := workload.Dataset{Prefix: "largest", Keys: 3, ValueSize: kv.MaxValueSize}
	g.startClients()

	before := g.busBytes()
	load := g.overload(16, 1, largest)
	g.must(load.Sets(g.ctx, largest.Value(0), false))
	assert.Less(t, g.busBytes()-before, 2.1*float64(load.Bytes()), "each value goes to its head and to the next owner, once")
	g.checkOverload(limit, kv.MaxValueSize)
}

func TestALargeValueCrossesAThinLinkOnceAndHoldsUpNobody(t *testing.T) {
	g := newGrid(t, setup{nodes: "ab", links: true, flags: []string{"--max-memory=256MiB"}})
	g.startClients()
	key := "large"
	for ownersOf(g.state(), key)[0] != "a" {
		key += "r"
	}
	value := workload.Dataset{ValueSize: kv.MaxValueSize}.Value(0)
	g.nodes["a"].Link.Shape(rig.Both, rig.Shape{BytesPerSecond: 100 * rig.Mbit})

	before := g.busBytes()
	_, err := g.client.Put(g.ctx, key, value)
	g.must(err)
	entry, err := g.client.Get(g.ctx, key)
	g.must(err)
	require.True(t, bytes.Equal(value, entry.Value))
	assert.Less(t, g.busBytes()-before, 3.5*kv.MaxValueSize, "it goes to the head, to the next owner, and back")
	g.checkOverload(256*humanize.MiByte, kv.MaxValueSize)
}

func (g *grid) busBytes() float64 {
	g.t.Helper()
	published, err := g.servers.Servers[0].Published(g.ctx)
	g.must(err)
	return float64(published)
}
