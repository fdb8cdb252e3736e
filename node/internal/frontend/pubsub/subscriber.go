package pubsub

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/pushgrid/pushgrid/node/internal/command/topic"
	"github.com/pushgrid/pushgrid/node/internal/protocol/relay"
)

const (
	// maxQueued bounds the messages that wait for one subscriber. Each takes its size and messageCost.
	maxQueued, messageCost = 32 << 20, 128
	// maxAllQueued bounds those of all together. They share a message, at placeCost each.
	maxAllQueued, placeCost = 256 << 20, 16
	// They are measured each time that checkEvery more has been queued.
	checkEvery = 16 << 20
)

var (
	errQueueFull = errors.New("it subscribes, and 32 MiB of messages wait for it")
	errAllFull   = errors.New("it is the furthest behind of the subscribers, for whom 256 MiB of messages wait")
)

// Client is whoever has a Subscriber. Its methods are called on any goroutine, and must not block.
type Client interface {
	// Wake says that there is something to Take.
	Wake()
	// Drop ends the client, which would otherwise miss a message without knowing.
	Drop(cause error)
}

// Subscriber is one client's subscriptions, and the queue of its messages. One goroutine uses it.
type Subscriber struct {
	Client
	hub    *Hub
	topics [topic.Kinds]map[string]*group

	mu sync.Mutex
	// waiting have yet to be taken, and taken are being written.
	waiting, taken queue
	// woken says that the client has been woken since it last took any.
	woken, dropped bool
}

type queue struct {
	deliveries []*relay.Delivery
	bytes      int
	// since is what the hub had delivered before the first.
	since int64
}

// NewSubscriber returns one without subscriptions.
func (h *Hub) NewSubscriber(c Client) *Subscriber {
	return &Subscriber{Client: c, hub: h}
}

// Has reports whether s subscribes to t.
func (s *Subscriber) Has(t topic.Topic) bool { return s.topics[t.Kind][t.Name] != nil }

// Any reports whether s subscribes to anything.
func (s *Subscriber) Any() bool {
	return s.Count(topic.Channel)+s.Count(topic.ShardChannel)+s.Count(topic.Inbox)+s.Count(topic.Pattern) > 0
}

// Count returns how many topics of a kind s subscribes to.
func (s *Subscriber) Count(kind topic.Kind) int { return len(s.topics[kind]) }

// Topics returns those of a kind, by name.
func (s *Subscriber) Topics(kind topic.Kind) (topics []topic.Topic) {
	for _, name := range slices.Sorted(maps.Keys(s.topics[kind])) {
		topics = append(topics, topic.Topic{Kind: kind, Name: name})
	}
	return topics
}

// Take passes the messages that are waiting to write, which is not to change them.
func (s *Subscriber) Take(write func(*relay.Delivery)) {
	const keep = 1024
	s.mu.Lock()
	s.taken, s.waiting, s.woken = s.waiting, s.taken, false
	taken := s.taken.deliveries
	s.mu.Unlock()
	if len(taken) == 0 {
		return
	}
	for _, d := range taken {
		write(d)
	}
	if clear(taken); cap(taken) > keep {
		taken = nil
	}
	s.mu.Lock()
	s.taken = queue{deliveries: taken[:0]}
	s.mu.Unlock()
}

// Post queues a message for s alone, whatever it subscribes to. Any goroutine may call it.
func (s *Subscriber) Post(m topic.Message) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	s.enqueue(&relay.Delivery{Topic: topic.Topic{Kind: m.Kind}, Message: m}, s.hub.delivered, true)
}

func (s *Subscriber) enqueue(d *relay.Delivery, delivered int64, wake bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch q := &s.waiting; {
	case s.dropped:
	case q.bytes >= maxQueued:
		s.dropLocked(errQueueFull)
	default:
		if len(q.deliveries) == 0 {
			q.since = delivered
		}
		q.deliveries, q.bytes = append(q.deliveries, d), q.bytes+d.Size()+messageCost
	}
	if wake {
		s.wakeLocked()
	}
}

func (s *Subscriber) wakeLocked() {
	if !s.woken && len(s.waiting.deliveries) > 0 {
		s.woken = true
		s.Wake()
	}
}

func (s *Subscriber) dropLocked(cause error) {
	s.dropped, s.waiting = true, queue{}
	s.Drop(cause)
}

// deliver queues the hub's deliveries, whose bytes come to size. It needs mu.
func (h *Hub) deliver(size int) {
	if len(h.deliveries) == 0 {
		return
	}
	deliveries := slices.Clone(h.deliveries)
	clear(h.deliveries)
	h.deliveries = h.deliveries[:0]
	for i := range deliveries {
		g := h.topics[deliveries[i].Topic]
		wake := h.mayWake(g)
		for s := range g.members {
			s.enqueue(&deliveries[i], h.delivered, wake)
		}
		h.unchecked += len(g.members) * placeCost
	}
	size += len(deliveries) * messageCost
	h.delivered += int64(size)
	if h.unchecked += size; h.unchecked >= checkEvery {
		h.unchecked = 0
		h.dropFurthestBehind()
	}
}

// dropFurthestBehind keeps all queues together within their bound. They hold no message
// from before the oldest that any of them has, so that one tells their size.
func (h *Hub) dropFurthestBehind() {
	type lag struct {
		*Subscriber
		bytes, places int64
	}
	var lags []lag
	var places int64
	for s := range h.subscribers {
		s.mu.Lock()
		oldest := &s.taken
		if len(oldest.deliveries) == 0 {
			oldest = &s.waiting
		}
		if n := int64(len(s.taken.deliveries) + len(s.waiting.deliveries)); n > 0 && !s.dropped {
			lags, places = append(lags, lag{s, h.delivered - oldest.since, n}), places+n
		}
		s.mu.Unlock()
	}
	slices.SortFunc(lags, func(a, b lag) int { return cmp.Compare(b.bytes, a.bytes) })
	for _, l := range lags {
		if l.bytes+places*placeCost <= maxAllQueued {
			return
		}
		l.mu.Lock()
		l.dropLocked(errAllFull)
		l.mu.Unlock()
		places -= l.places
	}
}
