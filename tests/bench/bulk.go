package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/tests/bench/load"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
)

const exportFile = "export.jsonl"

// bulkTransfers times the work that visits every key.
func bulkTransfers(ctx context.Context, b *bench) error {
	for _, s := range []shape{{100_000, 256, noise}, largeNoise, largeText} {
		if !b.wants(b.describe(s)) {
			continue
		}
		t := b.peerTable("Scan, export and import: "+b.describe(s),
			"Rates are of keys. SCAN asks for 1,000 at a time, from one node or from each primary in turn. Imports go into an emptied grid.")
		m, err := b.startMatch(ctx, system.GridConfig{})
		if err != nil {
			return err
		}
		r := bulkRun{match: m, table: t, data: b.uniform(s)}
		if err := b.fill(ctx, m, r.data); err != nil {
			return err
		}
		if err := errors.Join(b.repeat(func() error { return r.run(ctx) }), b.stopAll()); err != nil {
			return err
		}
	}
	return importOfLargeValues(ctx, b)
}

type bulkRun struct {
	match
	table *report.Table
	data  load.Dataset
}

func (r bulkRun) run(ctx context.Context) error {
	err := r.inTurn(func(c *contender) error {
		return r.time(ctx, c, "SCAN", report.AtLeast(0.7), func() error { return r.scanRedis(ctx, c.Endpoint()) })
	})
	if err != nil {
		return err
	}
	if err := r.time(ctx, r.ours(), "Go client, scan with values", report.Ratio, func() error { return r.scanClient(ctx) }); err != nil {
		return err
	}
	if err := r.time(ctx, r.ours(), "Export", report.Ratio, func() error { return r.grid.Command(ctx, "export", exportFile) }); err != nil {
		return err
	}
	if err := r.restore(ctx, "Import from a file", exportFile); err != nil || len(r.contenders) == 1 {
		return err
	}
	return r.restore(ctx, "Import from a peer", "redis://"+r.contenders[1].Endpoint().Addrs[0])
}

func (r bulkRun) time(ctx context.Context, c *contender, name string, target report.Target, work func() error) error {
	return c.Profile(ctx, phaseOf(name), func() error {
		seconds, err := timed(work)
		if err == nil {
			r.table.Add(measure(name, report.PerSecond, target), c.side, float64(r.data.Keys)/seconds)
		}
		return err
	})
}

func (r bulkRun) scanRedis(ctx context.Context, at load.Endpoint) error {
	if !at.Routed {
		at.Addrs = at.Addrs[:1]
	}
	seen := 0
	for _, addr := range at.Addrs {
		server := redis.NewClient(&redis.Options{Addr: addr})
		keys := server.Scan(ctx, 0, "", 1000).Iterator()
		for range keys.Vals(ctx) {
			seen++
		}
		if err := errors.Join(keys.Err(), server.Close()); err != nil {
			return err
		}
	}
	return r.sawAll(seen)
}

func (r bulkRun) scanClient(ctx context.Context) error {
	grid, err := client.New(ctx, r.grid.Conn)
	if err != nil {
		return err
	}
	defer grid.Close()
	seen := 0
	for _, err := range grid.Scan(ctx, "") {
		if err != nil {
			return err
		}
		seen++
	}
	return r.sawAll(seen)
}

func (r bulkRun) sawAll(seen int) error {
	if seen < r.data.Keys {
		return fmt.Errorf("a scan returned %d of %d keys", seen, r.data.Keys)
	}
	return nil
}

func (r bulkRun) restore(ctx context.Context, name, source string) error {
	node := redis.NewClient(&redis.Options{Addr: r.grid.Founders[0].RESP})
	if err := errors.Join(node.FlushAll(ctx).Err(), node.Close()); err != nil {
		return err
	}
	if err := r.time(ctx, r.ours(), name, report.Ratio, func() error { return r.grid.Command(ctx, "import", source) }); err != nil {
		return err
	}
	return r.ours().awaitCopies(ctx)
}
