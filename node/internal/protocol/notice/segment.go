package notice

import (
	"cmp"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/protocol/chain"
)

// segment holds the notices whose records may not be seen yet.
type segment struct {
	// copy is nil unless this member is the head.
	copy  *chain.Replica
	held  []held
	bytes []byte
	// listed says that it is in Feeds.holding.
	listed bool
}

// held is a notice, which takes the next size of its segment's bytes.
type held struct {
	feed *feed
	seq  uint64
	size int
	// An urgent one has to reach the watcher before the next head's first.
	urgent bool
}

// keptScratch bounds the buffers that an idle segment or feed keeps.
const keptScratch = 8 << 10

// hold keeps n for f until all the records that its segment has now may be seen.
func (fs *Feeds) hold(f *feed, n *wire.Notice) {
	g := &fs.segments[n.Segment]
	before := len(g.bytes)
	g.bytes = n.Append(g.bytes)
	g.held = append(g.held, held{f, g.copy.Seq(), len(g.bytes) - before, n.Kind == wire.NoticeReached})
	fs.charge(f, len(g.bytes)-before)
	if !g.listed {
		g.listed, fs.holding = true, append(fs.holding, n.Segment)
	}
	fs.due = fs.due || g.copy.Committed() == g.copy.Seq()
}

// release moves the notices that may be seen to their feeds, and reports whether that is all.
func (fs *Feeds) release(number int) (all bool) {
	g := &fs.segments[number]
	held, bytes := g.held, g.bytes
	for ; len(held) > 0 && g.copy.Shown(held[0].seq); held, bytes = held[1:], bytes[held[0].size:] {
		if f := held[0].feed; !f.removed {
			f.bytes.Write(bytes[:held[0].size])
			f.urgent = f.urgent || held[0].urgent
			fs.activate(f)
		}
	}
	switch clear(g.held[:len(g.held)-len(held)]); {
	case len(held) > 0:
		g.held, g.bytes = held, bytes
	case cap(g.bytes) > keptScratch:
		g.held, g.bytes = nil, nil
	default:
		g.held, g.bytes = g.held[:0], g.bytes[:0]
	}
	g.listed = len(held) > 0
	return !g.listed
}

// tell adds n to f at once.
func (fs *Feeds) tell(f *feed, n *wire.Notice) {
	encoded := n.Append(f.bytes.AvailableBuffer())
	f.bytes.Write(encoded)
	fs.charge(f, len(encoded))
	fs.activate(f)
}

// begin has f follow a segment from its latest record on, if this member is its head.
func (fs *Feeds) begin(f *feed, number int) {
	if r := fs.segments[number].copy; r != nil {
		f.cover(number, followed)
		fs.hold(f, &wire.Notice{Kind: wire.NoticeBegin, Segment: number, Epoch: r.Epoch(), Seq: r.Seq()})
	}
}

// resume begins the segments again that f has been left out of.
func (fs *Feeds) resume(f *feed) {
	if !f.skips || !fs.hasRoom(f) {
		return
	}
	f.skips = false
	for i, c := range f.coverage {
		if c == skipped {
			fs.begin(f, f.first+i)
		}
	}
}

// resign ends a segment in every feed. What is not committed by now is the next head's to tell.
func (fs *Feeds) resign(number int) {
	g := &fs.segments[number]
	if g.copy == nil {
		return
	}
	listed := g.listed
	fs.release(number)
	for _, h := range g.held {
		if !h.feed.removed {
			fs.charge(h.feed, -h.size)
		}
	}
	*g = segment{listed: listed}
	for _, f := range fs.all {
		if f.covers(number) {
			f.cover(number, notLed)
			fs.tell(f, &wire.Notice{Kind: wire.NoticeEnd, Segment: number})
		}
	}
}

// applied makes the notices of a record.
func (fs *Feeds) applied(r *chain.Replica, rec wire.Record) {
	number := r.Segment()
	if fs.segments[number].copy != r {
		return // It has only just become the head's, and is about to begin.
	}
	if rec.Marks&wire.MarkClear != 0 {
		for _, f := range fs.all {
			fs.offer(f, &wire.Notice{Kind: wire.NoticeClear, Segment: number})
		}
	}
	for c := range rec.Changes() {
		entry, found := kv.Entry{Key: c.Key, Version: cmp.Or(rec.Version, r.Seq()), Traits: kv.Traits{Space: c.Space}}, false
		for _, feeds := range [...][]*feed{fs.byKey[string(c.Key)], fs.patterns} {
			for _, f := range feeds {
				if !f.follows(number) || !f.matches(c.Space, c.Key) {
					continue
				}
				if c.Cause == kv.Written && !found { // The change may have only an edit of the value.
					if entry, found = r.Peek(c.Space, c.Key); !found {
						continue
					}
				}
				fs.offer(f, &wire.Notice{Kind: wire.NoticeChange, Segment: number, Cause: c.Cause, Events: c.Events, Entry: f.visible(entry)})
			}
		}
	}
	if rec.Marks&wire.MarkFence != 0 {
		fs.tellReached(r)
	}
}

// offer holds n for f, or leaves f out of the segment if it is too far behind.
func (fs *Feeds) offer(f *feed, n *wire.Notice) {
	switch {
	case !f.follows(n.Segment):
	case fs.admits(f, len(n.Entry.Key)+len(n.Entry.Value)+len(n.Events)):
		fs.hold(f, n)
	default:
		f.cover(n.Segment, skipped)
		fs.hold(f, &wire.Notice{Kind: wire.NoticeEnd, Segment: n.Segment})
	}
}
