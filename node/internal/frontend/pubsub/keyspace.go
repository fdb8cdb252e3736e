package pubsub

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client/watch"
	"github.com/pushgrid/pushgrid/node/internal/command/topic"
	"github.com/pushgrid/pushgrid/node/internal/frontend/follow"
	"github.com/pushgrid/pushgrid/node/internal/protocol/relay"
)

// keyspace is the state of keyspace notifications. A node makes them for its own subscribers,
// from the heads' notices.
type keyspace struct {
	// classes has the relay's setting, as topic.Classes.
	classes atomic.Uint32
	// follower is nil until the hub is served.
	follower  *follow.Follower
	following bool
	// plain counts the node's topics that are meant for notifications, and possible those that may match one.
	plain, possible int
}

// Classes returns the events that are published, which is the same for the whole grid.
func (h *Hub) Classes() topic.Classes { return topic.Classes(h.keyspace.classes.Load()) }

// NamesEvents reports whether records are to say what commands have done to their keys.
func (h *Hub) NamesEvents() bool { return h.Classes().OfCommands() }

// SetClasses returns when every member has the setting.
func (h *Hub) SetClasses(ctx context.Context, classes topic.Classes) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.await(ctx, (*relay.Relay).Informed); err != nil {
		return kv.NotApplied(err)
	}
	h.step(func(r *relay.Relay) { r.Configure(uint32(classes)) })
	h.takeSetting()
	if err := h.confirm(ctx); err != nil {
		return kv.OutcomeUnknown(err)
	}
	return nil
}

// takeSetting follows whatever may have changed the relay's. It needs mu.
func (h *Hub) takeSetting() {
	h.step(func(r *relay.Relay) {
		if setting, configured := r.Setting(); configured {
			h.keyspace.classes.Store(setting)
		}
	})
	h.reviewKeyspace()
}

// countTopic notes that the node has a topic, or with a sign of -1 that it no longer has.
func (h *Hub) countTopic(t topic.Topic, sign int) {
	if t.ForKeyspace() {
		h.keyspace.plain += sign
	}
	if t.MayMatchKeyspace() {
		h.keyspace.possible += sign
		h.reviewKeyspace()
	}
}

// reviewKeyspace follows the keys if a subscriber needs that. For one that plainly does, it
// does not wait for the setting, so that the first write after that is not missed.
func (h *Hub) reviewKeyspace() {
	k := &h.keyspace
	needed := k.follower != nil && (k.plain > 0 || k.possible > 0 && h.Classes().Any())
	switch {
	case needed && !k.following:
		k.follower.Acquire()
	case !needed && k.following:
		k.follower.Release()
	}
	k.following = needed
}

// notify is given the watch's events.
func (h *Hub) notify(events []watch.Event) {
	classes, deliver := h.Classes(), func(m topic.Message) { h.Deliver(m) }
	for i := range events {
		e := &events[i]
		if e.Kind != watch.Changed {
			continue
		}
		names := string(e.Events)
		switch e.Cause {
		case kv.Expired:
			names = "expired"
		case kv.Evicted:
			names = "evicted"
		}
		for name := range strings.FieldsSeq(names) {
			classes.Notify(name, e.Space, e.Key, deliver)
		}
	}
}
