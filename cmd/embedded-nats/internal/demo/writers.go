package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pushgrid/pushgrid/client"
)

const (
	writerCount   = 4
	keysPerWriter = 500
)

// writers are the clients that keep the grid busy.
type writers struct {
	each     []*writer
	stopping atomic.Bool
	running  sync.WaitGroup
	// longest is the longest pause that takePause has returned.
	longest time.Duration
}

// writer has keys of its own, so it always knows what they should hold.
type writer struct {
	client  *client.Client
	records []record
	fault   error
	// done counts its operations, and pause is its slowest write in nanoseconds.
	done, pause atomic.Int64
	ended       atomic.Bool
}

func startWriters(ctx context.Context, c *client.Client) *writers {
	all := &writers{}
	for number := range writerCount {
		w := &writer{client: c, records: make([]record, keysPerWriter)}
		for i := range w.records {
			// No relative path begins with a slash.
			w.records[i].key = fmt.Sprintf("/client-%d/%d", number, i)
		}
		all.each = append(all.each, w)
		all.running.Go(func() {
			defer w.ended.Store(true)
			// After an error it no longer knows what its keys hold, so it stops.
			for w.fault == nil && !all.stopping.Load() {
				w.fault = w.act(ctx)
				w.done.Add(1)
			}
		})
	}
	return all
}

// act reads, writes or deletes one key.
func (w *writer) act(ctx context.Context) error {
	r := &w.records[rand.N(len(w.records))]
	var op client.Op
	switch rand.N(8) {
	case 0, 1, 2:
		return r.check(w.client.Run(ctx, client.Get(r.key)))
	case 3:
		r.value, op = nil, client.Delete(r.key)
	default:
		r.value = fmt.Appendf(nil, "%s, operation %d", r.key, w.done.Load())
		op = client.Put(r.key, r.value)
	}
	began := time.Now()
	if result := w.client.Run(ctx, op); result.Err != nil {
		return fmt.Errorf("write %q: %w", r.key, result.Err)
	}
	if took := int64(time.Since(began)); took > w.pause.Load() {
		w.pause.Store(took)
	}
	return nil
}

// await returns when each writer that is still going has done so many more operations.
func (all *writers) await(operations int64) {
	goals := make([]int64, len(all.each))
	for i, w := range all.each {
		goals[i] = w.done.Load() + operations
	}
	for i, w := range all.each {
		for w.done.Load() < goals[i] && !w.ended.Load() {
			time.Sleep(time.Millisecond)
		}
	}
}

// takePause returns the slowest write since the last call. It waits for the
// operations under way, which are the ones that may have been held up longest.
func (all *writers) takePause() (pause time.Duration) {
	all.await(1)
	for _, w := range all.each {
		pause = max(pause, time.Duration(w.pause.Swap(0)).Round(100*time.Microsecond))
	}
	all.longest = max(all.longest, pause)
	return pause
}

// stop lets the operations under way finish, so that each has a known outcome.
func (all *writers) stop() {
	all.stopping.Store(true)
	all.running.Wait()
}

// account returns what the stopped writers' keys should hold, and how they fared.
func (all *writers) account() (records []record, operations int64, faults []error) {
	for _, w := range all.each {
		records, operations = append(records, w.records...), operations+w.done.Load()
		if w.fault != nil {
			faults = append(faults, w.fault)
		}
	}
	return records, operations, faults
}
