package redis

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve/resolvetest"
	"github.com/pushgrid/pushgrid/ring"
)

// testCluster is listeners in cluster mode in front of the same maps.
type testCluster struct {
	members   []Member
	grids     []*testGrid
	listeners []*Listener
	epoch     uint64
}

func newTestCluster(t *testing.T, size int) *testCluster {
	c, data := &testCluster{}, resolvetest.NewExecutor(testSegments)
	for i := range size {
		grid := newTestGrid()
		grid.Executor = data
		l := serve(t, grid, Config{Cluster: true})
		c.grids, c.listeners = append(c.grids, grid), append(c.listeners, l)
		c.members = append(c.members, Member{ID: uuid.New(), Name: strconv.Itoa(i), Addr: l.Addr().String()})
	}
	return c
}

// deal gives equal runs of segments to members from up to to.
func (c *testCluster) deal(from, to int) {
	c.epoch++
	members, heads := c.members[from:to], make([]ring.ID, testSegments)
	for segment := range heads {
		heads[segment] = members[segment*len(members)/testSegments].ID
	}
	for i, grid := range c.grids {
		grid.layout.Store(&Layout{Epoch: c.epoch, Self: c.members[i].ID, Members: members, Heads: heads})
	}
}

func (c *testCluster) client(t *testing.T, protocol int) *redis.ClusterClient {
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{c.members[1].Addr}, Protocol: protocol, ReadTimeout: testTimeout})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func TestClusterReplies(t *testing.T) {
	cluster := newTestCluster(t, 2)
	cluster.deal(0, 2)
	a, b := cluster.members[0], cluster.members[1]
	for _, protocol := range []int{2, 3} {
		ctx, client := t.Context(), redis.NewClient(&redis.Options{Addr: a.Addr, Protocol: protocol})
		defer client.Close()
		slots, err := client.ClusterSlots(ctx).Result() //nolint:staticcheck // most cluster clients still send it
		require.NoError(t, err)
		require.Len(t, slots, 2)
		assert.Equal(t, []int{0, 8191, 8192, 16383}, []int{slots[0].Start, slots[0].End, slots[1].Start, slots[1].End})
		assert.Equal(t, b.Addr, slots[1].Nodes[0].Addr)

		shards, err := client.ClusterShards(ctx).Result()
		require.NoError(t, err)
		assert.Equal(t, []redis.SlotRange{{Start: 8192, End: 16383}}, shards[1].Slots)
		assert.EqualValues(t, cluster.listeners[1].describe().Port, shards[1].Nodes[0].Port)

		assert.Len(t, client.ClusterMyID(ctx).Val(), 40)
		assert.Equal(t, fmt.Sprintf("%s %s@0 myself,master - 0 0 1 connected 0-8191\n%s %s@0 master - 0 0 1 connected 8192-16383\n",
			client.ClusterMyID(ctx).Val(), a.Addr, shards[1].Nodes[0].ID, b.Addr), client.ClusterNodes(ctx).Val())
		assert.Contains(t, client.ClusterInfo(ctx).Val(), "cluster_state:ok\r\n")
		assert.EqualValues(t, 15495, client.ClusterKeySlot(ctx, "a").Val())
	}

	moved := "-MOVED 15495 " + b.Addr
	c := connect(t, cluster.listeners[0])
	c.check("GET a;WATCH a;SET b 1;MGET b c", moved, moved, "+OK", "-"+string(command.ErrCrossSlot))
	c.check("MULTI;INCR a;EXEC", "+OK", moved, "-EXECABORT Transaction discarded because of previous errors.")
}

