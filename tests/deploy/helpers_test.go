package deploy

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

const (
	checkout = "../.."
	// patience is only reached by a test that fails.
	patience = 2 * time.Minute
)

func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// shipped returns a file from deploy/.
func shipped(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join(checkout, "deploy", name))
	require.NoError(t, err)
	return string(text)
}

func writeFile(t *testing.T, path string, data []byte) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

func startNATS(t *testing.T, config rig.NATSConfig) *rig.NATS {
	_, err := rig.NATSProgram() // Building is not to use up the patience.
	require.NoError(t, err)
	servers, err := rig.StartNATS(bounded(t), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, servers.Close()) })
	return servers
}

// startNodes returns once the named nodes have settled.
func startNodes(t *testing.T, config rig.GridConfig, names ...string) []*rig.Node {
	grid, err := rig.NewGrid(config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, grid.Close()) })
	nodes := make([]*rig.Node, len(names))
	for i, name := range names {
		nodes[i], err = grid.StartNode(name)
		require.NoError(t, err)
	}
	require.NoError(t, grid.WaitSettled(bounded(t), nodes...))
	return nodes
}

// command prepares a program that sees env, and none of the developer's own
// settings for Pushgrid or NATS.
func command(ctx context.Context, env []string, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "PUSHGRID_") || strings.HasPrefix(setting, "NATS_")
	}), env...)
	return cmd
}

// run runs one of the rig's programs, and returns its exit code and all that it wrote.
func run(t *testing.T, env []string, program rig.Program, args ...string) (int, string) {
	t.Helper()
	path, err := program()
	require.NoError(t, err)
	ctx := bounded(t)
	cmd := command(ctx, env, path, args...)
	out, err := cmd.CombinedOutput()
	require.NotNil(t, cmd.ProcessState, err)
	require.NoError(t, ctx.Err(), "%s", out)
	return cmd.ProcessState.ExitCode(), string(out)
}

// pushgrid runs the command line, which must succeed.
func pushgrid(t *testing.T, env []string, args ...string) string {
	t.Helper()
	code, out := run(t, env, rig.CLIProgram, args...)
	require.Zero(t, code, "pushgrid %s: %s", strings.Join(args, " "), out)
	return out
}
