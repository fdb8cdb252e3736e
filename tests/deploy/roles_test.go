package deploy

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/ring"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

const (
	key   = "launch-code"
	value = "tangerine-4711"

	exitDenied = 7
)

func TestNATSConfigurationDefaultsNoPassword(t *testing.T) {
	file := filepath.Join(checkout, "deploy", "nats.conf")
	for _, r := range roles {
		t.Setenv(r.variable(), "password")
	}
	options, err := server.ProcessConfigFile(file)
	require.NoError(t, err)
	assert.True(t, options.SyncAlways)
	assert.Equal(t, "127.0.0.1", options.Host)
	assert.Len(t, options.Users, len(roles))

	for _, r := range roles {
		require.NoError(t, os.Unsetenv(r.variable()))
		_, err = server.ProcessConfigFile(file)
		require.ErrorContains(t, err, r.variable())
		t.Setenv(r.variable(), "password")
	}
}

func TestEachRoleCanDoItsJob(t *testing.T) {
	for _, servers := range []int{1, 3} {
		t.Run(fmt.Sprint(servers, " servers"), func(t *testing.T) {
			g := startSecured(t, servers)
			pushgrid(t, g.env(writer), "put", key, value)
			assert.Contains(t, pushgrid(t, g.env(reader), "get", key), value)
			assert.Contains(t, pushgrid(t, g.env(reader), "scan"), key)

			pushgrid(t, g.env(operator), "weight", "a", "2")
			pushgrid(t, g.env(operator), "leave", "c")
			code, err := g.nodes[2].Wait(bounded(t))
			require.NoError(t, err)
			assert.Zero(t, code)

			pushgrid(t, g.env(observer), "wait")
			assert.Contains(t, pushgrid(t, g.env(observer), "status"), "2 members")
			assert.Contains(t, pushgrid(t, g.env(observer), "history"), "LEAVE")
			pushgrid(t, g.env(operator), "verify")

			changes, err := g.login(t, reader).client().WatchKeys(bounded(t))
			require.NoError(t, err)
			defer changes.Close()
			pushgrid(t, g.env(writer), "incr", "counter")
			change, err := changes.Next(bounded(t))
			require.NoError(t, err)
			assert.Equal(t, "counter", change.Key)

			// In a cluster, a subscription takes a moment to reach the other servers.
			keyEvents, err := g.login(t, reader).SubscribeSync(g.subjects.Keys("*"))
			require.NoError(t, err)
			require.EventuallyWithT(t, func(c *assert.CollectT) {
				code, out := run(t, g.env(writer), rig.CLIProgram, "incr", "counter")
				require.Zero(c, code, out)
				event, err := keyEvents.NextMsg(time.Second)
				require.NoError(c, err)
				assert.Contains(c, string(event.Data), "counter")
			}, patience, time.Millisecond)
		})
	}
}

func TestNoRoleCanDoMore(t *testing.T) {
	g := startSecured(t, 1)
	pushgrid(t, g.env(writer), "put", key, value)
	for name, test := range map[string]func(*testing.T, *secured){
		"nobody gets in without a password":      nobodyGetsInWithoutAPassword,
		"a reader cannot write":                  aReaderCannotWrite,
		"an observer cannot see values":          anObserverCannotSeeValues,
		"outsiders cannot publish to the inside": outsidersCannotPublishInside,
		"outsiders cannot aim answers inside":    outsidersCannotAimAnswersInside,
	} {
		t.Run(name, func(t *testing.T) { test(t, g) })
	}
	assert.Contains(t, pushgrid(t, g.env(reader), "get", key), value)
}

func nobodyGetsInWithoutAPassword(t *testing.T, g *secured) {
	_, err := nats.Connect(g.servers.URL())
	require.ErrorIs(t, err, nats.ErrAuthorization)
	_, err = nats.Connect(g.servers.URL(), nats.UserInfo(string(member), g.passwords[observer]))
	require.ErrorIs(t, err, nats.ErrAuthorization)
}

// routeOf asks the grid where the calls on key go.
func routeOf(s session, g *secured) wire.Route {
	table, err := wire.ReadTable(s.ask(nats.NewMsg(g.subjects.Table())).Data)
	require.NoError(s.t, err)
	return table.Routes[ring.SegmentOf(ring.Slot([]byte(key)), len(table.Routes))]
}

// frameOf is a call as the Go client sends it.
func frameOf(route wire.Route, ops ...kv.Op) []byte {
	request := wire.Request{
		ID:    wire.CallID{Session: uint64(uuid.New().ID()) + 1, Number: 1, Oldest: 1, Born: uint64(time.Now().UnixMilli())},
		Epoch: route.Epoch, Generation: route.Generation, Ops: wire.AppendOps(nil, ops),
	}
	return request.Append(nil)
}

