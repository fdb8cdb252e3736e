// Package program holds what a program that hosts nodes does to its own process:
// it reads flags, heeds signals, and tunes the garbage collector. Package node does
// none of these, since the process may be someone else's.
package program

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/pushgrid/pushgrid/node/version"
)

// Flags are those that every program has.
type Flags struct {
	Version kong.VersionFlag `env:"-" help:"Print the version and exit."`
}

// Main parses the command line and PUSHGRID_* variables into cli, and calls the Run
// method of the chosen command. Run may take a context.Context, which ends at the
// first SIGINT or SIGTERM; at the second the process exits. If Run fails, so does
// the process. SIGHUP never ends it: Run may take [Hangups] to act on that.
func Main[CLI any](name, description string, cli *CLI) {
	ctx, hangups := untilSignal(name), make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	command := kong.Parse(cli,
		kong.Name(name), kong.Description(description), kong.DefaultEnvars("PUSHGRID"),
		kong.Vars{"version": name + " " + version.String()},
		kong.ConfigureHelp(kong.HelpOptions{WrapUpperBound: 120}),
		kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(Hangups(hangups)))
	// Go ends a process whose log is a broken pipe, and Ctrl-C ends the pipe's reader
	// just when the node has its handover to do.
	signal.Ignore(syscall.SIGPIPE)
	command.FatalIfErrorf(command.Run())
}

// Hangups delivers SIGHUP. One that comes while nobody listens is kept.
type Hangups <-chan os.Signal

// Handle calls reload at each SIGHUP, until stop is called.
func (h Hangups) Handle(reload func()) (stop func()) {
	done := make(chan struct{})
	go func() {
		for {
			select {
			case <-h:
				reload()
			case <-done:
				return
			}
		}
	}()
	return func() { done <- struct{}{} }
}

// Interrupted reports whether err only says that a signal ended ctx.
func Interrupted(ctx context.Context, err error) bool {
	return ctx.Err() != nil && errors.Is(err, context.Canceled)
}

func untilSignal(name string) context.Context {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-signals
		cancel()
		second := <-signals
		fmt.Fprintf(os.Stderr, "%s: second signal: exiting at once\n", name)
		os.Exit(128 + int(second.(syscall.Signal)))
	}()
	return ctx
}
