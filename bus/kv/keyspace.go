package kv

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
)

const (
	// DefaultScanCount is ScanOptions.Count when that is not set.
	DefaultScanCount = 1000
	// pageBytes is the size at which a page is full, whatever its Count.
	pageBytes = 4 << 20
	// scanWidth and dumpWidth are the most segments asked at once. They bound
	// memory, since each may answer with a megabyte, and in a dump one value more.
	scanWidth = 64
	dumpWidth = 8
)

// ScanOptions says what a scan returns.
type ScanOptions struct {
	// Pattern is a glob for Match. If it is empty, every key matches.
	Pattern []byte
	// Count is about how many entries a page visits, matching or not; 1,000 if unset.
	Count int
	// Values asks for each entry's value too.
	Values bool
	// Sizes asks for each entry's StoredSize instead.
	Sizes bool
	// Only, unless nil, picks the segments to scan.
	Only func(segment int) bool
	// Density, unless nil, carries over from page to page, which saves round trips.
	Density *Density
}

// Density is what a scan has learnt of how many entries a segment has.
type Density struct{ segments, entries int64 }

// note counts a segment that was seen whole. Older ones count for less and less.
func (d *Density) note(entries int64) {
	if d.segments >= scanWidth {
		d.segments, d.entries = d.segments/2, d.entries/2
	}
	d.segments, d.entries = d.segments+1, d.entries+entries
}

// width returns how many segments should have so many entries. Few are trusted for few more.
func (d *Density) width(entries int64) int64 {
	return max(1, min(d.segments*8, entries*d.segments/(d.entries+1)))
}

// ScanPage returns the entries from cursor on, and the cursor that follows them.
// A scan starts at cursor 0 and has ended when next is 0; a page before the end
// may be empty. The scan returns once every key that is there throughout, whatever
// moves meanwhile. It fails on reaching a segment that is unavailable.
func ScanPage(ctx context.Context, ex Executor, opts ScanOptions, cursor uint64) (entries []Entry, next uint64, err error) {
	op, maxWidth := Op{Kind: Scan, Key: opts.Pattern}, int64(scanWidth)
	if opts.Values {
		op.Kind, maxWidth = Dump, dumpWidth
	} else if opts.Sizes {
		op.Kind = ScanSizes
	}
	want := int64(opts.Count)
	if want <= 0 {
		want = DefaultScanCount
	}
	segments := selection{ex.Segments(), opts.Only}
	start := int(min(cursor/uint64(End), uint64(segments.total)))
	segment := segments.from(start)
	if segment == start {
		op.Cursor = Position(cursor) % End
	}

	var visited, size int64
	density := cmp.Or(opts.Density, new(Density))
	for ; segment < segments.total; op.Cursor = 0 {
		// A page that is nearly full is not worth another round trip.
		if visited >= want-want/4 || size >= pageBytes {
			return entries, cursorAt(segment, 0), nil
		}
		op.Number = want - visited
		calls := segments.calls(op, segment, int(min(density.width(min(op.Number, pageBytes)), maxWidth)))
		ex.Do(ctx, calls)
		entries = slices.Grow(entries, found(calls))
		for _, call := range calls {
			if call.Err != nil {
				return nil, 0, call.Err
			}
			result := &call.Results[0]
			entries = append(entries, result.Entries...)
			if result.Cursor != 0 {
				// A cursor names one place, so what later segments answered is dropped.
				return entries, cursorAt(segment, result.Cursor), nil
			}
			for i := range result.Entries {
				size += int64(len(result.Entries[i].Key) + len(result.Entries[i].Value))
			}
			visited += result.Number
			if call.Ops[0].Cursor == 0 {
				density.note(result.Number)
			}
			segment = segments.from(segment + 1)
		}
	}
	return entries, 0, nil
}

func found(calls []Call) (entries int) {
	for _, call := range calls {
		if call.Err == nil {
			entries += len(call.Results[0].Entries)
		}
	}
	return entries
}

func cursorAt(segment int, p Position) uint64 { return uint64(segment)*uint64(End) + uint64(p) }

