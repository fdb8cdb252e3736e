package natsapi

import (
	"bytes"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client/jsonkv"
)

const (
	// eventBacklog bounds the bytes of events that wait for a stalled connection.
	// Each takes its key's size and eventCost.
	eventBacklog = 16 << 20
	eventCost    = 80
)

// KeyPublisher returns a function that announces a committed change, without its
// value. The function never blocks and keeps none of its arguments' bytes. It
// drops events while the connection is down or far behind.
func KeyPublisher(conn func() *nats.Conn, subjects bus.Subjects) func(kv.Change, uint64) {
	return (&keyPublisher{conn: conn, subjects: subjects}).announce
}

type keyEvent struct {
	Cause string `json:"cause"`
	jsonkv.Entry
}

// keyPublisher has a goroutine only while it has events, so it needs no stopping.
type keyPublisher struct {
	conn     func() *nats.Conn
	subjects bus.Subjects

	mu         sync.Mutex
	queue      []keyEvent
	queued     int
	publishing bool
}

func (p *keyPublisher) announce(c kv.Change, version uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.queued >= eventBacklog {
		return
	}
	p.queued += eventCost + len(c.Key)
	p.queue = append(p.queue, keyEvent{c.Cause.String(), jsonkv.Entry{Key: bytes.Clone(c.Key), DB: int(c.Space), Version: version, Deadline: c.Deadline}})
	if !p.publishing {
		p.publishing = true
		go p.publish()
	}
}

func (p *keyPublisher) publish() {
	for events := p.take(); len(events) > 0; events = p.take() {
		for _, e := range events {
			_ = p.conn().Publish(p.subjects.Keys(e.Cause), encode(e)) // delivery is at most once
		}
	}
}

func (p *keyPublisher) take() []keyEvent {
	p.mu.Lock()
	defer p.mu.Unlock()
	events := p.queue
	p.queue, p.queued, p.publishing = nil, 0, len(events) > 0
	return events
}
