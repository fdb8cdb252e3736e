package web_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/natsserver"
	"github.com/pushgrid/pushgrid/node"
	"github.com/pushgrid/pushgrid/node/embedded"
	"github.com/pushgrid/pushgrid/tests/browser"
)

// TestPageOfARealGrid has nodes that serve, fill up, go, and lose NATS.
func TestPageOfARealGrid(t *testing.T) {
	t.Parallel()
	chromium, ctx := browser.Start(t), t.Context()
	nats, err := natsserver.Start(natsserver.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = nats.Close() })
	grid, err := embedded.Start(ctx, embedded.Config{Nodes: 4, Node: func(c *node.Config) {
		c.Bus.URL, c.Grid.Segments, c.MaxMemory = nats.URL(), 32, 16<<20
	}})
	require.NoError(t, err)
	t.Cleanup(func() { _ = grid.Close() })
	nodes := grid.Nodes()
	address := "http://" + nodes[0].HTTPAddr() + "/"
	page := browser.Open(chromium, t, address)

	// The calls go through another node than the page's.
	app := redis.NewClient(&redis.Options{Addr: nodes[1].RESPAddr()})
	t.Cleanup(func() { _ = app.Close() })
	page.Await(".plot-memory strong", "B$")
	for i := range 100 {
		require.NoError(t, app.Set(ctx, fmt.Sprintf("{secret:%d}", i), "secret", 0).Err())
	}
	reading, stopReading := context.WithCancel(ctx)
	stopped := repeat(reading, func() { app.Get(reading, "{secret:1}:absent"); app.Get(reading, "{secret:1}") })
	page.Await("#figures", `Keys100Hit rate, last minute(4[5-9]|5[0-4])\.\d%`)
	page.Await(".plot-calls_per_second strong", "^[1-9]")
	page.Await(".plot-latency strong", "^[1-9].* [µm]s$")
	stopReading()
	<-stopped
	assert.NotContains(t, fetch(t, address+"page/overview"), "secret")

	require.NoError(t, nodes[3].Stop(ctx))
	nodes[2].Kill()
	page.Await("#nodes", "node-3downDeclared down \\d+ s ago.Details.*node-4leftLeft cleanly")
	page.Await("#verdict", "Settled")
	page.Await("#pushes", "^Nothing is being pushed")
	page.Look("settled")

	noise, value := rand.NewChaCha8([32]byte{}), make([]byte, 100<<10)
	filling, stopFilling := context.WithCancel(ctx)
	stopped = repeat(filling, func() {
		_, _ = noise.Read(value) // It never fails.
		app.Set(filling, fmt.Sprint("filler:", noise.Uint64()), value, 0)
	})
	page.Await("#verdict.bad", "^Writes refused for memory$")
	page.Await(".node .badge.bad", "^memory full$")
	page.Look("full")
	stopFilling()
	<-stopped

	require.NoError(t, nats.Close())
	page.Await("#verdict.bad", "^Cut off from NATS$")
	page.Await("#figures", "Members answering1 of 2Keys≥ ")
	page.Await("#notices a", "^node-2$")
	page.Look("cut-off")
	page.AssertQuietConsole()
}

func fetch(t *testing.T, url string) string {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(body)
}

// repeat does some work a hundred times a second until ctx ends, and then closes the channel.
func repeat(ctx context.Context, work func()) <-chan struct{} {
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for pace := time.Tick(10 * time.Millisecond); ctx.Err() == nil; <-pace {
			work()
		}
	}()
	return stopped
}
