package faults

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/node"
	"github.com/pushgrid/pushgrid/node/embedded"
	"github.com/pushgrid/pushgrid/tests/internal/workload"
)

const soakPatience = 20 * time.Minute

func soak(t *testing.T) {
	t.Helper()
	if os.Getenv("PUSHGRID_SOAK") != "1" {
		t.Skip("takes minutes; set PUSHGRID_SOAK=1")
	}
}

func TestSoakOfFullLoadEvictsNobody(t *testing.T) {
	soak(t)
	duration, err := time.ParseDuration(cmp.Or(os.Getenv("PUSHGRID_SOAK_LOAD"), "10m"))
	require.NoError(t, err)
	g := newGrid(t, setup{nodes: "abc", patience: duration + patience})
	g.startClients()
	var data []workload.Dataset
	for i := range 4 * runtime.NumCPU() {
		data = append(data, workload.Dataset{Prefix: fmt.Sprint("flood", i), Keys: 2000, ValueSize: 32 << (i % 8)})
	}

	flood := workload.StartFlood(g.ctx, g.client, data...)
	g.outlast(duration)
	g.must(flood.Stop())
	t.Logf("%.0f writes a second for %v", float64(flood.Writes())/duration.Seconds(), duration)

	g.checkClients()
	g.checkData(flood.Data...)
	g.checkEvictions()
}

// footprint is what must not grow with a grid's age.
type footprint struct {
	// The log's figures are the largest seen, since it is trimmed in steps.
	logEntries, logBytes uint64
	goroutines           int
	start                time.Duration
}

// A node's start is bounded by the entries that it has to read, which is what is
// asserted. The nodes share this process, so that their goroutines can be counted.
func TestSoakOf10000MembershipEventsLeavesNoTrace(t *testing.T) {
	soak(t)
	const (
		// A visit is a JOIN, a LEAVE and a DOWN, and the views and handovers that they cause.
		eventsPerVisit = 3
		phases         = 10
		visits         = 10_000/eventsPerVisit/phases + 1
	)
	ctx, cancel := context.WithTimeout(t.Context(), soakPatience)
	defer cancel()
	g, err := embedded.Start(ctx, embedded.Config{Nodes: 2, Node: func(c *node.Config) {
		c.Grid.Segments, c.MaxMemory = 8, memoryLimit
	}})
	require.NoError(t, err)
	defer g.Close()
	nc, err := nats.Connect(g.URL())
	require.NoError(t, err)
	defer nc.Close()
	subjects, err := bus.NewSubjects(bus.DefaultGrid)
	require.NoError(t, err)

	var first footprint
	for phase := range phases {
		var now footprint
		var starts []time.Duration
		for range visits {
			began := time.Now()
			visitor, err := g.AddNode(ctx)
			require.NoError(t, err)
			starts = append(starts, time.Since(began))
			require.NoError(t, visitor.Stop(ctx))
			log := streamState(ctx, t, nc, subjects)
			now.logEntries, now.logBytes = max(now.logEntries, log.Msgs), max(now.logBytes, log.Bytes)
		}
		require.NoError(t, g.WaitSettled(ctx))
		slices.Sort(starts)
		now.start, now.goroutines = starts[visits/2], runtime.NumGoroutine()
		t.Logf("after %d membership events, at position %d: the log holds at most %d entries in %s; median start %v; %d goroutines",
			(phase+1)*visits*eventsPerVisit, g.Nodes()[0].Status().Log.Position, now.logEntries, size(now.logBytes), now.start, now.goroutines)

		if phase == 0 {
			first = now
		}
		assert.Less(t, now.logEntries, 2*first.logEntries)
		assert.Less(t, now.logBytes, 2*first.logBytes)
		assert.Less(t, now.goroutines, first.goroutines+visits/2)
	}
}
