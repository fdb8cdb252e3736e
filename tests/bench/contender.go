package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pushgrid/pushgrid/tests/bench/load"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

// cluster is what a grid and a peer's cluster can both be asked to do.
type cluster interface {
	Endpoint() load.Endpoint
	Processes() []*rig.Process
	Copies(ctx context.Context) (int, error)
	// Prepare does the part of a Join that is not timed.
	Prepare(ctx context.Context, joiners int) error
	Join(ctx context.Context) (system.Move, error)
	Leave(ctx context.Context) (system.Move, error)
	// KeyOfJoiner returns a key that a Leave will move.
	KeyOfJoiner(ctx context.Context) (string, error)
	// CatchUp waits until the replicas have all that has been written.
	CatchUp(ctx context.Context) error
	Profile(ctx context.Context, phase string, work func() error) error
}

// contender is a cluster in its column of a table.
type contender struct {
	cluster
	side report.Side
	// light knows what the cluster should hold, once it has been filled.
	light *load.Light
	// otherKeys counts those that it holds besides.
	otherKeys int
	// reserves holds one for each rehash that has been prepared.
	reserves []*system.Reserve
}

// peer is a product with its column in the tables.
type peer struct {
	system.Peer
	side report.Side
}

var peers = []peer{{system.Valkey, report.Theirs}, {system.Redis, report.Third}}

// chosenPeers returns those that the options leave.
func (o *options) chosenPeers() []peer {
	return slices.DeleteFunc(slices.Clone(peers), func(p peer) bool { return o.Alone || !slices.Contains(o.Peers, strings.ToLower(p.Name)) })
}

// match is Pushgrid and, unless it runs alone, its peers.
type match struct {
	grid       *system.Grid
	contenders []*contender
}

// startMatch starts Pushgrid and the chosen peers.
func (b *bench) startMatch(ctx context.Context, config system.GridConfig, peerArgs ...string) (match, error) {
	m, err := b.startSolo(ctx, config)
	if err != nil {
		return m, err
	}
	for _, p := range b.chosenPeers() {
		c, err := b.startPeer(ctx, p, peerArgs...)
		if err != nil {
			return m, err
		}
		m.contenders = append(m.contenders, c)
	}
	return m, nil
}

// startSolo is for the scenarios in which the peers have no part.
func (b *bench) startSolo(ctx context.Context, config system.GridConfig) (match, error) {
	grid, err := b.startGrid(ctx, config)
	return match{grid: grid, contenders: []*contender{{cluster: grid, side: report.Ours}}}, err
}

func (b *bench) startPeer(ctx context.Context, p peer, args ...string) (*contender, error) {
	cluster, err := p.StartCluster(ctx, args...)
	if err != nil {
		return nil, err
	}
	b.running = append(b.running, cluster)
	return &contender{cluster: cluster, side: p.side}, nil
}

// afresh gives Pushgrid and each chosen peer a turn in every run, with new processes
// that have the machine to themselves.
func (b *bench) afresh(ctx context.Context, turn func(*contender) error) error {
	return b.repeat(func() error {
		m, err := b.startSolo(ctx, system.GridConfig{})
		if err == nil {
			err = errors.Join(turn(m.ours()), b.stopAll())
		}
		for _, p := range b.chosenPeers() {
			var c *contender
			if err == nil {
				c, err = b.startPeer(ctx, p)
			}
			if err == nil {
				err = errors.Join(turn(c), b.stopAll())
			}
		}
		return err
	})
}

// ours is the grid as a contender.
func (m match) ours() *contender { return m.contenders[0] }

// inTurn gives each contender a turn.
func (m match) inTurn(turn func(*contender) error) error {
	for _, c := range m.contenders {
		if err := turn(c); err != nil {
			return err
		}
	}
	return nil
}

// fill loads the contenders, and waits until they hold every copy and no others.
func (b *bench) fill(ctx context.Context, m match, data load.Dataset) error {
	return m.inTurn(func(c *contender) error { return b.fillOne(ctx, c, data) })
}

func (b *bench) fillOne(ctx context.Context, c *contender, data load.Dataset) error {
	c.light = load.NewLight(data, b.Pace)
	if err := data.Fill(ctx, c.Endpoint()); err != nil {
		return err
	}
	return c.awaitCopies(ctx)
}

// awaitCopies waits because the peers' replicas lag.
func (c *contender) awaitCopies(ctx context.Context) error {
	least, most := c.light.Keys()
	least, most = least+c.otherKeys, most+c.otherKeys
	return system.Await(ctx, func() error {
		copies, err := c.Copies(ctx)
		if err == nil && (copies < system.Owners*least || copies > system.Owners*most) {
			err = fmt.Errorf("there are %d copies of %d to %d keys", copies, least, most)
		}
		return err
	})
}

// verify compares a grid's copies.
func (c *contender) verify(ctx context.Context) error {
	if grid, ours := c.cluster.(*system.Grid); ours {
		return grid.Command(ctx, "verify")
	}
	return nil
}

// underLoad profiles some work, with the light load around it.
func (b *bench) underLoad(ctx context.Context, c *contender, phase string, work func() error) (outcome load.Outcome, err error) {
	err = c.Profile(ctx, phase, func() error {
		outcome, err = c.light.During(ctx, c.Endpoint(), work)
		return err
	})
	if c.side == report.Ours && outcome.WrongReads+outcome.Errors > 0 {
		fault := fmt.Errorf("%s: clients had %d wrong reads and %d errors", phase, outcome.WrongReads, outcome.Errors)
		b.faults = errors.Join(b.faults, fault, outcome.FirstError)
	}
	return outcome, err
}

// addFaults records what went wrong for the light load's clients.
func addFaults(t *report.Table, side report.Side, outcome load.Outcome) {
	t.Add(measure("Operations by clients", report.Total, report.Ratio), side, float64(outcome.Operations))
	t.Add(measure("Wrong reads", report.Total, report.None), side, float64(outcome.WrongReads))
	t.Add(measure("Errors", report.Total, report.None), side, float64(outcome.Errors))
}
