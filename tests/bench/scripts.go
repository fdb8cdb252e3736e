package main

import (
	"context"
	"fmt"

	"github.com/pushgrid/pushgrid/tests/bench/load"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
)

// tokens have the size of a lock's.
var tokens = shape{20_000, 24, noise}

func scriptsThroughOneNode(ctx context.Context, b *bench) error {
	t := b.peerTable(fmt.Sprintf("Scripts through one node, %d connections", load.Connections),
		"A peer's clients go straight to each key's primary, which answers before its replica has the write.")
	m, err := b.startMatch(ctx, system.GridConfig{})
	if err != nil {
		return err
	}
	if err := m.inTurn(func(c *contender) error { return c.Endpoint().LoadScripts(ctx) }); err != nil {
		return err
	}
	// The lock finds the tokens that SET has left, and the limiter takes one for a full bucket.
	data := b.uniform(tokens)
	return b.repeat(func() error {
		return m.inTurn(func(c *contender) error {
			rates := map[load.Verb]float64{}
			for _, verb := range []load.Verb{load.Set, load.Lock, load.Limit} {
				err := c.Profile(ctx, phaseOf(string(verb)), func() (err error) {
					rates[verb], err = load.Flood{Verb: verb, Depth: 1}.Rate(ctx, c.Endpoint(), data, b.Window)
					return err
				})
				if err != nil {
					return err
				}
				t.Add(measure(string(verb), report.PerSecond, report.Ratio), c.side, rates[verb])
				if verb != load.Set {
					t.Add(measure(string(verb)+", as a share of SET", report.Percent, report.Over(0.7)), c.side, rates[verb]/rates[load.Set])
				}
			}
			return nil
		})
	})
}
