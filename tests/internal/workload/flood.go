package workload

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/pushgrid/pushgrid/client"
)

// Flood rewrites datasets without a pause, each in a goroutine of its own.
type Flood struct {
	// Data holds the editions that were last written, once Stop has returned.
	Data []Dataset

	writes   atomic.Int64
	stopping atomic.Bool
	running  sync.WaitGroup
	errs     []error
}

// StartFlood writes one edition after another of each dataset, until Stop, an error,
// or the end of ctx.
func StartFlood(ctx context.Context, grid *client.Client, data ...Dataset) *Flood {
	f := &Flood{Data: data, errs: make([]error, len(data))}
	for i := range f.Data {
		f.running.Go(func() {
			for d := &f.Data[i]; f.errs[i] == nil && !f.stopping.Load(); {
				d.Edition++
				f.errs[i] = d.Write(ctx, grid)
				f.writes.Add(int64(d.Keys))
			}
		})
	}
	return f
}

// Writes returns the number of writes in the editions that are complete.
func (f *Flood) Writes() int64 { return f.writes.Load() }

// Stop finishes the present editions, and returns the errors that writers met.
func (f *Flood) Stop() error {
	f.stopping.Store(true)
	f.running.Wait()
	return errors.Join(f.errs...)
}
