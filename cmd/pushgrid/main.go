// Command pushgrid is the command line for a grid's users, operators and observers.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/pushgrid/pushgrid/cmd/pushgrid/internal/cli"
	"github.com/pushgrid/pushgrid/node/version"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once
	os.Exit(cli.Run(ctx, version.String(), os.Args[1:], cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
