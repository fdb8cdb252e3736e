package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
)

// bench is one scenario's settings, systems and results.
type bench struct {
	options
	scenario string
	tables   []*report.Table
	running  []io.Closer
	// faults holds what Pushgrid did wrong that need not stop the measuring.
	faults error
}

// table starts a table that holds Pushgrid against a peer.
func (b *bench) table(title, peer, note string) *report.Table {
	t := &report.Table{Title: title, Sides: [2]string{"Pushgrid", peer}, Note: note}
	b.tables = append(b.tables, t)
	return t
}

// scaled applies --scale to a number of keys, and leaves enough for every server to have some.
func (b *bench) scaled(keys int) int { return max(int(float64(keys)*b.Scale), 500) }

// repeat makes the runs.
func (b *bench) repeat(run func() error) error {
	for range b.Runs {
		if err := run(); err != nil {
			return err
		}
	}
	return nil
}

// startGrid starts a grid that lasts until stopAll.
func (b *bench) startGrid(ctx context.Context, config system.GridConfig) (*system.Grid, error) {
	config.Flags = slices.Concat(config.Flags, b.NodeFlag)
	if b.Profile != "" {
		config.Profiles = filepath.Join(b.Profile, b.scenario)
	}
	grid, err := system.StartGrid(ctx, config)
	if err == nil {
		b.running = append(b.running, grid)
	}
	return grid, err
}

// stopAll ends the systems that have been started so far.
func (b *bench) stopAll() (err error) {
	for _, s := range b.running {
		err = errors.Join(err, s.Close())
	}
	b.running = nil
	return err
}

func measure(name string, unit report.Unit, target report.Target) report.Measure {
	return report.Measure{Name: name, Unit: unit, Target: target}
}

// timed returns how many seconds some work took.
func timed(work func() error) (seconds float64, err error) {
	began := time.Now()
	err = work()
	return time.Since(began).Seconds(), err
}

// shape is an amount of uniform data, before scaling.
type shape struct{ keys, size int }

func (b *bench) describe(s shape) string {
	return fmt.Sprintf("%s × %s", report.Number(float64(b.scaled(s.keys))), sizeName(s.size))
}

// sizeName writes 1 KiB rather than 1.0 KiB.
func sizeName(size int) string {
	return strings.Replace(humanize.IBytes(uint64(size)), ".0 ", " ", 1)
}
