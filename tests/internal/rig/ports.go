package rig

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// Ports come from below the range that Linux and macOS give to outgoing
// connections, one of which could otherwise take the port of a restarting server.
const (
	firstPort    = 12000
	portCount    = 20000
	portAttempts = 200
)

// Ports reserves loopback TCP ports for children to listen on. The zero value is
// ready, and it is safe for concurrent use.
//
// A reservation is a UDP socket on the same number. It leaves the TCP port free,
// keeps the rigs of other test binaries away, and cannot outlive this process.
type Ports struct {
	mu   sync.Mutex
	held []net.PacketConn
}

// Reserve returns a free HOST:PORT, which stays reserved until Close.
func (p *Ports) Reserve() (addr string, err error) {
	for range portAttempts {
		addr = fmt.Sprintf("127.0.0.1:%d", firstPort+rand.N(portCount))
		if err = p.hold(addr); err == nil {
			return addr, nil
		}
	}
	return "", fmt.Errorf("find a free port: %w", err)
}

func (p *Ports) reserveAll(addrs ...*string) (err error) {
	for _, addr := range addrs {
		if *addr, err = p.Reserve(); err != nil {
			return err
		}
	}
	return nil
}

func (p *Ports) hold(addr string) error {
	reservation, err := net.ListenPacket("udp", addr)
	if err != nil {
		return err
	}
	if err := tryListening(addr); err != nil {
		return errors.Join(err, reservation.Close())
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held = append(p.held, reservation)
	return nil
}

// Close gives up every reservation.
func (p *Ports) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, reservation := range p.held {
		_ = reservation.Close()
	}
	p.held = nil
}

// forking keeps Start and tryListening apart. A child forked during a trial
// would hold the port until it executes its program.
var forking sync.RWMutex

func tryListening(addr string) error {
	forking.RLock()
	defer forking.RUnlock()
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	return listener.Close()
}
