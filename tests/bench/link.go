package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/pushgrid/pushgrid/tests/bench/load"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

const linkNote = "A fourth node, which reaches NATS through the link, joins and leaves. The link has this rate and delay each way. " +
	"Its use is the bytes of the pages that cross it, from the JOIN in the log or from SIGTERM until every node has settled. " +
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
	// The fourth node gets a copy of every second key, and as it leaves pushes about half of those.
	s := shape{2 * f.mbits * rig.Mbit * int(pushTime/time.Second) / size, size, noise}
	t := b.table(fmt.Sprintf("A link of %s Mbit/s with %v of delay: %s", report.Number(float64(f.mbits)), f.delay, b.describe(s)), "Settled", linkNote)
	m, err := b.startSolo(ctx, system.GridConfig{})
	if err != nil {
		return err
	}
	if err := b.fill(ctx, m, b.uniform(s)); err != nil {
		return err
	}
	link, err := rig.NewProxy(m.grid.Bus.Addrs()...)
	if err != nil {
		return err
	}
	defer link.Close()
	link.Slow(f.delay, f.mbits*rig.Mbit)
	m.grid.Link = link
	return b.repeat(func() error { return f.joinAndLeave(ctx, b, m.grid, t) })
}

func (f farNode) joinAndLeave(ctx context.Context, b *bench, grid *system.Grid, t *report.Table) error {
	var probe *load.Probe
	grid.OnStart = func(n *rig.Node) { probe = load.StartProbe(ctx, n.RESP) }
	if err := grid.Prepare(ctx, 1); err != nil {
		return err
	}
	join, err := cross(ctx, grid, "join", grid.Join)
	if probe != nil {
		defer probe.Stop()
	}
	if err != nil {
		return err
	}
	joining := probe.Take()
	time.Sleep(b.Window)
	settled := report.Sample(probe.Take())
	leave, err := cross(ctx, grid, "leave", grid.Leave)
	if err != nil {
		return err
	}
	record := func(phase string, rate float64, writes report.Sample) error {
		if len(writes) == 0 || len(settled) == 0 {
			return fmt.Errorf("%s: no write was answered", phase)
		}
		t.Add(measure("Use of the link, "+phase, report.Percent, f.use), report.Ours, rate/float64(f.mbits*rig.Mbit))
		t.Add(measure("Median write slowed by, "+phase, report.Milliseconds, report.Under(0.005)), report.Ours, writes.Median()-settled.Median())
		slowest := measure("Slowest write, "+phase, report.Milliseconds, report.Ratio)
		t.Add(slowest, report.Ours, writes.Max())
		t.Add(slowest, report.Theirs, settled.Max())
		return nil
	}
	return errors.Join(record("join", join, joining), record("leave", leave, probe.Take()))
}

// cross runs a rehash, and returns the bytes a second that pass between the founders and
// the fourth node. What the founders push to each other cancels out.
func cross(ctx context.Context, grid *system.Grid, phase string, rehash func(context.Context) (system.Move, error)) (rate float64, err error) {
	balance := func() (bytes float64, err error) {
		for _, n := range grid.Founders {
			status, err := system.Status(ctx, n)
			if err != nil {
				return 0, err
			}
			bytes += float64(status.Counters.PushedBytes) - float64(status.Counters.ReceivedBytes)
		}
		return bytes, nil
	}
	err = grid.Profile(ctx, phase, func() error {
		before, err := balance()
		if err != nil {
			return err
		}
		move, err := rehash(ctx)
		if err != nil {
			return err
		}
		after, err := balance()
		rate = math.Abs(after-before) / move.Running.Seconds()
		return err
	})
	return rate, err
}
