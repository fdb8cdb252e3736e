package faults

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/pushgrid/pushgrid/ring"
	"github.com/pushgrid/pushgrid/tests/resptest"
)

func TestBlockedClientsKeepTheirOrderWhenTheirHeadLeavesAndTheNextIsKilled(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc"})
	for _, name := range []string{"x", "y"} { // These own nothing, and so stay.
		g.startWith(name, "--weight=0")
	}
	g.settle()
	head := func() string {
		state := g.state()
		return state.Member(state.Segments[ring.SegmentOf(ring.Slot([]byte("jobs")), len(state.Segments))].Chain.Head()).Name
	}
	var waiters []*resptest.Client
	for i := range 7 {
		node := []string{"x", "y"}[i%2]
		c := &resptest.Client{Addr: g.nodes[node].RESP}
		t.Cleanup(c.Close)
		g.must(c.Send(g.ctx, resptest.AppendCommand(nil, "BLPOP", "urgent", "jobs", "0"), time.Now().Add(patience)))
		g.until("the client is blocked", func() bool {
			return strings.Contains(g.redis(node).Info(g.ctx, "clients").Val(), fmt.Sprintf("blocked_clients:%d\r", i/2+1))
		})
		waiters = append(waiters, c)
	}
	serve := func(waiters ...*resptest.Client) {
		g.must(g.redis("y").RPush(g.ctx, "jobs", "first", "second").Err())
		for i, want := range []string{"first", "second"} {
			reply, err := waiters[i].Read()
			g.must(err)
			assert.Contains(t, reply.String(), want)
		}
	}

	waiters[1].Close()
	serve(waiters[0], waiters[2])
	g.stop(head())
	g.settle()
	serve(waiters[3], waiters[4])
	g.kill(head())
	g.settle()
	serve(waiters[5], waiters[6])
}
