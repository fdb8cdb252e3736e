package watch

import (
	"bytes"
	"math"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/ring"
)

// Spec describes a watch.
type Spec struct {
	wire.Filter
	// Present has the watch read the entries at first, and after a gap. It then remembers
	// every key that it has reported, to tell what has changed.
	Present bool
	// MaxLag is how old AsOf may be before the watch is Behind.
	MaxLag time.Duration
}

// Watch follows the keys that match a filter.
type Watch struct {
	watcher *Watcher
	spec    Spec
	ready   func()
	err     error

	feeds  []*feed
	chunks []chunk
	// segments are those from first on, and unread counts those that are.
	first    int
	segments []segment
	unread   int

	// asOf is the least of the segments'.
	began, asOf time.Duration
	// current is what the last CaughtUp or Behind has said. loaded says that there has been one.
	current, loaded bool
	events          []Event
}

// segment is what a watch knows of one.
type segment struct {
	// feed is nil unless one has begun the segment, and not ended it.
	feed *feed
	// At epoch, the watch was told of everything up to record seq. It may have been told more.
	begun      bool
	epoch, seq uint64
	// asOf is the stamp of its last watermark.
	asOf time.Duration
	// unread says that its present entries are needed.
	unread bool
	keys   reported
}

func newWatch(ws *Watcher, spec Spec, ready func()) *Watch {
	spec.Pattern = bytes.Clone(spec.Pattern)
	first, count := spec.Segments(len(ws.table.Routes))
	return &Watch{watcher: ws, spec: spec, ready: ready, first: first, segments: make([]segment, count), began: ws.stamp()}
}

// Close ends the watch.
func (w *Watch) Close() { w.end(kv.ErrClosed) }

func (w *Watch) end(cause error) {
	if w.err != nil {
		return
	}
	for len(w.feeds) > 0 {
		w.feeds[0].end()
	}
	w.err, w.chunks, w.segments, w.unread = cause, nil, nil, 0
	w.watcher.watches = slices.DeleteFunc(w.watcher.watches, func(other *Watch) bool { return other == w })
	w.ready()
}

// AsOf returns a time, on the watcher's clock. Each write that was acknowledged before it
// has been among the events that Next has returned, or a Gap or Cleared has.
func (w *Watch) AsOf() time.Duration { return w.asOf }

// batch is about the most events that Next returns.
const batch = 512

// Next returns the next few events, or none if it has none now. They are valid until its
// next call. An error is the end of the watch.
func (w *Watch) Next() ([]Event, error) {
	clear(w.events)
	if w.events = w.events[:0]; cap(w.events) > 2*batch {
		w.events = nil
	}
	for w.err == nil && len(w.events) < batch {
		f, n, err := w.nextNotice()
		if err != nil {
			w.end(err)
		}
		if err != nil || f == nil {
			break
		}
		w.take(f, &n)
	}
	if w.err != nil {
		return nil, w.err
	}
	w.judge()
	return w.events, nil
}

func (w *Watch) emit(e Event) { w.events = append(w.events, e) }

// judge says so if the watch has caught up or fallen behind.
func (w *Watch) judge() {
	current := w.unread == 0 && w.asOf >= w.began && (!w.loaded || w.watcher.now-w.asOf <= w.spec.MaxLag)
	switch {
	case current == w.current:
	case current:
		w.emit(Event{Kind: CaughtUp})
	default:
		w.emit(Event{Kind: Behind})
	}
	w.current, w.loaded = current, w.loaded || current
}

func (w *Watch) take(f *feed, n *wire.Notice) {
	if n.Kind == wire.NoticeWatermark {
		w.raise(f, n.Stamp)
		return
	}
	if n.Segment < w.first || n.Segment >= w.first+len(w.segments) {
		w.end(wire.ErrMalformed)
		return
	}
	switch g := &w.segments[n.Segment-w.first]; {
	case n.Kind == wire.NoticeBegin:
		w.begin(g, f, n)
	case g.feed != f: // A later head has taken over.
	case n.Kind == wire.NoticeReached:
		if g.epoch, g.seq = n.Epoch, n.Seq; n.Heir != (ring.ID{}) {
			w.feedFrom(n.Heir).keepUntil = w.watcher.now + heirWait
		}
	case n.Kind == wire.NoticeEnd:
		g.feed, w.watcher.stale = nil, true
	case w.spec.Present:
		w.mirror(g, n)
	case n.Kind == wire.NoticeChange:
		w.emit(Event{Kind: Changed, Segment: n.Segment, Cause: n.Cause, Events: n.Events, Entry: n.Entry})
	case n.Kind == wire.NoticeClear:
		w.emit(Event{Kind: Cleared, Segment: n.Segment})
	}
}

// begin goes on with a segment at another feed. Nothing is missing if that starts where the
// last is known to have come, and no more than a handover lies between them. After a longer
// story the same number could be another record's, from a store that was rolled back.
func (w *Watch) begin(g *segment, f *feed, n *wire.Notice) {
	if n.Epoch < g.epoch {
		return // It has yet to learn that it is no longer the head.
	}
	continues := g.begun && n.Seq == g.seq && n.Epoch <= g.epoch+1
	g.feed, g.begun, g.epoch, g.seq = f, true, n.Epoch, n.Seq
	if !continues {
		if w.spec.Present {
			w.reread(g)
		}
		w.emit(Event{Kind: Gap, Segment: n.Segment})
	}
	if g.unread {
		w.watcher.schedule(f)
	}
}

// raise takes a watermark.
func (w *Watch) raise(f *feed, stamp time.Duration) {
	least := time.Duration(math.MaxInt64)
	for i := range w.segments {
		g := &w.segments[i]
		if g.feed == f {
			g.asOf = max(g.asOf, stamp)
		}
		least = min(least, g.asOf)
	}
	if least > w.asOf {
		w.asOf = least
		w.emit(Event{Kind: Watermark})
	}
}
