package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/client/jsonkv"
)

// A batch is written once it has this many entries or bytes.
const (
	batchEntries = 4096
	batchBytes   = 8 << 20
)

// Source is somewhere that entries come from.
type Source interface {
	// Read gives each entry to the sink, and stops at the first error.
	Read(ctx context.Context, to Sink) error
}

// Sink takes what a Source finds.
type Sink interface {
	// Add keeps the entry's bytes.
	Add(ctx context.Context, e jsonkv.Entry) error
	// Skip notes keys that are not wanted, or that the source no longer has.
	Skip(reason string, keys int64)
	// Refuse notes a key that a grid cannot hold.
	Refuse(reason string, key []byte)
	// LeaveBehind notes keys that the source has and does not read.
	LeaveBehind(reason string, keys int64)
	// Note tells the operator of something that cannot be counted.
	Note(text string)
}

// Report says what an import did.
type Report struct {
	Totals
	// Skipped counts the keys that were left out, by reason.
	Skipped map[string]int64 `json:"skipped"`
	// LeftBehind counts those of them that were asked for, and that only the source has.
	LeftBehind int64 `json:"left_behind"`
	// Notes are sentences about what the source would not tell.
	Notes []string `json:"notes,omitempty"`
}

// The reasons for skipping a key that do not depend on its source.
const (
	skipExpired  = "expired"
	skipExisting = "already in the grid"
	skipTooLarge = "key over 64 KiB or value over 32 MiB"
	skipNoMatch  = "not matching the pattern"
)

// Import copies entries into a grid.
type Import struct {
	// Grid is nil for a dry run, which reads everything and writes nothing.
	Grid kv.Executor
	// DB takes the keys that come without the number of a database, or with 0.
	DB int
	// Pattern, unless empty, is a glob that keys must match.
	Pattern []byte
	// Prefix is put before each key that matches.
	Prefix []byte
	// KeepExisting leaves a key that the grid has as it is.
	KeepExisting bool
	// Progress, unless nil, is called after each batch.
	Progress func(Totals)
}

// Run reads one batch while it writes the one before. Of two entries with one key
// the later wins. The report is true after an error too, but for the writes whose
// outcome is unknown.
func (im Import) Run(ctx context.Context, from Source) (Report, error) {
	batches := make(chan []jsonkv.Entry)
	b := &batcher{pattern: im.Pattern, prefix: im.Prefix, batches: batches, skipped: map[string]int64{}}
	var totals Totals
	var existing int64

	// A failure to read must not cut short the batch that is being written.
	group, reading := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(batches)
		if err := from.Read(reading, b); err != nil {
			return err
		}
		return b.flush(reading)
	})
	group.Go(func() error {
		for batch := range batches {
			if err := im.write(ctx, batch, &totals, &existing); err != nil {
				return err
			}
			if im.Progress != nil {
				im.Progress(totals)
			}
		}
		return nil
	})
	err := group.Wait()
	b.Skip(skipExisting, existing)
	return Report{totals, b.skipped, b.leftBehind, b.notes}, err
}

func (im Import) write(ctx context.Context, batch []jsonkv.Entry, totals *Totals, existing *int64) (failure error) {
	if im.Grid == nil || len(batch) == 0 {
		for _, e := range batch {
			totals.add(e.Key, e.Value)
		}
		return nil
	}
	ops := make([]client.Op, len(batch))
	for i, e := range batch {
		ops[i] = client.Put(string(e.Key), e.Value)
		if e.Deadline != 0 {
			ops[i] = client.ExpiresAt(time.UnixMilli(e.Deadline))(ops[i])
		}
		if im.KeepExisting {
			ops[i] = client.IfAbsent()(ops[i])
		}
	}
	for i, r := range client.Over(im.Grid).DB(cmp.Or(batch[0].DB, im.DB)).Batch(ctx, ops...) {
		switch {
		case r.Err == nil:
			totals.add(batch[i].Key, batch[i].Value)
		case errors.Is(r.Err, client.ErrExists):
			*existing++
		case failure == nil:
			failure = fmt.Errorf("write key %.80q: %w", r.Key, r.Err)
		}
	}
	return failure
}

// batcher is the Sink of an import.
type batcher struct {
	pattern []byte
	prefix  []byte
	batches chan<- []jsonkv.Entry
	batch   []jsonkv.Entry
	bytes   int

	skipped    map[string]int64
	leftBehind int64
	notes      []string
}

func (b *batcher) Note(text string) {
	if !slices.Contains(b.notes, text) {
		b.notes = append(b.notes, text)
	}
}

func (b *batcher) Skip(reason string, keys int64) {
	if keys > 0 {
		b.skipped[reason] += keys
	}
}

func (b *batcher) LeaveBehind(reason string, keys int64) {
	b.Skip(reason, keys)
	b.leftBehind += keys
}

func (b *batcher) Refuse(reason string, key []byte) {
	if b.wants(key) {
		b.LeaveBehind(reason, 1)
	} else {
		b.Skip(skipNoMatch, 1)
	}
}

func (b *batcher) wants(key []byte) bool { return len(b.pattern) == 0 || kv.Match(b.pattern, key) }

func (b *batcher) Add(ctx context.Context, e jsonkv.Entry) error {
	switch {
	case !b.wants(e.Key):
		b.Skip(skipNoMatch, 1)
	case len(b.prefix)+len(e.Key) > kv.MaxKeySize || len(e.Value) > kv.MaxValueSize:
		b.LeaveBehind(skipTooLarge, 1)
	case e.Deadline != 0 && e.Deadline <= time.Now().UnixMilli():
		b.Skip(skipExpired, 1)
	default:
		if len(b.batch) > 0 && b.batch[0].DB != e.DB { // A batch is of one database.
			if err := b.flush(ctx); err != nil {
				return err
			}
		}
		if len(b.prefix) > 0 {
			e.Key = slices.Concat(b.prefix, e.Key)
		}
		b.batch, b.bytes = append(b.batch, e), b.bytes+len(e.Key)+len(e.Value)
		if len(b.batch) >= batchEntries || b.bytes >= batchBytes {
			return b.flush(ctx)
		}
	}
	return context.Cause(ctx)
}

func (b *batcher) flush(ctx context.Context) error {
	select {
	case b.batches <- b.batch:
		b.batch, b.bytes = nil, 0
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
