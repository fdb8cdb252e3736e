package notice

import (
	"bytes"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/flow"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/client/watch"
)

// coverage is what a feed gets of one segment.
type coverage uint8

const (
	// notLed segments have another head.
	notLed coverage = iota
	// skipped segments begin again when the feed has room.
	skipped
	followed
	// followedAndRead says that the present entries have been asked for since it began.
	followedAndRead
)

// feed is the notices for one watch.
type feed struct {
	watcher      *watcher
	name, serial uint64
	// index is its place in Feeds.all.
	index  int
	filter wire.Filter
	// glob is nil unless the filter has a pattern.
	glob *kv.Glob

	// coverage is that of the segments from first on. skips says that some may be skipped.
	first    int
	coverage []coverage
	skips    bool
	// unread has the segments whose entries are to be told, and cursor is how far the first is.
	unread []int
	cursor kv.Position

	// bytes are those from acked on. The watcher has room for those before limit.
	bytes                       bytes.Buffer
	acked, sent, limit, attempt uint64
	// backlog counts bytes, and the notices that segments hold. Of these, lastPage may be
	// the latest present entries.
	backlog, lastPage int

	// These stamps are the watcher's latest, that of the present round, and that of the last watermark.
	stamp, vouching, vouched time.Duration
	// advanced is when the watcher last took bytes or lacked none, and spoke when it was last sent a part.
	advanced, spoke time.Duration
	// urgent says that it is to be sent one now, even if that is empty.
	urgent, active, removed bool
}

func newFeed(w *watcher, in *wire.Interest, serial uint64, segments int) *feed {
	f := &feed{watcher: w, name: in.Name, serial: serial, filter: in.Filter, attempt: 1}
	if f.filter.Pattern = bytes.Clone(in.Filter.Pattern); !f.filter.Exact && len(f.filter.Pattern) > 0 {
		f.glob = kv.NewGlob(f.filter.Pattern)
	}
	first, count := f.filter.Segments(segments)
	f.first, f.coverage = first, make([]coverage, count)
	return f
}

func (f *feed) covers(segment int) bool {
	return f.first <= segment && segment < f.first+len(f.coverage)
}

func (f *feed) follows(segment int) bool {
	return f.covers(segment) && f.coverage[segment-f.first] >= followed
}

// cover also gives up on telling the segment's entries.
func (f *feed) cover(segment int, c coverage) {
	if i := slices.Index(f.unread, segment); i >= 0 {
		if f.unread = slices.Delete(f.unread, i, i+1); i == 0 {
			f.cursor = 0
		}
	}
	f.coverage[segment-f.first], f.skips = c, f.skips || c == skipped
}

// matches takes for granted that an exact key is f's own.
func (f *feed) matches(space kv.Space, key []byte) bool {
	return f.filter.Covers(space) && (f.glob == nil || f.glob.Match(key))
}

// visible returns e as f's watcher is to have it. What a collection's entry holds is the grid's own affair.
func (f *feed) visible(e kv.Entry) kv.Entry {
	if !f.filter.Values || e.Type != kv.String {
		e.Value, e.Compressed = nil, false
	}
	return e
}

// rewind has all that is not acknowledged sent again.
func (f *feed) rewind() {
	f.watcher.inFlight -= int(f.sent - f.acked)
	f.sent = f.acked
	f.attempt++
}

func (fs *Feeds) charge(f *feed, bytes int) {
	f.backlog += bytes
	fs.backlog += bytes
}

// admits reports whether f may fall further behind, by so many bytes. The page that it has
// last been given does not count, or one with a large value would never get through.
func (fs *Feeds) admits(f *feed, bytes int) bool {
	own, total := max(f.backlog-f.lastPage, 0), fs.backlog-f.lastPage
	return own+bytes <= fs.limits.Assured || total < fs.limits.Backlog && flow.Admits(own, total, fs.limits.Backlog)
}

