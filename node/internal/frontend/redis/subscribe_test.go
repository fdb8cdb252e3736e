package redis

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command/topic"
	"github.com/pushgrid/pushgrid/ring"
	"github.com/pushgrid/pushgrid/tests/differential"
)

func TestPubSubMatchesValkey(t *testing.T) {
	valkey := differential.StartValkey(t)
	subject := serve(t, newTestGrid(), Config{}).Addr().String()
	for seed := range *seeds {
		opts := differential.Options{Seed: seed, Protocol: 2 + int(seed%2), Commands: 300}
		assert.NoError(t, differential.ComparePubSub(t.Context(), []string{subject}, valkey, opts))
	}
}

// subscribed returns a subscriber of the channel "c".
func subscribed(t *testing.T, l *Listener) *rawClient {
	t.Helper()
	c := connect(t, l)
	c.send(array("SUBSCRIBE", "c"))
	c.expectBytes("*3\r\n" + bulks("subscribe", "c") + ":1\r\n")
	return c
}

func bulks(items ...string) string {
	_, rest, _ := strings.Cut(array(items...), "\r\n")
	return rest
}

func (c *rawClient) expectBytes(want string) {
	c.t.Helper()
	got := make([]byte, len(want))
	n, err := io.ReadFull(c.in, got)
	require.Equal(c.t, want, string(got[:n]))
	require.NoError(c.t, err)
}

func TestOnlyACallThatCommitsPublishes(t *testing.T) {
	l := serve(t, newTestGrid().failing(func(ops []kv.Op) error {
		if string(ops[0].Key) == "full" {
			return kv.NotApplied(errors.New("no"))
		}
		return nil
	}), Config{})
	subscriber, c := subscribed(t, l), connect(t, l)
	const script = `"redis.call('set', KEYS[1], 1) return redis.call('publish', 'c', ARGV[1])"`

	c.check("MULTI;SET full 1;PUBLISH c failed;EXEC", "+OK", "+QUEUED", "+QUEUED", "-ERR not applied: no")
	c.check("WATCH k;SET k 1;MULTI;PUBLISH c watched;EXEC", "+OK", "+OK", "+OK", "+QUEUED", "*-1")
	c.check("EVAL "+script+" 1 full failed", "-ERR not applied: no")
	c.check(`EVAL_RO "return redis.pcall('publish', 'c', 'read-only')" 0`, "-ERR Write commands are not allowed from read-only scripts.")
	// This one runs at the head first, and then again on the node.
	c.check(`EVAL "local n = redis.call('publish', 'c', 'long') for i = 1, 300000 do end return n" 0`, ":1")
	c.check("MULTI;SET k 2;PUBLISH c first;EVAL "+script+" 1 k second;EXEC", "+OK", "+QUEUED", "+QUEUED", "+QUEUED", "*3", "+OK", ":1", ":1")
	subscriber.expectBytes(array("message", "c", "long") + array("message", "c", "first") + array("message", "c", "second"))
	subscriber.send("PING\r\n")
	subscriber.expectBytes(array("pong", ""))
}

func TestASubscriberThatStopsReadingIsDroppedAndSlowsNobody(t *testing.T) {
	l := serve(t, newTestGrid(), Config{})
	stopped, reading, c := subscribed(t, l), subscribed(t, l), connect(t, l)
	payload := strings.Repeat("x", 1<<20)
	for sent, receivers := 0, ""; receivers != ":1\r\n"; sent++ {
		require.Less(t, sent, 200)
		c.send(array("PUBLISH", "c", payload))
		receivers, _ = c.in.ReadString('\n')
		reading.expectBytes(array("message", "c", payload))
	}
	_, err := io.Copy(io.Discard, stopped.in)
	require.NoError(t, err, "the connection ends")
}

func TestSubscribersAreDroppedWhenTheirNodeWasDeclaredDown(t *testing.T) {
	grid := newTestGrid()
	l := serve(t, grid, Config{})
	subscriber, former := subscribed(t, l), subscribed(t, l)
	former.check("RESET", "+RESET")
	grid.hub.SetMembers(ring.ID{2}, []ring.ID{{2}})
	subscriber.expectEnd()
	former.check("PUBLISH c m", ":0")
}

func TestNamesThatAreTooLongAreRefused(t *testing.T) {
	c := connect(t, serve(t, newTestGrid(), Config{}))
	c.send(array("PSUBSCRIBE", "fine", strings.Repeat("?", 1025)) + array("PUBLISH", strings.Repeat("c", 65537), "m"))
	c.expect("-ERR the pattern is longer than 1 KiB", "-ERR the channel's name is longer than 64 KiB")
	c.check("PUBSUB NUMPAT", ":0")
}

func TestACrowdGetsEveryMessageThoughItIsWokenLessOften(t *testing.T) {
	l := serve(t, newTestGrid(), Config{})
	crowd := make([]*rawClient, 40)
	for i := range crowd {
		crowd[i] = subscribed(t, l)
	}
	c, want := connect(t, l), ""
	for i := range 100 {
		c.check(fmt.Sprint("PUBLISH c ", i), ":40")
		want += array("message", "c", fmt.Sprint(i))
	}
	for _, subscriber := range crowd {
		subscriber.expectBytes(want)
	}
}

func TestASubscriberOverTLSIsHeardWhileMessagesPourIn(t *testing.T) {
	cfg, clientTLS := selfSigned(t)
	grid := newTestGrid()
	c := connect(t, serve(t, grid, cfg))
	c.Conn = tls.Client(c.Conn, &tls.Config{RootCAs: clientTLS.RootCAs, ServerName: "127.0.0.1"})
	c.in.Reset(c.Conn)
	c.check("SUBSCRIBE c", "*3", "$9", "subscribe", "$1", "c", ":1")
	for receivers, sent := 1, 0; receivers > 0; sent++ {
		var err error
		if receivers, err = grid.hub.Publish(t.Context(), topic.Message{Channel: []byte("c")}); sent == 100 {
			c.send("UNSUBSCRIBE\r\n")
		}
		require.NoError(t, err)
		if receivers > 0 {
			c.expectBytes(array("message", "c", ""))
		}
	}
	c.expectBytes("*3\r\n" + bulks("unsubscribe", "c") + ":0\r\n")
}

func TestAUserHearsOnlyOfItsOwnDatabases(t *testing.T) {
	l := serveUsers(t, Config{})
	tenant := loggedIn(t, l, "tenant t")
	tenant.refuses("NOPERM", "CONFIG SET notify-keyspace-events KA")
	loggedIn(t, l, "reader r").refuses("NOPERM", "CONFIG SET notify-keyspace-events KA", "PUBLISH c m")
	tenant.check("PSUBSCRIBE *", "*3", "$10", "psubscribe", "$1", "*", ":1")
	for _, channel := range []string{"__keyspace@0__:secret", "__keyevent@12__:set", "__keyspace@2__:k"} {
		l.grid.Hub().Deliver(topic.Message{Channel: []byte(channel)})
	}
	tenant.expectBytes(array("pmessage", "*", "__keyspace@2__:k", ""))

	grid, caching := l.grid.(scriptedGrid).Grid.(*testGrid), loggedIn(t, l, "tenant t")
	caching.startTracking(grid, "BCAST")
	own := changed("k", 2)
	own.Space = 3
	grid.changes.give(changed("s", 1), own)
	caching.exchange("", "!k")
}
