package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
)

const (
	balanceTags = 60
	// balanceWait is how long a grid has to balance itself, and callCount how long its calls are counted.
	balanceWait, callCount = 30 * time.Second, 3 * time.Second

	balanceNote = "Each run has new nodes and other tags. Calls go to heads, and are as skewed as the sizes. " +
		"The largest tag has 21% of both, so among six nodes the busiest head has at least 1.28 times the mean."
)

// skewedTags is a scenario in which so many nodes are left to balance hash tags whose
// sizes fall as 1/n.
type skewedTags struct {
	nodes int
	// calls is the target for the busiest head.
	calls report.Target
}

func (k skewedTags) run(ctx context.Context, b *bench) error {
	s := shape{100_000, 1 << 10, noise}
	t := b.table(fmt.Sprintf("%d nodes, %d hash tags with sizes falling as 1/n: %s", k.nodes, balanceTags, b.describe(s)), "", balanceNote)
	salt := 0
	return b.repeat(func() error {
		salt++
		m, err := b.startSolo(ctx, system.GridConfig{Nodes: k.nodes, Cluster: true})
		if err == nil {
			err = b.fill(ctx, m, b.uniform(s).Tags(balanceTags, salt))
		}
		if err != nil {
			return err
		}
		outcome, err := b.underLoad(ctx, m.ours(), "balance", func() error { return k.watch(ctx, m.grid, t) })
		addFaults(t, report.Ours, outcome)
		return errors.Join(err, b.stopAll())
	})
}

func (k skewedTags) watch(ctx context.Context, grid *system.Grid, t *report.Table) error {
	// The statuses are taken at these times after the load.
	times := []time.Duration{0, callCount, balanceWait, balanceWait + callCount}
	at, began := make([][]admin.Status, len(times)), time.Now()
	for i, after := range times {
		time.Sleep(time.Until(began.Add(after)))
		for _, n := range grid.Founders {
			status, err := system.Status(ctx, n)
			if err != nil {
				return err
			}
			at[i] = append(at[i], status)
		}
	}
	each := func(value func(node int) int64) (values report.Sample, total float64) {
		for node := range k.nodes {
			values, total = append(values, float64(value(node))), total+float64(value(node))
		}
		return values, total
	}
	peak := func(name string, target report.Target, value func(node int) int64) {
		values, total := each(value)
		t.Add(measure(name, report.Count, target), report.Ours, slices.Max(values)*float64(k.nodes)/total)
	}
	bytes := func(i int) func(int) int64 { return func(node int) int64 { return at[i][node].Bytes } }
	calls := func(i int) func(int) int64 {
		return func(node int) int64 {
			from, to := at[i][node].Counters, at[i+1][node].Counters
			return int64(to.Reads + to.Writes - from.Reads - from.Writes)
		}
	}
	peak("Fullest against the mean, at first", report.Ratio, bytes(0))
	peak("Fullest against the mean, after 30 s", report.Under(1.1), bytes(2))
	peak("Busiest against the mean, at first", report.Ratio, calls(0))
	peak("Busiest against the mean, after 30 s", k.calls, calls(2))
	_, held := each(bytes(0))
	_, pushed := each(func(node int) int64 { return at[3][node].Counters.PushedBytes - at[0][node].Counters.PushedBytes })
	t.Add(measure("Copies moved, by size", report.Percent, report.Ratio), report.Ours, pushed/held)
	t.Add(measure("Views", report.Count, report.Ratio), report.Ours, float64(at[3][0].View-at[0][0].View))
	return nil
}
