package rig

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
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
	chunkSize = 64 << 10
	// A direction of a connection holds at most window bytes, in at most
	// chunksInFlight reads, before the sender has to wait.
	window         = 4 << 20
	chunksInFlight = 4096
	// Connections take turns on a limited link, each for about this long.
	turn = 2 * time.Millisecond
)

// Shape is the quality of one direction of a link.
type Shape struct {
	Delay time.Duration
	// BytesPerSecond, unless 0, is shared by all the link's connections.
	BytesPerSecond int
}

// Mbit is a megabit, in bytes.
const Mbit = 1_000_000 / 8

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
	blackholed Direction
	// dropped, unless empty, is in the first words of the clients that get no connection.
	dropped string
	shapes  [Both]Shape
	// busyUntil is when each direction will have carried what it has been given.
	busyUntil [Both]time.Time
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

// Shape gives one direction of the link, or both, a delay and a rate.
func (p *Proxy) Shape(direction Direction, shape Shape) {
	p.change(func(f *faults) {
		for _, d := range []Direction{ToServer, ToClient} {
			if direction&d != 0 {
				f.shapes[d], f.busyUntil[d] = shape, time.Time{}
			}
		}
	})
}

// Slow gives both directions the same Shape.
func (p *Proxy) Slow(delay time.Duration, bytesPerSecond int) {
	p.Shape(Both, Shape{delay, bytesPerSecond})
}

// Drop aborts the connections, present and future, on which the client's first words
// include text. A NATS client's include its name.
func (p *Proxy) Drop(text string) {
	p.change(func(f *faults) { f.dropped = text })
}

// Heal ends Blackhole, Shape and Drop.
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
	session, end := context.WithCancel(session)
	defer end()
	defer endWith(session, client)()
	if !p.awaitPassage(session, ToServer, time.Time{}) {
		return
	}
	// A dial that the session cancelled would close its connection without a reset.
	server, err := new(net.Dialer).DialContext(p.lifetime, "tcp", target)
	if err != nil {
		p.awaitPassage(session, ToClient, time.Time{})
		return
	}
	defer endWith(session, server)()

	var directions sync.WaitGroup
	directions.Go(func() {
		p.forward(session, ToServer, client, server, func(words string) { p.dropIfNamed(session, words, end) })
	})
	directions.Go(func() { p.forward(session, ToClient, server, client, nil) })
	directions.Wait()
}

// dropIfNamed calls end as soon as Drop names a connection.
func (p *Proxy) dropIfNamed(session context.Context, firstWords string, end func()) {
	f, changed := p.present()
	if f.dropped != "" && strings.Contains(firstWords, f.dropped) {
		end()
		return
	}
	p.running.Go(func() {
		if pause(session, nil, changed); session.Err() == nil {
			p.dropIfNamed(session, firstWords, end)
		}
	})
}

// endWith aborts a connection when the session ends, and returns a function that closes it.
func endWith(session context.Context, conn net.Conn) func() {
	stop := context.AfterFunc(session, func() { abort(conn) })
	return func() {
		if stop(); session.Err() != nil {
			abort(conn)
		}
		_ = conn.Close()
	}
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
// Reading runs ahead of writing, so that delay does not limit throughput.
func (p *Proxy) forward(session context.Context, direction Direction, from, to net.Conn, first func(words string)) {
	chunks, inFlight := make(chan chunk, chunksInFlight), semaphore.NewWeighted(window)
	p.running.Go(func() {
		defer close(chunks)
		buffer := make([]byte, chunkSize)
		for {
			n, err := from.Read(buffer[:p.readSize(direction)])
			if err != nil || inFlight.Acquire(session, int64(n)) != nil {
				return
			}
			if first != nil {
				first(string(buffer[:n]))
				first = nil
			}
			sent, changed := p.transmit(direction, n)
			chunks <- chunk{bytes.Clone(buffer[:n]), sent}
			// Staying a turn ahead keeps the link busy, though timers fire late.
			if ahead := time.Until(sent); ahead > 2*turn {
				pause(session, time.After(ahead-turn), changed)
			}
		}
	})

	for c := range chunks {
		if p.awaitPassage(session, direction, c.sent) {
			// If the receiver has gone, the other direction tells the sender.
			_, _ = to.Write(c.data)
		}
		inFlight.Release(int64(len(c.data)))
	}
	if p.awaitPassage(session, direction, time.Now()) {
		_ = to.(*net.TCPConn).CloseWrite()
	}
}

// readSize is what the link carries in a turn.
func (p *Proxy) readSize(direction Direction) int {
	const packet = 1500
	if f, _ := p.present(); f.shapes[direction].BytesPerSecond > 0 {
		return min(max(f.shapes[direction].BytesPerSecond/int(time.Second/turn), packet), chunkSize)
	}
	return chunkSize
}

// transmit returns when so many bytes will have left, after those given earlier.
func (p *Proxy) transmit(direction Direction, size int) (sent time.Time, changed <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	sent = time.Now()
	if rate, busy := p.faults.shapes[direction].BytesPerSecond, &p.faults.busyUntil[direction]; rate > 0 {
		if busy.After(sent) {
			sent = *busy
		}
		sent = sent.Add(time.Duration(size) * time.Second / time.Duration(rate))
		*busy = sent
	}
	return sent, p.changed
}

func (p *Proxy) present() (faults, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.faults, p.changed
}

// awaitPassage waits until what was sent at the given time may arrive. It
// returns false if the session ends first.
func (p *Proxy) awaitPassage(session context.Context, direction Direction, sent time.Time) bool {
	for {
		// The faults are read first, so that a Heal just after a Reset lets nothing through.
		f, changed := p.present()
		if session.Err() != nil {
			return false
		}
		var due <-chan time.Time
		if shape := f.shapes[direction]; f.blackholed&direction == 0 {
			remaining := time.Until(sent.Add(shape.Delay))
			if shape == (Shape{}) || remaining <= 0 {
				return true
			}
			due = time.After(remaining)
		}
		pause(session, due, changed)
	}
}

// pause waits until something is due, the faults change or the session ends.
func pause(session context.Context, due <-chan time.Time, changed <-chan struct{}) {
	select {
	case <-due:
	case <-changed:
	case <-session.Done():
	}
}
