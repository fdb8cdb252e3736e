package route

import (
	"math"
	"time"

	"github.com/pushgrid/pushgrid/bus/flow"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/ring"
)

// head is a node to which calls are sent.
type head struct {
	id ring.ID
	// heard is when it last answered, and reached when the latest call that it has
	// answered was sent.
	heard, reached time.Duration
	// share bounds unasked, the bytes of the operations in flight, as the head said at told.
	share, unasked int
	told           time.Duration
	// busy lists its paths on which calls are queued.
	busy []*path
}

// path is a queue of calls with a share of the window of its own.
type path struct {
	head *head
	// queue holds flights to be framed, and some that have since gone elsewhere.
	queue             []*flight
	inFlight, unasked int
}

// way leads to one chain, so that one that is stuck holds up only its own calls. Short
// calls do not queue behind long ones.
type way struct {
	chain       int
	short, long path
}

// waysOf returns the way to each segment of t. Those that were there before go on.
func (r *Router) waysOf(t *wire.Table) []*way {
	type key struct {
		head  ring.ID
		chain int
	}
	heads, known := map[ring.ID]*head{}, map[key]*way{}
	for _, w := range r.ways {
		if w != nil {
			h := w.short.head
			heads[h.id], known[key{h.id, w.chain}] = h, w
		}
	}
	ways := make([]*way, len(t.Routes))
	for segment, route := range t.Routes {
		if route.Head == (ring.ID{}) {
			continue
		}
		if heads[route.Head] == nil {
			heads[route.Head] = &head{id: route.Head, heard: r.now - firstRetry}
		}
		k, h := key{route.Head, route.Chain}, heads[route.Head]
		if known[k] == nil {
			known[k] = &way{chain: route.Chain, short: path{head: h}, long: path{head: h}}
		}
		ways[segment] = known[k]
	}
	return ways
}

// shareAt returns how much may be in flight to a head unasked. Many callers may begin at
// once, so that is little until the head has said more.
func (r *Router) shareAt(h *head) int {
	switch {
	case r.table.Format < 2:
		return math.MaxInt32
	case h.share == 0 || r.now-h.told > flow.ShareLife:
		return r.Limits.Whole / 2
	}
	return h.share
}

// admits reports whether f, which is first in its path's queue, may go now.
func (r *Router) admits(f *flight) bool {
	p := f.path
	return flow.Admits(p.inFlight, r.inFlight, r.Limits.Window) &&
		(len(f.request.Ops) > r.Limits.Piece || flow.Admits(p.unasked, p.head.unasked, r.shareAt(p.head)))
}

func (r *Router) enqueue(f *flight) {
	p, h := f.path, f.path.head
	if len(h.busy) == 0 {
		r.busy = append(r.busy, h)
	}
	if len(p.queue) == 0 {
		h.busy = append(h.busy, p)
	}
	p.queue = append(p.queue, f)
	f.queued, r.sendable = true, true
}

// release parts f from its path, and gives back what it has of the window.
func (r *Router) release(f *flight) {
	if f.cost > 0 {
		f.path.inFlight -= f.cost
		r.inFlight -= f.cost
		f.path.unasked -= f.unasked
		f.path.head.unasked -= f.unasked
		r.sendable = len(r.busy) > 0
	}
	f.path, f.queued, f.cost, f.unasked = nil, false, 0, 0
}
