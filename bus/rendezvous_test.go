package bus

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestConnectionsOfAGridMeetAtOneServer(t *testing.T) {
	var urls []string
	for range 3 {
		urls = append(urls, startServer(t, "").URL())
	}
	meet := func(grid string, urls ...string) string {
		nc, err := (&Config{URL: strings.Join(urls, ",")}).Connect("test", Rendezvous(grid))
		require.NoError(t, err)
		defer nc.Close()
		return nc.ConnectedUrl()
	}
	chosen := map[string]bool{}
	for i := range 40 {
		grid := fmt.Sprint("grid", i)
		first := meet(grid, urls...)
		require.Equal(t, first, meet(grid, urls[2], urls[0], urls[1]), "whatever the order of --nats")
		require.Equal(t, first, meet(grid, append(slices.Clone(urls), "nats://"+freeAddr(t))...), "a server that is down is passed over")
		chosen[first] = true
	}
	require.Greater(t, len(chosen), 1, "grids do not all share one")
}
