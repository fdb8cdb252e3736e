// Package backup writes and reads export files, and copies entries into a grid
// from such a file, a Redis server or a NATS KV bucket. All of it streams.
package backup

import (
	"bufio"
	"context"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client/jsonkv"
)

// Format is the version of the files that Export writes. Import reads this one
// and all earlier ones.
const Format = 1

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

// Export writes the entries whose keys match pattern, and calls progress now and
// then. After an error, what it has written has no trailer.
func Export(ctx context.Context, w io.Writer, grid kv.Executor, name string, pattern []byte, progress func(Totals)) (Totals, error) {
	buffered := bufio.NewWriterSize(w, 256<<10)
	lines := jsontext.NewEncoder(buffered)

	var totals Totals
	if err := json.MarshalEncode(lines, header{Format, name, time.Now().UTC().Format(time.RFC3339)}); err != nil {
		return totals, err
	}
	for e, err := range kv.ScanAll(ctx, grid, kv.ScanOptions{Pattern: pattern, Values: true, Count: exportPage}) {
		if err == nil {
			err = json.MarshalEncode(lines, jsonkv.Entry{Key: e.Key, Value: jsonkv.Present(e.Value), Deadline: e.Deadline})
		}
		if err != nil {
			return totals, err
		}
		if totals.add(e.Key, e.Value); totals.Entries%256 == 0 {
			progress(totals)
		}
	}
	if err := json.MarshalEncode(lines, trailer{true, totals.Entries}); err != nil {
		return totals, err
	}
	return totals, buffered.Flush()
}
