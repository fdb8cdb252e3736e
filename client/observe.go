package client

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// callObservers is a list that every call reads, and that is replaced to change it.
type callObservers struct {
	mu   sync.Mutex
	list atomic.Pointer[[]*callObserver]
}

type callObserver func([]kv.Call)

// AfterCalls has observe called with the calls of each Do, when they have finished and before
// their caller learns of it. That is how a cache sees the client's own writes. It runs on the
// caller's goroutine, and must keep none of their bytes.
func (c *Client) AfterCalls(observe func([]kv.Call)) (stop func()) {
	added := (*callObserver)(&observe)
	c.observers.edit(func(list []*callObserver) []*callObserver { return append(list, added) })
	return func() {
		c.observers.edit(func(list []*callObserver) []*callObserver {
			return slices.DeleteFunc(list, func(o *callObserver) bool { return o == added })
		})
	}
}

func (o *callObservers) edit(change func([]*callObserver) []*callObserver) {
	o.mu.Lock()
	defer o.mu.Unlock()
	list := change(slices.Clone(o.all()))
	o.list.Store(&list)
}

func (o *callObservers) all() []*callObserver {
	if list := o.list.Load(); list != nil {
		return *list
	}
	return nil
}
