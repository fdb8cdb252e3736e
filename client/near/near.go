// Package near keeps recent reads of a grid in the memory of the program that made them.
// It is apart from package client, so that only those who use it link Ristretto.
//
// A cached read is not linearizable. It has every write of the same client that has returned,
// and every write of anyone that was acknowledged more than Config.MaxStale before it began.
// While the heads cannot vouch for that, as in a partition, reads go to the grid.
package near

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"sync/atomic"
	"time"

	"github.com/dgraph-io/ristretto/v2"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/client/watch"
)

// The defaults and bounds of a Config.
const (
	DefaultMaxBytes = 64 << 20
	DefaultMaxStale = time.Second
	// LeastMaxStale leaves time for the heads' word, which comes five times a second.
	LeastMaxStale = 500 * time.Millisecond
)

// Config sets up a Cache. The zero value caches all keys of database 0.
type Config struct {
	// Only the keys of database DB that begin with Prefix are cached. The cache is told of
	// every change to those, so a narrow prefix spares the bus.
	DB     int
	Prefix string
	// MaxBytes bounds the memory for entries.
	MaxBytes int64
	// MaxStale is how old a write may be that a read lacks.
	MaxStale time.Duration
}

// Cache is the keyspace of Config.DB. A Get, alone or in a Batch, may be answered from memory,
// as may the absence of a key. All else goes to the grid. It is safe for concurrent use.
type Cache struct {
	client.Keyspace

	grid     *client.Client
	space    kv.Space
	prefix   []byte
	maxStale time.Duration

	entries *ristretto.Cache[uint64, *entry]
	seed    maphash.Seed
	changes changes
	// Entries may be used until freshUntil after started.
	started      time.Time
	freshUntil   atomic.Int64
	hits, misses atomic.Uint64

	handle        *watch.Handle
	stopObserving func()
	followed      chan struct{}
}

// New returns a cache once the head of every segment is telling it of changes. The context
// bounds only that wait. Close the cache before its client.
func New(ctx context.Context, grid *client.Client, cfg Config) (*Cache, error) {
	cfg.MaxBytes, cfg.MaxStale = cmp.Or(cfg.MaxBytes, DefaultMaxBytes), cmp.Or(cfg.MaxStale, DefaultMaxStale)
	space, err := kv.Database(cfg.DB)
	if cfg.MaxBytes < 0 || cfg.MaxStale < LeastMaxStale {
		err = errors.Join(err, fmt.Errorf("%w: MaxBytes must be positive, and MaxStale at least %v", kv.ErrInvalid, LeastMaxStale))
	}
	c := &Cache{
		grid: grid, space: space, prefix: []byte(cfg.Prefix), maxStale: cfg.MaxStale,
		seed: maphash.MakeSeed(), changes: newChanges(grid.Segments()), started: time.Now(), followed: make(chan struct{}),
	}
	if err == nil {
		err = c.open(ctx, cfg.MaxBytes)
	}
	if err != nil {
		return nil, fmt.Errorf("start a near cache: %w", err)
	}
	c.Keyspace, c.stopObserving = client.Over(executor{c}).DB(cfg.DB), grid.AfterCalls(c.noteWrites)
	c.vouch()
	go c.follow(context.WithoutCancel(ctx))
	return c, nil
}

func (c *Cache) open(ctx context.Context, maxBytes int64) (err error) {
	c.handle, err = c.grid.Follow(watch.Spec{Filter: wire.Filter{Databases: 1 << c.space, Pattern: patternOf(c.prefix)}})
	if err != nil {
		return err
	}
	if err = c.handle.AwaitCaughtUp(ctx); err == nil {
		// Ristretto asks for ten counters an entry. This is enough for entries of 500 bytes.
		c.entries, err = ristretto.NewCache(&ristretto.Config[uint64, *entry]{MaxCost: maxBytes, NumCounters: max(maxBytes/50, 1000), BufferItems: 64})
	}
	if err != nil {
		c.handle.Close()
	}
	return err
}

// patternOf returns the glob for the keys that begin with prefix.
func patternOf(prefix []byte) (pattern []byte) {
	for _, b := range prefix {
		pattern = append(pattern, '\\', b)
	}
	return append(pattern, '*')
}

// follow ends with the watch. All reads then go to the grid.
func (c *Cache) follow(ctx context.Context) {
	defer close(c.followed)
	defer c.freshUntil.Store(0)
	for {
		events, err := c.handle.Next(ctx)
		if err != nil {
			return
		}
		for i := range events {
			switch e := &events[i]; e.Kind {
			case watch.Changed:
				c.changes.ofKey(c.hash(e.Key)).Add(1)
			case watch.Gap, watch.Cleared:
				c.changes.ofSegment[e.Segment].Add(1)
			}
		}
		c.vouch()
	}
}

// vouch follows the events that a watermark covers.
func (c *Cache) vouch() {
	c.freshUntil.Store(int64(c.handle.AsOf().Sub(c.started) + c.maxStale))
}

func (c *Cache) hash(key []byte) uint64 { return maphash.Bytes(c.seed, key) }

// Stats counts the reads that a cache could have answered.
type Stats struct{ Hits, Misses uint64 }

// Stats returns the counts since New.
func (c *Cache) Stats() Stats { return Stats{c.hits.Load(), c.misses.Load()} }

// Close frees the cache's memory. No other method may be running, or be called afterwards.
func (c *Cache) Close() {
	c.handle.Close()
	<-c.followed
	c.stopObserving()
	c.entries.Close()
}
