package main

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/semaphore"

	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
)

// busTraffic holds what a join sends through NATS against the least that it could.
func busTraffic(ctx context.Context, b *bench) error {
	t := b.table("The bus during a join, without clients", "At best",
		"Bytes are those published, by nats-server's own count, against the keys and values that the joiner ends up with. "+
			"The rate runs from the JOIN in the log, and is held against one publisher and one subscriber moving as much.")
	for _, s := range []shape{{500_000, 32, noise}, {500_000, 256, noise}, {10_000, 16 << 10, noise}, {10_000, 16 << 10, text}} {
		if !b.wants(b.describe(s)) {
			continue
		}
		m, err := b.startSolo(ctx, system.GridConfig{})
		if err != nil {
			return err
		}
		data := b.uniform(s)
		if err := b.fill(ctx, m, data); err != nil {
			return err
		}
		err = b.repeat(func() error {
			join, sent, err := quietJoin(ctx, m.grid)
			if err != nil {
				return err
			}
			bare, err := bareRate(ctx, m.grid, sent)
			if err != nil {
				return err
			}
			bytes := measure("Bytes, "+b.describe(s), report.Megabytes, report.AtMost(1.1))
			t.Add(bytes, report.Ours, float64(sent))
			t.Add(bytes, report.Theirs, float64(join.Copies*(len(data.Key(0))+s.size)))
			rate := measure("Rate, "+b.describe(s), report.Bandwidth, report.Ratio)
			t.Add(rate, report.Ours, float64(sent)/join.Running.Seconds())
			t.Add(rate, report.Theirs, bare)
			_, err = m.grid.Leave(ctx)
			return err
		})
		if err := errors.Join(err, b.stopAll()); err != nil {
			return err
		}
	}
	return nil
}

// quietJoin adds a node, and returns the bytes that were published meanwhile.
func quietJoin(ctx context.Context, grid *system.Grid) (join system.Move, sent int64, err error) {
	if err := grid.Prepare(ctx, 1); err != nil {
		return join, 0, err
	}
	err = grid.Profile(ctx, "join", func() error {
		before, err := grid.BusBytes(ctx)
		if err != nil {
			return err
		}
		if join, err = grid.Join(ctx); err != nil {
			return err
		}
		after, err := grid.BusBytes(ctx)
		sent = after - before
		return err
	})
	return join, sent, err
}

// bareRate returns the bytes per second at which the grid's bus carries so many
// to a subscriber that does nothing with them.
func bareRate(ctx context.Context, grid *system.Grid, bytes int64) (float64, error) {
	const chunk, inFlight = 256 << 10, 32
	publisher, err := nats.Connect(grid.Bus.URL())
	if err != nil {
		return 0, err
	}
	defer publisher.Close()
	subject, window := nats.NewInbox(), semaphore.NewWeighted(inFlight)
	subscription, err := grid.Conn.Subscribe(subject, func(*nats.Msg) { window.Release(1) })
	if err != nil {
		return 0, err
	}
	if err := grid.Conn.Flush(); err != nil {
		return 0, err
	}
	chunks, payload := bytes/chunk+1, make([]byte, chunk)
	seconds, err := timed(func() error {
		for range chunks {
			if err := window.Acquire(ctx, 1); err != nil {
				return err
			}
			if err := publisher.Publish(subject, payload); err != nil {
				return err
			}
		}
		return window.Acquire(ctx, inFlight)
	})
	return float64(chunks*chunk) / seconds, errors.Join(err, subscription.Unsubscribe())
}
