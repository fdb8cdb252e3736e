package disk

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// measureEvery is how soon the store sees what others do to its file system.
	measureEvery = 200 * time.Millisecond
	// unlimited is the size of a file system that does not state one, such as ramfs.
	unlimited = math.MaxInt64 / 8
	// minReserve is the reserve of an empty store.
	minReserve = 2 << 20
)

// Space is the store's account of its disk, in bytes.
type Space struct {
	// Used is what the store's files take, apart from the Reserve. Free is what the
	// file system has left, for anybody.
	Used, Reserve, Free int64
	// Margin is how much of Free new data must leave to flushes and compactions.
	Margin int64
	// Room is what remains for new data beyond the margin and a whole reserve.
	Room int64
	// Garbage is at most how much of Used will be freed by compacting.
	Garbage int64
}

// gauges hold the latest measurements, so that Space never waits for the disk.
type gauges struct{ used, free, garbage, reserve, reserveTarget atomic.Int64 }

// Space returns the account as of the last Apply, or of a moment ago.
func (db *DB) Space() Space {
	g := &db.gauges
	s := Space{Used: g.used.Load(), Reserve: g.reserve.Load(), Free: g.free.Load(), Margin: db.sizes.margin}
	s.Room = s.Free - s.Margin + s.Reserve - g.reserveTarget.Load()
	s.Garbage = min(g.garbage.Load(), s.Used)
	return s
}

// fileSystemSize returns the bytes that the file system of dir has in all, and has free.
func fileSystemSize(fs vfs.FS, dir string) (total, free int64, err error) {
	usage, err := fs.GetDiskUsage(dir)
	if errors.Is(err, vfs.ErrUnsupported) || err == nil && usage.TotalBytes == 0 {
		return unlimited, unlimited, nil
	}
	return int64(min(usage.TotalBytes, unlimited)), int64(min(usage.AvailBytes, unlimited)), err
}

// measureFree also starts a compaction, if one is due.
func (db *DB) measureFree() {
	db.measuring.Lock()
	defer db.measuring.Unlock()
	_, free, err := fileSystemSize(db.reserve.fs, db.dir)
	db.Fail(err)
	size, target := db.reserve.sizes()
	db.gauges.free.Store(free)
	db.gauges.reserve.Store(size)
	db.gauges.reserveTarget.Store(target)
	if db.Space().worthCompacting() {
		select {
		case db.compactionDue <- struct{}{}:
		default:
		}
	}
}

// measureUsed also sizes the reserve. Commits that are larger than a
// memtable can make level 0 larger than planned, and so may do again.
func (db *DB) measureUsed() {
	metrics := db.pebble.Metrics()
	used, largestCompaction := int64(metrics.DiskSpaceUsage()), metrics.Levels[0].TablesSize
	for _, level := range metrics.Levels[1:] {
		if largestCompaction += level.TablesSize; level.TablesSize > 0 {
			break
		}
	}
	db.mostNeeded = max(db.mostNeeded, db.sizes.reserve, min(largestCompaction*3/2, 2*db.sizes.reserve))
	db.gauges.used.Store(used)
	if db.gauges.free.Load() < unlimited {
		db.reserve.setTarget(min(used+minReserve, db.mostNeeded)) // No compaction needs more than the store has.
	}
}

// watchSpace keeps the account and the reserve up to date.
func (db *DB) watchSpace(ctx context.Context) {
	ticker := time.NewTicker(measureEvery)
	defer ticker.Stop()
	for free := int64(-1); ctx.Err() == nil && db.Err() == nil; {
		if db.measureFree(); db.gauges.free.Load() != free {
			free = db.gauges.free.Load()
			db.measureUsed()
		}
		if !db.reserve.adjust(free) {
			select {
			case <-ticker.C:
			case <-ctx.Done():
			}
		}
	}
}
