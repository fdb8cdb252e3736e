// Package pubsub is a node's Pub/Sub. It keeps the node's subscribers, runs a [relay.Relay]
// on NATS, and lets NATS programs publish and subscribe too.
package pubsub

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command/topic"
	"github.com/pushgrid/pushgrid/node/internal/protocol/relay"
	"github.com/pushgrid/pushgrid/ring"
)

// patience is how long a client waits for the other members, as a call does.
const patience = 20 * time.Second

var errMissed = errors.New("this node was declared down, so the subscriber may have missed messages")

// Hub is safe for concurrent use.
type Hub struct {
	started time.Time
	// flushDue tells the flusher that the relay has frames.
	flushDue chan struct{}
	copies   copies
	// oldFormat says that the grid has members without Pub/Sub.
	oldFormat atomic.Bool

	// mu guards all but the relay, and is held while messages are delivered.
	mu sync.Mutex
	subscriptions
	keyspace keyspace
	// moved, unless nil, is closed when a frame has come or the members have changed.
	moved      chan struct{}
	deliveries []relay.Delivery
	relayPace  pace

	// relayMu comes after mu. Heads take it under the node's lock, so nothing long is done with it.
	relayMu sync.Mutex
	relay   relay.Relay
}

// New returns a hub that waits for SetMembers. Its classes hold until some client sets others.
func New(classes topic.Classes) *Hub {
	h := &Hub{started: time.Now(), flushDue: make(chan struct{}, 1)}
	h.copies.due = make(chan struct{}, 1)
	h.keyspace.classes.Store(uint32(classes))
	h.forgetSubscriptions()
	return h
}

// step runs input on the relay, and has what that sends flushed.
func (h *Hub) step(input func(*relay.Relay)) {
	h.relayMu.Lock()
	input(&h.relay)
	pending := h.relay.Pending()
	h.relayMu.Unlock()
	if pending {
		signal(h.flushDue)
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// await steps the relay with attempt until that succeeds. It needs mu, and lets go of it to wait.
func (h *Hub) await(ctx context.Context, attempt func(*relay.Relay) bool) error {
	var timeout <-chan time.Time
	for done := false; ; {
		if h.step(func(r *relay.Relay) { done = attempt(r) }); done {
			return nil
		}
		if h.oldFormat.Load() {
			return kv.ErrOldFormat
		}
		if timeout == nil {
			timeout = time.After(patience)
		}
		if h.moved == nil {
			h.moved = make(chan struct{})
		}
		var err error
		moved := h.moved
		h.mu.Unlock()
		select {
		case <-moved:
		case <-timeout:
			err = kv.ErrTimeout
		case <-ctx.Done():
			err = kv.ErrClosed
		}
		if h.mu.Lock(); err != nil {
			return err
		}
	}
}

func (h *Hub) wakeWaiters() {
	if h.moved != nil {
		close(h.moved)
		h.moved = nil
	}
}

// confirm returns when every member has this one's counts, and all that they had published
// by then has been delivered. It needs mu.
func (h *Hub) confirm(ctx context.Context) error {
	var round uint64
	h.step(func(r *relay.Relay) { round = r.Ask() })
	return h.await(ctx, func(r *relay.Relay) bool { return r.Answered(round) })
}

// SetMembers says which incarnation the node has, and who takes part in Pub/Sub.
func (h *Hub) SetMembers(self ring.ID, members []ring.ID) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var ended bool
	if h.step(func(r *relay.Relay) { ended = r.SetMembers(self, members) }); ended {
		for s := range h.subscribers {
			s.Drop(errMissed)
		}
		h.forgetSubscriptions()
	}
	h.wakeWaiters()
}

// Publish sends a message on its way, and returns how many subscribers it has in the whole
// grid. It waits while a member that wants it is far behind. It keeps none of its bytes.
func (h *Hub) Publish(ctx context.Context, m topic.Message) (count int, _ error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	attempt := func(r *relay.Relay) (ok bool) {
		count, h.deliveries, ok = r.Publish(m, h.deliveries)
		return ok
	}
	h.relayMu.Lock() // Unlike step, this leaves the flush to sendPublished.
	queued := attempt(&h.relay)
	h.relayMu.Unlock()
	if !queued {
		if err := h.await(ctx, attempt); err != nil {
			return 0, kv.NotApplied(err)
		}
	}
	if len(h.deliveries) > 0 {
		kept := m.Clone()
		for i := range h.deliveries {
			h.deliveries[i].Message = kept
		}
		h.deliver(m.Size())
	}
	h.copies.add(m)
	h.sendPublished(count)
	return count, nil
}

// Receivers returns what Publish would, and never waits.
func (h *Hub) Receivers(m topic.Message) (count int) {
	h.step(func(r *relay.Relay) { count, _ = r.Match(m, nil) })
	return count
}

// receive takes a frame from another member's relay.
func (h *Hub) receive(frame []byte) (err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.step(func(r *relay.Relay) { h.deliveries, err = r.Receive(frame, h.deliveries) })
	size := 0
	for i := range h.deliveries {
		size += h.deliveries[i].Size()
	}
	h.deliver(max(size, len(frame)))
	h.takeSetting()
	h.wakeWaiters()
	return err
}

// Deliver is Publish for a message that every node has by itself. It keeps the bytes.
func (h *Hub) Deliver(m topic.Message) (count int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.step(func(r *relay.Relay) { count, h.deliveries = r.Match(m, h.deliveries) })
	h.deliver(m.Size())
	return count
}

// Drain waits for the other members to receive what has been published.
func (h *Hub) Drain(ctx context.Context) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	var idle bool
	if h.step(func(r *relay.Relay) { idle = r.Idle() }); idle {
		return nil
	}
	return h.confirm(ctx)
}