// hasRoom reports whether f's watcher has come far enough to be given what it lacks.
func (fs *Feeds) hasRoom(f *feed) bool {
	return f.backlog < fs.limits.Window && fs.backlog < fs.limits.Backlog
}

// take acts on a watcher's interest.
func (fs *Feeds) take(f *feed, in *wire.Interest) {
	now := fs.host.Now()
	if taken := in.Received - f.acked; in.Received > f.acked && taken <= uint64(f.bytes.Len()) {
		f.watcher.inFlight -= int(min(taken, f.sent-f.acked))
		f.bytes.Next(int(taken))
		f.acked, f.sent, f.advanced = in.Received, max(f.sent, in.Received), now
		fs.charge(f, -int(taken))
		f.lastPage = min(f.lastPage, f.backlog)
	}
	if f.bytes.Len() == 0 {
		f.advanced = now
	}
	if f.bytes.Cap() > keptScratch && in.Stamp > f.stamp && f.bytes.Len() < f.bytes.Cap()/8 { // A burst has passed.
		f.bytes = *bytes.NewBuffer(bytes.Clone(f.bytes.Bytes()))
	}
	if in.Lost == f.attempt {
		f.rewind()
	}
	for _, segment := range in.Unread {
		if f.covers(segment) && f.coverage[segment-f.first] == followed {
			f.coverage[segment-f.first], f.unread = followedAndRead, append(f.unread, segment)
		}
	}
	if in.Stamp > f.stamp {
		f.stamp, fs.round.wanted = in.Stamp, true
	}
	// An empty part shows the watcher that this head is there, and whether the last one was lost.
	f.limit, f.urgent = max(f.limit, in.Limit), f.urgent || now-f.spoke > watch.Interval*3/2
	fs.activate(f)
}

// sendActive sends what the feeds' watchers have room for.
func (fs *Feeds) sendActive() {
	for _, f := range fs.active {
		if !f.removed && !fs.gathers(f) {
			fs.send(f)
		}
	}
	for _, f := range fs.active {
		fs.sendFrame(f.watcher)
	}
	fs.active = slices.DeleteFunc(fs.active, func(f *feed) bool {
		f.active = !f.removed && (len(f.unsent()) > 0 || len(f.unread) > 0 || f.skips)
		return !f.active
	})
	if len(fs.active) > 1 { // They take turns at a watcher's window, and at a step's work.
		fs.active = append(fs.active[1:], fs.active[0])
	}
}

// gatherFor is how long after one part a busy feed may wait for more changes.
const gatherFor = 4 * time.Millisecond

// gathers reports whether f is to wait, since a message costs far more than a notice. That
// takes no timer: it waits only while another commit, and so another Flush, is on its way.
func (fs *Feeds) gathers(f *feed) bool {
	return len(fs.holding) > 0 && fs.host.Now()-f.spoke < gatherFor && !f.urgent && len(f.unsent()) < fs.limits.Part
}

// unsent returns the bytes that the watch has room for.
func (f *feed) unsent() []byte {
	from := f.sent - f.acked
	return f.bytes.Bytes()[from:max(from, min(uint64(f.bytes.Len()), max(f.limit, f.acked)-f.acked))]
}

func (fs *Feeds) send(f *feed) {
	for w := f.watcher; ; f.urgent = false {
		data := f.unsent()
		data = data[:min(len(data), fs.limits.Part, fs.limits.Window-w.inFlight)]
		if len(data) == 0 && !f.urgent {
			return
		}
		if len(w.frame)+len(data) > fs.limits.Part {
			fs.sendFrame(w)
		}
		w.frame = (&wire.Part{Name: f.name, Serial: f.serial, Attempt: f.attempt, Offset: f.sent, Data: data}).Append(w.frame)
		w.inFlight += len(data)
		f.sent, f.spoke = f.sent+uint64(len(data)), fs.host.Now()
	}
}

func (fs *Feeds) sendFrame(w *watcher) {
	if len(w.frame) > 0 {
		fs.host.SendParts(w.inbox, w.frame)
		w.frame = w.frame[:0]
	}
}
