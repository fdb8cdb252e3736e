// Package notice is a head's side of watches. It keeps a feed for each: the notices of the
// segments that the member leads, as numbered bytes that are sent until they are acknowledged.
//
// A notice is made when its record is applied, since only then does the copy have its value.
// It joins the feed once that record may be seen. A feed that falls too far behind is left
// out of a segment for a while, so that no watcher slows a write.
//
// [Feeds] is a state machine. Package client/watch is the other side.
package notice

import (
	"bytes"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/client/watch"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/chain"
	"github.com/pushgrid/pushgrid/ring"
)

const (
	// Every change is tried on every pattern, while a key is looked up.
	maxFeeds, maxPatterns = 1 << 14, 1 << 10
	// patience is how long a feed is kept whose watcher is silent, or takes nothing.
	patience = 10 * time.Second
)

// Host is the member that holds a Feeds.
type Host interface {
	ID() ring.ID
	Now() time.Duration
	Wall() int64
	State() *events.State
	// SendParts sends a watcher a frame, whose bytes it must not keep.
	SendParts(to chain.Caller, frame []byte)
}

// Feeds holds the feeds of a member.
type Feeds struct {
	host   Host
	chains *chain.Set
	limits watch.Limits

	// self is the incarnation that the feeds were asked of.
	self ring.ID
	// Each of all is also in patterns or in byKey.
	all, patterns []*feed
	byKey         map[string][]*feed
	watchers      map[chain.Caller]*watcher
	serial        uint64
	// backlog is the sum of the feeds'.
	backlog int

	// segments is nil while there is no feed. holding lists those that have notices.
	segments []segment
	holding  []int
	round    round

	// active feeds may have something to read or send.
	active []*feed
	// due says that Flush has work, and progress is the chains' as it last saw it.
	due      bool
	progress uint64
}

// watcher is a client or a node, with its feeds.
type watcher struct {
	inbox chain.Caller
	feeds map[uint64]*feed
	// inFlight counts the bytes that may be waiting for it in NATS.
	inFlight int
	frame    []byte
}

// New returns a Feeds that has none.
func New(host Host, chains *chain.Set, limits watch.Limits) *Feeds {
	return &Feeds{host: host, chains: chains, limits: limits, byKey: map[string][]*feed{}, watchers: map[chain.Caller]*watcher{}}
}

// Len returns the number of feeds.
func (fs *Feeds) Len() int { return len(fs.all) }

// Backlog returns the bytes of notices that watchers have yet to acknowledge.
func (fs *Feeds) Backlog() int { return fs.backlog }

// Receive takes a KindInterests frame.
func (fs *Feeds) Receive(from chain.Caller, frame []byte) error {
	if fs.host.State().Grid.Format < 2 {
		return nil // The watcher knows of a rise that is yet to be folded, and will ask again.
	}
	var refusals []byte
	err := wire.ReadInterests(frame, func(in wire.Interest) {
		var f *feed
		if w := fs.watchers[from]; w != nil {
			f = w.feeds[in.Name]
		}
		if f == nil && in.Serial == 0 && !in.Ended {
			f = fs.add(from, &in)
		}
		switch known := f != nil && (in.Serial == 0 || in.Serial == f.serial); {
		case known && in.Ended:
			fs.remove(f)
		case known:
			fs.take(f, &in)
		case !in.Ended:
			refusals = (&wire.Part{Name: in.Name}).Append(refusals)
		}
	})
	if refusals != nil {
		fs.host.SendParts(from, refusals)
	}
	return err
}

// add returns a new feed, or nil if there are too many.
func (fs *Feeds) add(from chain.Caller, in *wire.Interest) *feed {
	if len(fs.all) >= maxFeeds || !in.Filter.Exact && len(fs.patterns) >= maxPatterns {
		return nil
	}
	if fs.segments == nil {
		fs.self, fs.segments = fs.host.ID(), make([]segment, len(fs.host.State().Segments))
		for i := range fs.segments {
			fs.segments[i].copy = fs.chains.Led(i)
		}
		fs.chains.Observe(fs.applied)
	}
	w := fs.watchers[from]
	if w == nil {
		w = &watcher{inbox: from, feeds: map[uint64]*feed{}}
		fs.watchers[from] = w
	}
	fs.serial++
	f := newFeed(w, in, fs.serial, len(fs.segments))
	w.feeds[in.Name], f.index, fs.all = f, len(fs.all), append(fs.all, f)
	if key := string(f.filter.Pattern); f.filter.Exact {
		fs.byKey[key] = append(fs.byKey[key], f)
	} else {
		fs.patterns = append(fs.patterns, f)
	}
	for i := range f.coverage {
		fs.begin(f, f.first+i)
	}
	return f
}

