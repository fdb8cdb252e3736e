// Package disk keeps a store's pages, their catalogue and the protocol's notes in
// Pebble. A failure is final: Err reports the first, and from then on nothing is
// read or written.
package disk

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/google/uuid"
)

const (
	// closeGrace is how long Close waits for Pebble after a failure.
	closeGrace = 2 * time.Second
	// maxStall is how long a commit may wait for a compaction that finds no space.
	maxStall = 10 * time.Second
)

var (
	errClosed    = errors.New("it is closed")
	errCatalogue = errors.New("its catalogue is malformed")
)

// Config says what to open.
type Config struct {
	Dir string
	FS  vfs.FS
	// MaxMemory is the limit of the whole store, of which Pebble takes Memory.
	MaxMemory int64
	Logger    *slog.Logger
	// ApplyPatches returns the image that a page's image and patches come to. It is
	// called on any goroutine.
	ApplyPatches func(stored []byte) []byte
}

// DB is an open directory. Apply may run beside any other method, and ReadPage
// beside any but Close.
type DB struct {
	dir     string
	files   guardedFS
	lock    *pebble.Lock
	pebble  *pebble.DB
	failure *failure

	id, grid     uuid.UUID
	state, syncs []byte

	sizes   sizes
	reserve *reserve
	gauges  gauges
	// mostNeeded is the most space that compactions have needed. It belongs to watchSpace.
	mostNeeded int64
	// measuring keeps an earlier measurement from replacing a later one.
	measuring     sync.Mutex
	compactionDue chan struct{}
	stopWorkers   context.CancelFunc
	workers       sync.WaitGroup

	// writing is held while Pebble applies a batch or closes.
	writing sync.Mutex
	closed  bool
	// marked is a format that the directory is known to have reached.
	marked int
}

// Open opens the store in a directory, or creates one if that is absent or empty.
func Open(config Config) (*DB, error) {
	db := &DB{
		dir: config.Dir, failure: &failure{happened: make(chan struct{})},
		reserve: &reserve{fs: config.FS, dir: config.Dir}, compactionDue: make(chan struct{}, 1), marked: 1,
	}
	var err error
	if db.lock, err = claim(config.FS, config.Dir); err != nil {
		return nil, db.describe(err)
	}
	if err := db.openPebble(config); err != nil {
		db.Fail(err)
		return nil, errors.Join(db.Err(), db.lock.Close())
	}
	db.id, db.grid, db.state = db.readUUID(idKey), db.readUUID(gridKey), db.readNamed(stateKey)
	db.syncs = db.readNamed(syncsKey)
	if db.id == uuid.Nil {
		db.id = uuid.New()
		db.Fail(db.writeUUID(idKey, db.id))
	}
	db.measureFree()
	db.measureUsed()
	db.measureFree()
	db.gauges.garbage.Store(1) // An earlier process may have left any amount.
	var ctx context.Context
	ctx, db.stopWorkers = context.WithCancel(context.Background())
	db.workers.Go(func() { db.watchSpace(ctx) })
	db.workers.Go(func() { db.compactWhenDue(ctx) })
	if db.Err() != nil {
		return nil, db.Close()
	}
	return db, nil
}

func (db *DB) openPebble(config Config) error {
	used, err := db.reserve.load()
	if err != nil {
		return err
	}
	total, free, err := fileSystemSize(config.FS, config.Dir)
	if err != nil {
		return err
	}
	// A disk that others have nearly filled may be cleaned up while the store is open.
	db.sizes = sizesFor(config.MaxMemory, max(used+db.reserve.size+free, total/16))
	db.mostNeeded = db.reserve.size
	db.files = guardedFS{config.FS, guard{db.failure, db.reserve, committing}}
	db.pebble, err = pebble.Open(config.Dir, options(config, db.sizes, db.files, db.lock))
	return err
}

// Close unlocks the directory, and returns Err.
func (db *DB) Close() error {
	done := make(chan struct{})
	go func() {
		defer close(done)
		db.stopWorkers()
		db.workers.Wait()
		db.writing.Lock()
		defer db.writing.Unlock()
		db.closed = true
		db.Fail(db.pebble.Close())
	}()
	select {
	case <-done:
	case <-db.failure.happened:
		// A write may be stalled for a compaction that cannot succeed. Pebble can
		// be abandoned, as it no longer reaches the disk.
		select {
		case <-done:
		case <-time.After(closeGrace):
		}
	}
	db.Fail(db.lock.Close())
	return db.Err()
}

// ID returns the store's id.
func (db *DB) ID() uuid.UUID { return db.id }

// State returns the state that was saved when the store opened, or nil.
func (db *DB) State() []byte { return db.state }

// Syncs returns the counts that were saved when the store opened, or nil.
func (db *DB) Syncs() []byte { return db.syncs }

// Bind ties the store to a grid for good. It fails if that is not its first.
func (db *DB) Bind(grid uuid.UUID) error {
	switch db.grid {
	case grid:
		return nil
	case uuid.Nil:
		db.grid = grid
		return db.writeUUID(gridKey, grid)
	}
	return db.describe(fmt.Errorf("it belongs to grid %s, not to grid %s", db.grid, grid))
}

