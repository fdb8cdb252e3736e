// Package watch is a watcher's side of watches. For each it asks the heads for feeds, puts
// their bytes in order, and turns their notices into events. It knows how far it has been told
// of each segment, and so when it has missed something. The Go client and every node use it alike.
//
// A [Watcher] is a state machine: it does no I/O, and is not safe for concurrent use.
// Package node/internal/protocol/notice is the other side.
package watch

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/client/route"
)

// Interval is the time between a watcher's stamps, and so between watermarks.
const Interval = 200 * time.Millisecond

// ErrTooMany ends a watch that a head has no room for.
var ErrTooMany = errors.New("a node has as many watches as it takes")

// Limits are the sizes of feeds, in bytes.
type Limits struct {
	// Window bounds what a watch holds of one feed, and what a head has in flight to a watcher.
	Window int
	// Part is the most that goes in one frame.
	Part int
	// Backlog is shared out among a head's feeds, for what their watchers have yet to take.
	// Each may have Assured in any case.
	Backlog, Assured int
}

// DefaultLimits returns those that nodes and clients run with.
func DefaultLimits() Limits {
	return Limits{Window: 1 << 20, Part: wire.FrameSize, Backlog: 48 << 20, Assured: 4 << 10}
}

// Watcher holds the watches of a client or a node.
type Watcher struct {
	// router has the table.
	router *route.Router
	limits Limits
	now    time.Duration

	watches []*Watch
	// table is the one that the watches' feeds were last chosen by.
	table *wire.Table
	feeds map[uint64]*feed
	named uint64
	// due lists the feeds whose heads are to be sent their interest.
	due []*feed
	// moved counts the bytes received or taken since heads were last told.
	moved   int
	stampAt time.Duration

	stale, closed bool
}

// New returns a watcher that has no watch.
func New(router *route.Router, limits Limits) *Watcher {
	return &Watcher{router: router, limits: limits, feeds: map[uint64]*feed{}}
}

// Advance sets the monotonic time for the methods that follow.
func (ws *Watcher) Advance(now time.Duration) { ws.now = now }

// Open starts a watch. It calls ready whenever Next may have more to return.
func (ws *Watcher) Open(spec Spec, ready func()) (*Watch, error) {
	ws.follow()
	switch table, code := ws.router.Table(), spec.Check(); {
	case code == kv.ErrInvalid:
		return nil, fmt.Errorf("%w: a watch needs a database, and its pattern may have up to %d bytes", code, wire.MaxPatternSize)
	case code != kv.OK:
		return nil, code
	case ws.closed:
		return nil, kv.ErrClosed
	case len(table.Routes) == 0:
		return nil, kv.ErrUnavailable
	case table.Format < 2:
		return nil, kv.ErrOldFormat
	}
	w := newWatch(ws, spec, ready)
	ws.watches = append(ws.watches, w)
	w.chooseFeeds()
	return w, nil
}

// Fail ends every watch with an error.
func (ws *Watcher) Fail(cause error) {
	for len(ws.watches) > 0 {
		ws.watches[len(ws.watches)-1].end(cause)
	}
}

// Close ends all watches, and refuses later ones.
func (ws *Watcher) Close() {
	ws.closed = true
	ws.Fail(kv.ErrClosed)
}

// Idle reports whether Tick has nothing to do.
func (ws *Watcher) Idle() bool { return len(ws.watches) == 0 }

// Stale reports whether there has been a sign that the table is out of date since it was last asked.
func (ws *Watcher) Stale() bool {
	stale := ws.stale
	ws.stale = false
	return stale
}

// Receive takes a KindParts frame, and keeps its bytes.
func (ws *Watcher) Receive(frame []byte) error {
	return wire.ReadParts(frame, func(p wire.Part) {
		if f := ws.feeds[p.Name]; f != nil {
			f.receive(p)
		}
	})
}

// Tick is to be called some 20 times a second.
func (ws *Watcher) Tick() {
	if ws.now < ws.stampAt || ws.Idle() {
		return
	}
	ws.stampAt = ws.now + Interval - Interval/8
	ws.follow()
	for _, w := range ws.watches {
		w.chooseFeeds()
		ws.stale = ws.stale || w.doubtsTable()
		for _, f := range w.feeds {
			f.stamp = ws.stamp()
			ws.schedule(f)
		}
		w.ready() // It may have fallen behind.
	}
}

// stamp returns the time, but never 0.
func (ws *Watcher) stamp() time.Duration { return max(ws.now, 1) }

// follow takes up a new table.
func (ws *Watcher) follow() {
	old, table := ws.table, ws.router.Table()
	if old == table {
		return
	}
	if ws.table = table; old != nil && old.Grid != table.Grid {
		ws.Fail(kv.ErrUnavailable) // The grid has been made anew.
	}
	for _, w := range ws.watches {
		w.chooseFeeds()
	}
}

func (ws *Watcher) schedule(f *feed) {
	if !f.due {
		f.due, ws.due = true, append(ws.due, f)
	}
}

// move counts bytes, and tells the heads of them before any has to wait for that.
func (ws *Watcher) move(bytes int) {
	if ws.moved += bytes; ws.moved < ws.limits.Window/4 {
		return
	}
	ws.moved = 0
	for _, w := range ws.watches {
		for _, f := range w.feeds {
			if f.received+f.taken != f.told {
				ws.schedule(f)
			}
		}
	}
}

// Pending reports whether Flush has something to do.
func (ws *Watcher) Pending() bool {
	return len(ws.due) > 0 || !ws.Idle() && ws.table != ws.router.Table()
}

// Flush appends to frames the interests that are due.
func (ws *Watcher) Flush(frames []route.Outgoing) []route.Outgoing {
	if !ws.Pending() {
		return frames
	}
	ws.follow()
	first := len(frames)
	for _, f := range ws.due {
		i := first + slices.IndexFunc(frames[first:], func(o route.Outgoing) bool { return o.To == f.head && len(o.Data) < wire.FrameSize })
		if i < first {
			i, frames = len(frames), append(frames, route.Outgoing{To: f.head})
		}
		in := f.interest()
		frames[i].Data, f.due = in.Append(frames[i].Data), false
	}
	clear(ws.due)
	ws.due = ws.due[:0]
	return frames
}
