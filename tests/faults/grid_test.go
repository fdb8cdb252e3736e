package faults

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
	"github.com/pushgrid/pushgrid/tests/internal/workload"
)

const (
	// patience bounds a whole story. It is there to end a hang, not to judge speed.
	patience = 150 * time.Second
	poll     = 40 * time.Millisecond
	// shownLines is how much of each node's log a failed test prints.
	shownLines = 40
)

// setup describes the grid that a story starts with.
type setup struct {
	bus rig.NATSConfig
	// nodes names the first members, a letter each.
	nodes string
	flags []string
	// program is what the nodes start with, if not this checkout's.
	program rig.Program
	// stores gives each node a disk store, and links a proxy to NATS.
	stores, links bool
	patience      time.Duration
}

// grid is the stage of one story. Its methods fail the test rather than return errors.
type grid struct {
	t   *testing.T
	ctx context.Context
	setup

	servers   *rig.NATS
	processes *rig.Grid
	nodes     map[string]*rig.Node
	// up holds the nodes that are meant to run, so that one that crashes is missed.
	up map[string]bool

	nc       *nats.Conn
	subjects bus.Subjects
	client   *client.Client
	load     *workload.Load
	// retire ends the Redis client of each node.
	retire map[string]func()
}

// newGrid returns a grid that has settled, if it has any nodes.
func newGrid(t *testing.T, s setup) *grid {
	t.Helper()
	if testing.Short() {
		t.Skip("runs real processes")
	}
	ctx, cancel := context.WithTimeout(t.Context(), cmp.Or(s.patience, patience))
	t.Cleanup(cancel)
	g := &grid{t: t, ctx: ctx, setup: s, nodes: map[string]*rig.Node{}, up: map[string]bool{}, retire: map[string]func(){}}

	var err error
	g.servers, err = rig.StartNATS(ctx, s.bus)
	g.must(err)
	t.Cleanup(func() { g.must(g.servers.Close()) })
	g.processes, err = rig.NewGrid(rig.GridConfig{NATS: g.servers.Addrs(), Proxied: s.links, Program: s.program, Flags: s.flags, Poll: poll})
	g.must(err)
	t.Cleanup(func() { g.must(g.processes.Close()) })
	t.Cleanup(g.explainFailure)

	config := bus.Config{URL: g.servers.URL()}
	g.subjects, err = config.Subjects()
	g.must(err)
	g.nc, err = config.Connect(t.Name(), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	g.must(err)
	t.Cleanup(g.nc.Close)

	if s.nodes != "" {
		g.start(strings.Split(s.nodes, "")...)
		g.settle()
	}
	return g
}

func (g *grid) must(err error) {
	g.t.Helper()
	require.NoError(g.t, err)
}

func (g *grid) explainFailure() {
	if !g.t.Failed() {
		return
	}
	for _, name := range g.running() {
		lines := strings.SplitAfter(g.nodes[name].Logs(), "\n")
		g.t.Logf("end of the log of %s:\n%s", name, strings.Join(lines[max(0, len(lines)-shownLines):], ""))
	}
}

// start starts nodes, and does not wait for them.
func (g *grid) start(names ...string) {
	g.t.Helper()
	for _, name := range names {
		g.startWith(name)
	}
}

func (g *grid) startWith(name string, flags ...string) {
	g.t.Helper()
	if g.stores {
		flags = append([]string{"--store-dir=store-" + name}, flags...)
	}
	node, err := g.processes.StartNode(name, flags...)
	g.must(err)
	g.nodes[name], g.up[name] = node, true
}

// restart starts nodes again, after killing any that still run.
func (g *grid) restart(names ...string) {
	g.t.Helper()
	for _, name := range names {
		g.must(g.nodes[name].Restart())
		g.up[name] = true
	}
}

// kill ends nodes at one instant: none sees another go.
func (g *grid) kill(names ...string) {
	g.t.Helper()
	g.signal(syscall.SIGSTOP, names...)
	for _, name := range names {
		g.nodes[name].Kill()
		delete(g.up, name)
	}
}

// stop sends nodes SIGTERM together, and waits for each to exit with code 0.
func (g *grid) stop(names ...string) {
	g.t.Helper()
	g.signal(syscall.SIGTERM, names...)
	for _, name := range names {
		require.Zero(g.t, g.exitCode(g.nodes[name].Process), "exit code of %s", name)
		delete(g.up, name)
	}
}

func (g *grid) signal(signal syscall.Signal, names ...string) {
	g.t.Helper()
	for _, name := range names {
		g.must(g.nodes[name].Signal(signal))
	}
}

func (g *grid) exitCode(p *rig.Process) int {
	g.t.Helper()
	code, err := p.Wait(g.ctx)
	g.must(err)
	return code
}

// running names the nodes that the story has started and not ended.
func (g *grid) running() []string { return slices.Sorted(maps.Keys(g.up)) }

// settle waits until the running nodes, and no others, form a settled grid.
func (g *grid) settle() {
	g.t.Helper()
	g.settleWithout()
}

// settleWithout is settle for a grid with nodes that run, but are to be out of it.
func (g *grid) settleWithout(absent ...string) {
	g.t.Helper()
	var members []*rig.Node
	for _, name := range g.running() {
		if !slices.Contains(absent, name) {
			members = append(members, g.nodes[name])
		}
	}
	g.must(g.processes.WaitSettled(g.ctx, members...))
	if g.client == nil {
		var err error
		g.client, err = client.New(g.ctx, g.nc)
		g.must(err)
		g.t.Cleanup(g.client.Close)
	}
}

// until waits for a condition.
func (g *grid) until(what string, reached func() bool) {
	g.t.Helper()
	g.untilEvery(poll, what, reached)
}

func (g *grid) untilEvery(interval time.Duration, what string, reached func() bool) {
	g.t.Helper()
	for !reached() {
		require.NoError(g.t, g.ctx.Err(), "waiting until %s", what)
		time.Sleep(interval)
	}
}

// status returns a node's status, as soon as it gives one.
func (g *grid) status(name string) (status admin.Status) {
	g.t.Helper()
	g.until(name+" gives its status", func() bool {
		require.False(g.t, g.nodes[name].Exited(), "%s has exited", name)
		body, err := g.nodes[name].Get(g.ctx, "/status")
		return err == nil && json.Unmarshal(body, &status) == nil
	})
	return status
}

// joined waits until nodes are members, whether or not they have their shares.
func (g *grid) joined(names ...string) {
	g.t.Helper()
	for _, name := range names {
		g.until(name+" has joined", func() bool {
			status := g.status(name)
			return slices.ContainsFunc(status.Members, func(m admin.Member) bool { return m.ID == status.ID })
		})
	}
}

// pushgrid runs the command line, which has to succeed.
func (g *grid) pushgrid(args ...string) {
	g.t.Helper()
	_, err := g.processes.Command(g.ctx, args...)
	g.must(err)
}
