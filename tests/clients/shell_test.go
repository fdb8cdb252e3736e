package clients

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/tests/outside"
)

// shell is a program that reads Redis commands from its input, and prints the replies.
type shell struct {
	in  io.WriteCloser
	out *bufio.Reader
}

// startShell runs a program until the test ends. It must exit cleanly at the end of its
// input, having complained of nothing.
func startShell(t *testing.T, g *grid, program string, args ...string) shell {
	t.Helper()
	cmd := exec.CommandContext(g.ctx, outside.Program(t, program), args...)
	var complaints strings.Builder
	cmd.Stderr = &complaints
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = in.Close() // The test may have closed it.
		assert.NoError(t, cmd.Wait())
		assert.Empty(t, complaints.String())
	})
	return shell{in, bufio.NewReader(out)}
}

func (s shell) send(words ...string) error {
	_, err := fmt.Fprintf(s.in, "%s\n", strings.Join(words, " "))
	return err
}

func (s shell) ask(words ...string) (string, error) {
	if err := s.send(words...); err != nil {
		return "", err
	}
	for {
		line, err := s.out.ReadString('\n')
		if err != nil || !strings.HasPrefix(line, "-> Redirected") {
			return strings.TrimSuffix(line, "\n"), err
		}
	}
}

func (s shell) store() store {
	return store{
		put: func(key, value string) error {
			reply, err := s.ask("SET", key, value)
			return expect(key, "OK", reply, err)
		},
		get: func(key string) (string, error) { return s.ask("GET", key) },
	}
}