// ScanAll yields the entries of a whole scan. An error, if any, is yielded last.
func ScanAll(ctx context.Context, ex Executor, opts ScanOptions) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		opts := opts
		opts.Density = new(Density)
		for cursor := uint64(0); ; {
			entries, next, err := ScanPage(ctx, ex, opts, cursor)
			if err != nil {
				yield(Entry{}, err)
				return
			}
			for _, entry := range entries {
				if !yield(entry, nil) {
					return
				}
			}
			if cursor = next; cursor == 0 {
				return
			}
		}
	}
}

// CountAll returns the number of entries in the segments that only picks, or in
// all if it is nil. Expired entries count until they are reclaimed.
func CountAll(ctx context.Context, ex Executor, only func(segment int) bool) (int64, error) {
	var count int64
	for _, call := range onSegments(ctx, ex, Op{Kind: Count}, only) {
		if call.Err != nil {
			return 0, call.Err
		}
		count += call.Results[0].Number
	}
	return count, nil
}

// CountDatabases is CountAll for each database.
func CountDatabases(ctx context.Context, ex Executor, only func(segment int) bool) (counts [Databases]int64, err error) {
	for _, call := range onSegments(ctx, In(ex, MainSpace), Op{Kind: Count, Number: EveryDatabase}, only) {
		if call.Err != nil {
			return counts, call.Err
		}
		in, _ := databaseCounts(&call.Results[0])
		for db, count := range in {
			counts[db] += count
		}
	}
	return counts, nil
}

// ClearAll empties a database in the segments that only picks, or in all if it is nil, each
// at its own moment. If only some were emptied, the error matches ErrOutcomeUnknown.
func ClearAll(ctx context.Context, ex Executor, only func(segment int) bool) error {
	return clearSegments(ctx, ex, Op{Kind: Clear}, only)
}

// ClearDatabases is ClearAll for every database.
func ClearDatabases(ctx context.Context, ex Executor, only func(segment int) bool) error {
	return clearSegments(ctx, ex, Op{Kind: Clear, Number: EveryDatabase}, only)
}

func clearSegments(ctx context.Context, ex Executor, op Op, only func(int) bool) error {
	var tally Tally
	for calls := onSegments(ctx, ex, op, only); len(calls) > 0; ex.Do(ctx, calls) {
		calls = slices.DeleteFunc(calls, func(call Call) bool {
			if tally.Add(call.Err); call.Err == nil {
				call.Ops[0].Cursor = call.Results[0].Cursor
			}
			return call.Err != nil || call.Ops[0].Cursor == 0
		})
	}
	return tally.Err()
}

func onSegments(ctx context.Context, ex Executor, op Op, only func(int) bool) []Call {
	segments := selection{ex.Segments(), only}
	calls := segments.calls(op, segments.from(0), segments.total)
	if len(calls) > 0 {
		ex.Do(ctx, calls)
	}
	return calls
}

// selection is the segments that an operation on the whole grid covers.
type selection struct {
	total int
	only  func(segment int) bool
}

// from returns the first selected segment at or after segment, or total.
func (s selection) from(segment int) int {
	for segment < s.total && s.only != nil && !s.only(segment) {
		segment++
	}
	return segment
}

// calls addresses op to at most limit segments. Only the first keeps its Cursor.
func (s selection) calls(op Op, first, limit int) []Call {
	calls := make([]Call, 0, limit)
	for op.Segment = first; op.Segment < s.total && len(calls) < limit; op.Segment = s.from(op.Segment + 1) {
		calls = append(calls, Call{Ops: []Op{op}})
		op.Cursor = 0
	}
	return calls
}

// Tally sums up the calls that together make one write. The zero value is ready to use.
type Tally struct {
	refused, unknown error
	applied          bool
}

// Add counts a call that ended with err, which may be nil.
func (t *Tally) Add(err error) {
	switch {
	case err == nil:
		t.applied = true
	case errors.Is(err, ErrNotApplied):
		t.refused = err
	default:
		t.unknown = err
	}
}

// Err returns nil if every call was applied, an error that matches ErrNotApplied
// if none was, and otherwise one that matches ErrOutcomeUnknown.
func (t *Tally) Err() error {
	switch {
	case t.unknown != nil:
		return t.unknown
	case t.refused == nil || !t.applied:
		return t.refused
	}
	// The refusal itself must not be wrapped: it matches ErrNotApplied.
	if cause, ok := errors.AsType[Code](t.refused); ok {
		return OutcomeUnknown(cause)
	}
	return OutcomeUnknown(errors.New("only a part of the write went through"))
}
