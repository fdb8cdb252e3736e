package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pushgrid/pushgrid/tests/bench/load"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

const harmfulNote = "One of four nodes turns harmful while 48 connections to the other three write as fast as they can. " +
	"They have recovered at the end of the first whole second, after the worst, with 80% of their earlier rate."

var harmfulShape = shape{20_000, 1 << 10, noise}

// harm is a scenario in which a node stays alive, but holds the others up.
type harm struct {
	name  string
	begin func(context.Context, *rig.Node, *rig.Proxy) (end func())
}

func harmfulScenarios() []scenario {
	return []scenario{
		{"harmful-far", harm{"is 400 ms from NATS", func(_ context.Context, _ *rig.Node, link *rig.Proxy) func() {
			link.Slow(400*time.Millisecond, 0)
			return link.Heal
		}}.run},
		{"harmful-starved", harm{"is stopped for 1 s in every 1.05 s", func(ctx context.Context, n *rig.Node, _ *rig.Proxy) func() {
			return n.Stutter(ctx, time.Second, 50*time.Millisecond)
		}}.run},
		{"harmful-thin", harm{"has 10 Mbit/s", func(_ context.Context, _ *rig.Node, link *rig.Proxy) func() {
			link.Slow(0, 10*rig.Mbit)
			return link.Heal
		}}.run},
		{"harmful-connection", harm{"has lost its data connection", func(_ context.Context, _ *rig.Node, link *rig.Proxy) func() {
			link.Drop("(data)")
			return link.Heal
		}}.run},
	}
}

func (h harm) run(ctx context.Context, b *bench) error {
	t := b.table(fmt.Sprintf("A node %s: %s", h.name, b.describe(harmfulShape)), "", harmfulNote)
	m, err := b.startSolo(ctx, system.GridConfig{})
	if err != nil {
		return err
	}
	data := b.uniform(harmfulShape)
	if err := b.fill(ctx, m, data); err != nil {
		return err
	}
	link, err := rig.NewProxy(m.grid.Bus.Addrs()...)
	if err != nil {
		return err
	}
	defer link.Close()
	m.grid.Link = link
	return b.repeat(func() error {
		if err := h.measure(ctx, m.grid, data, t); err != nil {
			return err
		}
		return m.grid.Settle(ctx)
	})
}

func (h harm) measure(ctx context.Context, grid *system.Grid, data load.Dataset, t *report.Table) error {
	victim, err := grid.Victim(ctx)
	if err != nil {
		return err
	}
	defer victim.Kill()
	w, err := startWriters(ctx, grid.Endpoint(), data)
	if err != nil {
		return err
	}
	defer w.stop()

	w.rateOver(time.Second / 2)
	before := w.rateOver(time.Second)
	defer h.begin(ctx, victim, grid.Link)()
	began, worst := time.Now(), before
	for rate := 0.0; worst >= 0.8*before || rate < 0.8*before; worst = min(worst, rate) {
		if rate = w.rateOver(time.Second); time.Since(began) > time.Minute {
			return errors.New("the rate has not fallen and recovered within a minute")
		}
	}
	t.Add(measure("Recovered", report.Seconds, report.Under(10)), report.Ours, time.Since(began).Seconds())
	t.Add(measure("Worst second, against the earlier rate", report.Percent, report.Ratio), report.Ours, worst/before)
	t.Add(measure("Errors", report.Total, report.None), report.Ours, float64(w.failed.Load()))
	return nil
}

// writers set random keys without a pause.
type writers struct {
	done, failed atomic.Int64
	stop         func()
}

func startWriters(ctx context.Context, at load.Endpoint, data load.Dataset) (*writers, error) {
	clients := make([]*load.Client, load.Connections)
	for n := range clients {
		var err error
		if clients[n], err = at.Dial(ctx, n); err != nil {
			return nil, err
		}
	}
	var (
		stopping atomic.Bool
		running  sync.WaitGroup
	)
	w := &writers{stop: func() {
		stopping.Store(true)
		running.Wait()
	}}
	for _, c := range clients {
		running.Go(func() {
			defer c.Close()
			for !stopping.Load() {
				if load.FirstError(c.Do(ctx, data.Set(rand.IntN(data.Keys), 0))) == nil {
					w.done.Add(1)
				} else {
					w.failed.Add(1)
				}
			}
		})
	}
	return w, nil
}

func (w *writers) rateOver(window time.Duration) float64 {
	before, began := w.done.Load(), time.Now()
	time.Sleep(window)
	return float64(w.done.Load()-before) / time.Since(began).Seconds()
}
