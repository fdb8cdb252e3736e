//go:build unix

package rawtcp

import (
	"bytes"
	"crypto/rand"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// more is more than the kernel buffers.
const more = 32 << 20

func pair(t *testing.T) (near, far *Conn) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer listener.Close()
	dialled, err := Dialer{}.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	accepted, err := listener.AcceptTCP()
	require.NoError(t, err)
	far, err = New(accepted)
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = dialled.Close(), far.Close() })
	return dialled.(*Conn), far
}

func TestAllBytesArriveAndThenTheEnd(t *testing.T) {
	near, far := pair(t)
	sent := make([]byte, more)
	rand.Read(sent)
	rest := near.WriteNow(sent)
	require.NotEmpty(t, rest)
	require.Less(t, len(rest), len(sent))
	go func() {
		n, err := near.Write(rest)
		assert.NoError(t, err)
		assert.Len(t, rest, n)
		assert.NoError(t, near.CloseWrite())
	}()
	received, err := io.ReadAll(far)
	require.NoError(t, err)
	require.True(t, bytes.Equal(sent, received))
}

func TestDeadlinesAndCloseEndAWait(t *testing.T) {
	near, far := pair(t)
	require.NoError(t, near.SetDeadline(time.Now().Add(10*time.Millisecond)))
	n, err := near.Write(make([]byte, more))
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	require.Less(t, n, more)
	_, err = near.Read(make([]byte, 1))
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)

	require.NoError(t, near.SetDeadline(time.Time{}))
	require.NoError(t, near.CloseWrite())
	arrived, err := io.Copy(io.Discard, struct{ io.Reader }{far})
	require.NoError(t, err)
	require.EqualValues(t, n, arrived, "the count of a write that was cut short")

	go near.Close()
	_, err = near.Read(make([]byte, 1))
	require.ErrorIs(t, err, net.ErrClosed)
}

func TestAResetIsAnError(t *testing.T) {
	near, far := pair(t)
	require.NoError(t, far.SetLinger(0))
	require.NoError(t, far.Close())
	_, err := near.Write(make([]byte, more))
	require.Error(t, err)
}
