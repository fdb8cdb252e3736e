package deploy

import (
	"fmt"
	"testing"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// outsidersCannotAimAnswersInside has each outsider ask for everything it may, and
// name the log or an inbox as the place for the answer. The inbox is a decoy, on
// which the test listens as a node would, since a real one is never quiet.
func outsidersCannotAimAnswersInside(t *testing.T, g *secured) {
	const forged = "forged"
	inbox, log := g.subjects.Inbox(uuid.New()), g.subjects.Log(forged)
	insider := g.login(t, member)
	decoy := insider.listen(inbox)
	stream := g.subjects.Stream()

	// The operator is trusted, and shows that an aimed answer would be noticed.
	g.login(t, operator).send(&nats.Msg{Subject: "$JS.API.STREAM.INFO." + stream, Reply: inbox})
	_, err := decoy.NextMsg(patience)
	require.NoError(t, err)

	watcher := g.login(t, observer)
	createConsumer := func(name, deliverTo string) *nats.Msg {
		return &nats.Msg{
			Subject: "$JS.API.CONSUMER.CREATE." + stream + "." + name,
			Data:    fmt.Appendf(nil, `{"stream_name": %q, "config": {"name": %q, "ack_policy": "none", "deliver_subject": %q}}`, stream, name, deliverTo),
		}
	}
	route := routeOf(g.login(t, reader), g)
	reads := []*nats.Msg{
		{Subject: g.subjects.Table()},
		{Subject: g.subjects.ReadAPI("get"), Header: nats.Header{"Key": {key}}},
		{Subject: g.subjects.Read(route.Head), Data: frameOf(route, kv.Op{Kind: kv.Get, Key: []byte(key)})},
	}
	for r, questions := range map[role][]*nats.Msg{
		reader: reads,
		writer: append(reads,
			&nats.Msg{Subject: g.subjects.WriteAPI("put"), Header: nats.Header{"Key": {"another"}}},
			&nats.Msg{Subject: g.subjects.Write(route.Head), Data: frameOf(route, kv.Op{Kind: kv.Put, Key: []byte(key), Value: []byte(value)})}),
		observer: {
			{Subject: g.subjects.Status()},
			{Subject: "$JS.API.STREAM.INFO." + stream},
			{Subject: "$JS.API.STREAM.MSG.GET." + stream, Data: []byte(`{"seq": 1}`)},
			createConsumer("pull", ""),
			{Subject: "$JS.API.CONSUMER.MSG.NEXT." + stream + ".pull", Data: []byte(`{"batch": 1}`)},
		},
	} {
		s := g.login(t, r)
		for _, q := range questions {
			for _, target := range []string{inbox, log} {
				s.send(&nats.Msg{Subject: q.Subject, Reply: target, Header: q.Header, Data: q.Data})
				// A server also reports a message's path to the subject in this header.
				s.send(&nats.Msg{Subject: q.Subject, Header: nats.Header{"Nats-Trace-Dest": {target}, "Nats-Trace-Only": {"true"}}})
			}
			s.ask(q) // An answer to this one comes after any to those.
		}
	}

	// A consumer may be made for the inbox, but is in an account where nobody listens there.
	assert.NotContains(t, string(watcher.ask(createConsumer("inbox", inbox)).Data), `"error"`)
	info := watcher.ask(nats.NewMsg("$JS.API.CONSUMER.INFO." + stream + ".inbox"))
	assert.NotContains(t, string(info.Data), `"push_bound":true`)
	for _, target := range []string{log, "$JS.API.STREAM.PURGE." + stream} {
		assert.Contains(t, string(watcher.ask(createConsumer("refused", target)).Data), `"error"`, target)
	}

	position, err := insider.log(g.subjects).LastOf(bounded(t), forged)
	require.NoError(t, err)
	assert.Zero(t, position, "something was appended to the log")
	delivered, _, err := decoy.Pending()
	require.NoError(t, err)
	assert.Zero(t, delivered, "something reached the inbox")
}
