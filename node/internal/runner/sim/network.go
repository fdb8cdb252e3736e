package sim

import (
	"bytes"
	"time"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/protocol/chain"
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
	// receive is nil while nothing is connected.
	receive func(frame []byte, replyTo chain.Caller)
}

type network struct {
	inboxes map[string]*Endpoint
	cuts    map[[2]*Endpoint]bool
	// Heartbeats counts the deliveries of heartbeats, and their bytes.
	heartbeats Traffic
}

// Traffic counts messages as they are delivered.
type Traffic struct{ Messages, Bytes int }

// Heartbeats returns the heartbeats delivered so far.
func (w *World) Heartbeats() Traffic { return w.net.heartbeats }

// Cut stops or lets through the frames from one endpoint to another.
func (w *World) Cut(from, to *Endpoint, cut bool) { w.net.cuts[[2]*Endpoint{from, to}] = cut }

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

// send carries a frame to an inbox, which is looked up when it arrives.
func (w *World) send(from *Endpoint, inbox string, replyTo chain.Caller, frame []byte) {
	to := w.net.inboxes[inbox]
	if to == nil || from.Mute || w.net.cuts[[2]*Endpoint{from, to}] || w.Filter != nil && !w.Filter(from, to, frame) {
		return
	}
	copies, kind := w.copies(), wire.KindOf(frame)
	if kind == wire.KindRequests {
		// "Not applied" rests on NATS delivering each attempt at most once. Requests
		// still arrive many times over, as the routers' own retries.
		copies = min(copies, 1)
	}
	transit, arrives := w.transit(from, to, frame)
	if !arrives {
		return
	}
	frame = bytes.Clone(frame)
	for range copies {
		w.After(transit+w.delay(w.Weather.Jitter), func() {
			if to.Deaf || to.receive == nil || w.net.inboxes[inbox] != to {
				return
			}
			if kind == wire.KindHeartbeat {
				w.net.heartbeats.Messages++
				w.net.heartbeats.Bytes += len(frame)
			}
			to.receive(frame, replyTo)
		})
	}
}
