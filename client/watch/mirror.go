package watch

import (
	"maps"
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
)

// A watch with Spec.Present remembers what it has reported. After a gap it reads the segment
// again, and reports only the difference.

// reported has the keys of a segment that the watch's user takes to exist.
type reported struct {
	byName map[string]*report
	// reading counts the times that the segment has had to be read.
	reading uint64
}

// report is the last event of a key. Its name is the byte of its space, and then the key.
type report struct {
	// A store that was rolled back may give a version out twice, so that would not do.
	fingerprint uint64
	// reading is the last in which the key was known to exist.
	reading uint64
}

func (w *Watch) reread(g *segment) {
	if g.keys.reading++; !g.unread {
		g.unread = true
		w.unread++
	}
	w.judge()
}

// mirror takes a notice about the entries of g.
func (w *Watch) mirror(g *segment, n *wire.Notice) {
	switch n.Kind {
	case wire.NoticeChange:
		g.keys.note(n)
		w.emit(Event{Kind: Changed, Segment: n.Segment, Cause: n.Cause, Entry: n.Entry})
	case wire.NoticePresent:
		if g.keys.note(n) {
			w.emit(Event{Kind: Found, Segment: n.Segment, Entry: n.Entry})
		}
	case wire.NoticeClear:
		g.keys.reading++
		w.removeUnseen(g, Event{Kind: Changed, Segment: n.Segment})
	case wire.NoticeComplete:
		if g.unread {
			w.removeUnseen(g, Event{Kind: Found, Segment: n.Segment})
			g.unread = false
			w.unread--
		}
	}
}

// note remembers the entry of n, and reports whether it is news.
func (r *reported) note(n *wire.Notice) (news bool) {
	var short [64]byte
	name := append(append(short[:0], byte(n.Entry.Space)), n.Entry.Key...)
	if n.Cause != kv.Written {
		delete(r.byName, string(name))
		return true
	}
	last, now := r.byName[string(name)], report{n.Entry.Fingerprint(), r.reading}
	if last == nil {
		if r.byName == nil {
			r.byName = map[string]*report{}
		}
		r.byName[string(name)] = new(now)
		return true
	}
	news, *last = last.fingerprint != now.fingerprint, now
	return news
}

// removeUnseen emits e as the removal of each key that the present reading has not met.
func (w *Watch) removeUnseen(g *segment, e Event) {
	var unseen []string
	maps.DeleteFunc(g.keys.byName, func(name string, r *report) bool {
		if r.reading != g.keys.reading {
			unseen = append(unseen, name)
		}
		return r.reading != g.keys.reading
	})
	slices.Sort(unseen)
	for _, name := range unseen {
		e.Cause, e.Space, e.Key = kv.Deleted, kv.Space(name[0]), []byte(name[1:])
		w.emit(e)
	}
}
