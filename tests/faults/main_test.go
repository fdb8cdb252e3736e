package faults

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

// storiesAtOnce replaces the default of one for each core: a story mostly waits.
const storiesAtOnce = "6"

func TestMain(m *testing.M) {
	redis.SetLogger(quiet{})
	if err := prepare(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

// prepare builds the programs, so that no story's time is spent on that.
func prepare() error {
	for _, program := range []rig.Program{rig.NATSProgram, rig.NodeProgram, rig.CLIProgram, rig.FirstRelease.Node, rig.FirstRelease.CLI} {
		if _, err := program(); err != nil && !errors.Is(err, rig.ErrNoHistory) {
			return err
		}
	}
	return flag.Set("test.parallel", storiesAtOnce) // The command line is parsed later, and wins.
}

// quiet keeps go-redis from reporting each dial of a node that was killed.
type quiet struct{}

func (quiet) Printf(context.Context, string, ...any) {}
