package pubsub

import (
	"bytes"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/command/topic"
)

// maxCopies bounds the bytes that wait for a stalled connection.
const maxCopies = 32 << 20

// copies queues the messages that are to go out on their channels' subjects, for NATS programs.
// Those have no flow control, so when the queue is full it is they that lose messages.
type copies struct {
	due chan struct{}

	mu     sync.Mutex
	queued []byte
	// spare belongs to whoever sends.
	spare []byte
}

// add leaves it to its caller to signal due.
func (c *copies) add(m topic.Message) {
	if m.Kind == topic.Inbox || len(m.Payload) > bus.MaxChannelMessage {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.queued) < maxCopies {
		c.queued = m.Append(c.queued)
	}
}

func (c *copies) send(nc *nats.Conn, subjects bus.Subjects) {
	const keep = 1 << 20
	c.mu.Lock()
	queued := c.queued
	c.queued = c.spare[:0]
	c.mu.Unlock()

	families := [...]bus.ChannelSubjects{topic.Channel: subjects.Channels(), topic.ShardChannel: subjects.ShardChannels()}
	last, subject, named := topic.Message{Kind: topic.Kinds}, "", false
	for r := wire.NewReader(queued); r.More(); {
		m, _ := topic.ReadMessage(&r)
		if m.Kind != last.Kind || !bytes.Equal(m.Channel, last.Channel) {
			subject, named = families[m.Kind].Of(m.Channel)
		}
		if last = m; named {
			_ = nc.Publish(subject, m.Payload) // Delivery is at most once.
		}
	}
	if c.spare = queued; cap(queued) > keep {
		c.spare = nil
	}
}
