package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pushgrid/pushgrid/tests/bench/load"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

const linkNote = "A fourth node, which reaches NATS through the link, joins and leaves. The link has this rate and delay each way. " +
	"Its use is the keys and values moved, from the JOIN in the log or from SIGTERM until every node has settled. " +
	"The writes go through the fourth node, and so cross the link; they are held against those of the settled grid."

// farNode is a scenario in which a node joins and leaves over a link with a delay and a rate.
type farNode struct {
	mbits int
	delay time.Duration
	// use is the target for the share of the rate that a push reaches.
	use report.Target
}

func (f farNode) run(ctx context.Context, b *bench) error {
	const pushTime, size = 3 * time.Second, 16 << 10
	// The fourth node gets a copy of every second key.
	s := shape{2 * f.mbits * rig.Mbit * int(pushTime/time.Second) / size, size, noise}
	t := b.table(fmt.Sprintf("A link of %s Mbit/s with %v of delay: %s", report.Number(float64(f.mbits)), f.delay, b.describe(s)), "Settled", linkNote)
	m, err := b.startSolo(ctx, system.GridConfig{})
	if err != nil {
		return err
	}
	data := b.uniform(s)
	if err := b.fill(ctx, m, data); err != nil {
		return err
	}
	link, err := rig.NewProxy(m.grid.Bus.Addrs()...)
	if err != nil {
		return err
	}
	defer link.Close()
	link.Slow(f.delay, f.mbits*rig.Mbit)
	m.grid.Link = link
	return b.repeat(func() error { return f.joinAndLeave(ctx, b, m.grid, len(data.Key(0))+size, t) })
}

func (f farNode) joinAndLeave(ctx context.Context, b *bench, grid *system.Grid, entrySize int, t *report.Table) error {
	var probe *load.Probe
	grid.OnStart = func(n *rig.Node) { probe = load.StartProbe(ctx, n.RESP) }
	if err := grid.Prepare(ctx, 1); err != nil {
		return err
	}
	var join, leave system.Move
	err := grid.Profile(ctx, "join", func() (err error) {
		join, err = grid.Join(ctx)
		return err
	})
	if probe != nil {
		defer probe.Stop()
	}
	if err != nil {
		return err
	}
	joining := probe.Take()
	time.Sleep(b.Window)
	settled := report.Sample(probe.Take())
	err = grid.Profile(ctx, "leave", func() (err error) {
		leave, err = grid.Leave(ctx)
		return err
	})
	if err != nil {
		return err
	}
	record := func(phase string, move system.Move, writes report.Sample) error {
		if len(writes) == 0 || len(settled) == 0 {
			return fmt.Errorf("%s: no write was answered", phase)
		}
		use := float64(join.Copies*entrySize) / move.Running.Seconds() / float64(f.mbits*rig.Mbit)
		t.Add(measure("Use of the link, "+phase, report.Percent, f.use), report.Ours, use)
		t.Add(measure("Median write slowed by, "+phase, report.Milliseconds, report.Under(0.005)), report.Ours, writes.Median()-settled.Median())
		slowest := measure("Slowest write, "+phase, report.Milliseconds, report.Ratio)
		t.Add(slowest, report.Ours, writes.Max())
		t.Add(slowest, report.Theirs, settled.Max())
		return nil
	}
	return errors.Join(record("join", join, joining), record("leave", leave, probe.Take()))
}
