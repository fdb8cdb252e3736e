package client_test

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client"
)

// register is a grid of one entry, reached over a bad link in a bubble's time.
type register struct {
	mu      sync.Mutex
	value   []byte
	version uint64
	seq     uint64
	// delay returns how long one way takes.
	delay  func() time.Duration
	calls  sync.WaitGroup
	closed bool
}

// close waits for the calls under way. Those that a lease makes later are lost.
func (r *register) close() {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	r.calls.Wait()
}

func (r *register) Segments() int { return 1 }

// Do applies a call even after its caller has given up.
func (r *register) Do(ctx context.Context, calls []kv.Call) {
	op, done := calls[0].Ops[0], make(chan kv.Result, 1)
	op.Value = bytes.Clone(op.Value)
	r.mu.Lock()
	if there, back := r.delay(), r.delay(); !r.closed {
		r.calls.Go(func() {
			time.Sleep(there)
			result := r.apply(op)
			time.Sleep(back)
			done <- result
		})
	}
	r.mu.Unlock()
	select {
	case result := <-done:
		calls[0].Results = []kv.Result{result}
	case <-ctx.Done():
		calls[0].Err = kv.OutcomeUnknown(context.Cause(ctx))
	case <-time.After(3 * leaseTTL / 4):
		calls[0].Err = kv.OutcomeUnknown(kv.ErrTimeout)
	}
}

func (r *register) apply(op kv.Op) kv.Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	result := kv.Result{Found: r.version != 0, Value: r.value, Applied: op.Kind != kv.Get && op.Version == r.version}
	if r.seq++; result.Applied {
		if r.value, r.version = op.Value, r.seq; op.Kind == kv.Delete {
			r.version = 0
		}
	}
	result.Version = r.version
	return result
}

const leaseTTL = time.Second

func TestTwoHoldersOfALeaseNeverOverlap(t *testing.T) {
	var lost, released int
	for seed := range uint64(30) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			grid := &register{delay: func() time.Duration {
				return 1 + time.Duration(random.Int64N(int64([]time.Duration{time.Millisecond, time.Millisecond, leaseTTL / 10, leaseTTL}[random.IntN(4)])))
			}}
			defer grid.close()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			var mu sync.Mutex
			var last *client.Lease
			together(4, func(i int) {
				for ctx.Err() == nil {
					lease, err := client.Over(grid).Acquire(ctx, "job", leaseTTL*time.Duration(1+i%2))
					if err != nil {
						continue
					}
					mu.Lock()
					if last != nil {
						assert.Error(t, last.Context().Err(), "seed %d: the last holder is still at work", seed)
						assert.Greater(t, lease.Token(), last.Token(), "seed %d", seed)
					}
					last = lease
					mu.Unlock()
					select {
					case <-lease.Context().Done():
					case <-time.After(time.Duration(i) * leaseTTL):
					}
					_ = lease.Release(ctx) // If that fails, the lease runs out.
					mu.Lock()
					if errors.Is(context.Cause(lease.Context()), client.ErrLeaseLost) {
						lost++
					} else {
						released++
					}
					mu.Unlock()
				}
			})
		})
	}
	require.Greater(t, min(lost, released), 30, "leases are to end in both ways")
}

func TestALeaseLastsWhileItsHolderIsHeard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		grid := &register{delay: func() time.Duration { return time.Millisecond }}
		defer grid.close()
		keys := client.Over(grid)
		lease, err := keys.Acquire(t.Context(), "job", leaseTTL)
		require.NoError(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), 20*leaseTTL)
		defer cancel()
		require.ErrorIs(t, errOf(keys.Acquire(ctx, "job", leaseTTL/10)), context.DeadlineExceeded)
		require.NoError(t, lease.Context().Err())

		grid.mu.Lock()
		grid.delay = func() time.Duration { return time.Hour }
		grid.mu.Unlock()
		cut := time.Now()
		<-lease.Context().Done()
		require.Less(t, time.Since(cut), leaseTTL)
		require.ErrorIs(t, context.Cause(lease.Context()), client.ErrLeaseLost)
	})
}

// dyingLink brings the answer to the first write late, and carries nothing after it.
type dyingLink struct {
	*register
	dead bool
}

func (l *dyingLink) Do(ctx context.Context, calls []kv.Call) {
	if l.dead {
		<-ctx.Done()
		calls[0].Err = kv.NotApplied(context.Cause(ctx))
		return
	}
	l.register.Do(ctx, calls)
	if l.dead = kv.Writes(calls[0].Ops); l.dead {
		time.Sleep(leaseTTL / 3)
	}
}

func TestALateAnswerDoesNotLengthenALease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		grid := &register{delay: func() time.Duration { return time.Millisecond }}
		defer grid.close()
		var leases [2]*client.Lease
		together(2, func(i int) {
			time.Sleep(time.Duration(i) * 10 * time.Millisecond)
			var err error
			leases[i], err = client.Over([]kv.Executor{&dyingLink{register: grid}, grid}[i]).Acquire(t.Context(), "job", leaseTTL)
			assert.NoError(t, err)
		})
		assert.Error(t, leases[0].Context().Err())
		require.NoError(t, leases[1].Release(t.Context()))
		<-leases[0].Context().Done()
	})
}
