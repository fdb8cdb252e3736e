package main

import (
	"context"
	"fmt"

	"github.com/pushgrid/pushgrid/tests/bench/load"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
)

func pubSubAcrossNodes(ctx context.Context, b *bench) error {
	t := b.peerTable("Pub/Sub across nodes: messages that reach subscribers",
		"No subscriber is on the node of its publishers. A peer sends each message to all six of its servers.")
	m, err := b.startMatch(ctx, system.GridConfig{})
	if err != nil {
		return err
	}
	for _, row := range []load.Broadcast{
		{Publishers: load.Connections, Channels: 6, Subscribers: 1, Depth: 1, Size: 256},
		{Publishers: load.Connections, Channels: 6, Subscribers: 1, Depth: 32, Size: 256},
		{Publishers: load.Connections, Channels: 6, Subscribers: 1, Depth: 1, Size: 16 << 10},
		{Publishers: 3, Channels: 3, Subscribers: 50, Depth: 1, Size: 256},
		{Publishers: 3, Channels: 3, Subscribers: 50, Depth: 32, Size: 256},
	} {
		name := fmt.Sprintf("%d publishers, %d deep, %s, to %d each", row.Publishers, row.Depth, sizeName(row.Size), row.Subscribers)
		if !b.wants(name) {
			continue
		}
		turn := func(c *contender) error {
			return c.Profile(ctx, phaseOf(name), func() error {
				rate, err := row.Rate(ctx, c.Endpoint(), b.Window)
				if err == nil {
					t.Add(measure(name, report.PerSecond, report.AtLeast(1)), c.side, rate)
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
