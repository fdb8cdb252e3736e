package disk

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// Pebble compacts when its levels grow. Deletes hardly make them grow, so on a disk
// that takes no other writes their space would never come back by itself.

// worthCompacting reports whether the garbage would add much to the room.
func (s Space) worthCompacting() bool { return s.Garbage > max(s.Room/2, 0) }

func (db *DB) compactWhenDue(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-db.compactionDue:
		}
		if !db.Space().worthCompacting() {
			continue
		}
		if err := db.compact(ctx); ctx.Err() == nil && !errors.Is(err, errCompactionPutOff) {
			db.Fail(err)
		}
	}
}

// compact takes all changes so far to the last level, a range of keys at a time, so
// that it needs little space beyond what it frees.
func (db *DB) compact(ctx context.Context) error {
	garbage := db.gauges.garbage.Load()
	flushed, err := db.pebble.AsyncFlush()
	if err != nil {
		return err
	}
	select {
	case <-flushed:
	case <-ctx.Done():
		return ctx.Err()
	}
	levels, err := db.pebble.SSTables()
	if err != nil {
		return err
	}
	// Pebble has freed whatever was counted beyond the store's size.
	if excess := garbage - db.gauges.used.Load(); excess > 0 {
		garbage -= excess
		db.gauges.garbage.Add(-excess)
	}
	var from []byte
	var putOff error
	ends := rangeEnds(slices.Concat(levels...), db.sizes.margin/8)
	for i, to := range ends {
		switch err := db.pebble.Compact(ctx, from, to, false); {
		case errors.Is(err, errCompactionPutOff): // A later range may free what this one needs.
			putOff = err
		case err != nil:
			return err
		default:
			freed := garbage / int64(len(ends)-i)
			garbage -= freed
			db.measureFree()
			db.gauges.garbage.Add(-freed)
		}
		from = to
	}
	if putOff == nil {
		db.gauges.garbage.Add(-garbage)
	} else {
		db.gauges.garbage.Add(1) // So that it is tried again.
	}
	return putOff
}

// rangeEnds divides the keys of tables into ranges of about size bytes.
func rangeEnds(tables []pebble.SSTableInfo, size int64) (ends [][]byte) {
	slices.SortFunc(tables, func(a, b pebble.SSTableInfo) int { return bytes.Compare(a.Largest.UserKey, b.Largest.UserKey) })
	var sum int64
	for i, table := range tables {
		if sum += int64(table.Size); sum >= size || i == len(tables)-1 {
			ends, sum = append(ends, append(bytes.Clone(table.Largest.UserKey), 0)), 0
		}
	}
	return slices.CompactFunc(ends, bytes.Equal)
}
