package rig

import (
	"context"
	"errors"
	"net"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/tests/outside"
)

func TestAFrozenProcessActsOnlyAfterThawing(t *testing.T) {
	p, err := Start("shell", exec.Command("sh", "-c", `trap 'exit 3' TERM; echo up >&2; while :; do sleep 0.01; done`))
	require.NoError(t, err)
	t.Cleanup(p.Kill)
	require.Eventually(t, func() bool { return strings.Contains(p.Logs(), "up") }, time.Minute, time.Millisecond)
	if runtime.GOOS == "linux" {
		usage, err := p.Usage()
		require.NoError(t, err)
		require.Positive(t, usage.RSS)
		require.GreaterOrEqual(t, usage.PeakRSS, usage.RSS)
	}

	require.NoError(t, p.Freeze())
	require.NoError(t, p.Signal(syscall.SIGTERM))
	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = p.Wait(brief)
	require.ErrorIs(t, err, context.DeadlineExceeded)

	require.NoError(t, p.Thaw())
	code, err := p.Wait(patient(t))
	require.NoError(t, err)
	require.Equal(t, 3, code)
}

func TestAReservedPortIsFreeForItsOwnerOnly(t *testing.T) {
	var mine, theirs Ports
	defer theirs.Close()
	addr, err := mine.Reserve()
	require.NoError(t, err)
	require.Error(t, theirs.hold(addr))

	listener, err := net.Listen("tcp", addr)
	require.NoError(t, err)
	defer listener.Close()
	mine.Close()
	require.Error(t, theirs.hold(addr), "the port has a listener")
}

func TestValkeyAnswers(t *testing.T) {
	valkey, err := StartValkey(patient(t), "--cluster-enabled", "yes")
	if errors.Is(err, ErrNoValkey) {
		outside.Missing(t, err)
	}
	require.NoError(t, err)
	defer valkey.Close()
	conn, err := net.Dial("tcp", valkey.Addr)
	require.NoError(t, err)
	defer conn.Close()
	say(t, conn, "PING\r\n")
	hear(t, conn, "+PONG\r\n")
}
