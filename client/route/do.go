package route

import (
	"context"
	"sync"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// Do implements kv.Executor's Do for a router that goroutines share under a lock.
// The lock's Lock is to Advance the router, and its Unlock to see that it is flushed.
func (r *Router) Do(ctx context.Context, lock sync.Locker, calls []kv.Call) {
	if err := context.Cause(ctx); err != nil || len(calls) == 0 {
		for i := range calls {
			calls[i].Err = kv.NotApplied(err)
		}
		return
	}
	b := batches.Get().(*batch)
	defer batches.Put(b)
	b.left, b.numbers = len(calls), b.numbers[:0]

	lock.Lock()
	for i := range calls {
		b.numbers = append(b.numbers, r.Submit(&calls[i], b))
	}
	lock.Unlock()

	select {
	case <-b.done:
	case <-ctx.Done():
		lock.Lock()
		for _, number := range b.numbers {
			r.Abandon(number, context.Cause(ctx))
		}
		lock.Unlock()
		<-b.done
	}
}

// batch waits for the calls of one Do.
type batch struct {
	left    int
	numbers []uint64
	done    chan struct{}
}

var batches = sync.Pool{New: func() any { return &batch{done: make(chan struct{}, 1)} }}

func (b *batch) Finished(*kv.Call) {
	if b.left--; b.left == 0 {
		b.done <- struct{}{}
	}
}
