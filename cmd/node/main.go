// Command pushgrid-node runs one node of a grid, on any NATS system with JetStream.
package main

import (
	"context"
	"errors"
	"os"

	"github.com/pushgrid/pushgrid/node"
	"github.com/pushgrid/pushgrid/node/program"
)

const description = `Run one node of a Pushgrid grid, on a NATS server or cluster with JetStream.

Start it as often as you want nodes: the first creates the grid, and the rest join it and are pushed their share.

On SIGTERM or Ctrl-C the node hands its segments over, finishes the requests in flight and exits.
A second signal exits at once, which the grid treats as a crash.
On SIGHUP it reads its certificates and credentials files again, and goes on.`

type command struct {
	program.Flags
	node.Config
}

func main() { program.Main("pushgrid-node", description, &command{}) }

// Run serves until ctx ends, an operator asks the node to leave, or the node fails.
func (c *command) Run(ctx context.Context, hangups program.Hangups) (err error) {
	if c.MaxMemory == 0 {
		if c.MaxMemory, err = node.DefaultMaxMemory(); err != nil {
			return err
		}
	}
	c.OnPush = program.TuneCollector(c.MaxMemory, c.StoreDir != "")
	c.Logger, c.OnMemoryFreed = c.Log.NewLogger(os.Stderr), program.ReturnFreedMemory()

	n, err := node.Start(ctx, c.Config)
	if program.Interrupted(ctx, err) {
		c.Logger.Info("interrupted while starting")
		return nil
	} else if err != nil {
		return err
	}
	defer hangups.Handle(func() { _ = n.Reload() })() // It logs its error.
	select {
	case <-n.Done():
	case <-ctx.Done():
	}
	// --leave-timeout bounds the handover, for as long as it makes no progress.
	if err := n.Stop(context.WithoutCancel(ctx)); !errors.Is(err, node.ErrNotHandedOver) {
		return err
	}
	return nil // The node has logged what it left behind.
}
