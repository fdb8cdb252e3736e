package usage

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
)

func TestEachCountIsReportedOnceWheneverReportsAreMade(t *testing.T) {
	var totals Totals
	var connections sync.WaitGroup
	for i := range 4 {
		connections.Go(func() {
			var tally Tally
			for batch := range 1000 {
				tally.Add("get", 2, time.Millisecond)
				tally.Hits++
				if totals.Publish(&tally); batch%(7+i) == 0 {
					totals.Report()
				}
			}
			if i%2 == 0 {
				totals.Retire(&tally)
			}
		})
	}
	connections.Wait()
	require.LessOrEqual(t, len(totals.due), 2)
	report := totals.Report()
	require.Equal(t, map[string]Stats{"get": {Calls: 8000, Time: 4 * time.Second}}, report.Commands)
	require.Equal(t, kv.Lookups{Hits: 4000}, report.Lookups)
}
