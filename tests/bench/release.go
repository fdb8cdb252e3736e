package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pushgrid/pushgrid/tests/bench/load"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

// release is a scenario that holds another one against itself with an earlier release's
// nodes. The clients are today's for both.
type release struct {
	name     string
	programs rig.Release
	scenario func(context.Context, *bench) error
	// target, unless nil, applies to every row.
	target *report.Target
}

func textAgainstFirstRelease(ctx context.Context, b *bench) error {
	return release{"0.1.0", rig.FirstRelease, textThroughEachInterface, new(report.AtLeast(0.8))}.run(ctx, b)
}

func textThroughEachInterface(ctx context.Context, b *bench) error {
	t := b.table("Reads and writes of real text, through each interface", "", "")
	m, err := b.startSolo(ctx, system.GridConfig{})
	if err != nil {
		return err
	}
	if err := b.floods(ctx, m, t, flood{largeText, load.Set, 1, report.Ratio}, flood{largeText, load.Get, 1, report.Ratio}); err != nil {
		return err
	}
	race, err := b.newNATSRace(ctx, m.grid, t)
	if err != nil {
		return err
	}
	return race.run(ctx, largeText)
}

// run has the two take turns, each with fresh processes and a single run.
func (r release) run(ctx context.Context, b *bench) error {
	if err := build(r.programs); err != nil {
		return err
	}
	return b.repeat(func() error {
		if err := r.turn(ctx, b, report.Ours, b.programs); err != nil {
			return err
		}
		return r.turn(ctx, b, report.Theirs, r.programs)
	})
}

func (r release) turn(ctx context.Context, b *bench, side report.Side, programs rig.Release) error {
	once := &bench{options: b.options, scenario: b.scenario, text: b.text, programs: programs}
	once.Runs, once.Alone = 1, true
	if side == report.Theirs {
		once.scenario += "-" + r.name
	}
	err := errors.Join(r.scenario(ctx, once), once.faults, once.stopAll())
	for _, from := range once.tables {
		title := fmt.Sprintf("%s, against %s", from.Title, r.name)
		i := slices.IndexFunc(b.tables, func(t *report.Table) bool { return t.Title == title })
		if i < 0 {
			i = len(b.tables)
			b.table(title, r.name, "")
		}
		for row, value := range from.All(report.Ours) {
			if row.Target = row.Unit.Comparison(); r.target != nil {
				row.Target = *r.target
			}
			b.tables[i].Add(row, side, value)
		}
	}
	return err
}
