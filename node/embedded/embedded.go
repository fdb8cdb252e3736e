// Package embedded runs a whole grid, a NATS server and its nodes, inside this
// process. It is for tests, trials and single-machine use.
package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/pushgrid/pushgrid/bus/natsserver"
	"github.com/pushgrid/pushgrid/node"
)

const (
	anyPort = "127.0.0.1:0"
	// minShares leaves memory for nodes that are added to a small grid.
	minShares = 4
)

// ErrClosed is returned by AddNode once the grid has been closed.
var ErrClosed = errors.New("the grid is closed")

// Config describes a grid. By default it is quiet, listens on free loopback ports,
// and leaves nothing behind.
type Config struct {
	// Nodes is how many to start, named node-1, node-2 and so on. With none, there is
	// only the NATS server.
	Nodes int
	// Node, if set, adjusts the settings of each node before it starts.
	Node func(*node.Config)
	// Listen is the HOST:PORT of the NATS server.
	Listen string
	// NATSConfig is a nats-server configuration file, for users, TLS and the rest.
	NATSConfig string
	// StoreDir keeps the log and each node's disk store, so that a grid started on it
	// later has the same data.
	StoreDir string
	// Logger takes the logs of the server and the nodes.
	Logger *slog.Logger
}

// Grid is a running NATS server and its nodes. Its methods are safe for concurrent use.
type Grid struct {
	cfg       Config
	maxMemory node.Size
	bus       *natsserver.Server
	// dir is StoreDir, or else a temporary directory for the log and the lock files.
	dir string

	// closing aborts the nodes that are starting.
	closing  context.Context
	abort    context.CancelFunc
	starting sync.WaitGroup

	mu    sync.Mutex
	named int
	nodes []*node.Node
	// ended has the names of the nodes that have been dropped from nodes.
	ended map[string]bool
}

// Start returns a grid that has settled. The caller must Close it.
func Start(ctx context.Context, cfg Config) (*Grid, error) {
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	memory, err := node.DefaultMaxMemory()
	if err != nil {
		return nil, err
	}
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	g := &Grid{cfg: cfg, maxMemory: memory / node.Size(max(cfg.Nodes, minShares)), dir: cfg.StoreDir, ended: map[string]bool{}}
	if g.dir == "" {
		if g.dir, err = os.MkdirTemp("", "pushgrid-"); err != nil {
			return nil, err
		}
	}
	g.closing, g.abort = context.WithCancel(context.Background())
	if err := g.start(ctx); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return g, nil
}

func (c Config) validate() error {
	if c.Nodes < 0 {
		return fmt.Errorf("a grid cannot have %d nodes", c.Nodes)
	}
	if c.StoreDir != "" && c.Nodes > 0 {
		// The segments in a store that is left out could stay unavailable for ever.
		next := filepath.Join(c.StoreDir, nodeName(c.Nodes+1))
		if _, err := os.Stat(next); err == nil {
			return fmt.Errorf("%s is a node's store too: start more nodes, or remove it if that node has left", next)
		}
	}
	return nil
}

func nodeName(number int) string { return fmt.Sprintf("node-%d", number) }

func (g *Grid) start(ctx context.Context) (err error) {
	g.bus, err = natsserver.Start(natsserver.Config{
		Listen: g.cfg.Listen, ConfigFile: g.cfg.NATSConfig, StoreDir: filepath.Join(g.dir, "nats"), Logger: g.cfg.Logger,
	})
	if err != nil {
		return err
	}
	for range g.cfg.Nodes {
		if _, err := g.AddNode(ctx); err != nil {
			return err
		}
	}
	return g.WaitSettled(ctx)
}

// URL returns the address of the NATS server, for nats.Connect.
func (g *Grid) URL() string { return g.bus.URL() }

// Nodes returns the running nodes, oldest first. To take one out, call its Stop or Kill.
func (g *Grid) Nodes() []*node.Node {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.nodes = slices.DeleteFunc(g.nodes, func(n *node.Node) bool {
		select {
		case <-n.Done():
			g.ended[n.Name()] = true
			return true
		default:
			return false
		}
	})
	return slices.Clone(g.nodes)
}

// AddNode starts another node, and returns once it serves; WaitSettled waits for its
// share to arrive. The options adjust its settings after Config.Node. Giving it the
// name of a node that has ended restarts that node, with its store if it had one.
func (g *Grid) AddNode(ctx context.Context, options ...func(*node.Config)) (*node.Node, error) {
	name, err := g.admit()
	if err != nil {
		return nil, err
	}
	defer g.starting.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(g.closing, cancel)()

	cfg := g.settings(name, options)
	n, err := node.Start(ctx, cfg)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", cfg.Name, err)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.nodes = append(g.nodes, n)
	return n, nil
}

// admit counts a node as starting, and returns a name for it.
func (g *Grid) admit() (string, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closing.Err() != nil {
		return "", ErrClosed
	}
	g.starting.Add(1)
	g.named++
	return nodeName(g.named), nil
}

func (g *Grid) settings(name string, options []func(*node.Config)) node.Config {
	cfg := node.Config{
		Name: name, RESP: anyPort, HTTP: anyPort, MaxMemory: g.maxMemory,
		LockDir: filepath.Join(g.dir, "locks"), Logger: g.cfg.Logger,
	}
	cfg.Bus.URL = g.URL()
	if g.cfg.Node != nil {
		g.cfg.Node(&cfg)
	}
	for _, adjust := range options {
		adjust(&cfg)
	}
	if cfg.StoreDir == "" && g.cfg.StoreDir != "" {
		cfg.StoreDir = filepath.Join(g.dir, url.PathEscape(cfg.Name))
	}
	return cfg
}

// Reload has the NATS server read its configuration again, and each node its secrets. What
// cannot be used changes nothing, and is both logged and returned.
func (g *Grid) Reload() error {
	err := g.bus.Reload()
	for _, n := range g.Nodes() {
		err = errors.Join(err, n.Reload())
	}
	return err
}

// Shutdown stops all nodes as SIGTERM would, so that their clients' requests finish,
// and then closes the grid. Having no one to hand over to is not an error.
func (g *Grid) Shutdown(ctx context.Context) error {
	err := g.endNodes(func(n *node.Node) error {
		if err := n.Stop(ctx); err != nil && !errors.Is(err, node.ErrNotHandedOver) {
			return fmt.Errorf("stop %s: %w", n.Name(), err)
		}
		return nil
	})
	return errors.Join(err, g.Close())
}

// Close kills the nodes and stops the server. What was acknowledged is safe in
// StoreDir, if there is one. Calling Close again does nothing.
func (g *Grid) Close() error {
	err := g.endNodes(func(n *node.Node) error {
		n.Kill()
		return nil
	})
	if g.bus != nil {
		err = errors.Join(err, g.bus.Close())
	}
	if g.cfg.StoreDir == "" {
		err = errors.Join(err, os.RemoveAll(g.dir))
	}
	return err
}

// endNodes admits no more nodes, and ends all that there are at once.
func (g *Grid) endNodes(end func(*node.Node) error) error {
	g.mu.Lock()
	g.abort()
	g.mu.Unlock()
	g.starting.Wait()

	nodes := g.Nodes()
	errs := make([]error, len(nodes))
	var ending sync.WaitGroup
	for i, n := range nodes {
		ending.Go(func() { errs[i] = end(n) })
	}
	ending.Wait()
	return errors.Join(errs...)
}
