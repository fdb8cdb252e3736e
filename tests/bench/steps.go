package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/kv/dataset"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
	"github.com/pushgrid/pushgrid/tests/resptest"
)

const longWorkNote = "Meanwhile another client writes and reads other keys, one call after another. " +
	"The scenario fails if that client sees an error, or a node is declared down."

// longWork is a scenario that gives a grid much to do at once, and times another client.
type longWork struct {
	title  string
	config system.GridConfig
	keys   int
	// prepare loads the data, and returns the work.
	prepare func(ctx context.Context, w *workRun) (work func() error, err error)
}

type workRun struct {
	grid   *system.Grid
	client *resptest.Client
	keys   int
}

func longWorkScenarios() []scenario {
	cold := system.GridConfig{Disk: true, Flags: []string{"--max-memory=16MiB"}}
	return []scenario{
		{"long-expiry", longWork{"%s keys expire in one second", system.GridConfig{}, 2_000_000, massExpiry}.run},
		{"long-pattern", longWork{"KEYS with a pattern of 500 B over %s keys of 1 kB", system.GridConfig{}, 20_000, longPattern}.run},
		{"long-verify", longWork{"verify of a segment with %s values of 16 KiB", system.GridConfig{Nodes: 2}, 92_000, verifyOneSegment}.run},
		{"long-cold", longWork{"One MGET of %s values of 1 KiB in one slot, with stores of 16 MiB", cold, 60_000, coldRead}.run},
		{"long-call", longWork{"One MSET and one DEL of %s keys in one slot", system.GridConfig{}, kv.MaxCallOps, longestCall}.run},
	}
}

func (l longWork) run(ctx context.Context, b *bench) error {
	keys := b.scaled(l.keys)
	t := b.table(fmt.Sprintf(l.title, report.Number(float64(keys))), "", longWorkNote)
	m, err := b.startSolo(ctx, l.config)
	if err != nil {
		return err
	}
	w := &workRun{m.grid, &resptest.Client{Addr: m.grid.Founders[0].RESP}, keys}
	defer w.client.Close()
	return b.repeat(func() error {
		idle, _, err := w.timeBystander(ctx, func() error { time.Sleep(time.Second); return nil })
		if err != nil {
			return err
		}
		work, err := l.prepare(ctx, w)
		if err != nil {
			return err
		}
		var busy report.Sample
		var seconds float64
		if err := m.grid.Profile(ctx, "work", func() (err error) {
			busy, seconds, err = w.timeBystander(ctx, work)
			return err
		}); err != nil {
			return err
		}
		t.Add(measure("The work", report.Seconds, report.Ratio), report.Ours, seconds)
		t.Add(measure("Slowest other call", report.Milliseconds, report.Under(0.25)), report.Ours, busy.Max())
		rate := func(s report.Sample) float64 { return float64(len(s)) / s.Sum() }
		t.Add(measure("The other client's rate, of that when idle", report.Percent, report.Ratio), report.Ours, rate(busy)/rate(idle))
		return w.checkNoRejoins(ctx)
	})
}

// timeBystander returns the seconds that each call of another client takes during work.
func (w *workRun) timeBystander(ctx context.Context, work func() error) (calls report.Sample, seconds float64, err error) {
	done := make(chan error, 1)
	go func() {
		var err error
		seconds, err = timed(work)
		done <- err
	}()
	client := resptest.Client{Addr: w.grid.Founders[1].RESP}
	defer client.Close()
	for i := 0; err == nil && (i == 0 || len(done) == 0); i++ {
		name, args := "GET", []string{"other:" + strconv.Itoa(i/2%256)}
		if i%2 == 0 {
			name, args = "SET", append(args, "x")
		}
		began := time.Now()
		_, err = ask(ctx, &client, name, args...)
		calls = append(calls, time.Since(began).Seconds())
	}
	err = errors.Join(err, <-done)
	return calls, seconds, err
}

