//go:build unix

package rawtcp

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// largestCall bounds one system call, since the collector cannot interrupt it.
const largestCall = 256 << 10

// Conn is a TCP connection for one reader and one writer at a time.
type Conn struct {
	*net.TCPConn
	raw     syscall.RawConn
	in, out transfer
}

// transfer is a read or a write under way. It is kept so that none allocates.
type transfer struct {
	rest    []byte
	err     error
	waits   bool
	attempt func(fd uintptr) (done bool)
}

// New wraps an open connection.
func New(tcp *net.TCPConn) (*Conn, error) {
	raw, err := tcp.SyscallConn()
	c := &Conn{TCPConn: tcp, raw: raw}
	c.in.attempt = func(fd uintptr) bool { return c.in.step(fd, read) || !c.in.waits }
	c.out.attempt = func(fd uintptr) bool {
		for len(c.out.rest) > 0 && c.out.err == nil {
			if !c.out.step(fd, write) {
				return !c.out.waits
			}
		}
		return true
	}
	return c, err
}

// step makes one system call, and reports false if the socket is not ready for it.
func (t *transfer) step(fd uintptr, call func(fd int, p []byte) (int, error)) (ready bool) {
	switch n, err := call(int(fd), t.rest[:min(len(t.rest), largestCall)]); {
	case errors.Is(err, syscall.EINTR):
		return t.step(fd, call)
	case errors.Is(err, syscall.EAGAIN):
		return false
	case err != nil:
		t.err = os.NewSyscallError("tcp", err)
	case n == 0:
		t.err = io.EOF
	default:
		t.rest = t.rest[n:]
	}
	return true
}

// end returns the outcome of a transfer of p, for which the poller returned err.
func (t *transfer) end(p []byte, err error) (int, error) {
	n := len(p) - len(t.rest)
	if err == nil {
		err = t.err
	}
	t.rest, t.err = nil, nil
	return n, err
}

func (c *Conn) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	c.in.rest, c.in.waits = p, true
	return c.in.end(p, c.raw.Read(c.in.attempt))
}

// ReadNow reads what has arrived, if anything has, into a p that is not empty.
func (c *Conn) ReadNow(p []byte) int {
	c.in.rest, c.in.waits = p, false
	n, _ := c.in.end(p, c.raw.Read(c.in.attempt)) // the next read will meet the same error
	return n
}

func (c *Conn) Write(p []byte) (int, error) {
	c.out.rest, c.out.waits = p, true
	return c.out.end(p, c.raw.Write(c.out.attempt))
}

// WriteNow writes what fits in the kernel's buffer, and returns the rest.
func (c *Conn) WriteNow(p []byte) (rest []byte) {
	c.out.rest, c.out.waits = p, false
	n, _ := c.out.end(p, c.raw.Write(c.out.attempt)) // writing the rest will meet the same error
	return p[n:]
}

// HungUp reports whether the peer has sent all that it ever will, even if some is yet to be read.
// Any goroutine may call it.
func (c *Conn) HungUp() bool {
	polled := []unix.PollFd{{Events: pollAsked}}
	closed := c.raw.Control(func(fd uintptr) {
		polled[0].Fd = int32(fd)
		for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
			_, err = unix.Poll(polled, 0)
		}
	})
	return closed != nil || polled[0].Revents&(pollEnded|unix.POLLHUP|unix.POLLERR) != 0
}
