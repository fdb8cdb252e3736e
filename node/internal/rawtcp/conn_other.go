//go:build !unix

package rawtcp

import "net"

// Conn is an ordinary TCP connection here.
type Conn struct{ *net.TCPConn }

// New wraps an open connection.
func New(tcp *net.TCPConn) (*Conn, error) { return &Conn{tcp}, nil }

// WriteNow leaves everything to an ordinary write.
func (*Conn) WriteNow(p []byte) (rest []byte) { return p }
