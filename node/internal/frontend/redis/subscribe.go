package redis

import (
	"math"
	"slices"

	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/command/topic"
	"github.com/pushgrid/pushgrid/node/internal/protocol/relay"
)

// kindPushed is that of the reply of a command that has answered with pushes instead.
const kindPushed reply.Kind = math.MaxUint8

var pushed = reply.Value{Kind: kindPushed}

// topicWords are the names of the commands and pushes for a kind of topic.
var topicWords = [topic.Kinds]struct{ subscribe, unsubscribe, message string }{
	topic.Channel:      {"subscribe", "unsubscribe", "message"},
	topic.ShardChannel: {"ssubscribe", "sunsubscribe", "smessage"},
	topic.Pattern:      {"psubscribe", "punsubscribe", "pmessage"},
}

func subscriberCommands() (commands []command.Command) {
	for _, kind := range []topic.Kind{topic.Channel, topic.ShardChannel, topic.Pattern} {
		on := func(m func(*conn, topic.Kind, [][]byte) error) command.Runner {
			return run(func(c *conn, args [][]byte) (reply.Value, error) { return pushed, m(c, kind, args[1:]) })
		}
		commands = append(commands,
			command.Command{Name: topicWords[kind].subscribe, Arity: -2, Flags: command.NoMulti, Run: on((*conn).subscribe)},
			command.Command{Name: topicWords[kind].unsubscribe, Arity: -1, Flags: command.NoMulti, Run: on((*conn).unsubscribe)})
	}
	return commands
}

// onlyListens reports whether the client could not tell a reply from a message, since it
// subscribes in version 2 of the protocol.
func (c *conn) onlyListens() bool {
	return c.out.Protocol == 2 && c.subscriber.Any()
}

func admitWhileListening(cmd *command.Command) error {
	switch cmd.Name {
	case "subscribe", "unsubscribe", "psubscribe", "punsubscribe", "ssubscribe", "sunsubscribe", "ping", "quit", "reset":
		return nil
	}
	return command.Refusef("ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context", cmd.Name)
}

// pongWhileListening has the shape of a message.
func pongWhileListening(args [][]byte) reply.Value {
	return reply.Array(reply.String("pong"), reply.Bulk(slices.Concat(args[1:]...)))
}

func topicsOf(kind topic.Kind, names [][]byte) []topic.Topic {
	topics := make([]topic.Topic, len(names))
	for i, name := range names {
		topics[i] = topic.Topic{Kind: kind, Name: string(name)}
	}
	return topics
}

func (c *conn) subscribe(kind topic.Kind, names [][]byte) (err error) {
	for _, name := range names {
		if err := kind.CheckName(name); err != nil {
			return err
		}
	}
	topics := topicsOf(kind, names)
	counts := c.countsAfterEach(kind, topics, true)
	if c.whileWaiting(func() { err = c.subscriber.Subscribe(c.listener.ctx, c.withInbox(topics)) }); err != nil {
		return err
	}
	c.confirm(topicWords[kind].subscribe, topics, counts)
	return nil
}

func (c *conn) unsubscribe(kind topic.Kind, names [][]byte) error {
	topics := topicsOf(kind, names)
	if len(topics) == 0 {
		topics = c.subscriber.Topics(kind)
	}
	if len(topics) == 0 {
		c.out.BeginPush(topicWords[kind].unsubscribe, 2)
		c.out.Write(reply.Null)
		c.out.Write(reply.Int(c.subscriptions(kind)))
		return nil
	}
	counts := c.countsAfterEach(kind, topics, false)
	c.leave(topics)
	c.confirm(topicWords[kind].unsubscribe, topics, counts)
	return nil
}

// unsubscribeAll confirms nothing.
func (c *conn) unsubscribeAll() {
	s := c.subscriber
	c.leave(slices.Concat(s.Topics(topic.Channel), s.Topics(topic.ShardChannel), s.Topics(topic.Pattern)))
}

// leave ends subscriptions, and writes their last messages.
func (c *conn) leave(topics []topic.Topic) {
	c.whileWaiting(func() { c.subscriber.Unsubscribe(c.listener.ctx, c.withInbox(topics)) })
	c.writePushes()
}

// subscriptions returns the count that a confirmation gives. Shard channels have their own.
func (c *conn) subscriptions(kind topic.Kind) int {
	s := c.subscriber
	if kind == topic.ShardChannel {
		return s.Count(kind)
	}
	return s.Count(topic.Channel) + s.Count(topic.Pattern)
}

// countsAfterEach returns what subscriptions would, if the topics were taken up or left in turn.
func (c *conn) countsAfterEach(kind topic.Kind, topics []topic.Topic, subscribing bool) []int {
	counts, count, seen := make([]int, len(topics)), c.subscriptions(kind), map[string]bool{}
	for i, t := range topics {
		switch {
		case seen[t.Name] || c.subscriber.Has(t) == subscribing:
		case subscribing:
			count++
		default:
			count--
		}
		counts[i], seen[t.Name] = count, true
	}
	return counts
}

func (c *conn) confirm(word string, topics []topic.Topic, counts []int) {
	for i, t := range topics {
		c.out.BeginPush(word, 2)
		c.out.Bulk([]byte(t.Name))
		c.out.Write(reply.Int(counts[i]))
	}
}

func (c *conn) writeMessage(d *relay.Delivery) {
	if rights := c.rights(); rights.Barred != 0 {
		if db, ok := topic.DatabaseOf(d.Channel); ok && !rights.Reaches(db) {
			return
		}
	}
	switch word := topicWords[d.Topic.Kind].message; d.Topic.Kind {
	case topic.Inbox:
		c.writeRedirected(d.Payload)
		return
	case topic.Pattern:
		c.out.BeginPush(word, 3)
		c.out.Bulk([]byte(d.Topic.Name))
	default:
		c.out.BeginPush(word, 2)
	}
	c.out.Bulk(d.Channel)
	c.out.Bulk(d.Payload)
}
