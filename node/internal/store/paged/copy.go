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

func (c *segmentCopy) Count(space kv.Space) int { return int(c.table.entriesIn(space)) }

func (c *segmentCopy) Position(space kv.Space, key []byte) kv.Position {
	return position(c.store.hash(space, key))
}

func position(hash uint64) kv.Position { return kv.Position(hash >> 32) }

func (c *segmentCopy) Get(space kv.Space, key []byte) (e kv.Entry, found bool) {
	hash := c.store.hash(space, key)
	_, r, i := c.lookUp(hash, space, key)
	if i < 0 {
		c.store.evictor.count(hash, 0)
		return e, false
	}
	c.store.evictor.count(hash, r.Heat(i))
	c.store.evictor.warm(&r.Page, i)
	r.Unpack(i, &e)
	return e, true
}

func (c *segmentCopy) Peek(space kv.Space, key []byte) (e kv.Entry, found bool) {
	_, r, i := c.lookUp(c.store.hash(space, key), space, key)
	if i >= 0 {
		r.Unpack(i, &e)
	}
	return e, i >= 0
}

// lookUp returns the extent, page and index of key. The index is -1 if it is absent.
func (c *segmentCopy) lookUp(hash uint64, space kv.Space, key []byte) (*extent, *resident, int) {
	if c.table.count == 0 {
		return nil, nil, -1
	}
	c.store.cache.insertIfHarmless()
	x, _ := c.table.find(position(hash))
	if x.count == 0 {
		return nil, nil, -1
	}
	r := c.resident(x)
	if r == nil {
		return nil, nil, -1
	}
	return x, r, r.Find(hash, space, key)
}

func (c *segmentCopy) Put(e kv.Entry) {
	s := c.store
	s.cache.insertIfHarmless()
	hash := s.hash(e.Space, e.Key)
	pos, entry := position(hash), s.packer.Pack(hash, e)
	if c.table.empty() {
		c.addExtent(0)
	}
	if entry.Size() > maxSharedSize {
		c.isolate(pos)
	}
	x, _ := c.table.find(pos)
	r := c.load(x)
	if r == nil {
		return
	}
	oldSize := x.size
	_, key := entry.Key() // That of e may lie in a page that has moved.
	i := r.Find(hash, e.Space, key)
	if i >= 0 {
		s.evictor.warm(&r.Page, i)
	}
	s.journal.patch(c, x, page.Stored, entry)
	r.Put(i, entry, s.pool)
	s.journal.count(int64(entry.Size()), oldSize+int64(entry.Size())-int64(r.Size()))
	if i < 0 {
		c.table.countIn(e.Space, +1)
		s.evictor.warmIfEvicted(&r.Page, hash)
	}
	c.stored(x, r, pos, e.Deadline)
}

func (c *segmentCopy) Splice(e kv.Entry, edits kv.Splices) (fits bool) {
	// A failed disk loses pages and changes. That is for Err to report, and no fault of the edits.
	return c.splice(e, edits) || c.store.Err() != nil
}

func (c *segmentCopy) splice(e kv.Entry, edits kv.Splices) (fits bool) {
	s := c.store
	hash := s.hash(e.Space, e.Key)
	x, r, i := c.lookUp(hash, e.Space, e.Key)
	if i < 0 {
		return false
	}
	s.copyBorrowedBytes(r)
	s.evictor.warm(&r.Page, i)
	splice := s.packer.PackSplice(hash, e, edits)
	if !r.Splice(i, splice, s.pool) {
		return false
	}
	s.journal.splice(c, x, splice)
	grown := int64(r.Size()) - x.size
	added := max(int64(splice.Size()), grown)
	s.journal.count(added, added-grown)
	large := grown > 0 && r.Size() > maxSharedSize
	if c.stored(x, r, position(hash), e.Deadline); large {
		c.isolate(position(hash))
	}
	return true
}

// stored follows a write to r, the page of x, of an entry with this position and deadline.
func (c *segmentCopy) stored(x *extent, r *resident, pos kv.Position, deadline int64) {
	oldSize, due := x.size, x.due
	if deadline != 0 {
		due = min(due, deadline)
	}
	c.changed(x, r, due)
	switch {
	case overfull(&r.Page):
		c.split(pos)
	case x.size < oldSize:
		c.mergeAround(pos)
	}
}

// isolate gives a position an extent of its own.
func (c *segmentCopy) isolate(pos kv.Position) {
	c.cut(pos)
	c.cut(pos + 1)
}

