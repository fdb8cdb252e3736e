package natsapi

import (
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve/resolvetest"
)

func TestAnswersOnlyOnSafeSubjects(t *testing.T) {
	a := serve(t, resolvetest.NewExecutor(8))
	unsafe := []string{"", "pushgrid.default.log.lost", "pushgrid.other.write.delete", "$KV.bucket.key"}
	for _, reply := range unsafe {
		require.NoError(t, a.nc.PublishMsg(&nats.Msg{Subject: "pushgrid.default.write.increment", Reply: reply, Data: []byte("k")}))
	}
	require.Eventually(t, func() bool { return int(a.malformed.Load()) == len(unsafe) }, patience, time.Millisecond)
	require.NoError(t, a.service.Stop(t.Context()))
	a.requireKeys(0)
}

// gate holds each call until it is opened or the call's context ends.
type gate struct {
	kv.Executor
	entered, open chan struct{}
}

func (g gate) Do(ctx context.Context, calls []kv.Call) {
	g.entered <- struct{}{}
	select {
	case <-g.open:
		g.Executor.Do(ctx, calls)
	case <-ctx.Done():
		calls[0].Err = kv.OutcomeUnknown(context.Cause(ctx))
	}
}

func TestStopAnswersTheRequestsUnderWay(t *testing.T) {
	const requests = 20
	for outcome, finish := range map[string]func(gate, context.CancelFunc){
		"":        func(g gate, _ context.CancelFunc) { close(g.open) },
		"unknown": func(_ gate, giveUp context.CancelFunc) { giveUp() },
	} {
		g := gate{resolvetest.NewExecutor(8), make(chan struct{}), make(chan struct{})}
		a := serve(t, g)
		answers, err := a.nc.SubscribeSync(nats.NewInbox())
		require.NoError(t, err)
		for range requests {
			require.NoError(t, a.nc.PublishRequest("pushgrid.default.write.increment", answers.Subject, []byte("k")))
			<-g.entered // which shows that those before it hold up nothing
		}
		ctx, giveUp := context.WithCancel(t.Context())
		stopped := make(chan error)
		go func() { stopped <- a.service.Stop(ctx) }()
		finish(g, giveUp)
		require.Equal(t, outcome == "", <-stopped == nil)
		for range requests {
			answer, err := answers.NextMsg(patience)
			require.NoError(t, err)
			require.Equal(t, outcome, answer.Header.Get(outcomeHeader))
		}
		giveUp()
	}
}

// stuckKey holds the calls on one key until it is opened.
type stuckKey struct {
	kv.Executor
	open chan struct{}
}

func (s stuckKey) Do(ctx context.Context, calls []kv.Call) {
	if string(calls[0].Ops[0].Key) == "stuck" {
		<-s.open
	}
	s.Executor.Do(ctx, calls)
}

func TestAClientWithThousandsOfRequestsDelaysOnlyItself(t *testing.T) {
	const requests = 5 * maxRunning
	grid := stuckKey{resolvetest.NewExecutor(8), make(chan struct{})}
	a := serve(t, grid)
	answers, err := a.nc.SubscribeSync("flood.*")
	require.NoError(t, err)
	for range requests {
		require.NoError(t, a.nc.PublishRequest("pushgrid.default.write.increment", "flood.1", []byte("stuck")))
	}
	a.ok("write.increment", "k")

	close(grid.open)
	for range requests {
		answer, err := answers.NextMsg(patience)
		require.NoError(t, err)
		require.Empty(t, answer.Header.Get(codeHeader))
	}
}

func TestWhatFitsNowhereIsRefusedRatherThanDropped(t *testing.T) {
	const requests = 150
	grid := stuckKey{resolvetest.NewExecutor(8), make(chan struct{})}
	a := serve(t, grid)
	answers, err := a.nc.SubscribeSync("flood.*")
	require.NoError(t, err)
	put := &nats.Msg{Subject: "pushgrid.default.write.put", Reply: "flood.1", Header: nats.Header{"Key": {"stuck"}}, Data: make([]byte, 1e6)}
	for range requests {
		require.NoError(t, a.nc.PublishMsg(put))
		require.NoError(t, a.nc.Flush())
	}
	outcomes := map[string]int{}
	for i := range requests {
		answer, err := answers.NextMsg(patience)
		require.NoError(t, err)
		if outcomes[answer.Header.Get(codeHeader)+" "+answer.Header.Get(outcomeHeader)]++; i == 0 {
			close(grid.open)
		}
	}
	require.Positive(t, outcomes["busy not_applied"])
	require.Equal(t, requests, outcomes[" "]+outcomes["busy not_applied"])
}

func TestKeyEventsCarryNoValues(t *testing.T) {
	a := serve(t, resolvetest.NewExecutor(1))
	sub, err := a.nc.SubscribeSync("pushgrid.default.keys.*")
	require.NoError(t, err)
	announce := KeyPublisher(func() *nats.Conn { return a.nc }, subjects(t))
	announce(kv.Change{Cause: kv.Written, Key: []byte("k"), Value: []byte("secret"), Deadline: 9}, 7)
	announce(kv.Change{Cause: kv.Evicted, Key: []byte{0xff}}, 8)
	for _, want := range []string{
		`pushgrid.default.keys.put {"cause":"put","key":"k","version":"7","deadline":9}`,
		`pushgrid.default.keys.evict {"cause":"evict","key":{"base64":"/w=="},"version":"8"}`,
	} {
		m, err := sub.NextMsg(patience)
		require.NoError(t, err)
		require.Equal(t, want, m.Subject+" "+string(m.Data))
	}
}
