// Package paged is the store of a real node. It packs entries into pages of a few
// KiB, keeps the pages in Ristretto and, if it has a directory, in Pebble too.
// docs/storage.md describes the whole.
package paged

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/google/uuid"
	"github.com/zeebo/xxh3"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/store"
	"github.com/pushgrid/pushgrid/node/internal/store/paged/disk"
	"github.com/pushgrid/pushgrid/node/internal/store/paged/page"
)

// Config says where a store keeps its data.
type Config struct {
	// MaxMemory is the bytes that the store should take. It must be positive.
	MaxMemory int64
	// Dir is the store's directory, which is created if need be. Without one, the
	// store is in memory only.
	Dir string
	// FS is where Dir lies. If it is nil, that is the operating system's.
	FS vfs.FS
	// Logger gets Pebble's messages. If it is nil they are discarded.
	Logger *slog.Logger
	// OnFreed, if set, is told on another goroutine when so many bytes of dropped
	// copies have become garbage.
	OnFreed func(bytes int64)
}

// Store implements store.Store.
type Store struct {
	maxMemory int64
	id, grid  uuid.UUID
	seed      uint64

	copies    []*segmentCopy
	recovered []*segmentCopy
	// lastSerial tells copies of one segment apart on disk.
	lastSerial uint64

	cache   *cache
	cleaner *cleaner
	// journal is nil without a directory, and evictor unless the grid evicts.
	journal *journal
	evictor *evictor

	// reading has a ticket for each page that a fetch is reading, by the page's id.
	reading map[uint64]uint64

	pool      *page.Pool
	packer    page.Packer
	positions []kv.Position
	trails    []trail
	// touched keeps the compiler from leaving out the reads of Warm.
	touched int
	closed  bool
}

var _ store.Store = (*Store)(nil)

// Open returns a store, with the copies that it finds in its directory. It refuses
// a directory that is in use, has a newer format, or holds something else.
func Open(config Config) (*Store, error) {
	if config.MaxMemory <= 0 {
		return nil, errors.New("the memory limit must be positive")
	}
	s := &Store{maxMemory: config.MaxMemory, id: uuid.New(), reading: map[uint64]uint64{}}
	s.pool = page.NewPool(int(s.spareBuffers()))
	limit := int64(unlimited)
	if config.Dir != "" {
		// A quarter is left for changes on their way to the disk, and for the garbage
		// that pages become as they leave the cache.
		limit = max(s.maxMemory-disk.Memory(s.maxMemory)-s.maxMemory/4, s.maxMemory/8)
	}
	var err error
	if s.cache, err = newCache(limit); err != nil {
		return nil, err
	}
	s.cleaner = startCleaner(s.cache.pages, config.MaxMemory/64, config.OnFreed)
	if config.Dir != "" {
		fs := cmp.Or(config.FS, vfs.Default)
		if err := s.recover(disk.Config{Dir: config.Dir, FS: fs, MaxMemory: s.maxMemory, Logger: config.Logger}); err != nil {
			_ = s.Close() // It can only repeat err.
			return nil, err
		}
	}
	return s, nil
}

// Close frees the store's memory and unlocks its directory. Changes that were not
// committed are lost, as in a crash. No copy may be used afterwards.
func (s *Store) Close() error {
	if s.closed {
		return nil
	}
	s.closed = true
	s.cleaner.close()
	s.cache.pages.Close()
	s.cache.evicted = nil
	s.evictor.close()
	if !s.Durable() {
		return nil
	}
	return s.journal.db.Close()
}

// ID implements store.Store.
func (s *Store) ID() uuid.UUID { return s.id }

// Durable implements store.Store.
func (s *Store) Durable() bool { return s.journal != nil }

// Bind implements store.Store.
func (s *Store) Bind(grid uuid.UUID, evicts bool) (err error) {
	if s.Durable() {
		if err := s.journal.db.Bind(grid); err != nil {
			return err
		}
	}
	if s.grid != uuid.Nil && s.grid != grid {
		return fmt.Errorf("the store belongs to grid %s, not to grid %s", s.grid, grid)
	}
	s.grid, s.seed = grid, xxh3.Hash(grid[:])
	switch {
	case !evicts:
		s.evictor.close()
		s.evictor = nil
	case s.evictor == nil:
		s.evictor, err = newEvictor(s)
	}
	return err
}

func (s *Store) hash(space kv.Space, key []byte) uint64 {
	return xxh3.HashSeed(key, s.seed+uint64(space))
}

// Create implements store.Store.
func (s *Store) Create(segment int) store.Copy {
	return s.newCopy(disk.Copy{Segment: segment, Serial: s.lastSerial + 1})
}

func (s *Store) newCopy(name disk.Copy) *segmentCopy {
	c := &segmentCopy{store: s, name: name, table: newTable(), index: len(s.copies)}
	s.copies = append(s.copies, c)
	s.lastSerial = max(s.lastSerial, name.Serial)
	return c
}

func (s *Store) forget(c *segmentCopy) {
	last := len(s.copies) - 1
	s.copies[c.index], s.copies[last].index = s.copies[last], c.index
	s.copies[last], c.index = nil, -1
	s.copies = s.copies[:last]
}

// Recovered implements store.Store. It leaves out copies that have been dropped since.
func (s *Store) Recovered() []store.Copy {
	var copies []store.Copy
	for _, c := range s.recovered {
		if c.index >= 0 {
			copies = append(copies, c)
		}
	}
	return copies
}

// Used implements store.Store.
func (s *Store) Used() int64 {
	return s.cache.used() + int64(len(s.copies))*copyCost + s.evictor.used() + s.journal.used()
}

// Nominate implements store.Store. It yields nothing unless the grid evicts.
func (s *Store) Nominate(bytes int64, sampler store.Sampler, yield func(store.Copy, kv.Entry)) (more bool) {
	return s.evictor != nil && bytes > 0 && s.evictor.nominate(bytes, sampler, yield)
}

// SaveState implements store.Store.
func (s *Store) SaveState(state []byte, format int) {
	if s.Durable() {
		s.journal.batch.SetState(state, format)
	}
}

// SavedState implements store.Store.
func (s *Store) SavedState() []byte {
	if !s.Durable() {
		return nil
	}
	return s.journal.db.State()
}

// SaveSyncs implements store.Store.
func (s *Store) SaveSyncs(counts []byte) {
	if s.Durable() {
		s.journal.batch.SetSyncs(counts)
	}
}

// SavedSyncs implements store.Store.
func (s *Store) SavedSyncs() []byte {
	if !s.Durable() {
		return nil
	}
	return s.journal.db.Syncs()
}

// Commit implements store.Store.
func (s *Store) Commit() func() error {
	if !s.Durable() {
		return nil
	}
	s.cache.insertIfDue()
	return s.journal.commit()
}

// Backlog implements store.Store. A changed page counts in full, since all of it
// stays in memory until the change is durable. A large one that is only patched does not.
func (s *Store) Backlog() int64 {
	if !s.Durable() {
		return 0
	}
	return s.journal.backlog()
}

// Err implements store.Store.
func (s *Store) Err() error {
	if !s.Durable() {
		return nil
	}
	return s.journal.db.Err()
}