func TestEachNodeCoversItsOwnKeys(t *testing.T) {
	const keys = 300
	cluster := newTestCluster(t, 3)
	cluster.deal(0, 3)
	ctx, client := t.Context(), cluster.client(t, 3)
	for i := range keys {
		require.NoError(t, client.Set(ctx, strconv.Itoa(i), i, 0).Err())
	}
	assert.EqualValues(t, keys, client.DBSize(ctx).Val())
	var scanned atomic.Int64
	require.NoError(t, client.ForEachMaster(ctx, func(ctx context.Context, node *redis.Client) error {
		it := node.Scan(ctx, 0, "*", 10).Iterator()
		for key := range it.Vals(ctx) {
			scanned.Add(1)
			assert.Equal(t, key, node.Get(ctx, key).Val())
		}
		return it.Err()
	}))
	assert.EqualValues(t, keys, scanned.Load())

	connect(t, cluster.listeners[0]).check("FLUSHALL;DBSIZE", "+OK", ":0")
	assert.InDelta(t, keys*2/3, client.DBSize(ctx).Val(), keys/10)
}

func TestRoutesHaveNoHoles(t *testing.T) {
	silent, first, second := Member{ID: uuid.New()}, Member{ID: uuid.New(), Addr: "[::1]:1"}, Member{ID: uuid.New(), Addr: "b:2"}
	layout := &Layout{Self: second.ID, Members: []Member{silent, first, second}, Heads: []ring.ID{silent.ID, {}, second.ID, first.ID}}
	var rt router
	routes := rt.current(layout)
	assert.Equal(t, []slotRange{{0, 8191}, {12288, 16383}}, routes.shards[0].slots)
	assert.EqualError(t, rt.redirect(routes, 0, time.Now()), "MOVED 0 ::1:1")
}

func TestASegmentThatJustMovedIsStillServed(t *testing.T) {
	a, b := Member{ID: uuid.New(), Addr: "a:1"}, Member{ID: uuid.New(), Addr: "b:1"}
	var rt router
	rt.current(&Layout{Self: a.ID, Members: []Member{a, b}, Heads: []ring.ID{a.ID, b.ID}})
	now := time.Now()
	routes := rt.current(&Layout{Self: a.ID, Members: []Member{a, b}, Heads: []ring.ID{b.ID, b.ID}})
	assert.NoError(t, rt.redirect(routes, 0, now))
	assert.EqualError(t, rt.redirect(routes, 9000, now), "MOVED 9000 b:1")
	assert.EqualError(t, rt.redirect(routes, 0, time.Now().Add(settleTime)), "MOVED 0 b:1")
}

func TestATransactionEndsWhereItBegan(t *testing.T) {
	cluster := newTestCluster(t, 2)
	cluster.deal(0, 1)
	c := connect(t, cluster.listeners[0])
	c.check("WATCH a", "+OK")
	cluster.deal(1, 2)
	cluster.listeners[0].router.latest.Store(nil) // as if the move were long ago
	c.check("MULTI;INCR a;EXEC;GET a", "+OK", "+QUEUED", "*1", ":1", "-MOVED 15495 "+cluster.members[1].Addr)
}

func TestAClusterClientLivesThroughAJoinAndALeave(t *testing.T) {
	const keys = 32
	cluster := newTestCluster(t, 3)
	cluster.deal(0, 2)
	client := cluster.client(t, 3)
	var stop atomic.Bool
	var rounds atomic.Int64
	var writer sync.WaitGroup
	defer func() {
		stop.Store(true)
		writer.Wait()
	}()
	writer.Go(func() {
		for !stop.Load() {
			want := rounds.Load() + 1
			for key := range keys {
				got, err := client.Incr(context.Background(), strconv.Itoa(key)).Result()
				assert.NoError(t, err)
				assert.Equal(t, want, got)
			}
			rounds.Add(1)
		}
	})
	eventually(t, func() bool { return rounds.Load() > 0 })
	cluster.deal(0, 3)
	eventually(t, func() bool { return cluster.grids[2].trips.Load() > 0 })
	cluster.deal(1, 3)
	require.NoError(t, cluster.listeners[0].Shutdown(t.Context()))
	before := rounds.Load()
	eventually(t, func() bool { return rounds.Load() > before+1 })
}
