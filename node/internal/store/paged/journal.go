package paged

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/store"
	"github.com/pushgrid/pushgrid/node/internal/store/paged/disk"
	"github.com/pushgrid/pushgrid/node/internal/store/paged/page"
)

const (
	// stale is the extent.patched of a page whose image must be written anew.
	stale = -1
	// dirtyCost is about what a changed extent takes, in the journal and in a batch.
	dirtyCost = 96
)

// journal gathers the changes for the next commit, and pins the changed pages in
// memory until they are durable. A nil journal ignores changes.
type journal struct {
	db    *disk.DB
	cache *cache
	pool  *page.Pool
	// memory is Pebble's share.
	memory int64
	// blockingReads counts the pages that were used without having been fetched.
	blockingReads uint64

	batch *disk.Batch
	// dirty has the extents that changed or went. Their images are made at the
	// commit, once however often they changed.
	dirty       map[place]*segmentCopy
	pinned      []*resident
	pinnedBytes int64
	// added is the size of the entries that have been put since the last commit.
	added   int64
	pending *pendingCommit
	scratch []byte
}

type place struct {
	table *table
	start kv.Position
}

// pendingCommit is a commit on its way to the disk.
type pendingCommit struct {
	pinned              []*resident
	backlog, batchBytes int64
	added, garbage      int64
	synced              atomic.Bool
}

