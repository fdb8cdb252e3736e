package backup

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client/jsonkv"
)

// batchWeight is that of the entries that are written together.
const batchWeight = 8 << 20

// Source is somewhere that entries come from.
type Source interface {
	// Read gives each entry to the sink, and stops at the first error.
	Read(ctx context.Context, to Sink) error
}

// Sink takes what a Source finds.
type Sink interface {
	// Add keeps the entry's bytes.
	Add(ctx context.Context, e Entry) error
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
	// Without counts the keys that were imported without something, by what that is.
	Without map[string]int64 `json:"without,omitempty"`
	// LeftBehind counts the keys that were asked for, and of which only the source has all.
	LeftBehind int64 `json:"left_behind"`
	// Examples has the first of those for each reason.
	Examples map[string]jsonkv.Bytes `json:"examples,omitempty"`
	// Notes are sentences about what the source would not tell.
	Notes []string `json:"notes,omitempty"`
}

// The reasons for skipping a key that do not depend on its source.
const (
	skipExpired  = "expired"
	skipExisting = "already in the grid"
	skipTooLarge = "key over 64 KiB, or value or member over 32 MiB"
	skipNoMatch  = "not matching the pattern"

	withoutGroups = "consumer groups"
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
	// Progress, unless nil, is called now and then.
	Progress func(Totals)
}

// Run reads one batch while it writes the one before. Of two entries with one key
// the later wins. The report is true after an error too, but for the writes whose
// outcome is unknown.
func (im Import) Run(ctx context.Context, from Source) (Report, error) {
	batches := make(chan []Entry)
	b := &batcher{job: im, batches: batches}
	b.report = Report{Skipped: map[string]int64{}, Without: map[string]int64{}, Examples: map[string]jsonkv.Bytes{}}
	if len(im.Pattern) > 0 {
		b.glob = kv.NewGlob(im.Pattern)
	}
	if im.Grid == nil {
		err := from.Read(ctx, b)
		b.report.Totals = b.counted.Totals
		return b.report, err
	}
	w := &gridWriter{grid: im.Grid, keepExisting: im.KeepExisting, queues: make([][]writeCall, im.Grid.Segments())}
	defer w.removeDrafts(ctx)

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
			if err := w.write(ctx, batch); err != nil {
				return err
			}
			if im.Progress != nil {
				im.Progress(w.written)
			}
		}
		return nil
	})
	err := group.Wait()
	b.Skip(skipExisting, w.existing)
	b.report.Totals = w.written
	return b.report, err
}

// batcher is the Sink of an import.
type batcher struct {
	job          Import
	glob         *kv.Glob
	batches      chan<- []Entry
	batch, spare []Entry
	weight       int
	report       Report
	counted      tally
	// begun says that parts of a collection have been batched, and dropping that the rest are not to be.
	begun, dropping bool
}

func (b *batcher) Note(text string) {
	if !slices.Contains(b.report.Notes, text) {
		b.report.Notes = append(b.report.Notes, text)
	}
}

func (b *batcher) Skip(reason string, keys int64) {
	if keys > 0 {
		b.report.Skipped[reason] += keys
	}
}

func (b *batcher) LeaveBehind(reason string, keys int64) {
	b.Skip(reason, keys)
	b.report.LeftBehind += keys
}

func (b *batcher) Refuse(reason string, key []byte) {
	if b.wants(key) {
		b.lose(b.report.Skipped, reason, key)
	} else {
		b.Skip(skipNoMatch, 1)
	}
}

// lose counts a key that is left behind, wholly or in part.
func (b *batcher) lose(counts map[string]int64, reason string, key []byte) {
	const longest = 200
	counts[reason]++
	if b.report.LeftBehind++; b.report.Examples[reason] == nil {
		b.report.Examples[reason] = append(jsonkv.Bytes{}, key[:min(len(key), longest)]...)
	}
}

func (b *batcher) wants(key []byte) bool { return b.glob == nil || b.glob.Match(key) }

func (b *batcher) Add(ctx context.Context, e Entry) error {
	more := e.More
	if b.dropping || !b.admits(&e) {
		if b.dropping = more; !b.begun {
			return context.Cause(ctx)
		}
		e = Entry{Entry: jsonkv.Entry{Key: e.Key, DB: e.DB}, Type: e.Type, Abandoned: true}
	}
	if e.Stream.groups > 0 {
		b.lose(b.report.Without, withoutGroups, e.Key)
	}
	if e.DB = cmp.Or(e.DB, b.job.DB); len(b.job.Prefix) > 0 {
		e.Key = slices.Concat(b.job.Prefix, e.Key)
	}
	if b.job.Grid == nil {
		b.count(&e)
		return nil
	}
	for part := range e.parts() {
		b.batch, b.begun = append(b.batch, part), part.More
		if b.weight += part.weight(); b.weight >= batchWeight {
			if err := b.flush(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// count takes the place of writing in a dry run.
func (b *batcher) count(e *Entry) {
	b.begun = e.More
	if b.counted.add(e); b.job.Progress != nil && b.counted.Entries%progressStep == 0 {
		b.job.Progress(b.counted.Totals)
	}
}

// admits reports whether e is to be written, and otherwise notes why not.
func (b *batcher) admits(e *Entry) bool {
	keySize := len(b.job.Prefix) + len(e.Key)
	// A member has to fit in one command, with the key.
	tooLarge := func(m Member) bool { return m.size()+keySize+itemWeight > kv.MaxValueSize }
	switch {
	case e.Abandoned: // The source says why, if it does not start again.
	case !b.wants(e.Key):
		b.Skip(skipNoMatch, 1)
	case keySize > kv.MaxKeySize || len(e.Value) > kv.MaxValueSize || slices.ContainsFunc(e.Members, tooLarge):
		b.Refuse(skipTooLarge, e.Key)
	case e.Deadline != 0 && e.Deadline <= time.Now().UnixMilli():
		b.Skip(skipExpired, 1)
	default:
		return true
	}
	return false
}

func (b *batcher) flush(ctx context.Context) error {
	select {
	case b.batches <- b.batch:
		clear(b.spare) // The writer has finished with it, or it would not have taken another.
		b.batch, b.spare, b.weight = b.spare[:0], b.batch, 0
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
