package watch

import (
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/ring"
)

const (
	// silence is how long a head may say nothing before the table is in doubt.
	silence = 3 * Interval
	// heirWait is how long a feed is kept from a member that is said to be the next head.
	heirWait = 10 * time.Second
)

// feed is what a watch gets from one head.
type feed struct {
	watch *Watch
	head  ring.ID
	// serial is 0 until the head has answered.
	name, serial uint64

	// The bytes before received have come, and those before taken have been read. told is
	// their sum as the head last heard it.
	received, taken, told uint64
	// lost is the head's last attempt that has lacked some.
	lost uint64
	// unfinished is the beginning of a notice.
	unfinished []byte

	stamp, heard, keepUntil time.Duration
	// An ended feed gets no more bytes. due says that it is in Watcher.due.
	ended, due bool
}

// chunk is bytes of a feed that are yet to be read.
type chunk struct {
	feed *feed
	data []byte
}

// feedFrom returns w's feed from a head, which it asks for if there is none.
func (w *Watch) feedFrom(head ring.ID) *feed {
	if i := slices.IndexFunc(w.feeds, func(f *feed) bool { return f.head == head }); i >= 0 {
		return w.feeds[i]
	}
	ws := w.watcher
	ws.named++
	f := &feed{watch: w, head: head, name: ws.named, stamp: ws.stamp(), heard: ws.now}
	ws.feeds[f.name], w.feeds = f, append(w.feeds, f)
	ws.schedule(f)
	return f
}

// chooseFeeds asks for one from each head in the table, and ends those that are of no more use.
func (w *Watch) chooseFeeds() {
	ws, wanted := w.watcher, map[ring.ID]bool{}
	// A head gives up on a watch that takes nothing. Another feed would only add to what it holds.
	keepsUp := !slices.ContainsFunc(w.chunks, func(c chunk) bool { return c.feed.ended })
	for _, route := range ws.table.Routes[w.first:][:len(w.segments)] {
		if route.Head != (ring.ID{}) && !wanted[route.Head] && keepsUp {
			w.feedFrom(route.Head)
		}
		wanted[route.Head] = true
	}
	for _, f := range slices.Clone(w.feeds) {
		if !wanted[f.head] && ws.now > f.keepUntil && (f.silent() || !slices.ContainsFunc(w.segments, func(g segment) bool { return g.feed == f })) {
			f.end()
		}
	}
}

func (f *feed) silent() bool { return f.watch.watcher.now-f.heard > silence }

// doubtsTable reports whether a head is silent, or a segment does not come from its head in the table.
func (w *Watch) doubtsTable() bool {
	ws := w.watcher
	for i := 0; i < len(w.segments) && len(w.chunks) == 0 && ws.now-w.began > silence; i++ {
		if f := w.segments[i].feed; f == nil || f.ended || f.head != ws.table.Routes[w.first+i].Head {
			return true
		}
	}
	return slices.ContainsFunc(w.feeds, (*feed).silent)
}

// end has the head told, but leaves the bytes that have come to be read.
func (f *feed) end() {
	w := f.watch
	f.ended, w.feeds = true, slices.DeleteFunc(w.feeds, func(other *feed) bool { return other == f })
	delete(w.watcher.feeds, f.name)
	w.watcher.schedule(f)
}

func (f *feed) receive(p wire.Part) {
	w, ws := f.watch, f.watch.watcher
	switch {
	case p.Serial == 0 && f.serial == 0:
		w.end(ErrTooMany)
		return
	case p.Serial == 0:
		f.end()
		return
	case f.serial != 0 && p.Serial != f.serial:
		return // A late copy of the first interest has begun another feed under this name.
	}
	f.serial, f.heard = p.Serial, ws.now
	switch end := p.Offset + uint64(len(p.Data)); {
	case p.Offset > f.received && p.Attempt > f.lost:
		f.lost = p.Attempt
		ws.schedule(f)
	case p.Offset <= f.received && f.received < end:
		fresh := p.Data[f.received-p.Offset:]
		w.chunks, f.received = append(w.chunks, chunk{f, fresh}), end
		ws.move(len(fresh))
		w.ready()
	}
}

func (f *feed) interest() wire.Interest {
	w := f.watch
	f.told = f.received + f.taken
	in := wire.Interest{
		Name: f.name, Serial: f.serial, Filter: w.spec.Filter, Ended: f.ended,
		Received: f.received, Limit: f.taken + uint64(w.watcher.limits.Window), Lost: f.lost, Stamp: f.stamp,
	}
	for i := 0; i < len(w.segments) && w.unread > 0; i++ {
		if g := &w.segments[i]; g.unread && g.feed == f {
			in.Unread = append(in.Unread, w.first+i)
		}
	}
	return in
}

// nextNotice reads the notices of all feeds in the order of their arrival. It returns no
// feed if there is no whole one.
func (w *Watch) nextNotice() (*feed, wire.Notice, error) {
	for len(w.chunks) > 0 {
		c := &w.chunks[0]
		f := c.feed
		data, err := c.cut()
		if len(c.data) == 0 {
			*c, w.chunks = chunk{}, w.chunks[1:]
		}
		if err != nil {
			return nil, wire.Notice{}, err
		}
		if data != nil {
			n, err := wire.ReadNotice(data)
			return f, n, err
		}
	}
	return nil, wire.Notice{}, nil
}

// cut takes the bytes of a notice, or returns nil if it could take only some.
func (c *chunk) cut() ([]byte, error) {
	f := c.feed
	if size, err := wire.NoticeSize(c.data); f.unfinished == nil && err == nil && size <= len(c.data) {
		return c.take(size), nil
	}
	for {
		size, err := wire.NoticeSize(f.unfinished)
		missing := size - len(f.unfinished)
		switch {
		case err != nil || len(c.data) == 0 && missing > 0:
			return nil, err
		case missing == 0:
			whole := f.unfinished
			f.unfinished = nil
			return whole, nil
		}
		f.unfinished = append(slices.Grow(f.unfinished, missing), c.take(min(missing, len(c.data)))...)
	}
}

func (c *chunk) take(size int) (data []byte) {
	data, c.data = c.data[:size:size], c.data[size:]
	c.feed.taken += uint64(size)
	c.feed.watch.watcher.move(size)
	return data
}
