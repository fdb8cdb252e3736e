package faults

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/client/near"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

// farClient returns a client whose link to NATS can be broken.
func (g *grid) farClient() (*client.Client, *rig.Proxy) {
	link, err := rig.NewProxy(g.servers.Addrs()[0])
	g.must(err)
	g.t.Cleanup(link.Close)
	config := bus.Config{URL: "nats://" + link.Addrs()[0]}
	nc, err := config.Connect("far", nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	g.must(err)
	g.t.Cleanup(nc.Close)
	c, err := client.New(g.ctx, nc)
	g.must(err)
	g.t.Cleanup(c.Close)
	return c, link
}

// background runs work until stop is called, or the test ends.
func (g *grid) background(work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(g.ctx)
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	g.t.Cleanup(stop)
	return stop
}

// mirror is the versions and values that a watch has told of. Holding its lock stops the watcher.
type mirror struct {
	sync.Mutex
	entries  map[string]string
	caughtUp bool
}

func (g *grid) mirrorThrough(c *client.Client) *mirror {
	m := &mirror{entries: map[string]string{}}
	g.background(func(ctx context.Context) {
		for e, err := range c.Watch(ctx, "m:*") {
			if ctx.Err() != nil || !assert.NoError(g.t, err) {
				return
			}
			m.Lock()
			switch e.Kind {
			case client.Stored:
				m.entries[e.Key] = describeEntry(e.Entry)
			case client.Removed:
				delete(m.entries, e.Key)
			default:
				m.caughtUp = e.Kind == client.CaughtUp
			}
			m.Unlock()
		}
	})
	return m
}

func describeEntry(e client.Entry) string { return fmt.Sprint(e.Version, "=", string(e.Value)) }

func (m *mirror) state() (entries map[string]string, caughtUp bool) {
	m.Lock()
	defer m.Unlock()
	return maps.Clone(m.entries), m.caughtUp
}

func TestAMirrorEqualsTheGridAfterEachFault(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc", flags: []string{"--segments=64"}})
	far, link := g.farClient()
	m, random := g.mirrorThrough(far), rand.New(rand.NewPCG(1, 2))
	change := func(ctx context.Context, keys, size int) error {
		ops := make([]client.Op, keys)
		for i := range ops {
			key := fmt.Sprint("m:", i, ":", random.IntN(20))
			if ops[i] = client.Put(key, fmt.Appendf(nil, "%*d", size, random.Int())); random.IntN(3) == 0 {
				ops[i] = client.Delete(key)
			}
		}
		for _, r := range g.client.Batch(ctx, ops...) {
			if r.Err != nil {
				return r.Err
			}
		}
		return nil
	}
	// through has keys change during a fault, and then waits for the mirror.
	through := func(fault string, befall func()) {
		stop := g.background(func(ctx context.Context) {
			for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
				assert.NoError(t, change(g.ctx, 10, 20))
			}
		})
		befall()
		stop()
		want := map[string]string{}
		for e, err := range g.client.Scan(g.ctx, "m:*") {
			g.must(err)
			want[e.Key] = describeEntry(e)
		}
		g.until("the mirror equals the grid after "+fault, func() bool {
			entries, caughtUp := m.state()
			return caughtUp && maps.Equal(entries, want)
		})
	}

	g.must(change(g.ctx, 200, 20))
	through("a join", func() { g.start("d"); g.settle() })
	through("a flush", func() { g.must(kv.ClearAll(g.ctx, g.client, nil)) })
	keys, err := far.WatchKeys(g.ctx)
	g.must(err)
	defer keys.Close()
	through("a reconnect, with a kill meanwhile", func() {
		link.Blackhole(rig.Both)
		g.kill("a")
		g.settle()
		g.until("the watch says that it is behind", func() bool { _, caughtUp := m.state(); return !caughtUp })
		link.Reset()
		link.Heal()
	})
	for err == nil {
		_, err = keys.Next(g.ctx)
	}
	require.ErrorIs(t, err, client.ErrMissedChanges)

	m.Lock()
	for range 6 { // That is more than a watch holds.
		g.must(change(g.ctx, 500, 3000))
	}
	through("a stopped watcher, and a leave", func() { defer m.Unlock(); g.stop("b"); g.settle() })
}

func TestACachedReadKeepsItsBoundInAPartition(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "ab", flags: []string{"--segments=16"}})
	far, link := g.farClient()
	cache, err := near.New(g.ctx, far, near.Config{})
	g.must(err)
	defer cache.Close()

	// acknowledged[n] is when the count n+1 was.
	var acknowledged []time.Time
	// step counts on, and reports whether the cache could be read.
	step := func() (answered bool) {
		ctx, cancel := context.WithTimeout(g.ctx, 50*time.Millisecond)
		defer cancel()
		began := time.Now()
		entry, err := cache.Get(ctx, "n")
		if read, _ := strconv.Atoi(string(entry.Value)); err == nil && read < len(acknowledged) {
			require.LessOrEqual(t, began.Sub(acknowledged[read]), near.DefaultMaxStale, "it has read %d", read)
		}
		return err == nil
	}
	count := func() {
		_, err := g.client.Increment(g.ctx, "n", 1)
		g.must(err)
		acknowledged = append(acknowledged, time.Now())
	}
	for _, direction := range []rig.Direction{rig.ToClient, rig.Both} {
		count()
		g.until("the count is cached", func() bool {
			hits := cache.Stats().Hits
			return step() && cache.Stats().Hits > hits
		})
		link.Blackhole(direction)
		count()
		g.untilEvery(time.Millisecond, "the cache stops answering", func() bool { return !step() })
		link.Heal()
	}
}

func TestLeaseHoldersDoNotOverlapThroughFaults(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc", flags: []string{"--segments=1"}})
	const ttl = 600 * time.Millisecond
	var holder atomic.Pointer[client.Lease]
	var holdersLink atomic.Pointer[rig.Proxy]
	for range 3 {
		c, link := g.farClient()
		g.background(func(ctx context.Context) {
			for ctx.Err() == nil {
				lease, err := c.Acquire(ctx, "job", ttl)
				if err != nil {
					continue
				}
				holdersLink.Store(link)
				if last := holder.Swap(lease); last != nil {
					assert.Error(t, last.Context().Err(), "the last holder is still at work")
					assert.Greater(t, lease.Token(), last.Token())
				}
				select {
				case <-lease.Context().Done():
				case <-ctx.Done():
				}
				_ = lease.Release(ctx) // If that fails, the lease runs out.
			}
		})
	}
	heldByOtherThan := func(last *client.Lease) (lease *client.Lease) {
		g.until("the lease is held", func() bool {
			lease = holder.Load()
			return lease != nil && lease != last && lease.Context().Err() == nil
		})
		return lease
	}

	first, link := heldByOtherThan(nil), holdersLink.Load()
	g.must(kv.ClearDatabases(g.ctx, g.client, nil))
	link.Blackhole(rig.ToClient)
	heldByOtherThan(first)
	require.ErrorIs(t, context.Cause(first.Context()), client.ErrLeaseLost)
	link.Heal()

	second, state := heldByOtherThan(first), g.state()
	g.kill(state.Name(state.Segments[0].Chain.Head()))
	heldByOtherThan(second) // The TTL is shorter than the grid takes to go on.
}
