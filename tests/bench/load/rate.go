package load

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pushgrid/pushgrid/ring"
)

// Rate has callers repeat a step for a window of time, and returns their steps per
// second. Each takes one step before the clock starts, to set its connections up.
func Rate(ctx context.Context, window time.Duration, callers int, step func(caller int) error) (float64, error) {
	if _, err := repeat(ctx, 0, callers, step); err != nil {
		return 0, err
	}
	began := time.Now()
	steps, err := repeat(ctx, window, callers, step)
	return float64(steps) / time.Since(began).Seconds(), err
}

func repeat(ctx context.Context, window time.Duration, callers int, step func(caller int) error) (int64, error) {
	var steps atomic.Int64
	end := time.Now().Add(window)
	group, ctx := errgroup.WithContext(ctx)
	for caller := range callers {
		group.Go(func() error {
			for n := int64(1); ; n++ {
				if err := step(caller); err != nil {
					return err
				}
				if time.Now().After(end) || ctx.Err() != nil {
					steps.Add(n)
					return ctx.Err()
				}
			}
		})
	}
	err := group.Wait()
	return steps.Load(), err
}

// CheckSize is the check that a timed read can afford: a miss must not count as a read.
func CheckSize(got, want []byte) error {
	if len(got) != len(want) {
		return fmt.Errorf("read %d bytes of a value that has %d", len(got), len(want))
	}
	return nil
}

// Connections is the number that Flood opens.
const Connections = 48

// Flood is one verb sent as fast as a system answers.
type Flood struct {
	Verb Verb
	// Depth is the number of commands in each pipeline.
	Depth int
}

// Rate returns the commands per second on a system that has been filled with data.
// Each connection keeps to the keys of its own server, so routing splits no pipeline.
func (f Flood) Rate(ctx context.Context, at Endpoint, data Dataset, window time.Duration) (float64, error) {
	clients := make([]*Client, Connections)
	for n := range clients {
		var err error
		if clients[n], err = at.Dial(ctx, 0); err != nil {
			return 0, err
		}
		defer clients[n].Close()
	}
	byServer := map[*conn][]Command{}
	for i := range data.Keys {
		cmd := data.Set(i, 0)
		cmd.Verb = f.Verb
		server := clients[0].slots[ring.Slot(cmd.Key)]
		byServer[server] = append(byServer[server], cmd)
	}
	shares := slices.Collect(maps.Values(byServer))
	pipelines := slices.Collect(slices.Chunk(make([]Command, Connections*f.Depth), f.Depth))

	rate, err := Rate(ctx, window, Connections, func(n int) error {
		share, pipeline := shares[n%len(shares)], pipelines[n]
		for i := range pipeline {
			pipeline[i] = share[rand.IntN(len(share))]
		}
		replies := clients[n].Do(ctx, pipeline...)
		err := FirstError(replies)
		for i := 0; i < len(replies) && f.Verb == Get && err == nil; i++ {
			err = CheckSize(replies[i].Value, pipeline[i].Value)
		}
		return err
	})
	return rate * float64(f.Depth), err
}