func ask(ctx context.Context, client *resptest.Client, name string, args ...string) (resptest.Reply, error) {
	client.Recycle()
	reply, err := client.Ask(ctx, name, args...)
	return reply, cmp.Or(err, reply.Err())
}

func (w *workRun) checkNoRejoins(ctx context.Context) error {
	for _, n := range w.grid.Founders {
		if status, err := system.Status(ctx, n); err != nil || status.Counters.Rejoins > 0 {
			return cmp.Or(err, fmt.Errorf("%s was declared down", n.Name))
		}
	}
	return nil
}

// set gives each key a value of noise, with the options that options returns if it is not nil.
func (w *workRun) set(ctx context.Context, prefix string, size int, options func(i int) []string) error {
	const batchBytes = 256 << 10
	var request []byte
	values, count := dataset.Set{ValueSize: size}, 0
	for i := range w.keys {
		args := []string{prefix + strconv.Itoa(i), string(values.Value(i))}
		if options != nil {
			args = append(args, options(i)...)
		}
		if request, count = resptest.AppendCommand(request, "SET", args...), count+1; len(request) < batchBytes && i < w.keys-1 {
			continue
		}
		w.client.Recycle()
		replies, err := w.client.Exchange(ctx, request, count)
		for _, reply := range replies {
			err = cmp.Or(err, reply.Err())
		}
		if err != nil {
			return err
		}
		request, count = request[:0], 0
	}
	return nil
}

func (w *workRun) keyNames(prefix string) []string {
	names := make([]string, w.keys)
	for i := range names {
		names[i] = prefix + strconv.Itoa(i)
	}
	return names
}

func massExpiry(ctx context.Context, w *workRun) (func() error, error) {
	// The keys are written twice: first to learn how long that takes.
	loading, err := timed(func() error { return w.set(ctx, "key:", 16, nil) })
	if err != nil {
		return nil, err
	}
	due := time.Now().Add(time.Duration(1.5*loading*float64(time.Second)) + time.Second)
	err = w.set(ctx, "key:", 16, func(i int) []string { return []string{"PXAT", strconv.FormatInt(due.UnixMilli()+int64(i%1000), 10)} })
	if time.Now().After(due) {
		err = cmp.Or(err, errors.New("the keys began to expire before all were written"))
	}
	time.Sleep(time.Until(due))
	return func() error {
		for ; ; time.Sleep(100 * time.Millisecond) {
			if copies, err := w.grid.Copies(ctx); err != nil || copies < 1000 {
				return err
			}
		}
	}, err
}

func longPattern(ctx context.Context, w *workRun) (func() error, error) {
	return func() error {
		_, err := ask(ctx, w.client, "KEYS", "*"+strings.Repeat("a", 498)+"b")
		return err
	}, w.set(ctx, strings.Repeat("a", 1000), 16, nil)
}

func verifyOneSegment(ctx context.Context, w *workRun) (func() error, error) {
	return func() error { return w.grid.Command(ctx, "verify") }, w.set(ctx, "{tag}", 16<<10, nil)
}

func coldRead(ctx context.Context, w *workRun) (func() error, error) {
	return func() error {
		reply, err := ask(ctx, w.client, "MGET", w.keyNames("{tag}")...)
		for _, value := range reply.Items {
			if len(value.Text) != 1<<10 {
				return fmt.Errorf("a value has %d bytes", len(value.Text))
			}
		}
		return err
	}, w.set(ctx, "{tag}", 1<<10, nil)
}

func longestCall(ctx context.Context, w *workRun) (func() error, error) {
	var pairs []string
	names := w.keyNames("{tag}")
	for _, name := range names {
		pairs = append(pairs, name, "0123456789abcdef")
	}
	return func() error {
		if _, err := ask(ctx, w.client, "MSET", pairs...); err != nil {
			return err
		}
		_, err := ask(ctx, w.client, "DEL", names...)
		return err
	}, nil
}
