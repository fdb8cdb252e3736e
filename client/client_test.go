package client_test

import (
	"context"
	"fmt"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/node/embedded"
	"github.com/pushgrid/pushgrid/ring"
)

func TestImportsNoServer(t *testing.T) {
	deps, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".", "./observer").Output()
	require.NoError(t, err)
	require.Contains(t, string(deps), "nats-io/nats.go")
	for _, heavy := range []string{"nats-io/nats-server", "go.uber.org/fx", "cockroachdb/pebble", "ristretto", "pushgrid/node"} {
		require.NotContains(t, string(deps), heavy)
	}
}

func TestCountersStayExactWhileNodesComeAndGo(t *testing.T) {
	grid, ctx := startGrid(t, embedded.Config{Nodes: 3}), bounded(t)
	c := newClient(t, connect(t, grid.URL()))

	var callers sync.WaitGroup
	var finished atomic.Bool
	defer callers.Wait()
	defer finished.Store(true)
	for caller := range 8 {
		callers.Go(func() {
			const keys = 16
			for n := 0; !finished.Load(); n++ {
				sum, err := c.Increment(ctx, fmt.Sprint(caller, ":", n%keys), 1)
				if !assert.NoError(t, err) || !assert.EqualValues(t, n/keys+1, sum) {
					return
				}
			}
		})
	}
	require.NoError(t, errOf(grid.AddNode(ctx)))
	require.NoError(t, grid.WaitSettled(ctx))
	require.NoError(t, grid.Nodes()[0].Stop(ctx))
	require.NoError(t, grid.WaitSettled(ctx))
	grid.Nodes()[0].Kill()
	require.NoError(t, grid.WaitSettled(ctx))
}

func TestPermissions(t *testing.T) {
	grid := startGrid(t, embedded.Config{Nodes: 1, NATSConfig: writeFile(t, `
		no_auth_user: node
		authorization { users: [
			{user: node, password: p}
			{user: reader, password: p, permissions: {publish: "pushgrid.*.read.>", subscribe: "_INBOX.>"}}
			{user: stranger, password: p, permissions: {publish: "pushgrid.*.read.table"}}
			{user: mute, password: p, permissions: {publish: "elsewhere"}}
			{user: deaf, password: p, permissions: {subscribe: "elsewhere"}}
		]}`)})
	ctx := bounded(t)
	var reported atomic.Int32
	as := func(user string) *nats.Conn {
		return connect(t, grid.URL(), nats.UserInfo(user, "p"), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) { reported.Add(1) }))
	}

	reader := newClient(t, as("reader"))
	for range 3 {
		requireRefused(t, errOf(reader.Put(ctx, "k", nil)), client.ErrDenied)
		requireRefused(t, errOf(reader.Get(ctx, "k")), client.ErrNotFound)
	}
	require.Eventually(t, func() bool { return reported.Load() >= 3 }, 10*time.Second, time.Millisecond, "the user's handler must still be told")
	require.NoError(t, errOf(reader.WatchKeys(ctx)))
	require.ErrorIs(t, errOf(newClient(t, as("stranger")).WatchKeys(ctx)), client.ErrDenied)
	require.ErrorIs(t, errOf(client.New(ctx, as("mute"))), client.ErrDenied)
	require.ErrorIs(t, errOf(client.New(ctx, as("deaf"))), client.ErrDenied)
}

func TestNewSaysWhatIsWrong(t *testing.T) {
	nc, ctx := connect(t, startGrid(t, embedded.Config{}).URL()), bounded(t)
	require.ErrorContains(t, errOf(client.New(ctx, nc, client.WithGrid("a.b"))), "grid name")
	require.ErrorContains(t, errOf(client.New(ctx, nc, client.WithTimeout(0))), "timeout")
	require.ErrorIs(t, errOf(client.New(ctx, nc)), client.ErrUnavailable)
	require.Zero(t, nc.NumSubscriptions())
}

// silentHead serves a table whose only head takes requests and answers none. As if
// the member asked were frozen, the first request for the table goes unanswered too.
func silentHead(t *testing.T) (url string, requests <-chan *nats.Msg) {
	url = startGrid(t, embedded.Config{}).URL()
	nc, head := connect(t, url), uuid.New()
	subjects, err := bus.NewSubjects(bus.DefaultGrid)
	require.NoError(t, err)
	table, asked := wire.Table{Grid: uuid.New(), Position: 1, Routes: []wire.Route{{Head: head, Epoch: 1}}}, 0
	require.NoError(t, errOf(nc.Subscribe(subjects.Table(), func(m *nats.Msg) {
		if asked++; asked > 1 {
			assert.NoError(t, m.Respond(table.Frame()))
		}
	})))
	taken := make(chan *nats.Msg, 100)
	require.NoError(t, errOf(nc.ChanSubscribe(subjects.Write(head), taken)))
	require.NoError(t, nc.Flush())
	return url, taken
}

