package main

import (
	"context"
	"fmt"

	"github.com/pushgrid/pushgrid/tests/bench/load"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
)

const rehashNote = "Each run loads fresh processes, and is timed straight afterwards. Pushgrid is timed from starting a process, or from " +
	"SIGTERM, until every node has settled. A peer is timed from the order to migrate slots, with its new pairs already in the " +
	"cluster, until the receiving replicas have caught up."

// rehash is a scenario in which nodes join three others and leave again, under the light load.
type rehash struct {
	shape
	joiners int
	// variant, if set, alters the data in the way that is named.
	variant     func(load.Dataset) load.Dataset
	variantName string
	// speed and pause are the targets for the time and for the slowest write.
	speed, pause report.Target
	// suffix ends the names of its rows, in a table that it shares.
	suffix string
}

func rehashScenarios() []scenario {
	headline := func(s shape, times float64) rehash {
		return rehash{shape: s, joiners: 1, speed: report.AsFast(times), pause: report.AtMost(1)}
	}
	untuned := func(name string, variant func(load.Dataset) load.Dataset) rehash {
		return rehash{shape: shape{200_000, 256, noise}, joiners: 1, variant: variant, variantName: name, speed: report.Speedup}
	}
	return []scenario{
		{"join-32", headline(shape{3_000_000, 32, noise}, 3).run},
		{"join-256", headline(shape{1_000_000, 256, noise}, 2).run},
		{"join-16k", sideBySide(headline(shape{50_000, 16 << 10, noise}, 0.75), headline(shape{50_000, 16 << 10, text}, 1.5))},
		{"joiners", rehash{shape: shape{500_000, 256, noise}, joiners: 3, speed: report.Speedup}.run},
		{"untuned-sizes", untuned("values of 16 B to 256 KiB", load.Dataset.MixedSizes).run},
		{"untuned-keys", untuned("keys of 512 B", load.Dataset.LongKeys).run},
		{"untuned-skew", untuned("skewed hash tags and traffic", load.Dataset.Skewed).run},
		{"untuned-ttl", untuned("a TTL on each", load.Dataset.Expiring).run},
		{"untuned-tag", untuned("one hot hash tag", load.Dataset.HotTag).run},
	}
}

// sideBySide shows in one table rehashes that differ in what their values are made of.
func sideBySide(rehashes ...rehash) func(context.Context, *bench) error {
	return func(ctx context.Context, b *bench) error {
		first := rehashes[0]
		t := first.table(b, fmt.Sprintf("%s × %s", report.Number(float64(b.scaled(first.keys))), sizeName(first.size)))
		for _, r := range rehashes {
			if r.suffix = fmt.Sprint(", ", r.values); !b.wants(string(r.values)) {
				continue
			}
			if err := r.measure(ctx, b, b.uniform(r.shape), t); err != nil {
				return err
			}
		}
		return nil
	}
}

func (r rehash) run(ctx context.Context, b *bench) error {
	data, what := b.uniform(r.shape), b.describe(r.shape)
	if r.variant != nil {
		data = r.variant(data)
		what = fmt.Sprintf("%s keys, %s", report.Number(float64(data.Keys)), r.variantName)
	}
	return r.measure(ctx, b, data, r.table(b, what))
}

func (r rehash) table(b *bench, what string) *report.Table {
	return b.peerTable(fmt.Sprintf("From 3 nodes to %d and back under load: %s", 3+r.joiners, what), rehashNote)
}

func (r rehash) measure(ctx context.Context, b *bench, data load.Dataset, t *report.Table) error {
	return b.afresh(ctx, func(c *contender) error {
		if err := b.prepare(ctx, c, r.joiners); err != nil {
			return err
		}
		if err := b.fillOne(ctx, c, data); err != nil {
			return err
		}
		if err := r.joinAndLeave(ctx, b, c, t); err != nil {
			return err
		}
		return c.verify(ctx)
	})
}

// joinAndLeave takes a contender that has been prepared for the join.
func (r rehash) joinAndLeave(ctx context.Context, b *bench, c *contender, t *report.Table) error {
	join, err := b.move(ctx, c, phaseOf("join"+r.suffix), c.Join)
	if err != nil {
		return err
	}
	leave, err := b.move(ctx, c, phaseOf("leave"+r.suffix), c.Leave)
	if err != nil {
		return err
	}
	t.Add(measure("Join"+r.suffix, report.Seconds, r.speed), c.side, join.Took.Seconds())
	t.Add(measure("Join, from the JOIN in the log"+r.suffix, report.Seconds, r.speed), c.side, join.Running.Seconds())
	t.Add(measure("Leave"+r.suffix, report.Seconds, r.speed), c.side, leave.Took.Seconds())
	t.Add(measure("Slowest write, join"+r.suffix, report.Milliseconds, r.pause), c.side, join.SlowestWrite.Seconds())
	t.Add(measure("Slowest write, leave"+r.suffix, report.Milliseconds, r.pause), c.side, leave.SlowestWrite.Seconds())
	t.Add(measure("Copies moved to joiners"+r.suffix, report.Count, report.Ratio), c.side, float64(join.Copies))
	addFaults(t, c.side, join.Outcome)
	addFaults(t, c.side, leave.Outcome)
	return nil
}

// loadedMove is a rehash, and how it felt to clients.
type loadedMove struct {
	system.Move
	load.Outcome
}

// prepare does the part of a join and a leave that is not timed.
func (b *bench) prepare(ctx context.Context, c *contender, joiners int) error {
	const moves, reserveBytes = 2, 640 << 20 // more than any system takes in any rehash
	for !b.Cold && len(c.reserves) < moves {
		reserve, err := system.NewReserve(b.scaled(reserveBytes))
		if err != nil {
			return err
		}
		b.running, c.reserves = append(b.running, reserve), append(c.reserves, reserve)
	}
	return c.Prepare(ctx, joiners)
}

// move runs a rehash under the light load, and counts the copies afterwards.
func (b *bench) move(ctx context.Context, c *contender, phase string, rehash func(context.Context) (system.Move, error)) (m loadedMove, err error) {
	if len(c.reserves) > 0 {
		if err := c.reserves[0].Close(); err != nil {
			return m, err
		}
		c.reserves = c.reserves[1:]
	}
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
