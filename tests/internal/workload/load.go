package workload

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/kv/linearize"
	"github.com/pushgrid/pushgrid/client"
)

const (
	// Few enough keys that clients collide, and enough to lie on every node.
	sharedKeys = 24
	counters   = 8

	// pace is a client's rest between turns, which leaves the processor to the grid.
	pace = 15 * time.Millisecond
	// backoff is its rest after an error. Each unknown outcome doubles the checker's work.
	backoff = 200 * time.Millisecond
)

// Load is a set of clients that read, write, delete, swap and count until it stops.
// A grid can carry only one in its life, since it assumes that its keys start absent.
type Load struct {
	ctx     context.Context
	began   time.Time
	stop    chan struct{}
	stopped sync.Once
	running sync.WaitGroup
	workers atomic.Uint64

	mu      sync.Mutex
	history History
}

// Start puts clients to work. Their calls end with ctx.
func Start(ctx context.Context, clients ...Client) *Load {
	l := &Load{ctx: ctx, began: time.Now(), stop: make(chan struct{})}
	for _, c := range clients {
		l.Add(c)
	}
	return l
}

// Add puts another client to work, until Stop or until it is retired. Retiring
// waits for its last call.
func (l *Load) Add(c Client) (retire func()) {
	id := l.workers.Add(1)
	w := &worker{load: l, client: c, id: id, random: rand.New(rand.NewPCG(id, 0))}
	active, cancel := context.WithCancel(l.ctx)
	idle := make(chan struct{})
	l.running.Go(func() {
		defer close(idle)
		for {
			rest := pace
			if !w.turn() {
				rest = backoff
			}
			select {
			case <-l.stop:
				return
			case <-active.Done():
				return
			case <-time.After(rest):
			}
		}
	})
	return func() {
		cancel()
		<-idle
	}
}

// Succeeded returns the number of calls that have been answered so far.
func (l *Load) Succeeded() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.history.Succeeded
}

// Stop waits for the calls under way. It may be called again.
func (l *Load) Stop() {
	l.stopped.Do(func() { close(l.stop) })
	l.running.Wait()
}

// Finish stops the load, and reads each key that it used, so that a write that was
// lost shows in the history.
func (l *Load) Finish(reader Client) (*History, error) {
	l.Stop()
	w := &worker{load: l, client: reader}
	for _, key := range l.history.keys() {
		if _, ok := w.get(key); !ok {
			return nil, fmt.Errorf("read %s back: %w", key, l.history.Failures[len(l.history.Failures)-1].Err)
		}
	}
	return &l.history, nil
}

// worker makes one client's calls, one at a time. Its methods report whether they
// were answered.
type worker struct {
	load   *Load
	client Client
	id     uint64
	random *rand.Rand
	made   int
}

func (w *worker) turn() bool {
	key := fmt.Sprint("shared:", w.random.IntN(sharedKeys))
	switch roll := w.random.IntN(100); {
	case roll < 30:
		_, ok := w.get(key)
		return ok
	case roll < 50:
		return w.put(key)
	case roll < 58:
		return w.delete(key)
	case roll < 73:
		read, ok := w.get(key)
		return ok && w.swap(key, read)
	case roll < 90:
		return w.increment(fmt.Sprint("counter:", w.random.IntN(counters)))
	case roll < 96: // Nothing overwrites this one, and so hides its loss.
		return w.put("kept:" + w.unique())
	default:
		key = "deleted:" + w.unique()
		return w.put(key) && w.delete(key)
	}
}

// unique returns a value that no other call writes. Comparing versions then comes
// to the same as comparing values.
func (w *worker) unique() string {
	w.made++
	return fmt.Sprintf("%d-%d", w.id, w.made)
}

func (w *worker) get(key string) (read Reading, ok bool) {
	ok = w.record(kv.Op{Kind: kv.Get, Key: []byte(key)}, func(ctx context.Context) (kv.Result, error) {
		var err error
		read, err = w.client.Get(ctx, key)
		return kv.Result{Value: []byte(read.Value)}, err
	})
	return read, ok
}

func (w *worker) put(key string) bool {
	value := w.unique()
	return w.record(kv.Op{Kind: kv.Put, Key: []byte(key), Value: []byte(value)}, func(ctx context.Context) (kv.Result, error) {
		return kv.Result{Applied: true}, w.client.Put(ctx, key, value)
	})
}

func (w *worker) delete(key string) bool {
	return w.record(kv.Op{Kind: kv.Delete, Key: []byte(key)}, func(ctx context.Context) (kv.Result, error) {
		found, err := w.client.Delete(ctx, key)
		return kv.Result{Applied: found}, err
	})
}

func (w *worker) swap(key string, read Reading) bool {
	value := w.unique()
	op := kv.Op{Kind: kv.Put, Key: []byte(key), Value: []byte(value), If: kv.IfValue, Expect: []byte(read.Value)}
	return w.record(op, func(ctx context.Context) (kv.Result, error) {
		swapped, err := w.client.Swap(ctx, key, read, value)
		return kv.Result{Applied: swapped}, err
	})
}

func (w *worker) increment(key string) bool {
	return w.record(kv.Op{Kind: kv.Increment, Key: []byte(key), Number: 1}, func(ctx context.Context) (kv.Result, error) {
		sum, err := w.client.Increment(ctx, key)
		return kv.Result{Applied: true, Number: sum}, err
	})
}

// record makes a call, which amounts to op, and adds it to the history.
func (w *worker) record(op kv.Op, call func(context.Context) (kv.Result, error)) bool {
	l, via := w.load, w.client.Via()
	began := time.Since(l.began)
	result, err := call(l.ctx)
	ended := time.Since(l.began)

	l.mu.Lock()
	defer l.mu.Unlock()
	h := &l.history
	if err == nil {
		h.Succeeded++
	} else {
		h.Failures = append(h.Failures, Failure{Via: via, At: ended, Err: err})
	}
	if err == nil || op.Kind.Writes() && !errors.Is(err, client.ErrNotApplied) {
		h.calls = append(h.calls, linearize.Call{
			By: via, Op: op, Result: result, Began: int64(began), Ended: int64(ended), Unknown: err != nil, Partial: true,
		})
	}
	return err == nil
}