func (c *segmentCopy) Delete(space kv.Space, key []byte) {
	s := c.store
	hash := s.hash(space, key)
	x, r, i := c.lookUp(hash, space, key)
	if i < 0 {
		return
	}
	s.copyBorrowedBytes(r)
	s.journal.patch(c, x, page.Deleted, s.packer.Pack(hash, kv.Entry{Key: key, Traits: kv.Traits{Space: space}}))
	r.Delete(i, s.pool)
	c.table.countIn(space, -1)
	s.journal.count(0, x.size-int64(r.Size()))
	c.changed(x, r, x.due)
	c.mergeAround(position(hash))
}

func (c *segmentCopy) Clear() {
	if c.table.empty() {
		return
	}
	c.store.journal.clear(c)
	c.store.cache.drop(c.table)
	c.store.cleaner.take(c.table)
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
	return c.walk(from, true, visit)
}

func (c *segmentCopy) WalkVisible(from kv.Position, visit func(kv.Entry) bool) kv.Position {
	return c.walk(from, false, visit)
}

func (c *segmentCopy) walk(from kv.Position, hidden bool, visit func(kv.Entry) bool) kv.Position {
	if c.table.empty() {
		return kv.End
	}
	for first, more, skips := from, true, maxSkipped; more && from < kv.End && skips > 0; {
		x, end := c.table.find(from)
		if x.hidden && !hidden {
			from = c.table.skipHidden(from, &skips)
			continue
		}
		if from > first && !c.atHand(x) {
			break
		}
		p := c.peek(x)
		c.store.touched += p.TouchEntries()
		for i := range p.Len() {
			var e kv.Entry
			p.Unpack(i, &e)
			if (hidden || !e.Space.Hidden()) && (from == x.from() || c.Position(e.Space, e.Key) >= from) && !visit(e) {
				more = false
			}
		}
		from = end
	}
	return from
}

// A page takes Expired as long as pageWork keys do, and a cold page as long as coldWork.
const pageWork, coldWork = 16, 128

func (c *segmentCopy) Expired(now int64, limit int, yield func(kv.Entry), cold func(kv.Position)) (work int) {
	now = min(now, page.Never-1)
	c.table.visitDue(now, func(x *extent) bool {
		if !c.atHand(x) {
			cold(x.from())
			work += coldWork
			return work < limit
		}
		p := c.peek(x)
		x.due = page.Never
		// Deleting a page's last entry first moves the fewest bytes.
		for i := p.Len() - 1; i >= 0; i-- {
			deadline := p.Deadline(i)
			if x.due = min(x.due, deadline); deadline <= now && work < limit {
				yield(p.At(i).Unpack())
				work++
			}
		}
		work += pageWork
		return work < limit
	})
	return work
}

func (c *segmentCopy) SetNote(id uint64, note []byte) { c.store.journal.setNote(c, id, note) }

func (c *segmentCopy) Notes(visit func(id uint64, note []byte)) {
	if c.noted {
		c.store.journal.db.Notes(c.name, func(id uint64, note []byte) { visit(id, bytes.Clone(note)) })
	}
}

// load returns the page of x, ready for a change, or nil if the disk has failed.
// If x has no entries the page is a new one, and the caller must call changed.
func (c *segmentCopy) load(x *extent) *resident {
	r := c.resident(x)
	if r != nil {
		c.store.copyBorrowedBytes(r)
	}
	return r
}

// resident is load for a page that is only to be read.
func (c *segmentCopy) resident(x *extent) *resident {
	cache := c.store.cache
	if x.count == 0 {
		x.id = cache.newID()
		return cache.add(c.table, x.id, page.Page{})
	}
	if r := cache.get(x.id); r != nil {
		return r
	}
	cache.insertIfDue()
	delete(c.store.reading, x.id)
	p, ok := c.store.journal.read(c, x)
	if !ok {
		return nil
	}
	return cache.add(c.table, x.id, p)
}

// peek returns the page of x for reading, without bringing it into the cache. It
// is empty if the disk has failed.
func (c *segmentCopy) peek(x *extent) *page.Page {
	if x.count == 0 {
		return &page.Page{}
	}
	if r := c.store.cache.peek(x.id); r != nil {
		return &r.Page
	}
	p, _ := c.store.journal.read(c, x)
	return &p
}

// changed brings the table, the cache and the journal up to date with r, the
// page of x, which has no deadline before due.
func (c *segmentCopy) changed(x *extent, r *resident, due int64) {
	if r.Len() == 0 {
		due = page.Never
	}
	c.table.describe(x, r.Len(), int64(r.Size()), due)
	x.hidden = c.table.others != nil && r.AllHidden()
	if r.Len() == 0 {
		c.store.cache.remove(r)
		c.store.journal.rewrite(c, x)
		return
	}
	c.store.cache.recharge(r)
	c.store.journal.pin(x, r)
}