// remove ends a feed. The other lists that have it pass over it from now on.
func (fs *Feeds) remove(f *feed) {
	isIt, w := func(other *feed) bool { return other == f }, f.watcher
	if key := string(f.filter.Pattern); !f.filter.Exact {
		fs.patterns = slices.DeleteFunc(fs.patterns, isIt)
	} else if fs.byKey[key] = slices.DeleteFunc(fs.byKey[key], isIt); len(fs.byKey[key]) == 0 {
		delete(fs.byKey, key)
	}
	f.rewind()
	fs.charge(f, -f.backlog)
	f.removed, f.bytes = true, bytes.Buffer{}
	if delete(w.feeds, f.name); len(w.feeds) == 0 {
		delete(fs.watchers, w.inbox)
	}
	last := len(fs.all) - 1
	fs.all[f.index], fs.all[last].index = fs.all[last], f.index
	if fs.all = slices.Delete(fs.all, last, last+1); last == 0 {
		fs.chains.Observe(nil)
		fs.segments, fs.holding, fs.active, fs.round = nil, nil, nil, round{}
	}
}

// Reconcile follows a change to a segment's chain or target.
func (fs *Feeds) Reconcile(number int) {
	// Watchers ask a new incarnation for feeds of its own, and must not get a segment by two.
	for len(fs.all) > 0 && fs.self != fs.host.ID() {
		fs.remove(fs.all[len(fs.all)-1])
	}
	if fs.segments == nil {
		return
	}
	g, r := &fs.segments[number], fs.chains.Led(number)
	switch {
	case r == g.copy && r != nil:
		fs.tellReached(r)
	case r != g.copy:
		fs.resign(number)
		if g.copy = r; r != nil {
			fs.round.include(r)
		}
		for _, f := range fs.all {
			if f.covers(number) {
				fs.begin(f, number)
			}
		}
	}
}

// tellReached lets watchers go on at the next head without a gap.
func (fs *Feeds) tellReached(r *chain.Replica) {
	n, g := wire.Notice{Kind: wire.NoticeReached, Segment: r.Segment(), Epoch: r.Epoch(), Seq: r.Seq()}, &fs.host.State().Segments[r.Segment()]
	if heir := g.Target.Head(); heir != g.Chain.Head() {
		n.Heir = heir
	}
	for _, f := range fs.all {
		if f.follows(n.Segment) {
			fs.hold(f, &n)
		}
	}
}

// Tick drops the feeds that nobody takes, and looks at the others again.
func (fs *Feeds) Tick() {
	for i := len(fs.all) - 1; i >= 0; i-- {
		if f := fs.all[i]; fs.host.Now()-f.advanced > patience {
			fs.remove(f)
		}
	}
	fs.Wake()
}

// Wake has the next Flush try again whatever had to wait.
func (fs *Feeds) Wake() { fs.due = len(fs.all) > 0 }

// Pending reports whether Flush has something to do.
func (fs *Feeds) Pending() bool {
	return fs.due || len(fs.holding)+len(fs.round.awaited) > 0 && fs.progress != fs.chains.Progress()
}

// Flush sends what may be sent.
func (fs *Feeds) Flush() {
	if !fs.Pending() {
		return
	}
	fs.progress = fs.chains.Progress()
	work := fs.chains.StepWork
	for _, f := range fs.active {
		if !f.removed {
			fs.resume(f)
			work -= fs.read(f, work)
		}
	}
	fs.holding = slices.DeleteFunc(fs.holding, fs.release)
	fs.advanceRound()
	fs.sendActive()
	fs.due = work <= 0
}

func (fs *Feeds) activate(f *feed) {
	if fs.due = true; !f.active {
		f.active, fs.active = true, append(fs.active, f)
	}
}
