package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
	"github.com/pushgrid/pushgrid/tests/internal/workload"
)

const overloadNote = "Each load meets three new nodes, while four other clients read and write small keys. " +
	"Memory is the peak of the largest node, as a share of the bound that the configuration page states."

// overload is a load that asks for more at once than the nodes have memory for.
type overload struct {
	name                       string
	clients, calls, keys, size int
	run                        func(context.Context, workload.Overload) error
}

func overloads(ctx context.Context, b *bench) error {
	t := b.table("Overload", "", overloadNote)
	pipelines := func(pause time.Duration) func(context.Context, workload.Overload) error {
		return func(ctx context.Context, o workload.Overload) error { return o.PipelineGets(ctx, pause) }
	}
	batches := func(puts bool) func(context.Context, workload.Overload) error {
		return func(ctx context.Context, o workload.Overload) error { return o.Batches(ctx, puts) }
	}
	requests := func(ctx context.Context, o workload.Overload) error { return o.RequestGets(ctx) }
	takes := func(ctx context.Context, o workload.Overload) error { return o.Sets(ctx, o.Data.Value(0), true) }
	for _, o := range []overload{
		{"50 pipelines of 500 GETs of 100 kB", 50, 500, 100, 100_000, pipelines(0)},
		{"The same, unread for 2 s", 50, 500, 100, 100_000, pipelines(2 * time.Second)},
		{"The same through the NATS API", 50, 500, 100, 100_000, requests},
		{"A Go batch of 1,000 gets of 256 KiB", 1, 1000, 100, 256 << 10, batches(false)},
		{"50 Go batches of 50 puts of 256 KiB", 50, 50, 100, 256 << 10, batches(true)},
		{"1,024 GETDELs of 1 MiB", 4, 256, 1024, 1 << 20, takes},
	} {
		if !b.wants(o.name) {
			continue
		}
		if err := b.repeat(func() error { _, err := o.measure(ctx, b, t, 64*humanize.MiByte); return err }); err != nil {
			return fmt.Errorf("%s: %w", o.name, err)
		}
	}
	return nil
}

func largestValues(ctx context.Context, b *bench) error {
	const sets, keys, limit = 32, 6, 256 * humanize.MiByte
	t := b.table("Writers of 32 MiB values", "", overloadNote)
	value := workload.Dataset{ValueSize: kv.MaxValueSize}.Value(0)
	write := func(ctx context.Context, o workload.Overload) error { return o.Sets(ctx, value, false) }
	return b.repeat(func() error {
		one, err := overload{"One writer", 1, sets, keys, len(value), write}.measure(ctx, b, t, limit)
		if err != nil {
			return err
		}
		sixteen, err := overload{"Sixteen writers", 16, sets / 16, keys, len(value), write}.measure(ctx, b, t, limit)
		t.Add(measure("Sixteen writers' rate against one's", report.Percent, report.Over(0.8)), report.Ours, sixteen/one)
		return err
	})
}

// measure runs the load once, and returns its rate.
func (o overload) measure(ctx context.Context, b *bench, t *report.Table, maxMemory int) (rate float64, err error) {
	m, err := b.startSolo(ctx, system.GridConfig{Flags: []string{fmt.Sprint("--max-memory=", maxMemory)}})
	defer func() { err = errors.Join(err, b.stopAll()) }()
	if err == nil {
		err = b.fill(ctx, m, b.uniform(shape{2000, 100, noise}))
	}
	if err != nil {
		return 0, err
	}
	work := workload.Overload{
		NATS: m.grid.Bus.URL(), Subjects: system.Subjects(), Clients: o.clients, Calls: o.calls,
		Data: workload.Dataset{Prefix: "load", Keys: o.keys, ValueSize: o.size},
	}
	for _, n := range m.grid.Founders {
		work.Redis = append(work.Redis, n.RESP)
	}
	if o.keys*o.size < maxMemory/2 { // The others are only written.
		if err := withClient(ctx, m.grid, func(c *client.Client) error { return work.Data.Write(ctx, c) }); err != nil {
			return 0, err
		}
	}
	seconds, err := timeOthers(ctx, m, t, o.name, report.Under(0.25), func() error { return o.run(ctx, work) })
	if err != nil {
		return 0, err
	}
	rate = float64(work.Bytes()) / seconds
	t.Add(measure(o.name+": rate", report.Bandwidth, report.Ratio), report.Ours, rate)

	var peak uint64
	for _, n := range m.grid.Founders {
		usage, err := n.Usage()
		if err != nil {
			return 0, err
		}
		peak = max(peak, usage.PeakRSS)
	}
	share := float64(peak) / float64(workload.ResidentBound(maxMemory, o.size))
	t.Add(measure(o.name+": memory", report.Percent, report.Under(1)), report.Ours, share)
	return rate, nil
}

