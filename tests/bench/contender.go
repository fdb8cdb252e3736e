package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/pushgrid/pushgrid/tests/bench/load"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

// cluster is what a grid and a Valkey cluster can both be asked to do.
type cluster interface {
	Endpoint() load.Endpoint
	Processes() []*rig.Process
	Copies(ctx context.Context) (int, error)
	// Prepare does the part of a Join that is not timed.
	Prepare(ctx context.Context, joiners int) error
	Join(ctx context.Context) (system.Move, error)
	Leave(ctx context.Context) (system.Move, error)
	Profile(ctx context.Context, phase string, work func() error) error
}

// contender is a cluster in its column of a table.
type contender struct {
	cluster
	side report.Side
	// light knows what the cluster should hold, once it has been filled.
	light *load.Light
}

// match is Pushgrid and, unless it runs alone, Valkey.
type match struct {
	grid       *system.Grid
	valkey     *system.Valkey
	contenders []*contender
}

func (b *bench) startMatch(ctx context.Context, config system.GridConfig, valkeyArgs ...string) (m match, err error) {
	if m, err = b.startSolo(ctx, config); err != nil || b.Alone {
		return m, err
	}
	if m.valkey, err = system.StartValkey(ctx, valkeyArgs...); err != nil {
		return m, err
	}
	b.running = append(b.running, m.valkey)
	m.contenders = append(m.contenders, &contender{cluster: m.valkey, side: report.Theirs})
	return m, nil
}

// startSolo is for the scenarios in which Valkey has no part.
func (b *bench) startSolo(ctx context.Context, config system.GridConfig) (match, error) {
	grid, err := b.startGrid(ctx, config)
	return match{grid: grid, contenders: []*contender{{cluster: grid, side: report.Ours}}}, err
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

func (b *bench) uniform(s shape) load.Dataset { return load.Uniform(b.scaled(s.keys), s.size) }

// fill loads the contenders, and waits until they hold every copy and no others.
func (b *bench) fill(ctx context.Context, m match, data load.Dataset) error {
	return m.inTurn(func(c *contender) error {
		c.light = load.NewLight(data, b.Pace)
		if err := data.Fill(ctx, c.Endpoint()); err != nil {
			return err
		}
		return c.awaitCopies(ctx)
	})
}

// awaitCopies waits because Valkey's replicas lag.
func (c *contender) awaitCopies(ctx context.Context) error {
	least, most := c.light.Keys()
	return system.Await(ctx, func() error {
		copies, err := c.Copies(ctx)
		if err == nil && (copies < system.Owners*least || copies > system.Owners*most) {
			err = fmt.Errorf("there are %d copies of %d to %d keys", copies, least, most)
		}
		return err
	})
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
