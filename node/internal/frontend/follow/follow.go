// Package follow keeps a watch on all of a grid's keys for as long as some client needs it,
// since every write then costs a notice.
package follow

import (
	"context"
	"sync"
	"time"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/client/watch"
)

const (
	// MaxLag is how long the watch may go without word from a head before it is Behind.
	MaxLag = time.Second
	// patience is how long a client waits for it to catch up, which it cannot while a segment is unavailable.
	patience = 3 * time.Second
)

// Watch is a *watch.Handle.
type Watch interface {
	Next(ctx context.Context) ([]watch.Event, error)
	Close()
}

// Source opens a Watch.
type Source func() (Watch, error)

// AllKeys returns the source of a node.
func AllKeys(open func(wire.Filter, time.Duration) (*watch.Handle, error)) Source {
	return func() (Watch, error) { return open(wire.Filter{Databases: wire.AllDatabases}, MaxLag) }
}

// Follower is safe for concurrent use.
type Follower struct {
	source Source
	take   func([]watch.Event)

	mu    sync.Mutex
	users int
	// latest is nil until the first Acquire.
	latest *run
}

// run lasts from an Acquire that is the only one up to the last Release.
type run struct {
	cancel context.CancelFunc
	// ready is closed when the watch has first caught up, or patience has run out.
	ready, ended chan struct{}
}

// New returns a follower that passes events to take, on one goroutine at a time. For as long
// as the watch is not caught up, it repeats Behind at every watch.Interval.
func New(source Source, take func([]watch.Event)) *Follower {
	return &Follower{source: source, take: take}
}

// Acquire has the keys followed until Release. It does not wait.
func (f *Follower) Acquire() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.users++; f.users > 1 {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	before, r := f.latest, &run{cancel: cancel, ready: make(chan struct{}), ended: make(chan struct{})}
	f.latest = r
	go func() {
		defer close(r.ended)
		if before != nil {
			<-before.ended
		}
		ready := sync.OnceFunc(func() { close(r.ready) })
		defer ready()
		defer time.AfterFunc(patience, ready).Stop()
		for ctx.Err() == nil {
			f.follow(ctx, ready)
		}
	}()
}

// Release undoes Acquire. It does not wait.
func (f *Follower) Release() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.users--; f.users == 0 {
		f.latest.cancel()
	}
}

// AwaitReady follows Acquire. It returns once every later change will be among the events,
// or else Behind is.
func (f *Follower) AwaitReady(ctx context.Context) {
	if r := f.present(); r != nil {
		select {
		case <-r.ready:
		case <-ctx.Done():
		}
	}
}

// Wait follows the last Release, and returns when the goroutine has ended.
func (f *Follower) Wait() {
	if r := f.present(); r != nil {
		<-r.ended
	}
}

func (f *Follower) present() *run {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.latest
}

var behind = []watch.Event{{Kind: watch.Behind}}

// follow returns when ctx or a watch has ended.
func (f *Follower) follow(ctx context.Context, caughtUp func()) {
	if w, err := f.source(); err == nil {
		for alive := true; alive && f.catchUp(ctx, w); alive = f.takeUntil(ctx, w, watch.Behind) {
			caughtUp()
		}
		w.Close()
	}
	if ctx.Err() != nil {
		return
	}
	f.take(behind)
	select {
	case <-time.After(watch.Interval):
	case <-ctx.Done():
	}
}

// catchUp reports false if the watch ends first.
func (f *Follower) catchUp(ctx context.Context, w Watch) bool {
	for ; ; f.take(behind) {
		interval, cancel := context.WithTimeout(ctx, watch.Interval)
		caughtUp, timedOut := f.takeUntil(interval, w, watch.CaughtUp), interval.Err() != nil && ctx.Err() == nil
		if cancel(); caughtUp || !timedOut {
			return caughtUp
		}
	}
}

// takeUntil passes events on until a batch leaves the watch in a state, which is CaughtUp or Behind.
func (f *Follower) takeUntil(ctx context.Context, w Watch, state watch.Kind) (reached bool) {
	for !reached {
		events, err := w.Next(ctx)
		if err != nil {
			return false
		}
		for i := range events {
			if kind := events[i].Kind; kind == watch.CaughtUp || kind == watch.Behind {
				reached = kind == state
			}
		}
		f.take(events)
	}
	return true
}
