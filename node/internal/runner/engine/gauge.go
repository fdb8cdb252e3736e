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
	// A stall is seen by how late it makes a timer of this length.
	stallPause  = fitness.Period / 5
	pingTimeout = 10 * time.Second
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

	// The rest belongs to wake. read and cpu are as of the last reading.
	stalls     fitness.Stalls
	woke, read time.Time
	cpu        time.Duration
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

func (e *Engine) startGauge() {
	g := &gauge{woke: time.Now(), read: time.Now(), cpu: clock.CPUTime()}
	e.repeat(measurePause, func() { g.pulse.ping(e.net.pulse.conn()) })
	e.repeat(measurePause, func() { g.data.ping(e.net.data.conn()) })
	e.repeat(measurePause, g.trafficMeter(&e.net.data))
	e.repeat(stallPause, func() {
		if reading, due := g.wake(); due {
			reading.Disconnected = e.net.disconnected()
			e.workers.Go(func() { e.observe(reading) }) // A wait for the lock would pass for a stall.
		}
	})
}

func (e *Engine) repeat(pause time.Duration, measure func()) {
	e.workers.Go(func() {
		for {
			select {
			case <-e.ctx.Done():
				return
			case <-time.After(pause):
				measure()
			}
		}
	})
}

// wake follows each stallPause. It notes how late it is, and returns a reading if one is due.
func (g *gauge) wake() (reading fitness.Reading, due bool) {
	now := time.Now()
	g.stalls.Note(now.Sub(g.woke) - stallPause)
	if g.woke = now; now.Sub(g.read) < fitness.Period {
		return reading, false
	}
	cpu := clock.CPUTime()
	reading = g.stalls.Complete(fitness.Reading{
		Elapsed: now.Sub(g.read), CPU: cpu - g.cpu,
		RoundTrip: g.pulse.last(), DataRoundTrip: g.data.atLeast(), Traffic: g.traffic.Load(),
	})
	g.read, g.cpu = now, cpu
	return reading, true
}

func (e *Engine) observe(reading fitness.Reading) {
	var measure bool
	if e.step(func(m *core.Machine) { measure = m.Observe(reading) }); measure {
		e.measureCapacity()
	}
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
