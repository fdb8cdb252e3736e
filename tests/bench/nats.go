package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nats.go/micro"
	"golang.org/x/sync/errgroup"

	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/tests/bench/load"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
)

const callers = 50

// store is a way to put and get over a NATS connection.
type store interface {
	put(ctx context.Context, key string, value []byte) error
	get(ctx context.Context, key string) ([]byte, error)
}

// natsInterfaces holds the Go client and the NATS API against a KV bucket on the same servers.
func natsInterfaces(ctx context.Context, b *bench) error {
	t := b.table(fmt.Sprintf("Go client and NATS API, %d callers on one connection", callers), "NATS KV",
		"Both run on one cluster of three NATS servers. The bucket is in memory, with two replicas. "+
			"Each run starts afresh, since the rates depend on which servers the connections and the bucket happen to pick.")
	return b.repeat(func() error { return errors.Join(b.raceBucket(ctx, t), b.stopAll()) })
}

func (b *bench) raceBucket(ctx context.Context, t *report.Table) error {
	grid, err := b.startGrid(ctx, system.GridConfig{NATSServers: 3})
	if err != nil {
		return err
	}
	race, err := b.newNATSRace(ctx, grid, t)
	if err != nil {
		return err
	}
	if !b.Alone {
		if race.bucket, err = newBucketStore(ctx, grid.Conn); err != nil {
			return err
		}
	}
	for _, s := range []shape{smallValues, largeNoise, largeText} {
		if err := race.run(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// newNATSRace returns a race without a bucket, whose client lasts until stopAll.
func (b *bench) newNATSRace(ctx context.Context, grid *system.Grid, t *report.Table) (natsRace, error) {
	goClient, err := client.New(ctx, grid.Conn)
	if err != nil {
		return natsRace{}, err
	}
	b.running = append(b.running, clientStore{goClient})
	return natsRace{bench: b, table: t, grid: grid, client: clientStore{goClient}, api: newAPIStore(grid.Conn)}, nil
}

type natsRace struct {
	*bench
	table *report.Table
	grid  *system.Grid
	// bucket is nil when Pushgrid runs alone.
	client, api, bucket store
}

// run measures once.
func (r natsRace) run(ctx context.Context, s shape) error {
	data := r.uniform(s)
	keys := make([]string, data.Keys)
	for i := range keys {
		keys[i] = strings.ReplaceAll(string(data.Key(i)), ":", "-") // a bucket allows no colon
	}
	put := func(s store, i int) error { return s.put(ctx, keys[i], data.Value(i, 0)) }
	get := func(s store, i int) error {
		value, err := s.get(ctx, keys[i])
		if err != nil {
			return err
		}
		return load.CheckSize(value, data.Value(i, 0))
	}
	clientPut, api := report.Ratio, report.Ratio
	if s == smallValues {
		clientPut, api = report.AtLeast(2), report.AtLeast(0.9)
	}
	laps := []lap{{"put, " + s.valueName(), clientPut, api, put}, {"get, " + s.valueName(), report.Ratio, api, get}}
	laps = slices.DeleteFunc(laps, func(l lap) bool { return !r.wants("Go client, "+l.name) && !r.wants("NATS API, "+l.name) })
	for _, s := range []store{r.client, r.bucket} {
		if s != nil && len(laps) > 0 {
			if err := fillStore(len(keys), func(i int) error { return put(s, i) }); err != nil {
				return err
			}
		}
	}
	for _, l := range laps {
		if err := r.compare(ctx, l, len(keys)); err != nil {
			return err
		}
	}
	return nil
}

func fillStore(keys int, put func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(callers)
	for i := range keys {
		group.Go(func() error { return put(i) })
	}
	return group.Wait()
}

// lap is an operation on the key with an index, and its targets for each interface.
type lap struct {
	name        string
	client, api report.Target
	operation   func(s store, i int) error
}

// compare gives the three stores turns at one operation. The bucket's rate serves both rows.
func (r natsRace) compare(ctx context.Context, l lap, keys int) error {
	turn := func(s store, side report.Side, rows ...report.Measure) error {
		rate, err := load.Rate(ctx, r.Window, callers, func(int) error { return l.operation(s, rand.IntN(keys)) })
		if err != nil {
			return err
		}
		for _, row := range rows {
			r.table.Add(row, side, rate)
		}
		return nil
	}
	var rows []report.Measure
	for _, ours := range []struct {
		store
		row report.Measure
	}{
		{r.client, measure("Go client, "+l.name, report.PerSecond, l.client)},
		{r.api, measure("NATS API, "+l.name, report.PerSecond, l.api)},
	} {
		if !r.wants(ours.row.Name) {
			continue
		}
		rows = append(rows, ours.row)
		if err := r.grid.Profile(ctx, phaseOf(ours.row.Name), func() error { return turn(ours.store, report.Ours, ours.row) }); err != nil {
			return err
		}
	}
	if r.bucket == nil {
		return nil
	}
	return turn(r.bucket, report.Theirs, rows...)
}

type clientStore struct{ client *client.Client }

func (s clientStore) Close() error {
	s.client.Close()
	return nil
}

func (s clientStore) put(ctx context.Context, key string, value []byte) error {
	_, err := s.client.Put(ctx, key, value)
	return err
}

func (s clientStore) get(ctx context.Context, key string) ([]byte, error) {
	entry, err := s.client.Get(ctx, key)
	return entry.Value, err
}

type apiStore struct {
	conn       *nats.Conn
	puts, gets string
}

func newAPIStore(conn *nats.Conn) apiStore {
	return apiStore{conn: conn, puts: system.Subjects().WriteAPI("put"), gets: system.Subjects().ReadAPI("get")}
}

func (s apiStore) put(ctx context.Context, key string, value []byte) error {
	_, err := s.request(ctx, &nats.Msg{Subject: s.puts, Header: nats.Header{"Key": {key}}, Data: value})
	return err
}

func (s apiStore) get(ctx context.Context, key string) ([]byte, error) {
	return s.request(ctx, &nats.Msg{Subject: s.gets, Data: []byte(key)})
}

func (s apiStore) request(ctx context.Context, request *nats.Msg) ([]byte, error) {
	answer, err := s.conn.RequestMsgWithContext(ctx, request)
	if err != nil {
		return nil, err
	}
	if cause := answer.Header.Get(micro.ErrorHeader); cause != "" {
		return nil, fmt.Errorf("%s: %s", request.Subject, cause)
	}
	return answer.Data, nil
}

type bucketStore struct{ bucket jetstream.KeyValue }

func newBucketStore(ctx context.Context, conn *nats.Conn) (store, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	bucket, err := js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: "bench", Storage: jetstream.MemoryStorage, Replicas: system.Owners})
	return bucketStore{bucket}, err
}

func (s bucketStore) put(ctx context.Context, key string, value []byte) error {
	_, err := s.bucket.Put(ctx, key, value)
	return err
}

func (s bucketStore) get(ctx context.Context, key string) ([]byte, error) {
	entry, err := s.bucket.Get(ctx, key)
	if err != nil {
		return nil, err
	}
	return entry.Value(), nil
}
