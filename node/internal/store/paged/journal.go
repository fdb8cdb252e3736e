package paged

import (
	"fmt"
	"sync/atomic"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/store"
	"github.com/pushgrid/pushgrid/node/internal/store/paged/disk"
	"github.com/pushgrid/pushgrid/node/internal/store/paged/page"
)

const (
	// stale is the frame.patched of a page whose image must be written anew.
	stale = -1
	// dirtyCost is about what a changed frame takes, in the journal and in a batch.
	dirtyCost = 96
)

// journal gathers the changes for the next commit, and holds the changed pages in
// memory until they are durable. A nil journal ignores changes.
type journal struct {
	db    *disk.DB
	cache *cache
	pool  *page.Pool
	// memory is Pebble's share.
	memory int64

	batch *disk.Batch
	// dirty has the frames that changed or went. Their images are made at the
	// commit, once however often they changed.
	dirty     map[place]*segmentCopy
	held      []*resident
	heldBytes int64
	flight    *flight
	scratch   []byte
}

type place struct {
	table *table
	start kv.Position
}

// flight is a commit on its way to the disk.
type flight struct {
	held                []*resident
	backlog, batchBytes int64
	landed              atomic.Bool
}

// recover opens the directory, and rebuilds the tables from its catalogue.
func (s *Store) recover(config disk.Config) error {
	db, err := disk.Open(config)
	if err != nil {
		return err
	}
	s.id = db.ID()
	s.journal = &journal{
		db: db, cache: s.cache, pool: s.pool, memory: disk.Memory(config.MaxMemory),
		batch: db.NewBatch(), dirty: map[place]*segmentCopy{},
	}
	for _, name := range db.Copies() {
		c := s.newCopy(name)
		c.noted = true
		db.Frames(name, func(stored disk.Frame) {
			if c.table.empty() && stored.Start != 0 {
				db.Fail(fmt.Errorf("segment %d lacks its first page", name.Segment))
				return
			}
			f := c.insertFrame(kv.Position(stored.Start))
			f.id, f.patched = s.cache.newID(), stored.Patched
			c.table.describe(f, int(stored.Count), stored.Size, stored.Due)
		})
		if db.HasNote(name, store.Label) {
			s.recovered = append(s.recovered, c)
		} else {
			c.Drop()
		}
	}
	if sync := s.Commit(); sync != nil {
		return sync()
	}
	return nil
}

// read returns the page of f from disk, or false if the disk has failed.
func (j *journal) read(c *segmentCopy, f *frame) (p page.Page, ok bool) {
	if j == nil {
		panic("paged: Ristretto lost a page that is not on disk")
	}
	ok = j.db.ReadPage(c.name, f.start, func(stored []byte) (err error) {
		p, err = page.Restore(stored, j.pool)
		if err == nil && (p.Len() != int(f.count) || int64(p.Size()) != f.size) {
			err = fmt.Errorf("%w: it does not match the catalogue", page.ErrMalformed)
		}
		return err
	})
	if !ok {
		return page.Page{}, false
	}
	return p, true
}

// patch records a change that is about to be made to the page of f. Once patches
// outweigh half the page, a new image replaces them.
func (j *journal) patch(c *segmentCopy, f *frame, edit page.Edit, r page.Record) {
	if j == nil || f.patched == stale {
		return
	}
	if f.patched+int64(r.Size()) > f.size/2 {
		j.rewrite(c, f)
		return
	}
	j.scratch = page.AppendPatch(j.scratch[:0], edit, r)
	j.batch.PatchPage(c.name, f.start, j.scratch)
	f.patched += int64(len(j.scratch))
	j.dirty[place{c.table, f.from()}] = c
}

// rewrite makes the next commit store f and its page afresh, or remove them if
// they are gone by then.
func (j *journal) rewrite(c *segmentCopy, f *frame) {
	if j != nil {
		f.patched = stale
		j.dirty[place{c.table, f.from()}] = c
	}
}

// hold keeps a changed page in memory until the next commit is durable.
func (j *journal) hold(r *resident) {
	if j == nil {
		return
	}
	if r.journaled == 0 {
		j.cache.hold(r)
		j.held = append(j.held, r)
	}
	j.heldBytes += r.cost - r.journaled
	r.journaled = r.cost
}

func (j *journal) clear(c *segmentCopy) {
	if j != nil {
		j.batch.DeletePages(c.name)
	}
}

func (j *journal) setNote(c *segmentCopy, id uint64, note []byte) {
	if j != nil {
		c.noted = true
		j.batch.SetNote(c.name, id, note)
	}
}

func (j *journal) dropNotes(c *segmentCopy) {
	if c.noted {
		c.noted = false
		j.batch.DeleteNotes(c.name)
	}
}

func (j *journal) commit() func() error {
	if err := j.db.Err(); err != nil {
		return func() error { return err }
	}
	j.land()
	if j.batch.Size() == 0 && len(j.dirty) == 0 {
		return nil
	}
	f := &flight{held: j.held, backlog: j.gathered()}
	if j.flight != nil {
		panic("paged: Commit was called before the last one had synced")
	}
	for at, c := range j.dirty {
		if !at.table.dropped {
			j.write(c, at.start)
		}
	}
	for _, r := range j.held {
		r.journaled = 0
	}
	batch := j.batch
	f.batchBytes = batch.Size()
	j.flight, j.batch, j.dirty, j.held, j.heldBytes = f, j.db.NewBatch(), map[place]*segmentCopy{}, nil, 0
	return func() error {
		err := j.db.Apply(batch)
		f.landed.Store(err == nil)
		return err
	}
}

// write adds the frame at start, or its absence, to the batch.
func (j *journal) write(c *segmentCopy, start kv.Position) {
	f, _ := c.table.find(start)
	if f.from() != start {
		j.batch.DeletePage(c.name, uint32(start))
		j.batch.DeleteFrame(c.name, uint32(start))
		return
	}
	if f.patched == stale {
		f.patched = 0
		if f.count == 0 {
			j.batch.DeletePage(c.name, f.start)
		} else {
			r := j.cache.held[f.id]
			j.batch.SetPage(c.name, f.start, r.ImageSize(), r.AppendImage)
		}
	}
	j.batch.SetFrame(c.name, disk.Frame{Start: f.start, Count: f.count, Size: f.size, Due: f.due, Patched: f.patched})
}

// land lets go of the pages of a commit that has become durable.
func (j *journal) land() {
	if j.flight != nil && j.flight.landed.Load() {
		for _, r := range j.flight.held {
			j.cache.release(r)
		}
		j.flight = nil
	}
}

func (j *journal) gathered() int64 {
	return j.batch.Size() + j.heldBytes + int64(len(j.dirty))*dirtyCost
}

func (j *journal) backlog() int64 {
	if j.land(); j.flight != nil {
		return j.gathered() + j.flight.backlog
	}
	return j.gathered()
}

// used returns the memory that the disk takes, beyond pages.
func (j *journal) used() int64 {
	if j == nil {
		return 0
	}
	used := j.memory + j.gathered() - j.heldBytes
	if j.land(); j.flight != nil {
		used += j.flight.batchBytes
	}
	return used
}
