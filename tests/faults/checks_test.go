package faults

import (
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/client/observer"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
	"github.com/pushgrid/pushgrid/tests/internal/workload"
)

const (
	// anyNode excuses the NATS API, whose request may be with a node when it fails.
	anyNode = workload.ViaNATS
	// slowPushes makes a rehash of the sample last for seconds.
	slowPushes = "--rehash-rate=32KiB"
	// stretch is how many calls show that clients are at work.
	stretch = 150
)

// sample has a few keys in nearly every segment.
var sample = workload.Dataset{Prefix: "sample", Keys: 4000, ValueSize: 100}

func (g *grid) write(data ...workload.Dataset) {
	g.t.Helper()
	for _, d := range data {
		g.must(d.Write(g.ctx, g.client))
	}
}

// redis returns a stock client that repeats no command, and waits longer than a node
// works on a call.
func (g *grid) redis(name string) *redis.Client {
	const timeout = 30 * time.Second
	conn := redis.NewClient(&redis.Options{Addr: g.nodes[name].RESP, MaxRetries: -1, DialerRetries: 1, ReadTimeout: timeout, WriteTimeout: timeout})
	g.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// startClients writes the sample, and puts to work the Go client, the NATS API, and
// a Redis client of each running node.
func (g *grid) startClients() {
	g.t.Helper()
	g.write(sample)
	g.load = workload.Start(g.ctx, workload.Go(g.client), workload.NATS(g.nc, g.subjects))
	g.t.Cleanup(g.load.Stop)
	for _, name := range g.running() {
		g.addClient(name)
	}
	g.work()
}

func (g *grid) addClient(name string) {
	g.retire[name] = g.load.Add(workload.Redis(name, g.nodes[name].RESP))
}

// work waits until the clients have had a good many more answers.
func (g *grid) work() {
	g.t.Helper()
	goal := g.load.Succeeded() + stretch
	g.until("clients are answered", func() bool { return g.load.Succeeded() >= goal })
}

// checkClients stops the clients. Their history has to be linearizable, only those
// of the excused nodes may have seen errors, and the sample has to be intact.
func (g *grid) checkClients(excused ...string) {
	g.t.Helper()
	g.work()
	history, err := g.load.Finish(workload.Go(g.client))
	g.must(err)
	g.t.Logf("%d calls answered and %d failed", history.Succeeded, len(history.Failures))
	if slowest := history.Slowest(excused...); slowest > 0 {
		g.t.Logf("clients that were to see no error waited %v at most", slowest.Round(time.Millisecond))
	}
	assert.NoError(g.t, history.Check())
	unexcused := history.FailuresBeyond(excused...)
	assert.Empty(g.t, unexcused[:min(len(unexcused), 5)], "the first of %d errors", len(unexcused))
	g.checkData(sample)
}

// everyone excuses all clients, when there is a time at which none can be served.
func (g *grid) everyone() []string {
	names := []string{workload.ViaGo, workload.ViaNATS}
	for name := range g.nodes {
		names = append(names, name)
	}
	return names
}

// checkData reads data back. The grid has to hold just one copy of each of its keys
// for each owner, and the copies have to be equal.
func (g *grid) checkData(data ...workload.Dataset) {
	g.t.Helper()
	for _, d := range data {
		g.must(d.Verify(g.ctx, g.client))
	}
	g.settle()
	keys, err := g.client.Count(g.ctx)
	g.must(err)
	var copies, owners int
	for _, name := range g.running() {
		status := g.status(name)
		copies, owners = copies+status.Entries, min(status.Owners, len(status.Members))
	}
	assert.Equal(g.t, owners*int(keys), copies, "copies of %d keys", keys)
	g.pushgrid("verify")
}

// checkEvictions requires that no member but the faulty was ever declared down by another.
func (g *grid) checkEvictions(faulty ...string) {
	g.t.Helper()
	for _, name := range g.running() {
		if !slices.Contains(faulty, name) {
			assert.Zero(g.t, g.status(name).Counters.Rejoins, "rejoins of %s", name)
		}
	}
	log := g.observer()
	_, last, err := log.Bounds(g.ctx)
	g.must(err)
	for update, err := range log.Replay(g.ctx, 0) {
		g.must(err)
		if down, ok := update.Event.(*events.Down); ok && update.Applied {
			for _, id := range down.Members {
				if name := update.Before.Name(id); (id != down.By || down.Reason != "") && !slices.Contains(faulty, name) {
					g.t.Errorf("at position %d, %s evicted %s", update.Position, update.Before.Name(down.By), name)
				}
			}
		}
		if update.Position >= last {
			return
		}
	}
}

func size[T int | int64 | uint64](bytes T) string { return humanize.IBytes(uint64(bytes)) }

func (g *grid) observer() *observer.Observer {
	g.t.Helper()
	log, err := observer.New(g.ctx, g.nc, observer.Config{})
	g.must(err)
	return log
}

// state folds the log as it is now.
func (g *grid) state() *events.State {
	g.t.Helper()
	state, err := g.observer().State(g.ctx)
	g.must(err)
	return state
}

// ownersOf names the owners of a key in a state, head first.
func ownersOf(state *events.State, key string) (names []string) {
	for _, id := range state.Segments[ring.SegmentOf(ring.Slot([]byte(key)), len(state.Segments))].Chain {
		names = append(names, state.Name(id))
	}
	return names
}

// pushed returns how much of its present pushes a node has sent, from 0 to 1.
func (g *grid) pushed(name string) float64 {
	g.t.Helper()
	var sent, left int64
	for _, push := range g.status(name).Pushes {
		sent, left = sent+push.BytesSent, left+push.BytesLeft
	}
	return float64(sent) / float64(max(sent+left, 1))
}

// beginJoin starts a node, and returns when it has been sent something and has more to come.
func (g *grid) beginJoin(name string) {
	g.t.Helper()
	g.start(name)
	g.until(name+" is being pushed to", func() bool {
		status := g.status(name)
		require.False(g.t, status.Settled, "the rehash was to last longer")
		return status.Counters.ReceivedBytes > 0
	})
}
