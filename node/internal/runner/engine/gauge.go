package engine

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/node/internal/protocol/fitness"
	"github.com/pushgrid/pushgrid/node/internal/runner/clock"
)

const (
	measurePause = fitness.Period / 2
	pingTimeout  = 10 * time.Second
	// burstTimeout bounds a measurement of the link's capacity.
	burstTimeout = 5 * time.Second
)

// gauge measures the node's own speed. It does so outside the machine's lock, so that
// a node with much to do does not look like a slow one. Each figure that needs a
// connection's lock has a goroutine, since a blocked write holds that for seconds.
type gauge struct {
	pulse, data pinger
	// traffic is the bytes a second on the data connection, in its busier direction.
	traffic atomic.Int64

	// The rest belongs to the ticker. read and cpu are as of the last reading.
	stalls fitness.Stalls
	read   time.Time
	cpu    time.Duration
}

// pinger times round trips on a connection.
type pinger struct {
	// took is that of the last ping, or 0 if it failed. sent is nil unless one is under way.
	took atomic.Int64
	sent atomic.Pointer[time.Time]
}

func (p *pinger) ping(nc *nats.Conn) {
	sent, took := time.Now(), time.Duration(0)
	p.sent.Store(&sent)
	if nc.IsConnected() && nc.FlushTimeout(pingTimeout) == nil {
		took = time.Since(sent)
	}
	p.took.Store(int64(took))
	p.sent.Store(nil)
}

func (p *pinger) last() time.Duration { return time.Duration(p.took.Load()) }

// atLeast also counts the wait of a ping that is under way.
func (p *pinger) atLeast() time.Duration {
	if sent := p.sent.Load(); sent != nil {
		return max(p.last(), time.Since(*sent))
	}
	return p.last()
}

// trafficMeter returns a function that brings traffic up to date.
func (g *gauge) trafficMeter(c *connection) func() {
	var before nats.Statistics
	counted := time.Now()
	return func() {
		stats := c.conn().Stats()
		// A replaced connection counts from 0 again.
		bytes := max(int64(stats.InBytes-before.InBytes), int64(stats.OutBytes-before.OutBytes), 0)
		g.traffic.Store(int64(float64(bytes) / time.Since(counted).Seconds()))
		before, counted = stats, time.Now()
	}
}

func (e *Engine) startGauge() *gauge {
	g := &gauge{read: time.Now(), cpu: clock.CPUTime()}
	e.repeat(func() { g.pulse.ping(e.net.pulse.conn()) })
	e.repeat(func() { g.data.ping(e.net.data.conn()) })
	e.repeat(g.trafficMeter(&e.net.data))
	return g
}

func (e *Engine) repeat(measure func()) {
	e.workers.Go(func() {
		for {
			select {
			case <-e.ctx.Done():
				return
			case <-time.After(measurePause):
				measure()
			}
		}
	})
}

// noteTick takes the lateness of a tick, and gives the machine a reading if one is due.
func (e *Engine) noteTick(g *gauge, late time.Duration) {
	g.stalls.Note(late)
	if time.Since(g.read) < fitness.Period {
		return
	}
	cpu := clock.CPUTime()
	reading := g.stalls.Complete(fitness.Reading{
		Elapsed: time.Since(g.read), CPU: cpu - g.cpu, RoundTrip: g.pulse.last(),
		DataRoundTrip: g.data.atLeast(), Traffic: g.traffic.Load(), Disconnected: e.net.disconnected(),
	})
	g.read, g.cpu = time.Now(), cpu
	e.step(func(m *core.Machine) {
		if m.Observe(reading) {
			e.workers.Go(e.measureCapacity)
		}
	})
}

// measureCapacity uses the connection for pushes, since calls may be queued for seconds on their own.
func (e *Engine) measureCapacity() {
	ctx, cancel := context.WithTimeout(e.ctx, burstTimeout)
	defer cancel()
	capacity := bus.Capacity(ctx, e.net.bulk.conn(), fitness.Burst)
	e.step(func(m *core.Machine) { m.Measured(capacity) })
}

// disconnected names a connection that the node needs as an owner, if one is down.
func (n *network) disconnected() string {
	switch {
	case n.data.outage.Load() != nil:
		return "data"
	case n.bulk.outage.Load() != nil:
		return "bulk"
	}
	return ""
}