func TestUnansweredCalls(t *testing.T) {
	ctx := bounded(t)
	requireInDoubt := func(t *testing.T, err, cause error) {
		require.ErrorIs(t, err, cause)
		require.ErrorIs(t, err, client.ErrOutcomeUnknown)
		require.NotErrorIs(t, err, client.ErrNotApplied)
	}

	t.Run("are retried under one id until the timeout", func(t *testing.T) {
		url, requests := silentHead(t)
		c := newClient(t, connect(t, url), client.WithTimeout(time.Second))
		requireInDoubt(t, errOf(c.Put(ctx, "k", nil)), client.ErrTimeout)
		var ids []wire.CallID
		for range 2 {
			require.NoError(t, wire.ReadRequests((<-requests).Data, func(q wire.Request) { ids = append(ids, q.ID) }))
		}
		require.Equal(t, ids[0], ids[1])
	})

	for name, end := range map[string]struct {
		do    func(*client.Client, *nats.Conn, context.CancelFunc)
		cause error
	}{
		"end with their context": {func(_ *client.Client, _ *nats.Conn, cancel context.CancelFunc) { cancel() }, context.Canceled},
		"end with the client":    {func(c *client.Client, _ *nats.Conn, _ context.CancelFunc) { c.Close() }, client.ErrClosed},
		"end with the link":      {func(_ *client.Client, nc *nats.Conn, _ context.CancelFunc) { nc.Close() }, client.ErrClosed},
	} {
		t.Run(name, func(t *testing.T) {
			url, requests := silentHead(t)
			nc := connect(t, url)
			c := newClient(t, nc)
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			go func() {
				<-requests
				end.do(c, nc, cancel)
			}()
			requireInDoubt(t, errOf(c.Put(ctx, "k", nil)), end.cause)
			requireRefused(t, errOf(c.Put(ctx, "k", nil)), end.cause)
		})
	}
}

func TestWatchKeys(t *testing.T) {
	grid := startGrid(t, embedded.Config{Nodes: 2})
	c, ctx := newClient(t, connect(t, grid.URL())), bounded(t)
	w, err := c.WatchKeys(ctx)
	require.NoError(t, err)
	const key = "a.b \xff"
	next := func(cause client.Cause) client.Change {
		change, err := w.Next(ctx)
		require.NoError(t, err)
		require.Equal(t, cause, change.Cause)
		require.Equal(t, key, change.Key)
		return change
	}

	version, err := c.Put(ctx, key, []byte("secret"))
	require.NoError(t, err)
	require.Equal(t, version, next(client.Written).Version)
	require.NoError(t, errOf(c.Delete(ctx, key)))
	require.Greater(t, next(client.Deleted).Version, version)
	require.NoError(t, errOf(c.Put(ctx, key, nil, client.TTL(20*time.Millisecond))))
	require.NotZero(t, next(client.Written).Deadline)
	next(client.Expired)

	require.NoError(t, errOf(c.Put(ctx, key, nil)))
	next(client.Written)
	require.NoError(t, kv.ClearAll(ctx, c, func(segment int) bool { return segment == ring.SegmentOf(ring.Slot([]byte(key)), c.Segments()) }))
	require.ErrorIs(t, errOf(w.Next(ctx)), client.ErrMissedChanges, "a flush names no keys")

	w.Close()
	require.ErrorIs(t, errOf(w.Next(ctx)), client.ErrClosed)
}

func BenchmarkFiftyCallers(b *testing.B) {
	c := newClient(b, connect(b, startGrid(b, embedded.Config{Nodes: 3}).URL()))
	keys, value := make([]string, 1000), make([]byte, 256)
	for i := range keys {
		keys[i] = fmt.Sprint("key:", i)
	}
	run := func(name string, op func(key string) client.Op) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			ctx := b.Context()
			var callers sync.WaitGroup
			for caller := range 50 {
				callers.Go(func() {
					for i := caller; i < max(b.N, len(keys)); i += 50 {
						if err := c.Run(ctx, op(keys[i%len(keys)])).Err; err != nil {
							b.Error(err)
						}
					}
				})
			}
			callers.Wait()
		})
	}
	run("put", func(key string) client.Op { return client.Put(key, value) })
	run("get", client.Get)
}
