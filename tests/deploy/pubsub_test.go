package deploy

import (
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/tests/resptest"
)

// The subjects are spelled out, as docs/pubsub.md gives them.
func TestNATSProgramsTakePartInPubSubWithinTheirRoles(t *testing.T) {
	const (
		channel, payload = "orders.new eu", "tangerine-4712"
		hears, takes     = "pushgrid.default.channel.orders.new%20eu", "pushgrid.default.write.publish.orders.new%20eu"
	)
	g := startSecured(t, 1)
	listener, speaker := g.login(t, reader), g.login(t, writer)
	heard := make(chan *nats.Msg, 1000)
	for _, subject := range []string{"pushgrid.default.channel.orders.*", "pushgrid.default.shardchannel.>"} {
		_, err := listener.ChanSubscribe(subject, heard)
		require.NoError(t, err)
	}
	require.NoError(t, listener.Flush())
	programHears := func(subject, data string) {
		select {
		case m := <-heard:
			require.Equal(t, []string{subject, data}, []string{m.Subject, string(m.Data)})
		case <-time.After(patience):
			t.Fatalf("%q has not arrived", data)
		}
	}
	subscriber, publisher := g.redis(t, 1), g.redis(t, 2)
	ask := func(c *resptest.Client, name string, args ...string) string {
		reply, err := c.Ask(bounded(t), name, args...)
		require.NoError(t, err)
		return reply.String()
	}
	bothHear := func(data string) {
		programHears(hears, data)
		reply, err := subscriber.Read()
		require.NoError(t, err)
		require.Equal(t, fmt.Sprintf(`*[$"message" $%q $%q]`, channel, data), reply.String())
	}
	ask(subscriber, "SUBSCRIBE", channel)

	assert.Equal(t, `:"1"`, ask(publisher, "PUBLISH", channel, payload))
	bothHear(payload)
	assert.Equal(t, "1", string(speaker.ask(&nats.Msg{Subject: takes, Data: []byte("asked")}).Data))
	bothHear("asked")
	for i := range 200 {
		require.NoError(t, speaker.Publish(takes, fmt.Append(nil, i)))
	}
	for i := range 200 {
		bothHear(fmt.Sprint(i))
	}
	ask(publisher, "SPUBLISH", "s", "from Redis")
	programHears("pushgrid.default.shardchannel.s", "from Redis")
	speaker.ask(&nats.Msg{Subject: "pushgrid.default.write.spublish.s", Data: []byte("from NATS")})
	programHears("pushgrid.default.shardchannel.s", "from NATS")

	listener.mayNotPublish(takes, hears)
	speaker.mayNotPublish(hears)
	watcher := g.login(t, observer)
	watcher.mayNotPublish(takes)
	watcher.mayNotSubscribe(hears, takes, "pushgrid.default.shardchannel.>", "pushgrid.default.node.*.relay")
	shown := pushgrid(t, g.env(observer), "status", "--json")
	for _, page := range []string{"/status", "/metrics"} {
		body, err := g.nodes[1].Get(bounded(t), page)
		require.NoError(t, err)
		shown += string(body)
	}
	assert.NotContains(t, shown, "orders")
	assert.NotContains(t, shown, payload)
}

func (g *secured) redis(t *testing.T, node int) *resptest.Client {
	c := &resptest.Client{Addr: g.nodes[node].RESP}
	t.Cleanup(c.Close)
	return c
}
