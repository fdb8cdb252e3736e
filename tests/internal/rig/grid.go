package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// GridConfig describes what the nodes of a grid share.
type GridConfig struct {
	// NATS is the HOST:PORT of each server, as from [NATS.Addrs].
	NATS []string
	// Proxied gives each node a Link of its own to the servers.
	Proxied bool
	// Program is what nodes start with, if not NodeProgram.
	Program Program
	// Flags are passed to every node, before its own.
	Flags []string
	// Env holds NAME=VALUE settings for every node.
	Env []string
	// Poll is how often WaitSettled asks. The default suits benchmarks, which time
	// it; tests that share the processor ask less often.
	Poll time.Duration
}

// Grid is a set of pushgrid-node processes with a home directory of their own.
// Its methods are safe for concurrent use.
type Grid struct {
	config  GridConfig
	sandbox *sandbox

	mu    sync.Mutex
	links []*Proxy
}

// NewGrid returns a grid with no nodes yet. It builds the node program, so that
// StartNode takes no longer the first time.
func NewGrid(config GridConfig) (*Grid, error) {
	if len(config.NATS) == 0 {
		return nil, errors.New("a grid needs the address of a NATS server")
	}
	if config.Program == nil {
		config.Program = NodeProgram
	}
	if _, err := config.Program(); err != nil {
		return nil, err
	}
	box, err := newSandbox("grid")
	if err != nil {
		return nil, err
	}
	return &Grid{config: config, sandbox: box}, nil
}

// Dir is the nodes' home and working directory, which Close removes. A relative
// --store-dir lands in it.
func (g *Grid) Dir() string { return g.sandbox.dir }

// StartNode starts a node on fresh ports, and does not wait for it.
func (g *Grid) StartNode(name string, flags ...string) (*Node, error) {
	n := &Node{Name: name, Program: g.config.Program, Flags: flags, grid: g}
	if err := g.sandbox.ports.reserveAll(&n.RESP, &n.HTTP); err != nil {
		return nil, err
	}
	if g.config.Proxied {
		var err error
		if n.Link, err = NewProxy(g.config.NATS...); err != nil {
			return nil, err
		}
		g.mu.Lock()
		g.links = append(g.links, n.Link)
		g.mu.Unlock()
	}
	if err := n.launch(); err != nil {
		return nil, err
	}
	return n, nil
}

// WaitSettled waits until the nodes are all settled, on the same view, with
// exactly themselves as members. It fails at once if one of them exits. The
// error holds each node's status and the end of its log.
func (g *Grid) WaitSettled(ctx context.Context, nodes ...*Node) error {
	names := make([]string, len(nodes))
	processes := make([]*Process, len(nodes))
	for i, n := range nodes {
		names[i], processes[i] = n.Name, n.Process
	}
	slices.Sort(names)

	return awaitEvery(ctx, cmp.Or(g.config.Poll, pollInterval), fmt.Sprint(names, " to settle"), processes, func(ctx context.Context) error {
		settled := true
		var view uint64
		reports := make([]error, len(nodes))
		for i, n := range nodes {
			status, err := n.Status(ctx)
			if i == 0 {
				view = status.View
			}
			settled = settled && err == nil && status.Settled && status.View == view && slices.Equal(status.MemberNames(), names)
			if reports[i] = err; err == nil {
				reports[i] = fmt.Errorf("%+v", status)
			}
		}
		if settled {
			return nil
		}
		return errors.Join(reports...)
	})
}

// Command runs the pushgrid command on the grid, and returns all that it printed.
// An exit code other than 0 is an error.
func (g *Grid) Command(ctx context.Context, args ...string) (string, error) {
	return g.CommandOf(ctx, CLIProgram, args...)
}

// CommandOf is Command with another release's program.
func (g *Grid) CommandOf(ctx context.Context, cli Program, args ...string) (string, error) {
	p, err := g.sandbox.start(fmt.Sprint("pushgrid ", args), cli, []string{"PUSHGRID_NATS=" + natsURL(g.config.NATS...)}, args)
	if err != nil {
		return "", err
	}
	err = p.succeed(ctx)
	return p.Logs(), err
}

// Close kills the nodes and removes their files.
func (g *Grid) Close() error {
	err := g.sandbox.close()
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, link := range g.links {
		link.Close()
	}
	return err
}