// Fail makes err the store's failure, unless it is nil or there is one already.
func (db *DB) Fail(err error) { db.failure.note(err) }

// Err returns the first failure.
func (db *DB) Err() error { return db.describe(db.failure.first()) }

func (db *DB) describe(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("store directory %q: %w", db.dir, err)
}

// Apply makes the changes of b durable, all or none, and uses b up.
func (db *DB) Apply(b *Batch) error {
	done := make(chan error, 1)
	go func() { done <- db.apply(b) }()
	stalled := time.NewTicker(maxStall)
	defer stalled.Stop()
	for {
		putOff := db.reserve.putOff.Load()
		select {
		case err := <-done:
			return err
		case <-db.failure.happened: // See Close.
			return db.Err()
		case <-stalled.C:
			if db.reserve.putOff.Load() > putOff {
				db.Fail(fmt.Errorf("writes cannot go on, since %w", errCompactionPutOff))
			}
		}
	}
}

func (db *DB) apply(b *Batch) error {
	db.writing.Lock()
	defer db.writing.Unlock()
	if db.closed {
		return db.describe(errClosed)
	}
	if b.format > db.marked {
		db.marked = b.format
		db.Fail(mark(db.files, db.dir, b.format))
	}
	if db.Err() == nil {
		db.Fail(b.batch.Commit(pebble.Sync))
		db.Fail(b.batch.Close())
		db.gauges.garbage.Add(b.Garbage)
		db.measureFree()
	}
	return db.Err()
}

// ReadPage passes a page's image and patches to use, which must not keep them. It is
// for the caller to say whether an error is a failure of the store.
func (db *DB) ReadPage(c Copy, start uint32, use func([]byte) error) error {
	k := pages.key(c, uint64(start))
	err := pebble.ErrNotFound
	db.read(k[:], func(value []byte) { err = use(value) })
	if err != nil {
		return fmt.Errorf("page %d of segment %d: %w", start, c.Segment, err)
	}
	return nil
}

// HasNote reports whether c has a note with this id.
func (db *DB) HasNote(c Copy, id uint64) (found bool) {
	k := notes.key(c, id)
	db.read(k[:], func([]byte) { found = true })
	return found
}

// Notes visits the notes of c in order. Visit must not keep their bytes.
func (db *DB) Notes(c Copy, visit func(id uint64, note []byte)) { db.scan(notes, c, visit) }

// Extents visits the extents of c in order.
func (db *DB) Extents(c Copy, visit func(Extent)) {
	db.scan(extents, c, func(start uint64, value []byte) {
		if x, ok := parseExtent(start, value); ok {
			visit(x)
		} else {
			db.Fail(errCatalogue)
		}
	})
}

// Copies returns the copies that have an extent or a note, in order.
func (db *DB) Copies() (copies []Copy) {
	for _, s := range [...]space{extents, notes} {
		db.iterate([]byte{byte(s)}, []byte{byte(s) + 1}, func(it *pebble.Iterator, c Copy, _ uint64) {
			copies = append(copies, c)
			_, next := s.span(c)
			it.SeekGE(next)
		})
	}
	slices.SortFunc(copies, func(a, b Copy) int {
		return cmp.Or(cmp.Compare(a.Segment, b.Segment), cmp.Compare(a.Serial, b.Serial))
	})
	return slices.Compact(copies)
}

func (db *DB) scan(s space, c Copy, visit func(item uint64, value []byte)) {
	from, to := s.span(c)
	db.iterate(from, to, func(it *pebble.Iterator, _ Copy, item uint64) {
		value, err := it.ValueAndErr()
		if db.Fail(err); err == nil {
			visit(item, value)
			it.Next()
		}
	})
}

// iterate calls step, which must advance the iterator, until that leaves [from, to).
func (db *DB) iterate(from, to []byte, step func(it *pebble.Iterator, c Copy, item uint64)) {
	if db.Err() != nil {
		return
	}
	it, err := db.pebble.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: to})
	if err != nil {
		db.Fail(err)
		return
	}
	for it.First(); it.Valid() && db.Err() == nil; {
		if c, item, ok := parseKey(it.Key()); ok {
			step(it, c, item)
		} else {
			db.Fail(errCatalogue)
		}
	}
	db.Fail(it.Close())
}

// read calls use if there is a value at k.
func (db *DB) read(k []byte, use func(value []byte)) {
	if db.failure.first() != nil {
		return
	}
	value, closer, err := db.pebble.Get(k)
	if err == nil {
		use(value)
		err = closer.Close()
	}
	if !errors.Is(err, pebble.ErrNotFound) {
		db.Fail(err)
	}
}

func (db *DB) readNamed(name string) (value []byte) {
	db.read([]byte(name), func(v []byte) { value = bytes.Clone(v) })
	return value
}

func (db *DB) readUUID(name string) (id uuid.UUID) {
	db.read([]byte(name), func(v []byte) { db.Fail(id.UnmarshalBinary(v)) })
	return id
}

func (db *DB) writeUUID(name string, id uuid.UUID) error {
	b := db.NewBatch()
	b.setNamed(name, id[:])
	return db.Apply(b)
}
