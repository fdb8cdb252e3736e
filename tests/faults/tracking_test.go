package faults

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/tests/internal/rig"
	"github.com/pushgrid/pushgrid/tests/resptest"
)

// cacheLag is the bound of docs/caching.md.
const cacheLag = 1500 * time.Millisecond

func TestACacheIsEmptiedInTimeWhenItsNodeIsCutOff(t *testing.T) {
	g := newGrid(t, setup{nodes: "abc", links: true}) // It measures a time, and so runs alone.
	idle, waiting := g.talkTo("c"), g.talkTo("c")
	for _, c := range []*talker{idle, waiting} {
		c.ask("HELLO", "3")
		c.ask("CLIENT", "TRACKING", "ON")
		c.ask("GET", "k")
	}

	// No write that c misses can be acknowledged before this.
	cut := time.Now()
	g.nodes["c"].Link.Blackhole(rig.Both)
	var hangs []byte
	for i := range 20 {
		hangs = resptest.AppendCommand(hangs, "SET", fmt.Sprint("other", i), "v")
	}
	g.must(waiting.Send(g.ctx, hangs, time.Now().Add(patience)))
	for _, c := range []*talker{idle, waiting} {
		push, err := c.Read()
		g.must(err)
		require.Equal(t, `>[$"invalidate" _""]`, push.String())
	}
	require.Less(t, time.Since(cut), cacheLag)

	g.talkTo("a").ask("SET", "k", "new")
	g.nodes["c"].Link.Heal()
	g.settle()
	g.until("c tracks keys again", func() bool {
		reply := idle.ask("GET", "k")
		for ; reply.Kind == '>'; reply, _ = idle.Read() {
			require.Equal(t, "invalidate", string(reply.Items[0].Text))
		}
		require.Equal(t, "new", string(reply.Text))
		g.talkTo("a").ask("SET", "k", "new")
		push, err := idle.Read()
		g.must(err)
		return strings.Contains(push.String(), `"k"`)
	})
}

func TestKeyspaceNotificationsAreSetOnceForTheWholeGrid(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "ab", flags: []string{"--resp-notify-keyspace-events=Kg"}})
	setting := func(name string) string {
		return string(g.talkTo(name).ask("CONFIG", "GET", "notify-keyspace-events").Items[1].Text)
	}
	require.Equal(t, "gK", setting("b"))
	g.talkTo("a").ask("CONFIG", "SET", "notify-keyspace-events", "E$x")
	require.Equal(t, "$xE", setting("b"))

	g.start("c")
	g.stop("a")
	g.settle()
	subscriber, writer := g.talkTo("c"), g.talkTo("b")
	subscriber.ask("PSUBSCRIBE", "__keyevent@3__:*")
	require.Equal(t, "$xE", setting("c"))

	// Each key is heard of twice, whichever node heads it. Nobody reads it to make it expire.
	want := map[string][]string{}
	writer.ask("SELECT", "3")
	for i := range 20 {
		writer.ask("SET", fmt.Sprint(i), "v", "PX", "30")
		want[fmt.Sprint(i)] = []string{"__keyevent@3__:set", "__keyevent@3__:expired"}
	}
	got := map[string][]string{}
	for range 2 * len(want) {
		m, err := subscriber.Read()
		g.must(err)
		got[string(m.Items[3].Text)] = append(got[string(m.Items[3].Text)], string(m.Items[2].Text))
	}
	require.Equal(t, want, got)
}
