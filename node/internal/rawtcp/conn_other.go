//go:build !unix

package rawtcp

import (
	"net"
	"time"
)

// Conn is an ordinary TCP connection here.
type Conn struct{ *net.TCPConn }

// New wraps an open connection.
func New(tcp *net.TCPConn) (*Conn, error) { return &Conn{tcp}, nil }

// ReadNow reads what arrives within a moment, and leaves reads without a deadline.
func (c *Conn) ReadNow(p []byte) int {
	_ = c.SetReadDeadline(time.Now().Add(time.Millisecond))
	n, _ := c.Read(p) // the next read will meet the same error
	_ = c.SetReadDeadline(time.Time{})
	return n
}

// WriteNow leaves everything to an ordinary write.
func (*Conn) WriteNow(p []byte) (rest []byte) { return p }

// HungUp cannot tell without reading.
func (*Conn) HungUp() bool { return false }
