package redis

import (
	"slices"
	"strconv"

	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/command/topic"
)

// With REDIRECT, a connection's invalidations go to another, as messages to that one's inbox.
// Behind a load balancer it may be on another node. A connection has an inbox for as long as it
// subscribes to invalidationChannel, and without that can be reached only from its own node.

var invalidationChannel = topic.Topic{Kind: topic.Channel, Name: "__redis__:invalidate"}

func inboxOf(id int64) topic.Topic {
	return topic.Topic{Kind: topic.Inbox, Name: strconv.FormatInt(id, 10)}
}

// withInbox adds the connection's inbox to topics that include invalidationChannel.
func (c *conn) withInbox(topics []topic.Topic) []topic.Topic {
	if slices.Contains(topics, invalidationChannel) {
		return append(slices.Clip(topics), inboxOf(c.id))
	}
	return topics
}

func (l *Listener) connWithID(id int64) *conn {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c := l.conns[id]; c != nil && !c.sock.stopped.Load() {
		return c
	}
	return nil
}

func (l *Listener) canRedirectTo(id int64) bool {
	return l.connWithID(id) != nil || l.grid.Hub().Receivers(topic.Message{Kind: topic.Inbox, Channel: []byte(inboxOf(id).Name)}) > 0
}

func (c *conn) redirect(keys invalidation) {
	l, t := c.listener, &c.tracked
	m := topic.Message{Kind: topic.Inbox, Channel: []byte(inboxOf(t.redirect).Name)}
	for _, key := range keys {
		m.Payload = wire.AppendBytes(m.Payload, []byte(key))
	}
	if target := l.connWithID(t.redirect); target != nil {
		target.subscriber.Post(m)
	} else if receivers, _ := l.grid.Hub().Publish(l.ctx, m); receivers == 0 {
		if t.redirectBroken = true; c.out.Protocol == 3 {
			c.out.BeginPush("tracking-redir-broken", 1)
			c.out.Write(reply.Int(t.redirect))
		}
	}
}

func (c *conn) writeRedirected(payload []byte) {
	var keys invalidation
	for r := wire.NewReader(payload); r.More(); {
		keys = append(keys, string(r.Bytes()))
	}
	c.writeInvalidation(keys)
}
