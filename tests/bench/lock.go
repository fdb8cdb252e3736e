package main

import (
	"context"
	"errors"

	"github.com/pushgrid/pushgrid/tests/bench/load"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
)

// lockShare measures the part of a node's work that more cores could not share.
func lockShare(ctx context.Context, b *bench) error {
	t := b.table("Time under the lock, as a share of the processor time of the node that clients call", "",
		"A holder that is waiting for a core counts too, so these are upper bounds.")
	m, err := b.startSolo(ctx, system.GridConfig{})
	if err != nil {
		return err
	}
	called := m.grid.Founders[0]
	spent := func() (locked, cpu float64, err error) {
		status, err := system.Status(ctx, called)
		usage, usageErr := called.Usage()
		return status.Counters.LockedSeconds, usage.CPU.Seconds(), errors.Join(err, usageErr)
	}
	for _, f := range []flood{
		{shape: smallValues, verb: load.Set, depth: 1}, {shape: smallValues, verb: load.Get, depth: 1},
		{shape: smallValues, verb: load.Set, depth: 32}, {shape: smallValues, verb: load.Get, depth: 32},
		{shape: largeText, verb: load.Set, depth: 1}, {shape: largeText, verb: load.Get, depth: 1},
	} {
		data := b.uniform(f.shape)
		if err := data.Fill(ctx, m.grid.Endpoint()); err != nil {
			return err
		}
		err := b.repeat(func() error {
			lockedBefore, cpuBefore, err := spent()
			_, floodErr := load.Flood{Verb: f.verb, Depth: f.depth}.Rate(ctx, m.grid.Endpoint(), data, b.Window)
			locked, cpu, errAfter := spent()
			if err := errors.Join(err, floodErr, errAfter); err != nil {
				return err
			}
			t.Add(measure(f.name(), report.Percent, report.Ratio), report.Ours, (locked-lockedBefore)/(cpu-cpuBefore))
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
