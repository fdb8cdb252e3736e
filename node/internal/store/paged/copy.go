package paged

import (
	"bytes"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/store/paged/disk"
	"github.com/pushgrid/pushgrid/node/internal/store/paged/page"
)

// segmentCopy implements store.Copy.
type segmentCopy struct {
	store *Store
	name  disk.Copy
	table *table
	// index is the copy's place in store.copies, or -1 once it is dropped.
	index int
	// imported is where the next chunk must begin.
	imported kv.Position
	// noted says that the copy may have notes on disk.
	noted bool
}

func (c *segmentCopy) Segment() int { return c.name.Segment }
func (c *segmentCopy) Len() int     { return int(c.table.count) }
func (c *segmentCopy) Bytes() int64 { return c.table.size }

func (c *segmentCopy) Position(key []byte) kv.Position { return position(c.store.hash(key)) }

func position(hash uint64) kv.Position { return kv.Position(hash >> 32) }

func (c *segmentCopy) Get(key []byte) (kv.Entry, bool) {
	hash := c.store.hash(key)
	_, r, i := c.lookUp(hash, key)
	if i < 0 {
		c.store.evictor.count(hash, 0)
		return kv.Entry{}, false
	}
	c.store.evictor.count(hash, r.Heat(i))
	c.store.evictor.warm(&r.Page, i)
	return r.At(i).Entry(), true
}

func (c *segmentCopy) Peek(key []byte) (kv.Entry, bool) {
	if _, r, i := c.lookUp(c.store.hash(key), key); i >= 0 {
		return r.At(i).Entry(), true
	}
	return kv.Entry{}, false
}

// lookUp returns the frame, page and index of key. The index is -1 if it is absent.
func (c *segmentCopy) lookUp(hash uint64, key []byte) (*frame, *resident, int) {
	if c.table.count == 0 {
		return nil, nil, -1
	}
	c.store.cache.tend()
	f, _ := c.table.find(position(hash))
	if f.count == 0 {
		return nil, nil, -1
	}
	r := c.fetch(f)
	if r == nil {
		return nil, nil, -1
	}
	return f, r, r.Find(hash, key)
}

func (c *segmentCopy) Put(e kv.Entry) {
	s := c.store
	s.cache.tend()
	hash := s.hash(e.Key)
	pos, record := position(hash), s.packer.Pack(hash, e)
	if c.table.empty() {
		c.addFrame(0)
	}
	if record.Size() > maxSharedSize {
		c.cut(pos)
		c.cut(pos + 1)
	}
	f, _ := c.table.find(pos)
	r := c.load(f)
	if r == nil {
		return
	}
	oldSize, oldDeadline := f.size, int64(page.Never)
	i := r.Find(hash, record.Key())
	if i >= 0 {
		oldDeadline = r.Deadline(i)
		s.evictor.warm(&r.Page, i)
	}
	s.journal.patch(c, f, page.Stored, record)
	r.Put(i, record, s.pool)
	if i < 0 {
		s.evictor.welcome(&r.Page, hash)
	}

	due := f.due
	switch {
	case e.Deadline != 0 && e.Deadline <= due:
		due = e.Deadline
	case oldDeadline == due && due != page.Never:
		due = r.Due()
	}
	c.changed(f, r, due)
	switch {
	case overfull(&r.Page):
		c.split(pos)
	case f.size < oldSize:
		c.mergeAround(pos)
	}
}

func (c *segmentCopy) Delete(key []byte) {
	s := c.store
	hash := s.hash(key)
	f, r, i := c.lookUp(hash, key)
	if i < 0 {
		return
	}
	s.repay(r)
	due, deadline := f.due, r.Deadline(i)
	s.journal.patch(c, f, page.Deleted, s.packer.Pack(hash, kv.Entry{Key: key}))
	r.Delete(i, s.pool)
	if deadline == due && due != page.Never {
		due = r.Due()
	}
	c.changed(f, r, due)
	c.mergeAround(position(hash))
}

func (c *segmentCopy) Clear() {
	if c.table.empty() {
		return
	}
	c.store.journal.clear(c)
	c.store.cache.drop(c.table)
	c.store.reaper.take(c.table)
	c.table = newTable()
}

func (c *segmentCopy) Drop() {
	if c.index < 0 {
		return
	}
	c.Clear()
	c.store.journal.dropNotes(c)
	c.store.forget(c)
}

func (c *segmentCopy) Walk(from kv.Position, visit func(kv.Entry) bool) kv.Position {
	if c.table.empty() {
		return kv.End
	}
	for more := true; more && from < kv.End; {
		f, end := c.table.find(from)
		p := c.peek(f)
		for i := range p.Len() {
			e := p.At(i).Entry()
			if (from == f.from() || c.Position(e.Key) >= from) && !visit(e) {
				more = false
			}
		}
		from = end
	}
	return from
}

func (c *segmentCopy) Expired(now int64, limit int, yield func(key []byte)) {
	now = min(now, page.Never-1)
	c.table.visitDue(now, func(f *frame) bool {
		p := c.peek(f)
		for i := 0; i < p.Len() && limit > 0; i++ {
			if p.Deadline(i) <= now {
				yield(p.At(i).Key())
				limit--
			}
		}
		return limit > 0
	})
}

func (c *segmentCopy) SetNote(id uint64, note []byte) { c.store.journal.setNote(c, id, note) }

func (c *segmentCopy) Notes(visit func(id uint64, note []byte)) {
	if c.noted {
		c.store.journal.db.Notes(c.name, func(id uint64, note []byte) { visit(id, bytes.Clone(note)) })
	}
}

// load returns the page of f, ready for a change, or nil if the disk has failed.
// If f has no entries the page is a new one, and the caller must call changed.
func (c *segmentCopy) load(f *frame) *resident {
	r := c.fetch(f)
	if r != nil {
		c.store.repay(r)
	}
	return r
}

// fetch is load for a page that is only to be read.
func (c *segmentCopy) fetch(f *frame) *resident {
	cache := c.store.cache
	if f.count == 0 {
		f.id = cache.newID()
		return cache.add(c.table, f.id, page.Page{})
	}
	if r := cache.get(f.id); r != nil {
		return r
	}
	p, ok := c.store.journal.read(c, f)
	if !ok {
		return nil
	}
	return cache.add(c.table, f.id, p)
}

// peek returns the page of f for reading, without bringing it into the cache. It
// is empty if the disk has failed.
func (c *segmentCopy) peek(f *frame) *page.Page {
	if f.count == 0 {
		return &page.Page{}
	}
	if r := c.store.cache.peek(f.id); r != nil {
		return &r.Page
	}
	p, _ := c.store.journal.read(c, f)
	return &p
}

// changed brings the table, the cache and the journal up to date with r, the
// page of f, whose earliest deadline is now due.
func (c *segmentCopy) changed(f *frame, r *resident, due int64) {
	c.table.describe(f, r.Len(), int64(r.Size()), due)
	if r.Len() == 0 {
		c.store.cache.remove(r)
		c.store.journal.rewrite(c, f)
		return
	}
	c.store.cache.recharge(r)
	c.store.journal.hold(r)
}
