package main

import (
	"context"
	"fmt"

	"github.com/pushgrid/pushgrid/tests/bench/load"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

// crowdRow is one row of a table of what a crowd does through one node.
type crowdRow struct {
	name   string
	recipe load.Recipe
	// commands is what each request counts for.
	commands float64
}

const crowdSize = 50

var (
	plainSet  = crowdRow{"SET", load.Sets(1), 1}
	twoSlots  = crowdRow{"MULTI of two SETs", load.InMulti(load.Sets(2)), 1}
	hotKeys   = crowdRow{"MULTI on the same two keys", load.InMulti(load.Transfer), 1}
	pipelines = []crowdRow{
		{"SET, 32 deep", load.Sets(32), 32},
		{"GET, 32 deep", load.Gets(32), 32},
		{"MGET of 10 quiet keys", load.MGet(10), 1},
	}
)

func transactionsThroughOneNode(ctx context.Context, b *bench) error {
	return b.crowds(ctx, "Transactions", plainSet, twoSlots, hotKeys)
}

func pipelinesThroughOneNode(ctx context.Context, b *bench) error {
	return b.crowds(ctx, "Pipelines", pipelines...)
}

func pipelinesAgainstFirstRelease(ctx context.Context, b *bench) error {
	return release{"0.1.0", rig.FirstRelease, pipelinesThroughOneNode, new(report.AtLeast(0.8))}.run(ctx, b)
}

// crowds measures a grid beside one server of each peer, since their clusters refuse keys of several slots.
func (b *bench) crowds(ctx context.Context, subject string, rows ...crowdRow) error {
	t := b.peerTable(fmt.Sprintf("%s through one node, %d connections", subject, crowdSize), "A peer is one server, without a replica.")
	data := b.uniform(smallValues)
	servers, err := b.startServers(ctx, data.Fill)
	if err != nil {
		return err
	}
	return b.repeat(func() error {
		for _, s := range servers {
			if err := b.crowdsAt(ctx, t, s, data, rows); err != nil {
				return err
			}
		}
		return nil
	})
}

// server is where one side of a table is reached.
type server struct {
	side report.Side
	addr string
	// grid is nil for a peer.
	grid *system.Grid
}

// rate is that of a crowd, as load.Crowd gives it. A grid is profiled meanwhile.
func (s server) rate(ctx context.Context, b *bench, row string, recipe load.Recipe, data load.Dataset) (rate, slowest float64, err error) {
	work := func() (err error) {
		rate, slowest, err = load.Crowd{Clients: crowdSize, Recipe: recipe}.Rate(ctx, s.addr, data, b.Window)
		return err
	}
	if s.grid == nil {
		err = work()
	} else {
		err = s.grid.Profile(ctx, phaseOf(row), work)
	}
	return rate, slowest, err
}

// startServers starts a grid and one server of each peer, and fills them.
func (b *bench) startServers(ctx context.Context, fills ...func(context.Context, load.Endpoint) error) ([]server, error) {
	m, err := b.startSolo(ctx, system.GridConfig{})
	if err != nil {
		return nil, err
	}
	servers := []server{{report.Ours, m.ours().Endpoint().Addrs[0], m.grid}}
	for _, p := range b.chosenPeers() {
		s, err := p.StartServer(ctx)
		if err != nil {
			return nil, err
		}
		b.running, servers = append(b.running, s), append(servers, server{side: p.side, addr: s.Addr})
	}
	for _, s := range servers {
		for _, fill := range fills {
			if err := fill(ctx, load.Endpoint{Addrs: []string{s.addr}}); err != nil {
				return nil, err
			}
		}
	}
	return servers, nil
}

func (b *bench) crowdsAt(ctx context.Context, t *report.Table, s server, data load.Dataset, rows []crowdRow) error {
	rates := map[string]float64{}
	for _, row := range rows {
		if !b.wants(row.name) {
			continue
		}
		rate, slowest, err := s.rate(ctx, b, row.name, row.recipe, data)
		if err != nil {
			return fmt.Errorf("%s: %w", row.name, err)
		}
		rates[row.name] = rate
		t.Add(measure(row.name, report.PerSecond, report.Ratio), s.side, rate*row.commands)
		switch set := rates[plainSet.name]; {
		case row.name == twoSlots.name && set > 0:
			t.Add(measure(row.name+", as a share of SET", report.Percent, report.Over(0.3)), s.side, rate/set)
		case row.name == hotKeys.name:
			t.Add(measure(row.name+", slowest client's share of the mean", report.Percent, report.Over(0.5)), s.side, slowest)
		}
	}
	return nil
}
