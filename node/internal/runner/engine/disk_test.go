package engine_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/health"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/natsserver"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/runner/engine"
	"github.com/pushgrid/pushgrid/node/internal/store/paged"
	"github.com/pushgrid/pushgrid/node/internal/store/paged/disk/disktest"
	"github.com/pushgrid/pushgrid/tests/norace"
)

// These tests run nodes in this process, where their disks can be small without a mount.

const diskSize, memory, valueSize, batch = 24 << 20, 2 << 20, 70_000, 4

type node struct {
	*engine.Engine
	name, url string
	disk      *disktest.Disk
	store     *paged.Store
}

func startGrid(t *testing.T, eviction events.Eviction, names ...string) (nodes []*node) {
	norace.FillsDisk(t)
	server, err := natsserver.Start(natsserver.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = server.Close() })
	for _, name := range names {
		n := &node{name: name, url: server.URL(), disk: disktest.New(diskSize)}
		n.start(t, eviction)
		nodes = append(nodes, n)
	}
	awaitSettled(t, nodes)
	return nodes
}

func (n *node) start(t *testing.T, eviction events.Eviction) {
	var err error
	n.store, err = paged.Open(paged.Config{MaxMemory: memory, Dir: "/store", FS: n.disk})
	require.NoError(t, err)
	n.Engine = engine.New(engine.Config{
		Bus: bus.Config{URL: n.url}, Node: events.Node{Name: n.name, Weight: 1, Process: uuid.New()},
		Segments: 64, Eviction: eviction, MaxMemory: memory, LeaveTimeout: time.Minute, ResumeAfter: time.Minute,
	}, n.store, slog.New(slog.DiscardHandler))
	t.Cleanup(n.kill)
	require.NoError(t, n.Start(t.Context()))
}

func (n *node) kill() {
	n.Abort()
	_ = n.store.Close() // Err has any failure.
}

func await(t *testing.T, nodes []*node, what string, reached func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !reached(); time.Sleep(20 * time.Millisecond) {
		requireWell(t, nodes)
		require.True(t, time.Now().Before(deadline), "waited in vain until %s: %+v", what, nodes[0].Status().Health)
	}
}

func awaitSettled(t *testing.T, nodes []*node) {
	t.Helper()
	await(t, nodes, "the grid settles", func() bool {
		return !slices.ContainsFunc(nodes, func(n *node) bool {
			status := n.Status()
			return !status.Settled || len(status.Members) != len(nodes)
		})
	})
}

func requireWell(t *testing.T, nodes []*node) {
	t.Helper()
	for _, n := range nodes {
		require.NoError(t, n.Err())
		require.Zero(t, n.Status().Disk.BlockingReads)
	}
}

func valueOf(key int) []byte {
	value := make([]byte, valueSize)
	_, _ = rand.NewChaCha8([32]byte{byte(key), byte(key >> 8)}).Read(value)
	return value
}

// do runs one kind of operation on some keys, and returns the calls.
func (n *node) do(kind kv.Kind, keys []int) []kv.Call {
	calls := make([]kv.Call, len(keys))
	for i, key := range keys {
		calls[i].Ops = []kv.Op{{Kind: kind, Key: fmt.Append(nil, "key", key)}}
		if kind == kv.Put {
			calls[i].Ops[0].Value = valueOf(key)
		}
	}
	n.Do(context.Background(), calls)
	return calls
}

// write puts new keys from first on until enough says so, and returns those that were
// taken. Only a full disk may refuse one.
func (n *node) write(t *testing.T, first int, enough func(taken, refused int) bool) (taken []int) {
	t.Helper()
	for refused := 0; !enough(len(taken), refused); first += batch {
		keys := make([]int, batch)
		for i := range keys {
			keys[i] = first + i
		}
		for i, call := range n.do(kv.Put, keys) {
			if call.Err == nil {
				taken = append(taken, keys[i])
				continue
			}
			require.ErrorIs(t, call.Err, kv.ErrDiskFull)
			require.ErrorIs(t, call.Err, kv.ErrNotApplied)
			refused++
		}
	}
	return taken
}

func (n *node) requireKeys(t *testing.T, keys []int) {
	t.Helper()
	for some := range slices.Chunk(keys, batch) {
		for i, call := range n.do(kv.Get, some) {
			require.NoError(t, call.Err)
			require.True(t, bytes.Equal(valueOf(some[i]), call.Results[0].Value), "key %d", some[i])
		}
	}
}

func (n *node) remove(t *testing.T, keys []int) {
	t.Helper()
	for some := range slices.Chunk(keys, batch) {
		for _, call := range n.do(kv.Delete, some) {
			require.NoError(t, call.Err)
		}
	}
}

func TestSurvivorsRefuseTheCopiesThatTheirDisksCannotHold(t *testing.T) {
	nodes := startGrid(t, events.EvictNone, "a", "b", "c")
	keys := nodes[0].write(t, 0, func(_, refused int) bool { return refused > batch })
	require.Greater(t, len(keys)*valueSize*2/3, diskSize/3, "the bytes on each node")
	nodes[2].kill()
	nodes, a := nodes[:2], nodes[0]
	await(t, nodes, "a push is refused", func() bool {
		return slices.ContainsFunc(a.Status().Pushes, func(p admin.Push) bool { return strings.Contains(p.Blocked, "disk") })
	})
	a.requireKeys(t, keys)

	kept := len(keys) / 4
	a.remove(t, keys[kept:])
	awaitSettled(t, nodes)
	require.Zero(t, a.Status().Segments.MissingCopies)
	a.requireKeys(t, keys[:kept])
	requireWell(t, nodes)
}

func TestAGridWithFullDisksRestartsAndDeletes(t *testing.T) {
	nodes := startGrid(t, events.EvictNone, "a", "b")
	a := nodes[0]
	keys := a.write(t, 0, func(_, refused int) bool { return refused > 10*batch })
	await(t, nodes, "the verdict says so", func() bool {
		a.do(kv.Put, []int{-1, -2, -3, -4})
		return a.Status().Health.Has(health.DiskFull)
	})
	for _, n := range nodes {
		n.kill()
		n.disk.Fill()
	}
	for _, n := range nodes {
		n.start(t, events.EvictNone)
	}
	await(t, nodes, "all segments are back", func() bool { return a.Status().Segments.Unavailable == 0 })
	a.requireKeys(t, keys)

	kept := len(keys) / 4
	a.remove(t, keys[kept:])
	awaitSettled(t, nodes)
	await(t, nodes, "the disks have room", func() bool { return !a.Status().Health.Has(health.DiskFull) })
	more := a.write(t, 1<<15, func(taken, _ int) bool { return taken >= batch })
	a.requireKeys(t, append(more, keys[:kept]...))
	requireWell(t, nodes)
}

func TestAGridThatEvictsKeepsTakingWritesOnFullDisks(t *testing.T) {
	nodes := startGrid(t, events.EvictLFU, "a", "b")
	a := nodes[0]
	a.write(t, 0, func(taken, _ int) bool { return taken*valueSize > diskSize*5/4 })
	status := a.Status()
	require.Positive(t, status.Counters.Evicted)
	require.Greater(t, status.Bytes, int64(diskSize/4))
	requireWell(t, nodes)
}
