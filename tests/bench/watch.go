package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/client/near"
	"github.com/pushgrid/pushgrid/tests/bench/load"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
)

// filledRace is a grid and a bucket on the same servers, with the same keys.
type filledRace struct {
	natsRace
	data load.Dataset
	keys []string
	// stores are by side, and have no bucket when Pushgrid runs alone.
	stores []store
}

var raceSides = []report.Side{report.Ours, report.Theirs}

func (b *bench) startFilledRace(ctx context.Context, title, note string) (r filledRace, err error) {
	t := b.table(title, "NATS KV", note+" Both run on one cluster of three NATS servers. The bucket is in memory, with two replicas.")
	grid, err := b.startGrid(ctx, system.GridConfig{NATSServers: 3})
	if err == nil {
		r.natsRace, err = b.newNATSRace(ctx, grid, t)
	}
	if r.stores = []store{r.client}; err == nil && !b.Alone {
		r.bucket, err = newBucketStore(ctx, grid.Conn)
		r.stores = append(r.stores, r.bucket)
	}
	r.data = b.uniform(smallValues)
	for i := range r.data.Keys {
		r.keys = append(r.keys, fmt.Sprint("key-", i))
	}
	for _, s := range r.stores {
		if err == nil {
			err = r.eachKey(func(i int) error { return r.put(ctx, s, i) })
		}
	}
	return r, err
}

func (r filledRace) put(ctx context.Context, s store, i int) error {
	return s.put(ctx, r.keys[i], r.data.Value(i, 0))
}

func (r filledRace) eachKey(visit func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(callers)
	for i := range r.keys {
		group.Go(func() error { return visit(i) })
	}
	return group.Wait()
}

// connect returns another connection to the race's servers, with a client on it.
func (r filledRace) connect(ctx context.Context) (_ *nats.Conn, _ *client.Client, disconnect func(), err error) {
	nc, err := nats.Connect(r.grid.Bus.URL())
	if err != nil {
		return nil, nil, nil, err
	}
	c, err := client.New(ctx, nc)
	if err != nil {
		nc.Close()
		return nil, nil, nil, err
	}
	return nc, c, func() { c.Close(); nc.Close() }, nil
}

// nearCache holds reads through a warm near cache against a bucket's.
func nearCache(ctx context.Context, b *bench) error {
	r, err := b.startFilledRace(ctx, fmt.Sprintf("Near-cached reads of %s, %d callers", b.describe(smallValues), callers),
		"Keys are read and written by Zipf's law. The writer is another client, which makes up to 1,000 puts a second.")
	if err != nil {
		return err
	}
	_, reader, disconnect, err := r.connect(ctx)
	if err != nil {
		return err
	}
	defer disconnect()
	cache, err := near.New(ctx, reader, near.Config{})
	if err != nil {
		return err
	}
	defer cache.Close()
	gets := []func(context.Context, string) ([]byte, error){func(ctx context.Context, key string) ([]byte, error) {
		entry, err := cache.Get(ctx, key)
		return entry.Value, err
	}}
	if r.bucket != nil {
		gets = append(gets, r.bucket.get)
	}
	value := r.data.Value(0, 0)
	if err := r.eachKey(func(i int) error { _, err := gets[0](ctx, r.keys[i]); return err }); err != nil {
		return err
	}
	return b.repeat(func() error {
		for _, row := range []struct {
			name    string
			writers int
		}{{"Gets", 0}, {"Gets beside a writer", 1}} {
			for side, get := range gets {
				stop := r.writeSlowly(ctx, r.stores[side], row.writers)
				rate, err := load.Rate(ctx, b.Window, callers, func(int) error {
					got, err := get(ctx, r.keys[r.data.Popular()])
					if err != nil {
						return err
					}
					return load.CheckSize(got, value)
				})
				if err := errors.Join(err, stop()); err != nil {
					return err
				}
				r.table.Add(measure(row.name, report.PerSecond, report.AtLeast(20)), raceSides[side], rate)
			}
		}
		return nil
	})
}

// writeSlowly has writers each put a popular key every millisecond, until stop is called.
func (r filledRace) writeSlowly(ctx context.Context, s store, writers int) (stop func() error) {
	var group errgroup.Group
	var stopped atomic.Bool
	for range writers {
		group.Go(func() (err error) {
			ticker := time.NewTicker(time.Millisecond)
			defer ticker.Stop()
			for ; err == nil && !stopped.Load(); <-ticker.C {
				err = r.put(ctx, s, r.data.Popular())
			}
			return err
		})
	}
	return func() error {
		stopped.Store(true)
		return group.Wait()
	}
}

