package pubsub

import (
	"context"
	"errors"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/command/topic"
	"github.com/pushgrid/pushgrid/node/internal/frontend/follow"
	"github.com/pushgrid/pushgrid/node/internal/protocol/link"
	"github.com/pushgrid/pushgrid/node/internal/protocol/relay"
	"github.com/pushgrid/pushgrid/ring"
)

// Node is the member that a hub runs on.
type Node interface {
	Subjects() bus.Subjects
	// Follow calls moved at once, at each tick and when the log has moved, until ctx or the node ends.
	Follow(ctx context.Context, moved func(self ring.ID, state *events.State))
	Malformed()
}

// Connection is one of the node's connections to NATS.
type Connection interface {
	// Conn is not to be kept.
	Conn() *nats.Conn
	Listen(subject string, handle func(bus.Message)) (cancel func(), err error)
}

// network joins a hub to NATS.
type network struct {
	*Hub
	node     Node
	subjects bus.Subjects
	// members reaches the other hubs, and outside the NATS programs.
	members, outside Connection

	// state and self belong to followLog.
	state *events.State
	self  ring.ID
	// inboxes has each member's subject, and is not changed in place.
	inboxes atomic.Pointer[map[ring.ID]string]
	// oldest says that this member answers NATS programs, and passes their messages on to others.
	oldest atomic.Bool
}

// Serve runs the hub of a process until stop is called, which follows the Close of all subscribers.
func (h *Hub) Serve(node Node, process uuid.UUID, keys follow.Source, members, outside Connection) (stop func(), err error) {
	h.keyspace.follower = follow.New(keys, h.notify)
	n := &network{Hub: h, node: node, subjects: node.Subjects(), members: members, outside: outside}
	stopFrames, framesErr := members.Listen(n.subjects.Relay(process), n.fromMember)
	stopPlain, plainErr := n.listenToPrograms(topic.Channel, n.subjects.Publish())
	stopSharded, shardedErr := n.listenToPrograms(topic.ShardChannel, n.subjects.ShardPublish())
	if err := errors.Join(framesErr, plainErr, shardedErr); err != nil {
		return nil, err // The node does not start, and its connections close.
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { node.Follow(ctx, n.followLog) })
	running.Go(func() { n.flush(ctx) })
	running.Go(func() { n.sendCopies(ctx) })
	return func() {
		stopPlain()
		stopSharded()
		stopFrames()
		cancel()
		running.Wait()
		h.keyspace.follower.Wait()
	}, nil
}

func (n *network) followLog(self ring.ID, state *events.State) {
	n.step(func(r *relay.Relay) {
		r.Advance(time.Since(n.started))
		r.Tick()
	})
	if state == n.state && self == n.self {
		return
	}
	n.state, n.self = state, self
	var members []ring.ID
	inboxes := map[ring.ID]string{}
	for _, m := range state.Members {
		if !m.Down && state.Grid.Format >= 2 {
			members, inboxes[m.ID] = append(members, m.ID), n.subjects.Relay(m.Process)
		}
	}
	n.inboxes.Store(&inboxes)
	n.oldest.Store(len(members) > 0 && members[0] == self)
	n.oldFormat.Store(state.Grid.Format < 2)
	n.SetMembers(self, members)
}

func (n *network) fromMember(m bus.Message) {
	if n.receive(m.Data) != nil {
		n.node.Malformed()
	}
}

func (n *network) flush(ctx context.Context) {
	var frames []link.Outgoing
	for awaitWork(ctx, n.flushDue) {
		n.step(func(r *relay.Relay) { r.Flush(func(f link.Outgoing) { frames = append(frames, f) }) })
		for _, f := range frames {
			if inbox := (*n.inboxes.Load())[f.To]; inbox != "" {
				_ = bus.Send(n.members.Conn(), inbox, "", f.Data) // The lane will find it missing.
			}
		}
		clear(frames)
		frames = frames[:0]
	}
}

func (n *network) sendCopies(ctx context.Context) {
	for more := true; more; n.copies.send(n.outside.Conn(), n.subjects) {
		more = awaitWork(ctx, n.copies.due)
	}
}

// awaitWork lets the goroutines that are ready run first, so that their messages go together.
func awaitWork(ctx context.Context, due <-chan struct{}) bool {
	select {
	case <-due:
		runtime.Gosched()
		return true
	case <-ctx.Done():
		return false
	}
}

// listenToPrograms takes what NATS programs publish. Every node hears that by itself, which
// keeps a program's messages in order.
func (n *network) listenToPrograms(kind topic.Kind, subjects bus.ChannelSubjects) (cancel func(), err error) {
	return n.outside.Listen(subjects.All(), func(msg bus.Message) {
		m := topic.Message{Kind: kind, Channel: subjects.Channel(msg.Subject), Payload: msg.Data}
		count := n.Deliver(m)
		if !n.oldest.Load() {
			return
		}
		n.copies.add(m)
		if signal(n.copies.due); bus.SafeReply(msg.Reply) {
			_ = n.outside.Conn().Publish(msg.Reply, strconv.AppendInt(nil, int64(count), 10)) // The request then times out.
		}
	})
}
