package route

import (
	"context"
	"sync"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/ring"
)

// Do implements kv.Executor's Do for a router that goroutines share under a lock.
// The lock's Lock is to Advance the router, and its Unlock to see that it is flushed.
//
// Values are compressed and expanded here, on the caller's goroutine and without the lock.
func (r *Router) Do(ctx context.Context, lock sync.Locker, expander kv.Expander, calls []kv.Call) {
	if err := context.Cause(ctx); err != nil || len(calls) == 0 {
		for i := range calls {
			calls[i].Err = kv.NotApplied(err)
		}
		return
	}
	b := batches.Get().(*batch)
	defer batches.Put(b)
	b.left, b.numbers = len(calls), b.numbers[:0]
	if r.mayCompress.Load() {
		b.compressor.compress(calls)
	}

	large := r.encodeLarge(calls)
	lock.Lock()
	var w Waiter = b
	if calls[0].Ordered {
		w = r.Together(len(calls), b)
	}
	for i := range calls {
		r.warm(i, len(calls), func(i int) []kv.Op { return calls[i].Ops })
		b.numbers = append(b.numbers, r.submit(&calls[i], w, large[i]))
	}
	finished := b.left == 0
	lock.Unlock()

	// A select would take the lock of the context's channel, which many callers share.
	if finished {
		<-b.done
	} else {
		r.await(ctx, lock, b)
	}
	b.compressor.restore(calls)
	expand(calls, expander)
}

// warmBatch is how many calls the local head prepares for at once.
const warmBatch = 64

// warm comes before call i of so many, whose operations opsOf returns.
func (r *Router) warm(i, calls int, opsOf func(i int) []kv.Op) {
	segments := len(r.table.Routes)
	if i%warmBatch != 0 || calls-i < 2 || r.Local == nil || segments == 0 {
		return
	}
	for end := min(i+warmBatch, calls); i < end; i++ {
		if ops := opsOf(i); len(ops) > 0 {
			r.Local.Expect(ring.SegmentOf(ring.Slot(ops[0].Key), segments), &ops[0])
		}
	}
	r.Local.Warm()
}

// await waits for the calls of b, and abandons them if ctx ends first.
func (r *Router) await(ctx context.Context, lock sync.Locker, b *batch) {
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

// encodeLarge encodes, by their index, the calls that take too long to do so under the lock.
func (r *Router) encodeLarge(calls []kv.Call) (large map[int][]byte) {
	for i := range calls {
		if size := kv.Size(calls[i].Ops); size > r.Limits.Whole && size <= kv.MaxCallSize {
			if large == nil {
				large = map[int][]byte{}
			}
			large[i] = encodeOps(nil, calls[i].Ops)
		}
	}
	return large
}

// batch waits for the calls of one Do.
type batch struct {
	left       int
	numbers    []uint64
	done       chan struct{}
	compressor compressor
}

var batches = sync.Pool{New: func() any { return &batch{done: make(chan struct{}, 1)} }}

func (b *batch) Finished(*kv.Call) {
	if b.left--; b.left == 0 {
		b.done <- struct{}{}
	}
}
