package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/pushgrid/pushgrid/tests/bench/load"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
)

// The data that rates are measured on.
var (
	smallValues = shape{20_000, 256, noise}
	largeNoise  = shape{2_000, 16 << 10, noise}
	largeText   = shape{2_000, 16 << 10, text}
)

// flood is one row of a table of rates.
type flood struct {
	shape
	verb   load.Verb
	depth  int
	target report.Target
}

func redisThroughOneNode(ctx context.Context, b *bench) error {
	t := b.peerTable(fmt.Sprintf("Redis protocol through one node, %d connections", load.Connections),
		"A peer's clients go straight to each key's primary, which answers before its replica has the write.")
	m, err := b.startMatch(ctx, system.GridConfig{})
	if err != nil {
		return err
	}
	return b.floods(ctx, m, t,
		flood{smallValues, load.Set, 1, report.AtLeast(0.5)},
		flood{smallValues, load.Get, 1, report.AtLeast(0.55)},
		flood{smallValues, load.Set, 32, report.Ratio},
		flood{smallValues, load.Get, 32, report.Ratio},
		flood{largeNoise, load.Set, 1, report.Ratio},
		flood{largeNoise, load.Get, 1, report.Ratio},
		flood{largeText, load.Set, 1, report.Ratio},
		flood{largeText, load.Get, 1, report.Ratio},
	)
}

func redisClusterMode(ctx context.Context, b *bench) error {
	t := b.peerTable(fmt.Sprintf("Redis protocol in cluster mode, %d connections", load.Connections),
		"A peer gets WAIT 1 in the same packet as each SET, its nearest guarantee. Pushgrid needs and gets only the SET.")
	m, err := b.startMatch(ctx, system.GridConfig{Cluster: true})
	if err != nil {
		return err
	}
	return b.floods(ctx, m, t,
		flood{smallValues, load.SetAndWait, 1, report.AtLeast(1)},
		flood{smallValues, load.Get, 32, report.AtLeast(0.9)},
		flood{largeNoise, load.SetAndWait, 1, report.Ratio},
		flood{largeNoise, load.Get, 1, report.Ratio},
		flood{largeText, load.SetAndWait, 1, report.Ratio},
		flood{largeText, load.Get, 1, report.Ratio},
	)
}

func (b *bench) floods(ctx context.Context, m match, t *report.Table, floods ...flood) error {
	var filled shape
	for _, f := range floods {
		if !b.wants(f.name()) {
			continue
		}
		data := b.uniform(f.shape)
		if f.shape != filled {
			if err := m.inTurn(func(c *contender) error { return data.Fill(ctx, c.Endpoint()) }); err != nil {
				return err
			}
			filled = f.shape
		}
		err := b.repeat(func() error {
			return m.inTurn(func(c *contender) error { return f.turn(ctx, b, c, data, t) })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (f flood) name() string {
	name := fmt.Sprintf("%s, %s", f.verb, f.valueName())
	if f.depth > 1 {
		name += fmt.Sprintf(", %d deep", f.depth)
	}
	return name
}

func (f flood) turn(ctx context.Context, b *bench, c *contender, data load.Dataset, t *report.Table) error {
	name := f.name()
	if f.verb == load.SetAndWait && c.side == report.Ours {
		f.verb = load.Set
	}
	return c.Profile(ctx, phaseOf(name), func() error {
		rate, err := load.Flood{Verb: f.verb, Depth: f.depth}.Rate(ctx, c.Endpoint(), data, b.Window)
		if err == nil {
			t.Add(measure(name, report.PerSecond, f.target), c.side, rate)
		}
		return err
	})
}

// phaseOf makes a row's name fit for a profile's.
func phaseOf(row string) string {
	return strings.NewReplacer(", ", "-", " ", "").Replace(strings.ToLower(row))
}
