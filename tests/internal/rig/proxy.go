package rig

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"sync"
	"time"
)

// Direction selects the traffic that a fault affects.
type Direction uint8

// The directions of a proxied connection.
const (
	ToServer Direction = 1 << iota
	ToClient
	Both = ToServer | ToClient
)

const (
	chunkSize = 32 << 10
	// chunksInFlight bounds what a link holds before the sender has to wait.
	chunksInFlight = 64
)

// Proxy is a breakable link from one client to its servers, with a loopback
// listener for each. Its methods are safe for concurrent use.
type Proxy struct {
	listeners []net.Listener
	close     context.CancelFunc
	running   sync.WaitGroup

	mu      sync.Mutex
	faults  faults
	changed chan struct{} // closed and replaced when faults change
	// Connections last until their session ends, which Reset brings about.
	session    context.Context
	endSession context.CancelFunc
	lifetime   context.Context
}

type faults struct {
	blackholed     Direction
	latency        time.Duration
	bytesPerSecond int
}

// NewProxy starts forwarding to each HOST:PORT.
func NewProxy(targets ...string) (*Proxy, error) {
	p := &Proxy{changed: make(chan struct{})}
	p.lifetime, p.close = context.WithCancel(context.Background())
	p.session, p.endSession = context.WithCancel(p.lifetime)
	for _, target := range targets {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			p.Close()
			return nil, fmt.Errorf("proxy for %s: %w", target, err)
		}
		p.listeners = append(p.listeners, listener)
		p.running.Go(func() { p.serve(listener, target) })
	}
	return p, nil
}

// Addrs returns the HOST:PORT that stands for each target.
func (p *Proxy) Addrs() []string {
	addrs := make([]string, len(p.listeners))
	for i, listener := range p.listeners {
		addrs[i] = listener.Addr().String()
	}
	return addrs
}

// Blackhole lets nothing pass in a direction, not even a close, on present and
// future connections. As with TCP on a real link, what was sent meanwhile arrives
// after Heal. To lose it, Reset first.
func (p *Proxy) Blackhole(direction Direction) {
	p.change(func(f *faults) { f.blackholed |= direction })
}

// Slow delays traffic by latency each way, and limits each direction of each
// connection to bytesPerSecond, unless that is 0.
func (p *Proxy) Slow(latency time.Duration, bytesPerSecond int) {
	p.change(func(f *faults) { f.latency, f.bytesPerSecond = latency, bytesPerSecond })
}

// Heal ends Blackhole and Slow.
func (p *Proxy) Heal() {
	p.change(func(f *faults) { *f = faults{} })
}

// Reset aborts the present connections at both ends. New ones are accepted.
func (p *Proxy) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endSession()
	p.session, p.endSession = context.WithCancel(p.lifetime)
}

// Close aborts all connections and stops listening.
func (p *Proxy) Close() {
	p.close()
	for _, listener := range p.listeners {
		_ = listener.Close()
	}
	p.running.Wait()
}

func (p *Proxy) change(edit func(*faults)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit(&p.faults)
	close(p.changed)
	p.changed = make(chan struct{})
}

func (p *Proxy) serve(listener net.Listener, target string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		p.mu.Lock()
		session := p.session
		p.mu.Unlock()
		p.running.Go(func() { p.relay(session, client, target) })
	}
}

func (p *Proxy) relay(session context.Context, client net.Conn, target string) {
	defer client.Close()
	defer context.AfterFunc(session, func() { abort(client) })()
	if !p.awaitPassage(session, ToServer, time.Time{}) {
		return
	}
	server, err := new(net.Dialer).DialContext(session, "tcp", target)
	if err != nil {
		p.awaitPassage(session, ToClient, time.Time{})
		return
	}
	defer server.Close()
	defer context.AfterFunc(session, func() { abort(server) })()

	var directions sync.WaitGroup
	directions.Go(func() { p.forward(session, ToServer, client, server) })
	directions.Go(func() { p.forward(session, ToClient, server, client) })
	directions.Wait()
}

// abort closes a connection with a reset.
func abort(conn net.Conn) {
	_ = conn.(*net.TCPConn).SetLinger(0)
	_ = conn.Close()
}

// chunk is data in transit.
type chunk struct {
	data []byte
	sent time.Time
}

// forward carries one direction until its source ends, and then passes that on.
// Reading runs ahead of writing, so that latency does not limit throughput.
func (p *Proxy) forward(session context.Context, direction Direction, from, to net.Conn) {
	chunks := make(chan chunk, chunksInFlight)
	p.running.Go(func() {
		defer close(chunks)
		buffer := make([]byte, chunkSize)
		for {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			chunks <- chunk{bytes.Clone(buffer[:n]), time.Now()}
		}
	})

	var wireFree time.Time
	for c := range chunks {
		if f, _ := p.present(); f.bytesPerSecond > 0 {
			if wireFree.Before(c.sent) {
				wireFree = c.sent
			}
			wireFree = wireFree.Add(time.Duration(len(c.data)) * time.Second / time.Duration(f.bytesPerSecond))
			c.sent = wireFree
		}
		if p.awaitPassage(session, direction, c.sent) {
			// If the receiver has gone, the other direction tells the sender.
			_, _ = to.Write(c.data)
		}
	}
	if p.awaitPassage(session, direction, time.Now()) {
		_ = to.(*net.TCPConn).CloseWrite()
	}
}

func (p *Proxy) present() (faults, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.faults, p.changed
}

// awaitPassage waits until what was sent at the given time may arrive. It
// returns false if the session ends first.
func (p *Proxy) awaitPassage(session context.Context, direction Direction, sent time.Time) bool {
	for session.Err() == nil {
		f, changed := p.present()
		var due <-chan time.Time
		if f.blackholed&direction == 0 {
			remaining := time.Until(sent.Add(f.latency))
			if slowed := f.latency > 0 || f.bytesPerSecond > 0; !slowed || remaining <= 0 {
				return true
			}
			due = time.After(remaining)
		}
		select {
		case <-due:
		case <-changed:
		case <-session.Done():
		}
	}
	return false
}
