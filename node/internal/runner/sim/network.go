package sim

import (
	"bytes"
	"time"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/protocol/chain"
	"github.com/pushgrid/pushgrid/ring"
)

// Weather is how badly the network, the log and the disks behave. The zero value is fair.
type Weather struct {
	// Loss and Duplication are chances for each frame and each append.
	Loss, Duplication float64
	// Jitter bounds the usual delay, which reorders frames. Stray is the chance that
	// one takes seconds instead.
	Jitter time.Duration
	Stray  float64
	// Lag bounds the delay of an append, of the delivery of an entry, and of a sync.
	Lag time.Duration
	// Mishap is the chance that a node crashes part of the way through its effects.
	Mishap float64
}

const (
	latency    = 100 * time.Microsecond
	strayDelay = 5 * time.Second
)

// Endpoint is a process's connection to NATS.
type Endpoint struct {
	Name string
	// Deaf and Mute cut it off from everything, the log too, in one direction each.
	Deaf, Mute bool
	Slowness
	up, down queue
	// cutFrom has the endpoints that its frames do not reach.
	cutFrom map[*Endpoint]bool
	// receive is nil while nothing is connected.
	receive func(frame []byte, replyTo chain.Caller)
}

// inbox is a subscription. What is on its way to one is lost once it is closed.
type inbox struct {
	*Endpoint
	closed bool
}

type network struct {
	inboxes map[string]*inbox
	spare   []*delivery
	// Heartbeats counts the deliveries of heartbeats, and their bytes.
	heartbeats Traffic
}

func (n *network) subscribe(name string, e *Endpoint) *inbox {
	in := &inbox{Endpoint: e}
	n.inboxes[name] = in
	return in
}

func (n *network) unsubscribe(name string) {
	if in := n.inboxes[name]; in != nil {
		in.closed = true
		delete(n.inboxes, name)
	}
}

// of returns an incarnation's inbox, or nil.
func (n *network) of(id ring.ID) *inbox { return n.inboxes[string(id[:])] }

func inboxOf(id ring.ID) string { return string(id[:]) }

// Traffic counts messages as they are delivered.
type Traffic struct{ Messages, Bytes int }

// Heartbeats returns the heartbeats delivered so far.
func (w *World) Heartbeats() Traffic { return w.net.heartbeats }

// Cut stops or lets through the frames from one endpoint to another.
func (w *World) Cut(from, to *Endpoint, cut bool) {
	if from.cutFrom == nil {
		from.cutFrom = map[*Endpoint]bool{}
	}
	from.cutFrom[to] = cut
}

// delay returns how long something takes that usually takes up to usual.
func (w *World) delay(usual time.Duration) time.Duration {
	if w.chance(w.Weather.Stray) {
		return w.upTo(strayDelay)
	}
	return latency + w.upTo(usual)
}

// copies returns how often something that is sent arrives.
func (w *World) copies() int {
	switch {
	case w.chance(w.Weather.Loss):
		return 0
	case w.chance(w.Weather.Duplication):
		return 2
	}
	return 1
}

// send carries a frame to an inbox, unless that is nil.
func (w *World) send(from *Endpoint, to *inbox, replyTo chain.Caller, frame []byte) {
	if to == nil || from.Mute || from.cutFrom[to.Endpoint] || w.Filter != nil && !w.Filter(from, to.Endpoint, frame) {
		return
	}
	copies, kind := w.copies(), wire.KindOf(frame)
	if kind == wire.KindRequests {
		// "Not applied" rests on NATS delivering each attempt at most once. Requests
		// still arrive many times over, as the routers' own retries.
		copies = min(copies, 1)
	}
	transit, arrives := w.transit(from, to.Endpoint, frame)
	if !arrives {
		return
	}
	if kind != wire.KindHeartbeat { // The buffers of other frames are used again.
		frame = bytes.Clone(frame)
	}
	for range copies {
		d := w.net.newDelivery()
		d.to, d.replyTo, d.frame = to, replyTo, frame
		w.After(transit+w.delay(w.Weather.Jitter), d.due)
	}
}

// delivery is a frame on its way. There are so many that they are used again.
type delivery struct {
	to      *inbox
	replyTo chain.Caller
	frame   []byte
	due     func()
}

func (n *network) newDelivery() (d *delivery) {
	if last := len(n.spare) - 1; last >= 0 {
		d, n.spare = n.spare[last], n.spare[:last]
		return d
	}
	d = &delivery{}
	d.due = func() {
		n.deliver(d)
		n.spare = append(n.spare, d)
	}
	return d
}

func (n *network) deliver(d *delivery) {
	if d.to.closed || d.to.Deaf || d.to.receive == nil {
		return
	}
	if wire.KindOf(d.frame) == wire.KindHeartbeat {
		n.heartbeats.Messages++
		n.heartbeats.Bytes += len(d.frame)
	}
	d.to.receive(d.frame, d.replyTo)
}
