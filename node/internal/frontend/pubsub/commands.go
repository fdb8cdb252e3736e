package pubsub

import (
	"context"
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/command/topic"
	"github.com/pushgrid/pushgrid/node/internal/protocol/relay"
)

// Commands returns those of Pub/Sub that need no subscriber. They wait for no longer than ctx.
func (h *Hub) Commands(ctx context.Context) []command.Command {
	// A message goes out when its reply is due: after the commands before it, and after
	// its transaction has committed.
	publish := func(_ *command.Plan, args [][]byte) (command.Replier, error) {
		m, err := topic.Parse(args)
		return func([]kv.Result) reply.Value {
			count, err := h.Publish(ctx, m)
			if err != nil {
				return command.Failure(err)
			}
			return reply.Int(count)
		}, err
	}
	return []command.Command{
		{Name: "publish", Arity: 3, Flags: command.Writes, Plan: publish},
		{Name: "spublish", Arity: 3, Flags: command.Writes, Plan: publish},
		command.Group("pubsub", []command.Command{
			{Name: "channels", Arity: -2, Run: h.inquiry(topic.Channel, census.channels)},
			{Name: "shardchannels", Arity: -2, Run: h.inquiry(topic.ShardChannel, census.channels)},
			{Name: "numsub", Arity: -2, Run: h.inquiry(topic.Channel, census.subscribers)},
			{Name: "shardnumsub", Arity: -2, Run: h.inquiry(topic.ShardChannel, census.subscribers)},
			{Name: "numpat", Arity: 2, Run: h.inquiry(topic.Pattern, census.topics)},
		}),
	}
}

// census answers PUBSUB, about the topics of one kind.
type census struct {
	hub  *Hub
	kind topic.Kind
	// ownOnly is for cluster clients, which ask every node and add up the answers.
	ownOnly bool
}

func (h *Hub) inquiry(kind topic.Kind, answer func(census, [][]byte) (reply.Value, error)) command.Runner {
	return func(ctx context.Context, c command.Caller, args [][]byte) (reply.Value, error) {
		h.mu.Lock()
		err := h.await(ctx, (*relay.Relay).Informed)
		h.mu.Unlock()
		if err != nil {
			return reply.Null, kv.NotApplied(err)
		}
		return answer(census{h, kind, c.Keyspace().Only != nil}, args)
	}
}

func (c census) count(a *relay.Audience) int {
	if c.ownOnly {
		return a.Own
	}
	return a.Total
}

func (c census) names() (names []string) {
	c.hub.step(func(r *relay.Relay) {
		for a := range r.Audiences(c.kind) {
			if c.count(a) > 0 {
				names = append(names, a.Topic.Name)
			}
		}
	})
	return names
}

func (c census) topics([][]byte) (reply.Value, error) { return reply.Int(len(c.names())), nil }

func (c census) channels(args [][]byte) (reply.Value, error) {
	if len(args) > 3 {
		return reply.Null, command.Refusef("ERR unknown subcommand or wrong number of arguments for '%s'. Try PUBSUB HELP.", args[1])
	}
	names := c.names()
	if len(args) == 3 {
		if err := topic.Pattern.CheckName(args[2]); err != nil {
			return reply.Null, err
		}
		glob := topic.NewGlob(args[2])
		names = slices.DeleteFunc(names, func(name string) bool { return !glob.Match([]byte(name)) })
	}
	slices.Sort(names)
	return reply.Array(reply.Each(names, reply.String)...), nil
}

func (c census) subscribers(args [][]byte) (reply.Value, error) {
	var pairs []reply.Value
	for _, name := range args[2:] {
		var a relay.Audience
		c.hub.step(func(r *relay.Relay) { a = r.Audience(topic.Topic{Kind: c.kind, Name: string(name)}) })
		pairs = append(pairs, reply.Bulk(name), reply.Int(c.count(&a)))
	}
	return reply.Array(pairs...), nil
}
