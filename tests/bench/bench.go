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

	"github.com/pushgrid/pushgrid/bus/kv/dataset"
	"github.com/pushgrid/pushgrid/tests/bench/load"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

// bench is one scenario's settings, systems and results.
type bench struct {
	options
	scenario string
	// programs are the release that is measured.
	programs rig.Release
	text     dataset.Corpus
	tables   []*report.Table
	running  []io.Closer
	// faults holds what Pushgrid did wrong that need not stop the measuring.
	faults error
}

// table starts a table that holds Pushgrid against one other thing, or none.
func (b *bench) table(title, other, note string) *report.Table {
	t := &report.Table{Title: title, Note: note}
	t.Sides[report.Ours], t.Sides[report.Theirs] = "Pushgrid", other
	b.tables = append(b.tables, t)
	return t
}

// peerTable starts a table that holds Pushgrid against the better of its peers.
func (b *bench) peerTable(title, note string) *report.Table {
	t := b.table(title, "", note)
	for _, p := range peers {
		t.Sides[p.side] = p.Name
	}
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
	config.Programs, config.Flags = b.programs, slices.Concat(config.Flags, b.NodeFlag)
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
	for _, s := range slices.Backward(b.running) {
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
type shape struct {
	keys, size int
	values     values
}

// values says what values are made of.
type values string

const (
	noise values = "noise"
	// text is Go source, JSON and HTML, a third each.
	text values = "text"
)

// valueName names the kind of the values only where it matters.
func (s shape) valueName() string {
	const compressible = 4 << 10
	if s.values == noise && s.size < compressible {
		return sizeName(s.size)
	}
	return fmt.Sprint(sizeName(s.size), " of ", s.values)
}

func (b *bench) describe(s shape) string {
	return fmt.Sprintf("%s × %s", report.Number(float64(b.scaled(s.keys))), s.valueName())
}

func (b *bench) uniform(s shape) load.Dataset {
	data := load.Uniform(b.scaled(s.keys), s.size)
	if s.values == text {
		data.Corpus = b.text
	}
	return data
}

// sizeName writes 1 KiB rather than 1.0 KiB.
func sizeName(size int) string {
	return strings.Replace(humanize.IBytes(uint64(size)), ".0 ", " ", 1)
}