func aReaderCannotWrite(t *testing.T, g *secured) {
	s := g.login(t, reader)
	route := routeOf(s, g)

	_, err := s.client().Put(bounded(t), key, []byte("forged"))
	require.ErrorIs(t, err, client.ErrDenied)
	_, err = s.client().Acquire(bounded(t), "lease", time.Second)
	require.ErrorIs(t, err, client.ErrDenied)
	for event, err := range s.client().WatchKey(bounded(t), key) {
		require.NoError(t, err)
		assert.Equal(t, value, string(event.Value))
		break
	}
	code, out := run(t, g.env(reader), rig.CLIProgram, "del", key)
	assert.Equal(t, exitDenied, code, out)
	s.mayNotPublish(g.subjects.WriteAPI("put"), g.subjects.WriteAPI("batch"), g.subjects.Write(route.Head), g.subjects.Keys("set"))

	assert.Contains(t, pushgrid(t, g.env(reader), "redis", "GET", key), value)
	assert.Contains(t, pushgrid(t, g.env(reader), "redis", "KEYS", "*"), key)
	for _, words := range [][]string{{"DEL", key}, {"BLPOP", "list", "0"}, {"FLUSHALL"}, {"EVAL", "return 1", "0"}, {"PUBLISH", "news", "forged"}} {
		_, err = s.client().Command(bounded(t), words...)
		require.ErrorIs(t, err, client.ErrDenied, words)
	}

	// NATS lets these through, so it falls to the node to refuse them.
	assert.NotEmpty(t, s.ask(&nats.Msg{Subject: g.subjects.ReadAPI("command"), Data: []byte(`["flushall"]`)}).Header.Get(micro.ErrorHeader))
	batch := func(s session, subject, op string) *nats.Msg {
		return s.ask(&nats.Msg{Subject: subject, Data: fmt.Appendf(nil, `{"ops": [{"op": %q, "key": %q}]}`, op, key)})
	}
	assert.Empty(t, batch(s, g.subjects.ReadAPI("batch"), "get").Header.Get(micro.ErrorHeader))
	assert.NotEmpty(t, batch(s, g.subjects.ReadAPI("batch"), "delete").Header.Get(micro.ErrorHeader))

	outcome := func(ops ...kv.Op) (code kv.Code) {
		answer := s.ask(&nats.Msg{Subject: g.subjects.Read(route.Head), Data: frameOf(route, ops...)})
		require.NoError(t, wire.ReadResponses(answer.Data, func(r wire.Response) { code = r.Code }))
		return code
	}
	get := kv.Op{Kind: kv.Get, Key: []byte(key)}
	assert.Equal(t, kv.OK, outcome(get))
	assert.Equal(t, kv.ErrDenied, outcome(kv.Op{Kind: kv.Put, Key: []byte(key), Value: []byte("forged")}))
	assert.Equal(t, kv.ErrDenied, outcome(wire.CommandOp([][]byte{[]byte("del"), get.Key}, get.Key, false, false)))
	assert.Equal(t, kv.ErrDenied, outcome(get, kv.Op{Kind: kv.Delete, Key: []byte(key)}))
	assert.Equal(t, kv.ErrDenied, outcome(kv.Op{Kind: kv.Clear, Segment: ring.SegmentOf(ring.Slot([]byte(key)), s.client().Segments())}))
}

func anObserverCannotSeeValues(t *testing.T, g *secured) {
	s := g.login(t, observer)
	head := routeOf(g.login(t, reader), g).Head
	s.mayNotPublish(g.subjects.ReadAPI("get"), g.subjects.ReadAPI("scan"), g.subjects.Table(), g.subjects.Read(head))
	s.mayNotSubscribe(">", "pushgrid.>", g.subjects.Keys("*"), g.subjects.Inbox(head), g.subjects.Bulk(head), g.subjects.Write(head),
		member.inboxPrefix()+".>", reader.inboxPrefix()+".>", writer.inboxPrefix()+".>", operator.inboxPrefix()+".>")
	for _, command := range []string{"get", "follow"} {
		code, out := run(t, g.env(observer), rig.CLIProgram, command, key)
		assert.Equal(t, exitDenied, code, out)
	}

	for _, command := range []string{"status", "history"} {
		out := pushgrid(t, g.env(observer), command, "--json")
		assert.NotContains(t, out, key)
		assert.NotContains(t, out, value)
	}
}

func outsidersCannotPublishInside(t *testing.T, g *secured) {
	head := routeOf(g.login(t, reader), g).Head
	for _, r := range []role{writer, reader, observer} {
		s := g.login(t, r)
		s.mayNotPublish(g.subjects.Log("down"), g.subjects.Inbox(head), g.subjects.Bulk(head), g.subjects.Heartbeats(),
			g.subjects.Admin("leave"), "$SRV.PING", member.inboxPrefix()+".x", reader.inboxPrefix()+".x")
		for _, verb := range []string{"CREATE", "UPDATE", "PURGE", "DELETE", "MSG.DELETE"} {
			s.mayNotPublish("$JS.API.STREAM." + verb + "." + g.subjects.Stream())
		}
		// Nor can they stand in for a node, or overhear one.
		s.mayNotSubscribe(g.subjects.Table(), g.subjects.Read(head), g.subjects.Inbox(head), member.inboxPrefix()+".>")
	}
}