// timeOthers returns how many seconds some work took, and records what other clients saw of it.
func timeOthers(ctx context.Context, m match, t *report.Table, name string, target report.Target, work func() error) (seconds float64, err error) {
	others, err := m.contenders[0].light.During(ctx, m.grid.Endpoint(), func() (err error) {
		seconds, err = timed(work)
		return err
	})
	if err == nil && others.Errors+others.WrongReads > 0 {
		err = errors.Join(fmt.Errorf("other clients saw %d errors and %d wrong values", others.Errors, others.WrongReads), others.FirstError)
	}
	t.Add(measure(name+": others' slowest write", report.Milliseconds, target), report.Ours, others.SlowestWrite.Seconds())
	return seconds, err
}

func withClient(ctx context.Context, grid *system.Grid, use func(*client.Client) error) error {
	c, err := client.New(ctx, grid.Conn)
	if err != nil {
		return err
	}
	defer c.Close()
	return use(c)
}

func largeValueOverThinLink(ctx context.Context, b *bench) error {
	t := b.table("A 32 MiB value over 100 Mbit/s", "", "It is written and read through a fourth node, which reaches NATS through the link. "+
		"That node owns half of the other clients' keys. A write to the value's own segment has to wait for it.")
	m, err := b.startSolo(ctx, system.GridConfig{})
	if err == nil {
		err = b.fill(ctx, m, b.uniform(shape{2000, 100, noise}))
	}
	if err != nil {
		return err
	}
	if m.grid.Link, err = rig.NewProxy(m.grid.Bus.Addrs()...); err != nil {
		return err
	}
	defer m.grid.Link.Close()
	if err := m.grid.Prepare(ctx, 1); err != nil {
		return err
	}
	if _, err := m.grid.Join(ctx); err != nil {
		return err
	}
	m.grid.Link.Slow(0, 100*rig.Mbit)
	data := workload.Dataset{Prefix: "load", Keys: 1, ValueSize: kv.MaxValueSize}
	work, value := workload.Overload{Redis: []string{m.grid.Joiners[0].RESP}, Clients: 1, Calls: 1, Data: data}, data.Value(0)
	return b.repeat(func() error {
		seconds, err := timeOthers(ctx, m, t, "SET and GET", report.Ratio, func() error {
			return errors.Join(work.Sets(ctx, value, false), work.PipelineGets(ctx, 0))
		})
		t.Add(measure("SET and GET: time", report.Seconds, report.Ratio), report.Ours, seconds)
		return err
	})
}

func stoppedWatcher(ctx context.Context, b *bench) error {
	t := b.table("A watcher of key events that has stopped reading", "Reading", "")
	m, err := b.startSolo(ctx, system.GridConfig{Flags: []string{"--key-events"}})
	if err != nil {
		return err
	}
	// Long keys fill the server's buffer for the watcher, which is when it holds senders back.
	work := workload.Overload{
		NATS: m.grid.Bus.URL(), Subjects: system.Subjects(), Clients: 4, Calls: b.scaled(50_000),
		Data: workload.Dataset{Prefix: strings.Repeat("k", 500), Keys: 2000, ValueSize: 100},
	}
	rate := measure("Puts of the Go client", report.PerSecond, report.AtLeast(0.8))
	return b.repeat(func() error {
		watcher, err := net.Dial("tcp", m.grid.Bus.Addrs()[0])
		if err != nil {
			return err
		}
		defer watcher.Close()
		if _, err := fmt.Fprintf(watcher, "CONNECT {\"verbose\":false}\r\nSUB %s 1\r\n", system.Subjects().Keys("*")); err != nil {
			return err
		}
		go func() { _, _ = io.Copy(io.Discard, watcher) }() // It ends at the deadline below.
		for _, side := range []report.Side{report.Theirs, report.Ours} {
			seconds, err := timed(func() error { return work.Batches(ctx, true) })
			if err = errors.Join(err, watcher.SetReadDeadline(time.Now())); err != nil {
				return err
			}
			t.Add(rate, side, float64(work.Clients*work.Calls)/seconds)
		}
		return nil
	})
}
