package watch

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// Handle is a watch of a Watcher that goroutines share under a lock. The lock's Lock is to
// Advance the watcher, and its Unlock to see that it is flushed.
//
// Close may be called from any goroutine, and the other methods from one at a time.
type Handle struct {
	lock  sync.Locker
	watch *Watch
	ready chan struct{}
	asOf  time.Time
}

// Share is Open for such a watcher.
func (ws *Watcher) Share(lock sync.Locker, spec Spec) (*Handle, error) {
	h := &Handle{lock: lock, ready: make(chan struct{}, 1)}
	lock.Lock()
	defer lock.Unlock()
	w, err := ws.Open(spec, func() {
		select {
		case h.ready <- struct{}{}:
		default:
		}
	})
	if err != nil {
		return nil, err
	}
	h.watch = w
	return h, nil
}

// Next waits for some events, which are valid until its next call. Their values are expanded.
// Any error but the context's is the end of the watch.
func (h *Handle) Next(ctx context.Context) ([]Event, error) {
	for ctx.Err() == nil {
		if events, err := h.poll(); len(events) > 0 || err != nil {
			return events, err
		}
		select {
		case <-h.ready:
		case <-ctx.Done():
		}
	}
	return nil, context.Cause(ctx)
}

func (h *Handle) poll() ([]Event, error) {
	before := time.Now()
	h.lock.Lock()
	events, err := h.watch.Next()
	if w := h.watch; w.asOf > 0 {
		h.asOf = before.Add(w.asOf - w.watcher.now)
	}
	h.lock.Unlock()
	for i := range events {
		if e := &events[i]; e.Compressed {
			plain, ok := kv.Expand(e.Value, nil)
			if !ok {
				h.end(kv.ErrDamaged)
				return nil, kv.ErrDamaged
			}
			e.Value, e.Compressed = plain, false
		}
	}
	return events, err
}

// AsOf is Watch.AsOf, or the zero time before the first watermark.
func (h *Handle) AsOf() time.Time { return h.asOf }

// Close ends the watch, and with it a Next that is waiting.
func (h *Handle) Close() { h.end(kv.ErrClosed) }

func (h *Handle) end(cause error) {
	h.lock.Lock()
	defer h.lock.Unlock()
	h.watch.end(cause)
}

// AwaitCaughtUp passes over all events until the watch has caught up. Next then returns
// whatever is committed after it has returned.
func (h *Handle) AwaitCaughtUp(ctx context.Context) error {
	for {
		events, err := h.Next(ctx)
		if err != nil || slices.ContainsFunc(events, func(e Event) bool { return e.Kind == CaughtUp }) {
			return err
		}
	}
}