// recover opens the directory, and rebuilds the tables from its catalogue.
func (s *Store) recover(config disk.Config) error {
	config.ApplyPatches = applyPatches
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
		db.Extents(name, func(stored disk.Extent) {
			if c.table.empty() && stored.Start != 0 {
				db.Fail(fmt.Errorf("segment %d lacks its first page", name.Segment))
				return
			}
			x := c.insertExtent(kv.Position(stored.Start))
			x.id, x.patched = s.cache.newID(), int32(stored.Patched)
			c.table.describe(x, int(stored.Count), stored.Size, stored.Due)
			x.hidden = x.count > 0 && len(stored.OtherSpaces) == int(x.count)
			for _, space := range stored.OtherSpaces {
				c.table.countIn(space, +1)
				x.hidden = x.hidden && space.Hidden()
			}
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

// pools serve the goroutines that restore pages beside the store's own.
var pools = sync.Pool{New: func() any { return page.NewPool(2 * maxPageSize) }}

// applyPatches leaves a malformed page as it is, for whoever reads it to report.
func applyPatches(stored []byte) []byte {
	pool := pools.Get().(*page.Pool)
	defer pools.Put(pool)
	p, err := page.Restore(stored, pool)
	if err != nil {
		return stored
	}
	return p.AppendImage(stored[:0])
}

// read waits for the page of x, and returns false if the disk has failed.
func (j *journal) read(c *segmentCopy, x *extent) (p page.Page, ok bool) {
	if j == nil {
		panic("paged: Ristretto lost a page that is not on disk")
	}
	j.blockingReads++
	p, err := readPage(j.db, c.name, x, j.pool)
	j.db.Fail(err)
	return p, err == nil
}

// readPage returns an empty page with an error.
func readPage(db *disk.DB, name disk.Copy, x *extent, pool *page.Pool) (p page.Page, err error) {
	err = db.ReadPage(name, x.start, func(stored []byte) (err error) {
		p, err = page.Restore(stored, pool)
		if err == nil && (p.Len() != int(x.count) || int64(p.Size()) != x.size) {
			err = fmt.Errorf("%w: it does not match the catalogue", page.ErrMalformed)
		}
		return err
	})
	if err != nil {
		return page.Page{}, err
	}
	return p, nil
}

// patch notes a change to the page of x, which has yet to be described anew.
func (j *journal) patch(c *segmentCopy, x *extent, edit page.Edit, r page.Entry) {
	if j.takesPatch(c, x, r.Size()) {
		j.addPatch(c, x, page.AppendPatch(j.scratch[:0], edit, r))
	}
}

// splice is patch for a splice.
func (j *journal) splice(c *segmentCopy, x *extent, s page.Splice) {
	if j.takesPatch(c, x, s.Size()) {
		j.addPatch(c, x, s.AppendPatch(j.scratch[:0]))
	}
}

// takesPatch reports whether a change of a size is to be stored as one. Once patches
// outweigh half the page, a new image replaces them.
func (j *journal) takesPatch(c *segmentCopy, x *extent, size int) bool {
	if j != nil && x.patched != stale && int64(x.patched)+int64(size) > min(x.size/2, kv.MaxValueSize) {
		j.rewrite(c, x)
	}
	return j != nil && x.patched != stale
}

func (j *journal) addPatch(c *segmentCopy, x *extent, patch []byte) {
	j.scratch = patch
	j.batch.PatchPage(c.name, x.start, patch)
	x.patched += int32(len(patch))
	j.dirty[place{c.table, x.from()}] = c
}

// rewrite makes the next commit store x and its page afresh, or remove them if
// they are gone by then.
func (j *journal) rewrite(c *segmentCopy, x *extent) {
	if j != nil {
		x.patched = stale
		j.dirty[place{c.table, x.from()}] = c
	}
}

// pin keeps r, the changed page of x, in memory until the next commit is durable.
func (j *journal) pin(x *extent, r *resident) {
	if j == nil {
		return
	}
	if r.journaled == 0 {
		j.cache.pin(r)
		j.pinned = append(j.pinned, r)
	}
	// Small edits to a large value would otherwise keep the backlog high for ever.
	cost := r.cost
	if x.patched != stale {
		cost = min(cost, maxSharedSize)
	}
	j.pinnedBytes += cost - r.journaled
	r.journaled = cost
}

func (j *journal) clear(c *segmentCopy) {
	if j != nil {
		j.batch.DeletePages(c.name)
		j.count(0, c.table.size)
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
	j.releaseSynced()
	if j.batch.Size() == 0 && len(j.dirty) == 0 {
		return nil
	}
	p := &pendingCommit{pinned: j.pinned, backlog: j.gathered(), added: j.added, garbage: j.batch.Garbage}
	if j.pending != nil {
		panic("paged: Commit was called before the last one had synced")
	}
	for at, c := range j.dirty {
		if !at.table.dropped {
			j.write(c, at.start)
		}
	}
	for _, r := range j.pinned {
		r.journaled = 0
	}
	batch := j.batch
	p.batchBytes, j.added = batch.Size(), 0
	j.pending, j.batch, j.dirty, j.pinned, j.pinnedBytes = p, j.db.NewBatch(), map[place]*segmentCopy{}, nil, 0
	return func() error {
		err := j.db.Apply(batch)
		p.synced.Store(err == nil)
		return err
	}
}

// write adds the extent at start, or its absence, to the batch.
func (j *journal) write(c *segmentCopy, start kv.Position) {
	x, _ := c.table.find(start)
	if x.from() != start {
		j.batch.DeletePage(c.name, uint32(start))
		j.batch.DeleteExtent(c.name, uint32(start))
		return
	}
	if x.patched == stale {
		x.patched = 0
		if x.count == 0 {
			j.batch.DeletePage(c.name, x.start)
		} else {
			r := j.cache.pinned[x.id]
			j.batch.SetPage(c.name, x.start, r.ImageSize(), r.AppendImage)
		}
	}
	stored := disk.Extent{Start: x.start, Count: x.count, Size: x.size, Due: x.due, Patched: int64(x.patched)}
	if x.count > 0 && c.table.others != nil {
		stored.OtherSpaces = j.cache.pinned[x.id].OtherSpaces()
	}
	j.batch.SetExtent(c.name, stored)
}

// releaseSynced lets go of the pages of a commit that has become durable.
func (j *journal) releaseSynced() {
	if j.pending != nil && j.pending.synced.Load() {
		for _, r := range j.pending.pinned {
			j.cache.unpin(r)
		}
		j.pending = nil
	}
}

func (j *journal) gathered() int64 {
	return j.batch.Size() + j.pinnedBytes + int64(len(j.dirty))*dirtyCost
}

func (j *journal) backlog() int64 {
	if j.releaseSynced(); j.pending != nil {
		return j.gathered() + j.pending.backlog
	}
	return j.gathered()
}

// used returns the memory that the disk takes, beyond pages.
func (j *journal) used() int64 {
	if j == nil {
		return 0
	}
	used := j.memory + j.gathered() - j.pinnedBytes
	if j.releaseSynced(); j.pending != nil {
		used += j.pending.batchBytes
	}
	return used
}
