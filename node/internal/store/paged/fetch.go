package paged

import (
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/store"
	"github.com/pushgrid/pushgrid/node/internal/store/paged/page"
)

// One step of a fetch looks at up to stepPages, and reads up to readPages or readBytes.
const stepPages, readPages, readBytes = 2048, 32, 1 << 20

// atHand reports whether using the page of x needs no read from disk.
func (c *segmentCopy) atHand(x *extent) bool {
	return !c.store.Durable() || x.count == 0 || c.store.cache.has(x.id)
}

func (c *segmentCopy) Cold(space kv.Space, key []byte) (at kv.Position, cold bool) {
	if !c.store.Durable() {
		return 0, false
	}
	at = c.Position(space, key)
	return at, !c.AtHand(at, 0)
}

func (c *segmentCopy) AtHand(from kv.Position, bytes int) bool {
	if !c.store.Durable() || c.table.empty() {
		return true
	}
	for rest := (run{from: from, bytes: int64(bytes)}); !rest.ended(); {
		if !c.atHand(rest.next(c.table)) {
			return false
		}
	}
	return true
}

// run is the page at a position, and those after it that begin within so many bytes.
type run struct {
	from  kv.Position
	bytes int64
	// cached says that the pages may stay in the cache afterwards.
	cached bool
}

func (r *run) ended() bool { return r.from >= kv.End }

// next takes the first page off r.
func (r *run) next(t *table) (x *extent) {
	x, r.from = t.find(r.from)
	if r.bytes -= x.size; r.bytes <= 0 {
		r.from = kv.End
	}
	return x
}

// fetch implements store.Fetch.
type fetch struct {
	copy   *segmentCopy
	wanted []run
	// reads belongs to another goroutine between two steps.
	reads  []pageRead
	pinned []*resident
}

// pageRead is one page's way from the disk. A page is durable whenever it is not in
// memory, so the read has its latest state unless it has been in memory since.
type pageRead struct {
	table  *table
	extent extent
	cached bool
	// ticket is the page's number in Store.reading. It is taken out when the page comes
	// into memory.
	ticket uint64

	page page.Page
	err  error
}

func (c *segmentCopy) Fetch() store.Fetch { return &fetch{copy: c} }

func (f *fetch) Add(at kv.Position) { f.wanted = append(f.wanted, run{from: at, cached: true}) }

func (f *fetch) AddRun(from kv.Position, bytes int) {
	f.wanted = append(f.wanted, run{from: from, bytes: int64(bytes)})
}

func (f *fetch) Step() (read func()) {
	for i := range f.reads {
		f.install(&f.reads[i])
	}
	f.reads = nil
	f.plan()
	f.copy.store.cache.insertIfDue()
	if len(f.reads)+len(f.wanted) == 0 {
		return nil
	}
	db, name := f.copy.store.journal.db, f.copy.name
	return func() {
		pool := pools.Get().(*page.Pool)
		defer pools.Put(pool)
		for i := range f.reads {
			r := &f.reads[i]
			r.page, r.err = readPage(db, name, &r.extent, pool)
		}
	}
}

// plan pins the next pages that are wanted, or lists them as reads.
func (f *fetch) plan() {
	c, s := f.copy, f.copy.store
	if c.table.empty() || !s.Durable() || s.Err() != nil {
		f.wanted = nil
	}
	var size int64
	for n := 0; n < stepPages && len(f.wanted) > 0 && len(f.reads) < readPages && size < readBytes; n++ {
		want := &f.wanted[0]
		x := want.next(c.table)
		switch {
		case x.count == 0:
		case s.cache.has(x.id):
			f.pin(s.cache.get(x.id))
		case !slices.ContainsFunc(f.reads, func(r pageRead) bool { return r.extent.id == x.id }):
			if s.reading[x.id] == 0 {
				s.reading[x.id] = s.cache.newID()
			}
			f.reads, size = append(f.reads, pageRead{table: c.table, extent: *x, cached: want.cached, ticket: s.reading[x.id]}), size+x.size
		}
		if want.ended() {
			f.wanted = f.wanted[1:]
		}
	}
}

// install takes in a page that has been read, or asks for it again if that is out of date.
func (f *fetch) install(r *pageRead) {
	s, id := f.copy.store, r.extent.id
	if s.reading[id] != r.ticket {
		f.wanted = append(f.wanted, run{from: r.extent.from(), cached: r.cached})
		return
	}
	delete(s.reading, id)
	switch {
	case r.table.dropped:
	case r.err != nil:
		s.journal.db.Fail(r.err)
	case r.cached:
		s.cache.get(id) // It counts as a use.
		f.pin(s.cache.add(r.table, id, r.page))
	default:
		f.pin(s.cache.addUncached(r.table, id, r.page))
	}
}

func (f *fetch) pin(r *resident) {
	f.copy.store.cache.pin(r)
	f.pinned = append(f.pinned, r)
}

func (f *fetch) Release() {
	for _, r := range f.pinned {
		f.copy.store.cache.unpin(r)
	}
	f.pinned = nil
}
