package client_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/node/embedded"
)

func TestATimeoutNamesNATSWhileThatIsDown(t *testing.T) {
	grid := startGrid(t, embedded.Config{Nodes: 1})
	c := newClient(t, connect(t, grid.URL()), client.WithTimeout(time.Second))
	require.NoError(t, grid.Close())

	require.EventuallyWithT(t, func(collect *assert.CollectT) {
		_, err := c.Get(bounded(t), "key")
		require.ErrorIs(collect, err, client.ErrTimeout)
		assert.ErrorContains(collect, err, "the connection to NATS is down")
	}, time.Minute, time.Millisecond)
}
