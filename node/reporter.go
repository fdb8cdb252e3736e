package node

import (
	"sync"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/node/internal/runner/engine"
)

// reporter is an engine whose Status may be asked for at any time. The engine's own
// looks into the store, so it must not run once that begins to close.
type reporter struct {
	*engine.Engine
	mu   sync.RWMutex
	last *admin.Status
}

func newReporter(e *engine.Engine, held *holdings) *reporter {
	r := &reporter{Engine: e}
	held.add(func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.last = new(e.Status())
		r.last.Ready, r.last.Settled = false, false
		return nil
	})
	return r
}

// Status returns the engine's status or, once the node has ended, its last.
func (r *reporter) Status() admin.Status {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.last != nil {
		return *r.last
	}
	return r.Engine.Status()
}
