package natsapi_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/node/embedded"
)

func TestNoRequestIsLostToAJoinOrALeave(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	grid, err := embedded.Start(ctx, embedded.Config{Nodes: 2})
	require.NoError(t, err)
	defer grid.Close()
	nc, err := nats.Connect(grid.URL())
	require.NoError(t, err)
	defer nc.Close()

	var callers sync.WaitGroup
	var finished atomic.Bool
	defer callers.Wait()
	defer finished.Store(true)
	for caller := range 16 {
		callers.Go(func() {
			for n := 1; !finished.Load(); n++ {
				answer, err := nc.RequestWithContext(ctx, "pushgrid.default.write.increment", fmt.Append(nil, caller))
				if !assert.NoError(t, err) || !assert.Equal(t, fmt.Sprint(n), string(answer.Data), answer.Header) {
					return
				}
			}
		})
	}
	for range 2 {
		_, err = grid.AddNode(ctx)
		require.NoError(t, err)
		require.NoError(t, grid.Nodes()[0].Stop(ctx))
		require.NoError(t, grid.WaitSettled(ctx))
	}
}