// A follower watches all keys until its context ends. It calls loaded once it has their
// present values, and then changed for each change.
type follower func(ctx context.Context, nc *nats.Conn, c *client.Client, loaded, changed func()) error

func followGrid(ctx context.Context, _ *nats.Conn, c *client.Client, loaded, changed func()) error {
	isLoaded := false
	for e, err := range c.Watch(ctx, "") {
		switch {
		case err != nil:
			return err
		case e.Kind == client.CaughtUp && !isLoaded:
			isLoaded = true
			loaded()
		case e.Read && isLoaded:
			return errors.New("a watch has missed changes")
		case e.Kind == client.Stored && isLoaded:
			changed()
		}
	}
	return nil
}

func (s bucketStore) follow(ctx context.Context, nc *nats.Conn, _ *client.Client, loaded, changed func()) error {
	js, err := jetstream.New(nc)
	if err != nil {
		return err
	}
	bucket, err := js.KeyValue(ctx, s.bucket.Bucket())
	if err != nil {
		return err
	}
	w, err := bucket.WatchAll(ctx)
	if err != nil {
		return err
	}
	isLoaded := false
	for e := range w.Updates() { // The context's end closes it.
		if isLoaded {
			changed()
		} else if isLoaded = e == nil; isLoaded {
			loaded()
		}
	}
	return ctx.Err()
}

// crowd is how many write, and how many watch.
type crowd struct{ callers, watchers int }

// watchedChanges holds the changes that watches deliver against a bucket's.
func watchedChanges(ctx context.Context, b *bench) error {
	r, err := b.startFilledRace(ctx, "Watches of "+b.describe(smallValues),
		"The callers put as fast as they can, which bounds the changes. Each watcher has a connection of its own.")
	if err != nil {
		return err
	}
	followers := []follower{followGrid}
	if bucket, ok := r.bucket.(bucketStore); ok {
		followers = append(followers, bucket.follow)
	}
	return b.repeat(func() error {
		for side, s := range r.stores {
			rate, err := r.flood(ctx, s, callers)
			if err != nil {
				return err
			}
			r.table.Add(measure(fmt.Sprintf("Puts, callers: %d, no watcher", callers), report.PerSecond, report.Ratio), raceSides[side], rate)
		}
		for _, c := range []crowd{{callers, 1}, {callers, 10}, {10 * callers, 1}, {10 * callers, 10}} {
			for side, follow := range followers {
				present, changes, err := r.deliver(ctx, r.stores[side], follow, c)
				if err != nil {
					return err
				}
				r.table.Add(measure(fmt.Sprintf("Changes delivered, callers: %d, watchers: %d", c.callers, c.watchers), report.PerSecond, report.AtLeast(1)), raceSides[side], changes)
				r.table.Add(measure(fmt.Sprint("Present values delivered, watchers: ", c.watchers), report.PerSecond, report.Ratio), raceSides[side], present)
			}
		}
		return nil
	})
}

func (r filledRace) flood(ctx context.Context, s store, callers int) (putsPerSecond float64, err error) {
	return load.Rate(ctx, r.Window, callers, func(int) error { return r.put(ctx, s, rand.IntN(len(r.keys))) })
}

// deliver returns the rates at which all watchers together get present values, and then changes.
func (r filledRace) deliver(outer context.Context, s store, follow follower, c crowd) (present, changes float64, err error) {
	ctx, stop := context.WithCancelCause(outer)
	var group errgroup.Group
	defer func() { stop(nil); _ = group.Wait() }()
	var loaded, delivered atomic.Int64
	began := time.Now()
	for range c.watchers {
		group.Go(func() error {
			nc, grid, disconnect, err := r.connect(ctx)
			if err == nil {
				defer disconnect()
				err = follow(ctx, nc, grid, func() { loaded.Add(1) }, func() { delivered.Add(1) })
			}
			stop(err)
			return nil
		})
	}
	for loaded.Load() < int64(c.watchers) && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	present = float64(c.watchers*len(r.keys)) / time.Since(began).Seconds()

	began = time.Now()
	_, err = r.flood(ctx, s, c.callers)
	changes = float64(delivered.Load()) / time.Since(began).Seconds()
	return present, changes, errors.Join(context.Cause(ctx), err)
}
