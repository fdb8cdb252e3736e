package main

import (
	"context"
	"fmt"
	"time"

	"github.com/pushgrid/pushgrid/tests/bench/load"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
)

var diskShape = shape{200_000, 256, noise}

func diskStore(ctx context.Context, b *bench) error {
	t := b.table("The disk store: "+b.describe(diskShape), "",
		"The stores are under TMPDIR, and a write is synced on both owners before it is answered. "+
			"The returning node was stopped under a restart hold, and 1% of the keys changed while it was away.")
	m, err := b.startSolo(ctx, system.GridConfig{Disk: true})
	if err != nil {
		return err
	}
	d := diskRun{bench: b, match: m, table: t, data: b.uniform(diskShape)}
	if err := b.fill(ctx, m, d.data); err != nil {
		return err
	}
	// The steps that check their data come before those that overwrite it unrecorded.
	for _, step := range []func(context.Context) error{d.joinAndLeave, d.restartAll, d.comeBack, d.write} {
		if err := b.repeat(func() error { return step(ctx) }); err != nil {
			return err
		}
	}
	return m.grid.Command(ctx, "verify")
}

// beyondMemory gives each node ten times as much data as it may keep in memory.
func beyondMemory(ctx context.Context, b *bench) error {
	const limit = 16 << 20
	s := shape{240_000, 1 << 10, noise}
	t := b.table(fmt.Sprintf("The disk store with a limit of %s: %s", sizeName(limit), b.describe(s)), "", "The grid is filled once.")
	m, err := b.startSolo(ctx, system.GridConfig{Disk: true, Flags: []string{fmt.Sprint("--max-memory=", limit)}})
	if err != nil {
		return err
	}
	d := diskRun{bench: b, match: m, table: t, data: b.uniform(s)}
	seconds, err := timed(func() error { return m.grid.Profile(ctx, "fill", func() error { return b.fill(ctx, m, d.data) }) })
	if err != nil {
		return err
	}
	t.Add(measure("Fill", report.PerSecond, report.Ratio), report.Ours, float64(d.data.Keys)/seconds)
	// The reads come first, since the clients of a rehash delete keys.
	if err := b.repeat(func() error { return flood{s, load.Get, 1, report.Ratio}.turn(ctx, b, d.ours(), d.data, t) }); err != nil {
		return err
	}
	return b.repeat(func() error { return d.joinAndLeave(ctx) })
}

type diskRun struct {
	*bench
	match
	table *report.Table
	data  load.Dataset
}

func (d diskRun) joinAndLeave(ctx context.Context) error {
	if err := d.prepare(ctx, d.ours(), 1); err != nil {
		return err
	}
	return rehash{}.joinAndLeave(ctx, d.bench, d.ours(), d.table)
}

func (d diskRun) restartAll(ctx context.Context) error {
	for _, n := range d.grid.Founders {
		n.Kill()
	}
	return d.grid.Profile(ctx, "restart", func() error {
		seconds, err := timed(func() error {
			for _, n := range d.grid.Founders {
				if err := n.Restart(); err != nil {
					return err
				}
			}
			return d.grid.Settle(ctx)
		})
		if err != nil {
			return err
		}
		d.table.Add(measure("Restart after kill -9 of all nodes", report.Seconds, report.Ratio), report.Ours, seconds)
		return d.ours().awaitCopies(ctx)
	})
}

func (d diskRun) comeBack(ctx context.Context) error {
	n := d.grid.Founders[len(d.grid.Founders)-1]
	if err := d.grid.Command(ctx, "restart-hold", n.Name); err != nil {
		return err
	}
	if err := n.Stop(ctx); err != nil {
		return err
	}
	if err := d.changeOnePercent(ctx); err != nil {
		return err
	}
	return d.grid.Profile(ctx, "return", func() error {
		seconds, err := timed(func() error {
			if err := n.Restart(); err != nil {
				return err
			}
			return d.grid.Settle(ctx)
		})
		if err != nil {
			return err
		}
		status, err := system.Status(ctx, n)
		if err != nil {
			return err
		}
		share := float64(status.Counters.ReceivedBytes) / float64(status.Bytes)
		d.table.Add(measure("Return of one node", report.Seconds, report.Ratio), report.Ours, seconds)
		d.table.Add(measure("Bytes that it receives, of its share", report.Percent, report.Under(0.2)), report.Ours, share)
		return nil
	})
}

func (d diskRun) changeOnePercent(ctx context.Context) error {
	client, err := d.grid.Endpoint().Dial(ctx, 0)
	if err != nil {
		return err
	}
	defer client.Close()
	var sets []load.Command
	revision := time.Now().Nanosecond() // unlike that of any other run
	for i := 0; i < d.data.Keys; i += 100 {
		sets = append(sets, d.data.Set(i, revision))
	}
	return load.FirstError(client.Do(ctx, sets...))
}

func (d diskRun) write(ctx context.Context) error {
	for _, depth := range []int{1, 32} {
		if err := (flood{diskShape, load.Set, depth, report.Ratio}).turn(ctx, d.bench, d.ours(), d.data, d.table); err != nil {
			return err
		}
	}
	return nil
}
