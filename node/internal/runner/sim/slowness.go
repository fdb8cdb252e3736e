package sim

import (
	"cmp"
	"time"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/node/internal/protocol/fitness"
)

// Slowness is what ails an endpoint that is not cut off. The zero value is nothing.
type Slowness struct {
	// Delay is added to each way between it and NATS. RouteDelay is added beyond its own
	// server, where a ping does not show it.
	Delay, RouteDelay time.Duration
	// BytesPerSecond, unless 0, limits each direction. Heartbeats and pushes pass the
	// queue, as they do on connections of their own.
	BytesPerSecond int64
	// DataDown lets only heartbeats and the log through.
	DataDown bool
	// Stopped, unless 0, is how long a node is stopped between its runs of runLength.
	Stopped time.Duration
}

const (
	runLength = 50 * time.Millisecond
	// frameSize is what a frame of calls or records weighs on a link, as if values were
	// large. A few calls then fill it. Other frames wait behind those, but weigh what they do.
	frameSize = 64 << 10
	wideLink  = 1 << 30
	// longestQueue stands for flow control, which cannot see that weight: a frame of calls
	// or records that would wait for longer is lost.
	longestQueue = 3 * time.Second
)

func (s *Slowness) distance() time.Duration { return s.Delay + s.RouteDelay }

// queue is one direction of an endpoint's link.
type queue struct {
	busyUntil time.Duration
	// carried counts bytes since the last reading.
	carried int64
}

// take returns how long a frame of so many bytes takes to pass.
func (q *queue) take(now time.Duration, size, bytesPerSecond int64) (wait time.Duration, ok bool) {
	if bytesPerSecond > 0 {
		if size >= frameSize && q.busyUntil-now > longestQueue {
			return 0, false
		}
		q.busyUntil = max(q.busyUntil, now) + time.Duration(size)*time.Second/time.Duration(bytesPerSecond)
		wait = q.busyUntil - now
	}
	q.carried += size
	return wait, true
}

// transit returns the time that slowness adds to a frame, or false if the frame is lost to it.
func (w *World) transit(from, to *Endpoint, frame []byte) (time.Duration, bool) {
	delay, size := from.distance()+to.distance(), int64(frameSize)
	switch kind := wire.KindOf(frame); {
	case kind == wire.KindHeartbeat:
		return delay, true
	case from.DataDown || to.DataDown:
		return 0, false
	case kind == wire.KindLink:
		h, payload, _ := wire.ReadLink(frame) // Its receiver reports one that is malformed.
		if h.Lane == wire.Bulk && h.Flags&(wire.LinkData|wire.LinkPoll) != 0 {
			return delay, true
		}
		if !hasRecords(payload) {
			size = int64(len(frame))
		}
	}
	up, left := from.up.take(w.now, size, from.BytesPerSecond)
	if !left {
		return 0, false
	}
	down, arrived := to.down.take(w.now, size, to.BytesPerSecond)
	return delay + up + down, arrived
}

// hasRecords takes a piece of a long message for one.
func hasRecords(payload []byte) (found bool) {
	err := wire.ReadMessages(payload, func(m wire.Message) { found = found || m.Verb == wire.Replicate })
	return found || err != nil
}

// gauge does for a process what the engine's does.
type gauge struct {
	stalls    fitness.Stalls
	due, read time.Duration
}

// noteTick follows a tick, after which the next is due so much later.
func (p *process) noteTick(m *core.Machine, next time.Duration) {
	w, g := p.world, &p.gauge
	g.stalls.Note(w.now - max(g.due, p.started))
	g.due = w.now + next
	if elapsed := w.now - max(g.read, p.started); elapsed >= fitness.Period {
		g.read = w.now
		p.observe(m, elapsed)
	}
	if p.Stopped > 0 && !p.stopDue {
		p.stopDue = true
		w.After(runLength, p.stutter)
	}
}

func (p *process) observe(m *core.Machine, elapsed time.Duration) {
	w := p.world
	r := fitness.Reading{Elapsed: elapsed, RoundTrip: 2*(latency+p.Delay) + w.Weather.Jitter}
	r.DataRoundTrip = r.RoundTrip + max(p.up.busyUntil-w.now, 0) + max(p.down.busyUntil-w.now, 0)
	r.Traffic = int64(float64(max(p.up.carried, p.down.carried)) / elapsed.Seconds())
	if p.up.carried, p.down.carried = 0, 0; p.DataDown {
		r.Disconnected = "data"
	}
	if m.Observe(p.gauge.stalls.Complete(r)) {
		capacity := cmp.Or(p.BytesPerSecond, wideLink)
		w.After(r.RoundTrip+fitness.Burst*time.Second/time.Duration(capacity), func() {
			p.step(func(m *core.Machine) { m.Measured(capacity) })
		})
	}
}

// stutter stops the process once. Its next tick has it stopped again.
func (p *process) stutter() {
	if p.stopDue = false; p.process == p {
		p.Freeze()
		p.world.After(p.Stopped, p.Thaw)
	}
}
