package disk

import "github.com/cockroachdb/pebble/v2"

// Batch is a list of changes that DB.Apply makes as one. It copies what it is given.
type Batch struct {
	db     *DB
	batch  *pebble.Batch
	format int
	// Garbage is for the caller to count the bytes of the entries that the changes remove.
	Garbage int64
}

// NewBatch returns an empty batch.
func (db *DB) NewBatch() *Batch { return &Batch{db: db, batch: db.pebble.NewBatch()} }

// Size returns the bytes of changes in b.
func (b *Batch) Size() int64 {
	if b.batch.Empty() {
		return 0
	}
	return int64(b.batch.Len())
}

// SetPage replaces a page, and its patches, with the size bytes that image appends.
func (b *Batch) SetPage(c Copy, start uint32, size int, image func([]byte) []byte) {
	k := pages.key(c, uint64(start))
	op := b.batch.SetDeferred(len(k), size)
	copy(op.Key, k[:])
	image(op.Value[:0])
	b.db.Fail(op.Finish())
}

// PatchPage appends to a page without reading it.
func (b *Batch) PatchPage(c Copy, start uint32, patch []byte) {
	k := pages.key(c, uint64(start))
	b.db.Fail(b.batch.Merge(k[:], patch, nil))
}

// DeletePage removes a page and leaves its extent.
func (b *Batch) DeletePage(c Copy, start uint32) { b.delete(pages.key(c, uint64(start))) }

// SetExtent adds or replaces an extent.
func (b *Batch) SetExtent(c Copy, x Extent) {
	var value [extentValueSize]byte
	b.set(extents.key(c, uint64(x.Start)), x.appendValue(value[:0]))
}

// DeleteExtent removes an extent.
func (b *Batch) DeleteExtent(c Copy, start uint32) { b.delete(extents.key(c, uint64(start))) }

// DeletePages removes all pages and extents of c.
func (b *Batch) DeletePages(c Copy) {
	b.deleteAll(extents, c)
	b.deleteAll(pages, c)
}

// SetNote adds or replaces a note, or removes it if it is nil.
func (b *Batch) SetNote(c Copy, id uint64, note []byte) {
	if note == nil {
		b.delete(notes.key(c, id))
	} else {
		b.set(notes.key(c, id), note)
	}
}

// DeleteNotes removes all notes of c.
func (b *Batch) DeleteNotes(c Copy) { b.deleteAll(notes, c) }

// SetState replaces the saved state, and raises the directory to its format.
func (b *Batch) SetState(state []byte, format int) {
	b.setNamed(stateKey, state)
	b.format = format
}

// SetSyncs replaces the saved counts of syncs.
func (b *Batch) SetSyncs(counts []byte) { b.setNamed(syncsKey, counts) }

func (b *Batch) setNamed(name string, value []byte) { b.db.Fail(b.batch.Set([]byte(name), value, nil)) }
func (b *Batch) set(k key, value []byte)            { b.db.Fail(b.batch.Set(k[:], value, nil)) }
func (b *Batch) delete(k key)                       { b.db.Fail(b.batch.Delete(k[:], nil)) }

func (b *Batch) deleteAll(s space, c Copy) {
	from, to := s.span(c)
	b.db.Fail(b.batch.DeleteRange(from, to, nil))
}
