package load

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/pushgrid/pushgrid/tests/resptest"
)

// Probe times small writes to one server, one after another. It passes over those that
// fail, so the server may start after it and stop before it.
type Probe struct {
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	seconds []float64
}

// StartProbe writes until Stop.
func StartProbe(ctx context.Context, addr string) *Probe {
	const keys, rest = 64, time.Millisecond
	p := new(Probe)
	ctx, p.cancel = context.WithCancel(ctx)
	p.running.Go(func() {
		client := resptest.Client{Addr: addr}
		defer client.Close()
		for i := 0; ctx.Err() == nil; i++ {
			connected, began := client.Socket != nil, time.Now()
			// The first write on a connection would time the server's start.
			if reply, err := client.Ask(ctx, "SET", "probe:"+strconv.Itoa(i%keys), "x"); err == nil && reply.Err() == nil && connected {
				p.mu.Lock()
				p.seconds = append(p.seconds, time.Since(began).Seconds())
				p.mu.Unlock()
			}
			time.Sleep(rest)
		}
	})
	return p
}

// Take returns the seconds that each write has taken since the last Take.
func (p *Probe) Take() (seconds []float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	seconds, p.seconds = p.seconds, nil
	return seconds
}

// Stop waits for the last write.
func (p *Probe) Stop() {
	p.cancel()
	p.running.Wait()
}
