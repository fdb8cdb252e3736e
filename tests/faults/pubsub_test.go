package faults

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/tests/internal/rig"
	"github.com/pushgrid/pushgrid/tests/resptest"
)

// talker is a Redis connection whose failures fail the test.
type talker struct {
	g *grid
	resptest.Client
}

func (g *grid) talkTo(name string) *talker {
	c := &talker{g, resptest.Client{Addr: g.nodes[name].RESP}}
	g.t.Cleanup(c.Close)
	return c
}

func (c *talker) ask(name string, args ...string) resptest.Reply {
	c.g.t.Helper()
	reply, err := c.Ask(c.g.ctx, name, args...)
	c.g.must(err)
	c.g.must(reply.Err())
	return reply
}

func (c *talker) publish(payload string, receivers int) {
	c.g.t.Helper()
	require.Equal(c.g.t, strconv.Itoa(receivers), string(c.ask("PUBLISH", "news", payload).Text))
}

func (c *talker) hear(payload string) {
	c.g.t.Helper()
	reply, err := c.Read()
	c.g.must(err)
	require.True(c.g.t, payload == string(reply.Items[len(reply.Items)-1].Text), "heard %.80s in place of %.20q", reply, payload)
}

func TestSubscribersMissNothingOrAreDropped(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc", links: true})
	publisher, onB, onC := g.talkTo("a"), g.talkTo("b"), g.talkTo("c")
	onB.ask("SUBSCRIBE", "news")
	onC.ask("PSUBSCRIBE", "n*")

	// What is on its way when a connection to NATS breaks is sent again.
	const messages = 300
	for i := range messages {
		link := g.nodes[string("abc"[i/100])].Link
		switch publisher.publish(fmt.Sprint(i), 2); i % 100 {
		case 20:
			link.Blackhole(rig.Both)
		case 40:
			link.Reset()
			link.Heal()
		}
	}
	large := strings.Repeat("larger than max_payload ", 100_000)
	publisher.publish(large, 2)
	for _, subscriber := range []*talker{onB, onC} {
		for i := range messages {
			subscriber.hear(fmt.Sprint(i))
		}
		subscriber.hear(large)
	}

	// A new node knows the subscribers from its first command on, and its last message arrives.
	g.start("d")
	g.must(g.nodes["d"].WaitReady(g.ctx))
	onD := g.talkTo("d")
	onD.publish("first", 2)
	onD.publish(large, 2)
	g.stop("d")
	for _, subscriber := range []*talker{onB, onC} {
		subscriber.hear("first")
		subscriber.hear(large)
	}

	// A frozen node holds a new subscription up only until it is declared down.
	g.signal(syscall.SIGSTOP, "c")
	onA := g.talkTo("a")
	onA.ask("SUBSCRIBE", "news")
	publisher.publish("without c", 2)
	onA.hear("without c")
	onB.hear("without c")
	g.signal(syscall.SIGCONT, "c")
	_, err := onC.Read()
	require.ErrorIs(t, err, io.EOF, "a subscriber that has missed a message must learn of it")
	onC.ask("SUBSCRIBE", "news")
	publisher.publish("with c", 3)
	onC.hear("with c")
}
