package system

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/tests/bench/load"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

// GridConfig describes a grid. By default it is three nodes with default settings
// on one NATS server.
type GridConfig struct {
	Nodes, NATSServers int
	// Cluster switches the Redis listeners to cluster mode, and Disk gives each node a store.
	Cluster, Disk bool
	Flags         []string
	// Programs are those of the release that is to run.
	Programs rig.Release
	// Profiles, if set, begins the path of each CPU profile.
	Profiles string
}

// Grid is Pushgrid on a stock NATS server of its own.
type Grid struct {
	Bus *rig.NATS
	// Conn is a client's connection to the bus.
	Conn *nats.Conn
	// Founders stay throughout, while Joiners come and go.
	Founders, Joiners []*rig.Node
	// Link, if set, carries the connections of the nodes that start from now on.
	Link *rig.Proxy
	// OnStart, if set, is told of each node that starts.
	OnStart func(*rig.Node)

	config   GridConfig
	nodes    *rig.Grid
	started  int
	profiler *profiler
	// expected is the number of nodes in the next Join.
	expected int
}

// StartGrid returns once the founders have settled.
func StartGrid(ctx context.Context, config GridConfig) (*Grid, error) {
	bus, err := rig.StartNATS(ctx, rig.NATSConfig{Servers: config.NATSServers})
	if err != nil {
		return nil, err
	}
	g := &Grid{Bus: bus, config: config}
	if err := g.found(ctx); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return g, nil
}

func (g *Grid) found(ctx context.Context) (err error) {
	if g.Conn, err = nats.Connect(g.Bus.URL()); err != nil {
		return err
	}
	flags := slices.Clone(g.config.Flags)
	if g.config.Cluster {
		flags = append(flags, "--resp-cluster")
	}
	if g.config.Profiles != "" {
		flags = append(flags, "--pprof")
	}
	if g.nodes, err = rig.NewGrid(rig.GridConfig{NATS: g.Bus.Addrs(), Program: g.config.Programs.Node, Flags: flags}); err != nil {
		return err
	}
	if g.Founders, err = g.start(ctx, cmp.Or(g.config.Nodes, founders)); err != nil {
		return err
	}
	return g.Settle(ctx)
}

func (g *Grid) start(ctx context.Context, count int) (nodes []*rig.Node, err error) {
	for range count {
		g.started++
		name := fmt.Sprint("n", g.started)
		var flags []string
		if g.Link != nil {
			flags = append(flags, "--nats=nats://"+g.Link.Addrs()[0])
		}
		if g.config.Disk {
			flags = append(flags, "--store-dir="+name)
		}
		n, err := g.nodes.StartNode(name, flags...)
		if err != nil {
			return nil, err
		}
		g.profiler.follow(ctx, n)
		if g.OnStart != nil {
			g.OnStart(n)
		}
		nodes = append(nodes, n)
	}
	return nodes, nil
}

// Settle waits until the founders and the joiners are the members, and all have settled.
func (g *Grid) Settle(ctx context.Context) error {
	// Answering costs a node time, so only one is asked until it says yes.
	members := g.members()
	err := Await(ctx, func() error {
		if slices.ContainsFunc(members, func(n *rig.Node) bool { return n.Exited() }) {
			return nil // WaitSettled will say why
		}
		status, err := members[0].Status(ctx)
		if err == nil && (!status.Settled || len(status.Members) != len(members)) {
			err = fmt.Errorf("the grid has not settled: %+v", status)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("%w\n%s", err, members[0].Logs())
	}
	return g.nodes.WaitSettled(ctx, members...)
}

func (g *Grid) members() []*rig.Node { return slices.Concat(g.Founders, g.Joiners) }

// Endpoint leads to the founders.
func (g *Grid) Endpoint() load.Endpoint {
	at := load.Endpoint{Routed: g.config.Cluster}
	for _, n := range g.Founders {
		at.Addrs = append(at.Addrs, n.RESP)
	}
	return at
}

// Processes returns those of the present members.
func (g *Grid) Processes() (processes []*rig.Process) {
	for _, n := range g.members() {
		processes = append(processes, n.Process)
	}
	return processes
}

// Status returns all that a node says of itself.
func Status(ctx context.Context, n *rig.Node) (status admin.Status, err error) {
	body, err := n.Get(ctx, "/status")
	if err == nil {
		err = json.Unmarshal(body, &status)
	}
	return status, err
}

// CatchUp has nothing to wait for, since every owner has what is acknowledged.
func (*Grid) CatchUp(context.Context) error { return nil }

// Copies counts the copies of keys on all members.
func (g *Grid) Copies(ctx context.Context) (int, error) { return entries(ctx, g.members()) }

func entries(ctx context.Context, nodes []*rig.Node) (sum int, err error) {
	for _, n := range nodes {
		status, err := n.Status(ctx)
		if err != nil {
			return 0, err
		}
		sum += status.Entries
	}
	return sum, nil
}

// BusBytes returns the bytes that have been published so far, by the first
// server's own count.
func (g *Grid) BusBytes(ctx context.Context) (int64, error) { return g.Bus.Servers[0].Published(ctx) }

// Command runs the pushgrid command on this grid, in the nodes' directory.
func (g *Grid) Command(ctx context.Context, args ...string) error {
	_, err := g.nodes.CommandOf(ctx, g.config.Programs.CLI, args...)
	return err
}

// Close ends the processes and removes their files.
func (g *Grid) Close() (err error) {
	g.Conn.Close()
	if g.nodes != nil {
		err = g.nodes.Close()
	}
	return errors.Join(err, g.Bus.Close())
}
