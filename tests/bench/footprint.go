package main

import (
	"context"
	"errors"
	"time"

	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

// residentMemory fills fresh processes in every run.
func residentMemory(ctx context.Context, b *bench) error {
	t := b.peerTable("Resident bytes per copy",
		"Taken one window after loading, over three nodes or a peer's six servers, without nats-server. Keys have 12 bytes.")
	for _, row := range []struct {
		shape
		target report.Target
	}{
		{shape{1_000_000, 32, noise}, report.Below()},
		{shape{500_000, 256, noise}, report.Below()},
		{shape{50_000, 16 << 10, noise}, report.Ratio},
		{shape{50_000, 16 << 10, text}, report.AtMost(0.5)},
	} {
		if !b.wants(b.describe(row.shape)) {
			continue
		}
		if err := b.afresh(ctx, func(c *contender) error { return weigh(ctx, b, c, row.shape, row.target, t) }); err != nil {
			return err
		}
	}
	return nil
}

func weigh(ctx context.Context, b *bench, c *contender, s shape, target report.Target, t *report.Table) error {
	empty, err := system.Usage(c.Processes()...)
	if err != nil {
		return err
	}
	data := b.uniform(s)
	if err := b.fillOne(ctx, c, data); err != nil {
		return err
	}
	time.Sleep(b.Window)
	full, err := system.Usage(c.Processes()...)
	if err != nil {
		return err
	}
	copies := float64(system.Owners * data.Keys)
	t.Add(measure(b.describe(s), report.Bytes, target), c.side, float64(full.RSS)/copies)
	t.Add(measure(b.describe(s)+", less the empty processes", report.Bytes, target), c.side, growthOf(empty, full)/copies)
	return nil
}

func growthOf(before, after rig.Usage) float64 { return float64(after.RSS) - float64(before.RSS) }

func idleCPU(ctx context.Context, b *bench) error {
	t := b.table("An idle grid of three nodes", "", "Shares are of one core, and are counted in ticks of 10 ms over two windows.")
	m, err := b.startSolo(ctx, system.GridConfig{})
	if err != nil {
		return err
	}
	if err := b.fill(ctx, m, b.uniform(smallValues)); err != nil {
		return err
	}
	time.Sleep(b.Window)
	spent := func() (nodes, bus time.Duration, err error) {
		ofNodes, err := system.Usage(m.grid.Processes()...)
		ofBus, busErr := m.grid.Bus.Servers[0].Usage()
		return ofNodes.CPU, ofBus.CPU, errors.Join(err, busErr)
	}
	return m.grid.Profile(ctx, "idle", func() error {
		return b.repeat(func() error {
			nodesBefore, busBefore, err := spent()
			if err != nil {
				return err
			}
			span := 2 * b.Window
			time.Sleep(span)
			nodes, bus, err := spent()
			if err != nil {
				return err
			}
			nodes, bus = nodes-nodesBefore, bus-busBefore
			t.Add(measure("CPU of the nodes together", report.Percent, report.Under(0.02)), report.Ours, nodes.Seconds()/span.Seconds())
			t.Add(measure("With nats-server", report.Percent, report.Under(0.02)), report.Ours, (nodes+bus).Seconds()/span.Seconds())
			return nil
		})
	})
}
