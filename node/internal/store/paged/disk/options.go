package disk

import (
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
)

func memTableSize(maxMemory int64) int64 { return min(max(maxMemory/16, minMemTable), maxMemTable) }

// Memory returns Pebble's share of maxMemory. Pebble takes its memtables out of its
// block cache, which leaves the size of one for indexes and filters.
func Memory(maxMemory int64) int64 { return (memTables + 2) * memTableSize(maxMemory) }

func options(config Config, failure *failure, lock *pebble.Lock) *pebble.Options {
	log := config.Logger
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	memTable := memTableSize(config.MaxMemory)
	opts := &pebble.Options{
		FS:   guardedFS{config.FS, failure},
		Lock: lock,
		// Named, so that a newer Pebble does not quietly change the files.
		FormatMajorVersion:          pebble.FormatTableFormatV6,
		CacheSize:                   Memory(config.MaxMemory),
		MemTableSize:                uint64(memTable),
		MemTableStopWritesThreshold: memTables,
		L0CompactionThreshold:       4,
		L0StopWritesThreshold:       24,
		LBaseMaxBytes:               max(8*memTable, 64<<20),
		// Otherwise an idle node would not get back the space of a dropped copy.
		FlushDelayDeleteRange: 10 * time.Second,
		Logger:                logger{log, failure},
		EventListener: &pebble.EventListener{
			BackgroundError: failure.note,
			DataCorruption:  func(info pebble.DataCorruptionInfo) { failure.note(info.Details) },
		},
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
