package faults

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/health"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
	"github.com/pushgrid/pushgrid/tests/internal/workload"
)

func (g *grid) jetStream() jetstream.JetStream {
	g.t.Helper()
	js, err := jetstream.New(g.nc)
	g.must(err)
	return js
}

func TestNodesAndImportWorkWithinAHostedAccountsLimits(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc", bus: rig.NATSConfig{Extra: `jetstream: {limits: {max_request_batch: 3, max_ack_pending: 10}}
		no_auth_user: u, accounts: {hosted: {users: [{user: u}], jetstream: {max_bytes_required: true, max_file: 80M}}}`}})
	js := g.jetStream()
	bucket, err := js.CreateKeyValue(g.ctx, jetstream.KeyValueConfig{Bucket: "old", MaxBytes: 1 << 20})
	g.must(err)
	for i := range 50 {
		_, err := bucket.PutString(g.ctx, fmt.Sprint("key", i), "value")
		g.must(err)
	}
	g.pushgrid("import", "kv://old")
	count, err := g.client.Count(g.ctx)
	g.must(err)
	assert.EqualValues(t, 50, count)
	g.healthy()
}

func TestAFullAccountShowsBeforeAndAfterItStopsAFailover(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc", bus: rig.NATSConfig{Extra: "no_auth_user: u, accounts: {a: {users: [{user: u}], jetstream: {max_file: 2M}}}"}})
	js := g.jetStream()
	_, err := js.CreateStream(g.ctx, jetstream.StreamConfig{Name: "other"})
	g.must(err)
	for size := 256 << 10; size > 0; {
		if _, err := js.Publish(g.ctx, "other", make([]byte, size)); err != nil {
			size /= 2
		}
	}
	assert.Contains(t, g.problem(health.LogAtRisk, "a", "b", "c").Remedy, "max_file")

	g.kill("c")

	p := g.problem(health.LogRefusing, "a", "b")
	assert.Contains(t, p.Remedy, "max_file")
	assert.Contains(t, g.get("b", "/metrics"), "pushgrid_log_reachable 0\n")
	g.shownEverywhere(p, "b")

	g.must(js.DeleteStream(g.ctx, "other"))
	g.settle()
	g.healthy()
}

func TestALogThatReachesItsSizeIsTrimmedForAFailover(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc", bus: rig.NATSConfig{
		Extra: "no_auth_user: u, accounts: {a: {users: [{user: u}], jetstream: {max_bytes_required: true, max_file: 2M}}}",
	}})
	log, padding := g.log(), make([]byte, 2<<10)
	for range 256 {
		g.must(log.Append(g.ctx, "padding", padding))
	}
	g.until("the log has a checkpoint", func() bool { return len(g.state().Checkpoints) > 0 })
	for size := 64 << 10; size > 0; {
		if log.Append(g.ctx, "padding", make([]byte, size)) != nil {
			size /= 2
		}
	}
	require.EqualValues(t, 1, g.logState().FirstSeq)

	g.kill("a")

	g.settle()
	assert.Equal(t, g.state().Checkpoints[0], g.logState().FirstSeq)
}

func TestNodesSayWhatTheyWaitForAndRaiseTheLogsReplicas(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{bus: rig.NATSConfig{Servers: 3}, flags: []string{"--owners=1"}})
	servers := g.servers.Servers
	servers[1].Kill()
	servers[2].Kill()
	g.start("a")
	p := g.problem(health.LogUnreachable, "a")
	assert.Contains(t, p.Remedy, "majority")
	g.shownEverywhere(p, "a")

	g.must(servers[1].Restart(g.ctx))
	g.settle()
	assert.Contains(t, g.problem(health.LogAtRisk, "a").Detail, "replica")
	g.must(servers[2].Restart(g.ctx))
	g.healthy()

	// So a log stands that was made while the cluster was smaller.
	js := g.jetStream()
	replicas := func() int {
		stream, err := js.Stream(g.ctx, g.subjects.Stream())
		if err != nil {
			return 0
		}
		return stream.CachedInfo().Config.Replicas
	}
	g.until("the log has one replica", func() bool {
		stream, err := js.Stream(g.ctx, g.subjects.Stream())
		if err == nil {
			config := stream.CachedInfo().Config
			config.Replicas = 1
			_, err = js.UpdateStream(g.ctx, config)
		}
		return err == nil
	})
	g.until("the log has three replicas", func() bool { return replicas() == 3 })
	g.start("b")
	g.settle()
	g.healthy()
}

func TestALeafGetsNoSecondLogAndCarriesLargeValues(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	link := listener.Addr().String()
	require.NoError(t, listener.Close())
	g := newGrid(t, setup{nodes: "ab", bus: rig.NATSConfig{Extra: fmt.Sprintf("jetstream: {domain: hub}, leafnodes: {listen: %q}", link)}})
	leaf, err := rig.StartNATS(g.ctx, rig.NATSConfig{
		Extra: fmt.Sprintf(`server_name: leaf, max_payload: 8MB, jetstream: {domain: leaf}, leafnodes: {remotes: [{url: "nats://%s"}]}`, link),
	})
	g.must(err)
	t.Cleanup(func() { g.must(leaf.Close()) })
	nc, err := nats.Connect(leaf.URL())
	g.must(err)
	t.Cleanup(nc.Close)
	g.until("the leaf is linked", func() bool { _, err := nc.RequestWithContext(g.ctx, g.subjects.Table(), nil); return err == nil })
	onLeaf := "--nats=" + leaf.URL()

	g.startWith("c", onLeaf)
	assert.Contains(t, g.problem(health.LogBroken, "c").Remedy, "--js-domain")
	out, err := g.processes.Command(g.ctx, "reseed", "--force", onLeaf)
	require.Error(t, err)
	assert.Contains(t, out, "--js-domain")
	log, err := bus.API{}.OpenLog(g.ctx, nc, g.subjects)
	g.must(err)
	exists, err := log.Exists(g.ctx)
	g.must(err)
	assert.False(t, exists, "the leaf has a log of its own")

	g.nodes["c"].Flags = append(g.nodes["c"].Flags, "--js-domain=hub")
	g.restart("c")
	g.settle()
	large := workload.Dataset{Prefix: "large", Keys: 6, ValueSize: 2 << 20}
	g.write(large)
	g.checkData(large)
	g.healthy()
	assert.NotContains(t, strings.ToLower(g.servers.Servers[0].Logs()), "maximum payload")
}

func TestAServerBefore210IsRefusedAtStart(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go playOldServer(conn)
		}
	}()
	processes, err := rig.NewGrid(rig.GridConfig{NATS: []string{listener.Addr().String()}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, processes.Close()) })
	const refusal = "nats-server 2.10 or later is needed, and this one is 2.9.10"

	node, err := processes.StartNode("a")
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	code, err := node.Wait(ctx)
	require.NoError(t, err)
	assert.Equal(t, 1, code)
	assert.Contains(t, node.Logs(), refusal)

	out, err := processes.Command(ctx, "history")
	require.Error(t, err)
	assert.Contains(t, out, refusal)
}

// playOldServer greets as nats-server 2.9 does, and answers pings.
func playOldServer(conn net.Conn) {
	defer conn.Close()
	fmt.Fprint(conn, `INFO {"version":"2.9.10","proto":1,"headers":true,"jetstream":true,"max_payload":1048576}`+"\r\n")
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		if lines.Text() == "PING" {
			fmt.Fprint(conn, "PONG\r\n")
		}
	}
}
