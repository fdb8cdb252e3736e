package clients

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/pushgrid/pushgrid/tests/differential"
	"github.com/pushgrid/pushgrid/tests/outside"
)

func TestPubSubAcrossNodesMatchesOneValkey(t *testing.T) {
	t.Parallel()
	valkey, g := differential.StartValkey(t), startGrid(t)
	for seed := range uint64(2) {
		opts := differential.Options{Seed: seed, Protocol: 2 + int(seed), Commands: 150}
		assert.NoError(t, differential.ComparePubSub(g.ctx, []string{g.home.RESP, g.other.RESP, g.leaver.RESP}, valkey, opts))
	}
}

func TestSocketIOSpansNodesThroughAJoinAndAKill(t *testing.T) {
	t.Parallel()
	g := startGrid(t)
	g.killsLeaver = true
	joinAndLeave(t, g, map[string]opener{"plain": socketIO("plain"), "sharded": socketIO("sharded")})
}

func socketIO(adapter string) opener {
	return func(t *testing.T, g *grid) client {
		if _, err := os.Stat("node_modules/@socket.io/redis-adapter"); err != nil {
			outside.Missing(t, err)
		}
		servers := startShell(t, g, "node", "socketio.js", adapter, g.home.RESP, g.other.RESP)
		round := func(n int) error {
			got, err := servers.ask(fmt.Sprint(n))
			return expect("a round", fmt.Sprintf("heard %d,%d; 2 sockets; answered by b", n, n), got, err)
		}
		return client{rounds: 20, pause: 10 * time.Millisecond, write: round, readBack: round}
	}
}

func TestKeyspaceNotificationsMatchOneValkey(t *testing.T) {
	t.Parallel()
	valkey, g := differential.StartValkey(t), startGrid(t)
	opts := differential.Options{Seed: 1, Protocol: 2, Commands: 1000}
	assert.NoError(t, differential.CompareNotifications(g.ctx, g.home.RESP, g.other.RESP, valkey, opts))
}
