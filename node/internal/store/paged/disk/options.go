package disk

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
)

const (
	minMemTable, maxMemTable = 512 << 10, 64 << 20
	// memTables may be in use at once. Pebble keeps one more to reuse.
	memTables = 2
	// Writes wait while level 0 has maxFlushes flushes of a memtable.
	maxFlushes = 16
	// minFile is the least size of a memtable or table on a small disk.
	minFile = 128 << 10
)

func memTableSize(maxMemory int64) int64 { return min(max(maxMemory/16, minMemTable), maxMemTable) }

// Memory returns Pebble's share of maxMemory. Pebble takes its memtables out of its
// block cache, which leaves the size of one for indexes and filters.
func Memory(maxMemory int64) int64 { return (memTables + 2) * memTableSize(maxMemory) }

// sizes fit Pebble to its memory and its disk, in bytes.
type sizes struct {
	memTable, baseLevel, maxTable int64
	// margin is the free space that new data leaves, and reserve the size of the reserve.
	margin, reserve int64
}

// sizesFor keeps the margin and the reserve to a tenth of the space that the store may use.
func sizesFor(maxMemory, space int64) sizes {
	s := sizes{maxTable: max(space/512, minFile)}
	s.memTable = min(memTableSize(maxMemory), s.maxTable)
	// Each compaction of level 0 rewrites the base level, which must therefore be in proportion.
	s.baseLevel = min(8*s.memTable, 4*s.maxTable)
	// The largest compaction is of level 0 and the base level, which may be twice its size.
	largest := maxFlushes*s.memTable + 2*s.baseLevel
	s.margin, s.reserve = largest*2/3, largest*3/2
	return s
}

func options(config Config, sizes sizes, files guardedFS, lock *pebble.Lock) *pebble.Options {
	log := config.Logger
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	failure := files.failure
	opts := &pebble.Options{
		FS:     files,
		Merger: newMerger(config.ApplyPatches),
		Lock:   lock,
		// Named, so that a newer Pebble does not quietly change the files.
		FormatMajorVersion:          pebble.FormatTableFormatV6,
		CacheSize:                   Memory(config.MaxMemory),
		MemTableSize:                uint64(sizes.memTable),
		MemTableStopWritesThreshold: memTables,
		L0CompactionThreshold:       4,
		L0StopWritesThreshold:       maxFlushes,
		LBaseMaxBytes:               sizes.baseLevel,
		// Otherwise an idle node would not get back the space of a dropped copy.
		FlushDelayDeleteRange: 10 * time.Second,
		Logger:                logger{log, failure},
		EventListener: &pebble.EventListener{
			BackgroundError: func(err error) {
				if !errors.Is(err, errCompactionPutOff) {
					failure.note(err)
				}
			},
			DataCorruption: func(info pebble.DataCorruptionInfo) { failure.note(info.Details) },
		},
	}
	for level := range opts.TargetFileSizes {
		opts.TargetFileSizes[level] = min(2<<20<<level, sizes.maxTable)
	}
	// The other levels follow the first.
	opts.Levels[0] = pebble.LevelOptions{BlockSize: 8 << 10, FilterPolicy: bloom.FilterPolicy(10)}
	return opts
}

// logger passes on Pebble's messages. Its Fatalf fails the store instead of exiting.
type logger struct {
	log     *slog.Logger
	failure *failure
}

func (l logger) Infof(format string, args ...any) {
	l.log.Debug("pebble", "message", fmt.Sprintf(format, args...))
}

func (l logger) Errorf(format string, args ...any) {
	if l.failure.first() == nil { // What follows a failure is only its echo.
		l.log.Error("pebble", "message", fmt.Sprintf(format, args...))
	}
}

func (l logger) Fatalf(format string, args ...any) { l.failure.note(fmt.Errorf(format, args...)) }
