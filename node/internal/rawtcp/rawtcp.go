// Package rawtcp reads and writes TCP connections without telling Go's scheduler.
//
// The scheduler treats every system call as one that may block: it wakes its monitor
// thread, which may pass the processor to yet another. A socket never blocks, and for a
// node that handles a few small messages each time it wakes, that is a tenth of its work.
package rawtcp

import (
	"net"
	"time"
)

// Dialer makes Conns. It is a nats.CustomDialer.
type Dialer struct{ Timeout time.Duration }

// Dial connects to a TCP address.
func (d Dialer) Dial(network, address string) (net.Conn, error) {
	conn, err := net.DialTimeout(network, address, d.Timeout)
	if tcp, ok := conn.(*net.TCPConn); ok {
		return New(tcp)
	}
	return conn, err
}
