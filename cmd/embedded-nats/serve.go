package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/node"
	"github.com/pushgrid/pushgrid/node/embedded"
	"github.com/pushgrid/pushgrid/node/program"
)

// defaultListen is where the other programs look for NATS unless they are told.
const defaultListen = "127.0.0.1:4222"

type serve struct {
	Nodes     int       `default:"3" placeholder:"N" help:"Nodes to run; 0 for the NATS server alone (default: ${default})."`
	StoreDir  string    `placeholder:"DIR" help:"Keep the log and the nodes' data here, for the next start (default: keep nothing)."`
	MaxMemory node.Size `placeholder:"SIZE" help:"Memory for each node's keys and values, such as 512MB (default: a share of half of the machine's)."`
	KeyEvents bool      `help:"Publish the changes of keys on NATS."`

	Grid     string          `group:"Grid" placeholder:"NAME" default:"default" help:"Name of the grid (default: ${default})."`
	Settings node.GridConfig `group:"Grid" embed:""`

	Listen     string `group:"NATS" placeholder:"HOST:PORT" help:"Address of the NATS server; port 0 picks a free one. Without users in --nats-config, whoever reaches it can read and change every key (default: that of --nats-config, else 127.0.0.1:4222)."`
	NATSConfig string `group:"NATS" name:"nats-config" placeholder:"FILE" help:"A nats-server configuration, for users and the rest."`
	User       string `group:"NATS" placeholder:"NAME" help:"User of --nats-config that the nodes connect as."`
	Password   string `group:"NATS" placeholder:"SECRET" help:"That user's password. Prefer the environment variable: others can see flags."`

	Redis node.RESPConfig `group:"Redis protocol" embed:""`
	Log   node.LogConfig  `group:"Logging" embed:""`
}

// Run serves until ctx ends, or until one of the nodes fails.
func (s *serve) Run(ctx context.Context, hangups program.Hangups) error {
	cfg := embedded.Config{
		Nodes: s.Nodes, Node: s.adjust, Listen: s.Listen, NATSConfig: s.NATSConfig,
		StoreDir: s.StoreDir, Logger: s.Log.NewLogger(os.Stderr),
	}
	if s.NATSConfig == "" {
		cfg.Listen = cmp.Or(s.Listen, defaultListen)
	}
	grid, err := embedded.Start(ctx, cfg)
	switch {
	case program.Interrupted(ctx, err):
		return nil
	case err != nil && strings.Contains(err.Error(), syscall.EADDRINUSE.Error()): // The server reports it only as text.
		return fmt.Errorf("%w; choose another address with --listen, or run pushgrid-node on the NATS server that is there", err)
	case err != nil:
		return err
	}
	defer hangups.Handle(func() { _ = grid.Reload() })() // It logs its errors.
	var stores node.Size
	for _, n := range grid.Nodes() {
		stores += node.Size(n.Status().Memory.Limit)
	}
	if stores > 0 {
		program.TuneCollector(stores, s.StoreDir != "")
	}
	if err = printAddresses(os.Stdout, grid); err == nil {
		err = awaitFault(ctx, grid.Nodes())
	}
	return errors.Join(err, grid.Shutdown(context.WithoutCancel(ctx)))
}

func (s *serve) adjust(cfg *node.Config) {
	cfg.RESP, cfg.HTTP = "", "" // The usual ports, which stock clients try first.
	cfg.Bus = bus.Config{URL: cfg.Bus.URL, Grid: s.Grid, User: s.User, Password: s.Password}
	cfg.Grid, cfg.Redis, cfg.KeyEvents = s.Settings, s.Redis, s.KeyEvents
	cfg.MaxMemory, cfg.OnMemoryFreed = cmp.Or(s.MaxMemory, cfg.MaxMemory), program.ReturnFreedMemory()
}

func printAddresses(w io.Writer, grid *embedded.Grid) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "NATS\t%s\n", grid.URL())
	for _, n := range grid.Nodes() {
		fmt.Fprintf(table, "%s\tredis://%s\thttp://%s\n", n.Name(), n.RESPAddr(), n.HTTPAddr())
	}
	fmt.Fprintln(table, "Ready. Press Ctrl-C to stop.")
	return table.Flush()
}

// awaitFault returns the first fatal fault of a node, or nil when ctx ends. A node
// that an operator asks to leave has no fault.
func awaitFault(ctx context.Context, nodes []*node.Node) error {
	faults := make(chan error, len(nodes))
	for _, n := range nodes {
		go func() {
			<-n.Done()
			if err := n.Err(); err != nil && !errors.Is(err, node.ErrNotHandedOver) {
				faults <- fmt.Errorf("%s: %w", n.Name(), err)
			}
		}()
	}
	select {
	case err := <-faults:
		return err
	case <-ctx.Done():
		return nil
	}
}
