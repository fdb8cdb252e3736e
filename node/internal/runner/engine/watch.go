package engine

import (
	"time"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/client/watch"
)

// Watch follows the changes that match a filter, in the whole grid. The watch is Behind
// while it cannot vouch for all that was acknowledged more than maxLag ago.
func (e *Engine) Watch(filter wire.Filter, maxLag time.Duration) (*watch.Handle, error) {
	return e.machine.Watcher().Share((*locker)(e), watch.Spec{Filter: filter, MaxLag: maxLag})
}
