// Package backup writes and reads export files, and copies entries into a grid
// from such a file, a Redis server or a NATS KV bucket. All of it streams.
package backup

import (
	"bufio"
	"context"
	"io"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client/jsonkv"
)

// Format is the newest version of export files. Import reads it and all earlier ones.
// Format 2 adds databases, and a file that has only one says 1.
const Format = 2

// An export file is JSON Lines: a header, a jsonkv.Entry for each key, a trailer.
type (
	header struct {
		Format  int    `json:"pushgrid_export"`
		Grid    string `json:"grid"`
		Started string `json:"started"`
	}
	trailer struct {
		End     bool  `json:"end_of_export"`
		Entries int64 `json:"entries"`
	}
)

// exportPage is large so that many segments are read at once.
const exportPage = 50_000

// Totals counts entries, and the bytes of their keys and values.
type Totals struct {
	Entries int64 `json:"entries"`
	Bytes   int64 `json:"bytes"`
}

func (t *Totals) add(key, value []byte) {
	t.Entries++
	t.Bytes += int64(len(key) + len(value))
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
func (x Export) Run(ctx context.Context, w io.Writer) (totals Totals, err error) {
	buffered := bufio.NewWriterSize(w, 256<<10)
	lines := jsontext.NewEncoder(buffered)
	format := 1
	if slices.ContainsFunc(x.Databases, func(db kv.Space) bool { return db != kv.MainSpace }) {
		format = Format
	}
	err = json.MarshalEncode(lines, header{format, x.Name, time.Now().UTC().Format(time.RFC3339)})
	if len(x.Databases) == 0 && err == nil {
		err = x.write(ctx, lines, x.Grid, 0, &totals)
	}
	for i := 0; i < len(x.Databases) && err == nil; i++ {
		err = x.write(ctx, lines, kv.In(x.Grid, x.Databases[i]), int(x.Databases[i]), &totals)
	}
	if err == nil {
		err = json.MarshalEncode(lines, trailer{true, totals.Entries})
	}
	if err != nil {
		return totals, err
	}
	return totals, buffered.Flush()
}

func (x Export) write(ctx context.Context, lines *jsontext.Encoder, keys kv.Executor, db int, totals *Totals) error {
	for e, err := range kv.ScanAll(ctx, keys, kv.ScanOptions{Pattern: x.Pattern, Values: true, Count: exportPage}) {
		if err == nil {
			err = json.MarshalEncode(lines, jsonkv.Entry{Key: e.Key, DB: db, Value: jsonkv.Present(e.Value), Deadline: e.Deadline})
		}
		if err != nil {
			return err
		}
		if totals.add(e.Key, e.Value); totals.Entries%256 == 0 {
			x.Progress(*totals)
		}
	}
	return nil
}
