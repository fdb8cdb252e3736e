package rig

import (
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// proxiedPair returns both ends of a connection through a new proxy.
func proxiedPair(t *testing.T) (proxy *Proxy, client, server net.Conn) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	proxy, err = NewProxy(listener.Addr().String())
	require.NoError(t, err)
	t.Cleanup(proxy.Close)
	client, err = net.Dial("tcp", proxy.Addrs()[0])
	require.NoError(t, err)
	server, err = listener.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = client.Close(), server.Close() })
	return proxy, client, server
}

func say(t *testing.T, conn net.Conn, text string) {
	t.Helper()
	_, err := io.WriteString(conn, text)
	require.NoError(t, err)
}

func hear(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	got := make([]byte, len(want))
	require.NoError(t, conn.SetReadDeadline(time.Now().Add(time.Minute)))
	_, err := io.ReadFull(conn, got)
	require.NoError(t, err)
	require.Equal(t, want, string(got))
}

func readError(conn net.Conn, patience time.Duration) error {
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	_, err := conn.Read(make([]byte, 1))
	return err
}

func TestABlackholeHoldsOneDirectionUntilHealed(t *testing.T) {
	proxy, client, server := proxiedPair(t)
	proxy.Blackhole(ToServer)
	say(t, client, "held")
	say(t, server, "passes")
	hear(t, client, "passes")
	require.NoError(t, client.Close())
	require.ErrorIs(t, readError(server, 50*time.Millisecond), os.ErrDeadlineExceeded)

	proxy.Heal()
	hear(t, server, "held")
	require.ErrorIs(t, readError(server, time.Minute), io.EOF)
}

func TestResetLosesWhatWasHeld(t *testing.T) {
	proxy, client, server := proxiedPair(t)
	proxy.Blackhole(Both)
	say(t, client, "lost")
	proxy.Reset()
	proxy.Heal()
	require.ErrorIs(t, readError(server, time.Minute), syscall.ECONNRESET)
	require.ErrorIs(t, readError(client, time.Minute), syscall.ECONNRESET)
}

func TestASlowLinkAddsLatencyAndTransferTime(t *testing.T) {
	proxy, client, server := proxiedPair(t)
	proxy.Slow(30*time.Millisecond, 100)
	began := time.Now()
	say(t, client, "12345")
	hear(t, server, "12345")
	require.GreaterOrEqual(t, time.Since(began), 80*time.Millisecond)

	proxy.Slow(time.Hour, 1)
	say(t, client, "healing releases this")
	proxy.Heal()
	hear(t, server, "healing releases this")
}

func TestAShapeAffectsOnlyItsDirection(t *testing.T) {
	proxy, client, server := proxiedPair(t)
	proxy.Shape(ToServer, Shape{Delay: time.Hour, BytesPerSecond: 1})
	say(t, client, "late")
	say(t, server, "prompt")
	hear(t, client, "prompt")
	require.ErrorIs(t, readError(server, 50*time.Millisecond), os.ErrDeadlineExceeded)
}

func TestALongFastLinkKeepsToItsRate(t *testing.T) {
	const size, rate = 25_000_000, 1000 * Mbit
	proxy, client, server := proxiedPair(t)
	proxy.Slow(10*time.Millisecond, rate)
	began := time.Now()
	go func() { _, _ = client.Write(make([]byte, size)) }()
	_, err := io.CopyN(io.Discard, server, size)
	require.NoError(t, err)
	took := time.Since(began)
	t.Logf("%.0f Mbit/s", size/Mbit/took.Seconds())
	require.GreaterOrEqual(t, took, size*time.Second/rate)
}
