package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/pushgrid/pushgrid/tests/bench/load"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

const (
	cacheLimit = 64 << 20
	// leastLimit is the smallest --max-memory that --scale may bring about.
	leastLimit = 16 << 20
)

// hitRatio plays one trace to Pushgrid, and then to each peer with the memory that Pushgrid took.
func hitRatio(name string, s shape, scans bool) func(context.Context, *bench) error {
	return func(ctx context.Context, b *bench) error {
		limit := max(b.scaled(cacheLimit), leastLimit)
		r := cacheRace{bench: b, data: b.uniform(s), scans: scans}
		r.table = b.table(fmt.Sprintf("Hit ratio under %s: %s", name, b.describe(s)), "Peer", fmt.Sprintf(
			"One node holds one copy, with --eviction lfu and a limit of %s. Valkey's resident memory may grow by as much as "+
				"the node's did, and so may Ristretto's live heap, which leaves Ristretto the collector's headroom for free. "+
				"The runs are successive parts of one trace, after a warm-up.", sizeName(limit)))
		grid, err := b.startGrid(ctx, system.GridConfig{Nodes: 1, Flags: []string{"--owners=1", "--eviction=lfu", fmt.Sprint("--max-memory=", limit)}})
		if err != nil {
			return err
		}
		var memory int64
		err = grid.Profile(ctx, "trace", func() (err error) {
			memory, err = r.playRemote(ctx, grid.Endpoint(), grid.Founders[0].Process, report.Ours, againstValkey, againstRistretto)
			return err
		})
		if err != nil || b.Alone {
			return err
		}
		if err := r.playValkey(ctx, memory); err != nil {
			return err
		}
		plain, err := system.NewRistretto(ctx, r.data, memory)
		if err != nil {
			return err
		}
		defer plain.Close()
		return r.play(ctx, plain, report.Theirs, againstRistretto)
	}
}

var (
	againstValkey    = measure("Hits, beside Valkey's allkeys-lfu", report.Percent, report.AtLeast(1))
	againstRistretto = measure("Hits, beside plain Ristretto", report.Percent, report.AtLeast(1))
)

type cacheRace struct {
	*bench
	table *report.Table
	data  load.Dataset
	scans bool
}

// playValkey plays twice. Valkey's limit is on what it allocates, so a rehearsal finds
// how much more than that becomes resident.
func (r cacheRace) playValkey(ctx context.Context, memory int64) error {
	rehearsal := r
	rehearsal.table = new(report.Table)
	taken, err := rehearsal.playValkeyWithin(ctx, memory)
	if err == nil {
		_, err = r.playValkeyWithin(ctx, int64(float64(memory)*float64(memory)/float64(taken)))
	}
	return err
}

func (r cacheRace) playValkeyWithin(ctx context.Context, room int64) (taken int64, err error) {
	server, err := system.Valkey.StartServer(ctx, "--maxmemory-policy", "allkeys-lfu")
	if err != nil {
		return 0, err
	}
	r.running = append(r.running, server)
	empty, err := server.Info(ctx, "Memory", "used_memory")
	if err != nil {
		return 0, err
	}
	if err := server.Admin.ConfigSet(ctx, "maxmemory", strconv.FormatInt(empty+room, 10)).Err(); err != nil {
		return 0, err
	}
	return r.playRemote(ctx, load.Endpoint{Addrs: []string{server.Addr}}, server.Process, report.Theirs, againstValkey)
}

// playRemote returns how much the server's resident memory grew.
func (r cacheRace) playRemote(ctx context.Context, at load.Endpoint, server *rig.Process, side report.Side, rows ...report.Measure) (int64, error) {
	client, err := at.Dial(ctx, 0)
	if err != nil {
		return 0, err
	}
	defer client.Close()
	empty, err := server.Usage()
	if err != nil {
		return 0, err
	}
	if err := r.play(ctx, client, side, rows...); err != nil {
		return 0, err
	}
	full, err := server.Usage()
	if err != nil {
		return 0, err
	}
	r.table.Add(measure("Resident memory taken, beside Valkey", report.Megabytes, report.Ratio), side, growthOf(empty, full))
	return int64(growthOf(empty, full)), nil
}

func (r cacheRace) play(ctx context.Context, cache load.Cache, side report.Side, rows ...report.Measure) error {
	const warmUpParts = 4
	trace := load.NewTrace(r.data, r.scans)
	for part := range warmUpParts + r.Runs {
		ratio, err := trace.Play(ctx, cache)
		if err != nil {
			return err
		}
		if part >= warmUpParts {
			for _, row := range rows {
				r.table.Add(row, side, ratio)
			}
		}
	}
	return nil
}
