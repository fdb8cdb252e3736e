package main

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

// growth holds a join against one with a tenth of the keys.
func growth(ctx context.Context, b *bench) error {
	shapes := [2]shape{report.Ours: {1_000_000, 256, noise}, report.Theirs: {100_000, 256, noise}}
	t := b.table("A join with ten times the keys", "",
		"Extra memory is how far the three pushers' resident memory rose together, sampled every 10 ms. "+
			"Later runs reuse what the first one took, so mind the largest.")
	var grids [2]*contender
	for side, s := range shapes {
		m, err := b.startSolo(ctx, system.GridConfig{})
		if err != nil {
			return err
		}
		if err := b.fill(ctx, m, b.uniform(s)); err != nil {
			return err
		}
		t.Sides[side], grids[side] = b.describe(s), m.ours()
	}
	return b.repeat(func() error {
		for i, c := range grids {
			if err := b.prepare(ctx, c, 1); err != nil {
				return err
			}
			var join loadedMove
			extra, err := riseInMemory(c.Processes(), func() (err error) {
				join, err = b.move(ctx, c, "join", c.Join)
				return err
			})
			if err != nil {
				return err
			}
			if _, err := c.Leave(ctx); err != nil {
				return err
			}
			side := report.Side(i)
			t.Add(measure("Join", report.Seconds, report.AtMost(11)), side, join.Took.Seconds())
			t.Add(measure("Slowest write", report.Milliseconds, report.AtMost(1)), side, join.SlowestWrite.Seconds())
			t.Add(measure("Pushers' extra memory", report.Megabytes, report.Ratio), side, float64(extra))
			addFaults(t, side, join.Outcome)
		}
		return nil
	})
}

// riseInMemory returns the most by which the processes outgrew their size before the work.
func riseInMemory(processes []*rig.Process, work func() error) (uint64, error) {
	before, err := system.Usage(processes...)
	if err != nil {
		return 0, err
	}
	var group errgroup.Group
	done, peak := make(chan struct{}), before.RSS
	group.Go(func() error {
		defer close(done)
		return work()
	})
	group.Go(func() error {
		for {
			select {
			case <-done:
				return nil
			case <-time.After(10 * time.Millisecond):
			}
			usage, err := system.Usage(processes...)
			if err != nil {
				return err
			}
			peak = max(peak, usage.RSS)
		}
	})
	err = group.Wait()
	return peak - before.RSS, err
}
