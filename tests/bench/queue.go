package main

import (
	"context"
	"time"

	"github.com/pushgrid/pushgrid/tests/bench/load"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
)

func jobQueue(ctx context.Context, b *bench) error {
	t := b.peerTable("One queue: jobs that reach workers",
		"Pushgrid's clients are spread over its nodes. A peer's go straight to the list's primary, which answers before its replica has the write.")
	m, err := b.startMatch(ctx, system.GridConfig{})
	if err != nil {
		return err
	}
	for _, row := range []struct {
		name string
		rate func(context.Context, load.Endpoint, time.Duration) (float64, error)
	}{
		{"LPUSH and BRPOP, one job at a time", load.Queue{Producers: 1, Workers: 6, Batch: 1, Backlog: 1}.Rate},
		{"LPUSH and BRPOP, 16 producers, 32 workers", load.Queue{Producers: 16, Workers: 32, Batch: 1, Backlog: 1000}.Rate},
		{"LPUSH and BRPOP, 3 producers, 45 workers that mostly wait", load.Queue{Producers: 3, Workers: 45, Batch: 1, Backlog: 1000}.Rate},
		{"LPUSH and BRPOP, 45 workers with a backlog", load.Queue{Producers: 3, Workers: 45, Batch: 32, Backlog: 1000}.Rate},
		{"The same, from the last of three lists", load.Queue{Producers: 3, Workers: 45, Batch: 32, Backlog: 1000, Idle: 2}.Rate},
		{"asynq, 32 at once", func(ctx context.Context, at load.Endpoint, window time.Duration) (float64, error) {
			return load.AsynqRate(ctx, at, window, 32)
		}},
	} {
		if !b.wants(row.name) {
			continue
		}
		turn := func(c *contender) error {
			return c.Profile(ctx, phaseOf(row.name), func() error {
				rate, err := row.rate(ctx, c.Endpoint(), b.Window)
				if err == nil {
					t.Add(measure(row.name, report.PerSecond, report.Ratio), c.side, rate)
				}
				return err
			})
		}
		if err := b.repeat(func() error { return m.inTurn(turn) }); err != nil {
			return err
		}
	}
	return nil
}
