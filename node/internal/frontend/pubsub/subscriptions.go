package pubsub

import (
	"context"
	"fmt"
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/command/topic"
	"github.com/pushgrid/pushgrid/node/internal/frontend/follow"
	"github.com/pushgrid/pushgrid/node/internal/protocol/relay"
)

// maxSubscribed bounds the memory of a node's subscriptions, each of which takes
// subscriptionCost beside its topic.
const maxSubscribed, subscriptionCost = 256 << 20, 128

const errTooMany = command.Refusal("ERR this node's subscriptions have reached their limit of 256 MiB")

// subscriptions are those of a node's clients.
type subscriptions struct {
	topics      map[topic.Topic]*group
	subscribers map[*Subscriber]struct{}
	subscribed  int
	// delivered counts the bytes of all messages so far, each once.
	delivered int64
	// unchecked is what has been queued since the queues were last measured.
	unchecked int
}

// group is the subscribers of one topic.
type group struct {
	members map[*Subscriber]struct{}
	// leaving of them are no longer counted, but get what was published before.
	leaving int
	pace
}

func (h *Hub) forgetSubscriptions() {
	for t := range h.topics {
		h.countTopic(t, -1)
	}
	h.topics, h.subscribers, h.subscribed = map[topic.Topic]*group{}, map[*Subscriber]struct{}{}, 0
}

func topicCost(t topic.Topic) int {
	const audience, glob, globPerByte = 512, 2 << 10, 32
	if t.Kind == topic.Pattern {
		return audience + glob + globPerByte*len(t.Name)
	}
	return audience + len(t.Name)
}

// Subscribe returns once a message that is published through any node reaches s. If it fails,
// nothing has changed, or else s has been dropped: clients do not repeat a refused subscription.
func (s *Subscriber) Subscribe(ctx context.Context, topics []topic.Topic) error {
	keys, err := s.hub.subscribe(ctx, s, topics)
	if err == nil && keys != nil && slices.ContainsFunc(topics, topic.Topic.MayMatchKeyspace) {
		keys.AwaitReady(ctx)
	}
	return err
}

// subscribe also returns the follower of the keys, if they are followed.
func (h *Hub) subscribe(ctx context.Context, s *Subscriber, topics []topic.Topic) (keys *follow.Follower, _ error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	cost := 0
	for _, t := range topics {
		cost += topicCost(t) + subscriptionCost
	}
	switch {
	case h.oldFormat.Load():
		return nil, kv.NotApplied(kv.ErrOldFormat)
	case h.subscribed+cost > maxSubscribed:
		return nil, errTooMany
	}
	h.subscribers[s] = struct{}{}
	for _, t := range topics {
		if !s.Has(t) {
			h.add(s, t)
		}
	}
	err := h.confirm(ctx)
	if err != nil {
		s.Drop(fmt.Errorf("its subscription could not be confirmed: %w", err))
	}
	if h.keyspace.following {
		keys = h.keyspace.follower
	}
	return keys, err
}

func (h *Hub) add(s *Subscriber, t topic.Topic) {
	g := h.topics[t]
	if g == nil {
		g = &group{members: map[*Subscriber]struct{}{}}
		h.topics[t], h.subscribed = g, h.subscribed+topicCost(t)
		h.countTopic(t, +1)
	}
	if s.topics[t.Kind] == nil {
		s.topics[t.Kind] = map[string]*group{}
	}
	g.members[s], s.topics[t.Kind][t.Name], h.subscribed = struct{}{}, g, h.subscribed+subscriptionCost
	h.announce(t, g)
}

// announce passes over a group that was forgotten with an earlier incarnation.
func (h *Hub) announce(t topic.Topic, g *group) {
	if h.topics[t] == g {
		h.step(func(r *relay.Relay) { r.SetCount(t, len(g.members)-g.leaving, g.leaving) })
	}
}

// Unsubscribe returns once no node counts s for these topics, and every message for which
// one did is in its queue. If the others do not answer, it takes effect all the same.
func (s *Subscriber) Unsubscribe(ctx context.Context, topics []topic.Topic) {
	h := s.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	left := map[topic.Topic]*group{}
	for _, t := range topics {
		if g := s.topics[t.Kind][t.Name]; g != nil && left[t] == nil {
			left[t], g.leaving = g, g.leaving+1
			h.announce(t, g)
		}
	}
	if len(left) > 0 {
		_ = h.confirm(ctx)
	}
	for t, g := range left {
		g.leaving--
		h.remove(s, t, g)
	}
}

// Close ends all subscriptions at once.
func (s *Subscriber) Close() {
	if !s.Any() {
		return
	}
	h := s.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	for kind, named := range s.topics {
		for name, g := range named {
			h.remove(s, topic.Topic{Kind: topic.Kind(kind), Name: name}, g)
		}
	}
}

func (h *Hub) remove(s *Subscriber, t topic.Topic, g *group) {
	delete(g.members, s)
	if delete(s.topics[t.Kind], t.Name); !s.Any() {
		delete(h.subscribers, s)
	}
	if h.topics[t] != g {
		return
	}
	h.announce(t, g)
	if h.subscribed -= subscriptionCost; len(g.members) == 0 {
		delete(h.topics, t)
		h.subscribed -= topicCost(t)
		h.countTopic(t, -1)
	}
}
