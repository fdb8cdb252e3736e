// Command pushgrid-embedded runs a NATS server and the nodes of a grid in one process.
package main

import (
	"context"
	"errors"
	"os"

	"github.com/pushgrid/pushgrid/cmd/embedded-nats/internal/demo"
	"github.com/pushgrid/pushgrid/node/program"
)

const description = `Run a whole Pushgrid grid, a NATS server and its nodes, in one process.

  pushgrid-embedded                    three nodes, on the usual ports
  pushgrid-embedded --nodes 0          the NATS server alone
  pushgrid-embedded --listen HOST:PORT --store-dir DIR
  pushgrid-embedded serve --help       every flag

More nodes can join it with pushgrid-node. All that is here ends with the process, so use pushgrid-node and a NATS cluster for a grid that must survive a failure.`

type commands struct {
	program.Flags
	Serve serve   `cmd:"" default:"withargs" help:"Serve until interrupted. This is the default command."`
	Demo  runDemo `cmd:"" help:"Watch nodes join, leave and crash under load, then check every key."`
}

type runDemo struct{ demo.Config }

// Run fails unless the demonstration reaches its end and passes.
func (d *runDemo) Run(ctx context.Context) error {
	err := demo.Run(ctx, d.Config, os.Stdout)
	if err != nil && ctx.Err() != nil {
		return errors.New("interrupted before the verdict")
	}
	return err
}

func main() { program.Main("pushgrid-embedded", description, &commands{}) }
