package main

import (
	"context"
	"fmt"

	"github.com/pushgrid/pushgrid/tests/bench/load"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
)

const rehashNote = "Pushgrid is timed from starting a process, or from SIGTERM, until every node has settled. Valkey is timed from " +
	"CLUSTER MIGRATESLOTS, with its new pairs already in the cluster, until the receiving replicas have caught up."

// rehash is a scenario in which nodes join three others and leave again, under the light load.
type rehash struct {
	shape
	joiners int
	// variant, if set, alters the data in the way that is named.
	variant     func(load.Dataset) load.Dataset
	variantName string
	// speed and pause are the targets for the time and for the slowest write.
	speed, pause report.Target
}

func rehashScenarios() []scenario {
	headline := func(s shape) rehash {
		return rehash{shape: s, joiners: 1, speed: report.AsFast(2), pause: report.AtMost(0.2)}
	}
	untuned := func(name string, variant func(load.Dataset) load.Dataset) rehash {
		return rehash{shape: shape{200_000, 256}, joiners: 1, variant: variant, variantName: name, speed: report.Speedup}
	}
	return []scenario{
		{"join-32", headline(shape{3_000_000, 32}).run},
		{"join-256", headline(shape{1_000_000, 256}).run},
		{"join-16k", headline(shape{50_000, 16 << 10}).run},
		{"joiners", rehash{shape: shape{500_000, 256}, joiners: 3, speed: report.Speedup}.run},
		{"untuned-sizes", untuned("values of 16 B to 256 KiB", load.Dataset.MixedSizes).run},
		{"untuned-keys", untuned("keys of 512 B", load.Dataset.LongKeys).run},
		{"untuned-skew", untuned("skewed hash tags and traffic", load.Dataset.Skewed).run},
		{"untuned-ttl", untuned("a TTL on each", load.Dataset.Expiring).run},
		{"untuned-tag", untuned("one hot hash tag", load.Dataset.HotTag).run},
	}
}

func (r rehash) run(ctx context.Context, b *bench) error {
	data, what := b.uniform(r.shape), b.describe(r.shape)
	if r.variant != nil {
		data = r.variant(data)
		what = fmt.Sprintf("%s keys, %s", report.Number(float64(data.Keys)), r.variantName)
	}
	t := b.table(fmt.Sprintf("From 3 nodes to %d and back under load: %s", 3+r.joiners, what), "Valkey", rehashNote)
	m, err := b.startMatch(ctx, system.GridConfig{})
	if err != nil {
		return err
	}
	if err := b.fill(ctx, m, data); err != nil {
		return err
	}
	err = b.repeat(func() error {
		return m.inTurn(func(c *contender) error { return r.joinAndLeave(ctx, b, c, t) })
	})
	if err != nil {
		return err
	}
	return m.grid.Command(ctx, "verify")
}

func (r rehash) joinAndLeave(ctx context.Context, b *bench, c *contender, t *report.Table) error {
	join, err := b.join(ctx, c, r.joiners)
	if err != nil {
		return err
	}
	leave, err := b.move(ctx, c, "leave", c.Leave)
	if err != nil {
		return err
	}
	t.Add(measure("Join", report.Seconds, r.speed), c.side, join.Took.Seconds())
	t.Add(measure("Join, from the JOIN in the log", report.Seconds, r.speed), c.side, join.Running.Seconds())
	t.Add(measure("Leave", report.Seconds, r.speed), c.side, leave.Took.Seconds())
	t.Add(measure("Slowest write, join", report.Milliseconds, r.pause), c.side, join.SlowestWrite.Seconds())
	t.Add(measure("Slowest write, leave", report.Milliseconds, r.pause), c.side, leave.SlowestWrite.Seconds())
	t.Add(measure("Copies moved to joiners", report.Count, report.Ratio), c.side, float64(join.Copies))
	addFaults(t, c.side, join.Outcome)
	addFaults(t, c.side, leave.Outcome)
	return nil
}

// warmBytes is more than either system takes in any rehash.
const warmBytes = 768 << 20

// loadedMove is a rehash, and how it felt to clients.
type loadedMove struct {
	system.Move
	load.Outcome
}

func (b *bench) join(ctx context.Context, c *contender, joiners int) (loadedMove, error) {
	if err := c.Prepare(ctx, joiners); err != nil {
		return loadedMove{}, err
	}
	return b.move(ctx, c, "join", c.Join)
}

// move runs a rehash under the light load, and counts the copies afterwards.
func (b *bench) move(ctx context.Context, c *contender, phase string, rehash func(context.Context) (system.Move, error)) (m loadedMove, err error) {
	system.WarmMemory(b.scaled(warmBytes))
	m.Outcome, err = b.underLoad(ctx, c, phase, func() (err error) {
		m.Move, err = rehash(ctx)
		return err
	})
	if err == nil {
		err = c.awaitCopies(ctx)
	}
	if err != nil {
		return m, fmt.Errorf("%s: %w", phase, err)
	}
	return m, nil
}
