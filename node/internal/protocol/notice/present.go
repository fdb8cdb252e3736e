package notice

import (
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/protocol/chain"
)

// A segment's present entries go into the feed among its changes, each at the point of the
// history at which it was read. So a watcher has nothing to merge.

// entryWork is the work of visiting an entry, as the bytes that could be copied meanwhile.
const entryWork = 32

// read tells f of present entries, for about so much work, and returns how much it did.
func (fs *Feeds) read(f *feed, limit int) (work int) {
	for len(f.unread) > 0 && fs.hasRoom(f) && work < limit {
		r, before := fs.segments[f.unread[0]].copy, f.backlog
		read := fs.readPages
		if f.filter.Exact {
			read = fs.readKey
		}
		done, atHand := read(f, r)
		if !atHand {
			break
		}
		if f.cursor == kv.End {
			fs.hold(f, &wire.Notice{Kind: wire.NoticeComplete, Segment: r.Segment()})
			f.unread, f.cursor = f.unread[1:], 0
		}
		work, f.lastPage = work+entryWork+done, f.backlog-before
	}
	return work
}

// readPages advances f's cursor, unless the page at it is only on disk.
func (fs *Feeds) readPages(f *feed, r *chain.Replica) (work int, atHand bool) {
	if !r.ReadAhead(f.cursor) {
		return 0, false
	}
	f.cursor = r.Walk(f.cursor, func(e kv.Entry) bool {
		if work += entryWork + len(e.Key); f.glob != nil {
			work += f.glob.Steps(e.Key)
		}
		if f.matches(e.Space, e.Key) {
			work += fs.present(f, r, e)
		}
		return work < fs.limits.Part
	})
	return work, true
}

// readKey is readPages for a feed of one key.
func (fs *Feeds) readKey(f *feed, r *chain.Replica) (work int, atHand bool) {
	for ; f.cursor < kv.Databases; f.cursor++ {
		space, key := kv.Space(f.cursor), f.filter.Pattern
		if !f.filter.Covers(space) {
			continue
		}
		if at, cold := r.Cold(space, key); cold && !r.ReadAhead(at) {
			return work, false
		}
		if e, found := r.Peek(space, key); found {
			work += fs.present(f, r, e)
		}
	}
	f.cursor = kv.End
	return work, true
}

// present returns the size of the value that it has told.
func (fs *Feeds) present(f *feed, r *chain.Replica, e kv.Entry) int {
	if e.Expired(fs.host.Wall()) {
		return 0
	}
	e = f.visible(e)
	fs.hold(f, &wire.Notice{Kind: wire.NoticePresent, Segment: r.Segment(), Entry: e})
	return len(e.Value)
}
