// Package backup writes and reads export files, and copies entries into a grid
// from such a file, a Redis server or a NATS KV bucket. All of it streams.
package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/client/jsonkv"
)

// exportPage is large so that many segments are read at once.
const exportPage = 50_000

// progressStep is how many keys pass between reports of progress.
const progressStep = 256

// Totals counts keys, and the bytes of their names, values and members.
type Totals struct {
	Entries int64 `json:"entries"`
	Bytes   int64 `json:"bytes"`
}

// tally makes Totals of entries. A collection counts once it is whole.
type tally struct {
	Totals
	unfinished int
}

func (t *tally) add(e *Entry) {
	if t.unfinished += e.size(); e.More {
		return
	}
	if !e.Abandoned {
		t.Entries, t.Bytes = t.Entries+1, t.Bytes+int64(len(e.Key)+t.unfinished)
	}
	t.unfinished = 0
}

// Export says what to write to a file.
type Export struct {
	// Grid has the keys, and Name is the grid's.
	Grid kv.Executor
	Name string
	// Databases lists those to write, under their numbers. With none, the keys that Grid
	// addresses by itself are written without a number.
	Databases []kv.Space
	// Pattern, unless empty, is a glob that keys must match.
	Pattern []byte
	// Progress is called now and then.
	Progress func(Totals)
}

// Run writes the export. After an error, what it has written has no trailer.
func (x Export) Run(ctx context.Context, w io.Writer) (Totals, error) {
	file := newFileWriter(w)
	err := file.begin(x.Name, slices.ContainsFunc(x.Databases, func(db kv.Space) bool { return db != kv.MainSpace }))
	if len(x.Databases) == 0 && err == nil {
		err = x.write(ctx, file, x.Grid, 0)
	}
	for i := 0; i < len(x.Databases) && err == nil; i++ {
		err = x.write(ctx, file, kv.In(x.Grid, x.Databases[i]), int(x.Databases[i]))
	}
	if err == nil {
		err = file.end()
	}
	return file.Totals, err
}

func (x Export) write(ctx context.Context, file *fileWriter, keys kv.Executor, db int) error {
	add := func(_ context.Context, e Entry) error {
		if e.DB = db; file.Entries%progressStep == 0 {
			x.Progress(file.Totals)
		}
		return file.add(e)
	}
	var changed [][]byte
	collections := collector{ask: askGrid(keys), add: add, miss: func(key []byte, cause error) error {
		if !errors.Is(cause, errGone) {
			return fmt.Errorf("read key %.80q: %w", key, cause)
		}
		changed = append(changed, key)
		return nil
	}}
	take := func(e kv.Entry) error {
		if e.Type != kv.String {
			return collections.queue(ctx, e.Key, e.Type)
		}
		return add(ctx, Entry{Entry: jsonkv.Entry{Key: e.Key, Value: e.Value, Deadline: e.Deadline}})
	}
	for e, err := range kv.ScanAll(ctx, keys, kv.ScanOptions{Pattern: x.Pattern, Values: true, Count: exportPage}) {
		if err == nil {
			err = take(e)
		}
		if err != nil {
			return err
		}
	}

	// A key that was given another type has existed throughout, and so must be in the export.
	for range attempts {
		if err := collections.flush(ctx); err != nil || len(changed) == 0 {
			return err
		}
		again := changed
		changed = nil
		for _, key := range again {
			calls := []kv.Call{{Ops: []kv.Op{{Kind: kv.Get, Key: key}}}}
			keys.Do(ctx, calls)
			err := calls[0].Err
			if err == nil && calls[0].Results[0].Found {
				r := &calls[0].Results[0]
				err = take(kv.Entry{Key: key, Value: r.Value, Deadline: r.Deadline, Traits: kv.Traits{Type: r.Type}})
			}
			if err != nil {
				return err
			}
		}
	}
	return collections.flush(ctx) // What is missed even now keeps coming and going.
}

// askGrid returns the ask of a collector.
func askGrid(keys kv.Executor) func(context.Context, []question) []answer {
	return func(ctx context.Context, questions []question) []answer {
		calls, answers := make([]kv.Call, len(questions)), make([]answer, len(questions))
		for i, q := range questions {
			op := wire.CommandOp(q.words, q.key, false, false)
			op.Number = q.limit
			calls[i].Ops = []kv.Op{op}
		}
		keys.Do(ctx, calls)
		for i, call := range calls {
			if answers[i].err = call.Err; call.Err != nil {
				continue
			}
			result := &call.Results[0]
			value := reply.Decode(result.Value)
			answers[i] = answer{value, result.Deadline, failureIn(value)}
			if !result.Found {
				answers[i].err = errGone
			}
		}
		return answers
	}
}

// failureIn returns the error that a command has answered with, if any.
func failureIn(value reply.Value) error {
	switch {
	case value.Kind != reply.KindError:
		return nil
	case bytes.HasPrefix(value.Bytes, []byte("WRONGTYPE")):
		return errGone
	}
	return errors.New(string(value.Bytes))
}
