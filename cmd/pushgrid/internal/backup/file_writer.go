package backup

import (
	"bufio"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client/jsonkv"
)

// Format is the newest version of export files. Import reads it and all earlier ones.
// Format 2 adds databases and collections, and a file says 1 until it needs them.
const Format = 2

// An export file is JSON Lines: a header, a jsonkv.Entry for each string and parts for
// each collection, a trailer.
type (
	header struct {
		Format  int    `json:"pushgrid_export"`
		Grid    string `json:"grid,omitzero"`
		Started string `json:"started,omitzero"`
		// Continued marks a header that only raises the format of the export that it is in.
		Continued bool `json:"continued,omitzero"`
	}
	// part is what the line of a collection has beyond a string's.
	part struct {
		Type string `json:"type"`
		// Part counts from 1, and is 0 if the collection has only one.
		Part      int            `json:"part,omitzero"`
		More      bool           `json:"more,omitzero"`
		Abandoned bool           `json:"abandoned,omitzero"`
		Stream    *StreamState   `json:"stream,omitzero"`
		Members   jsontext.Value `json:"members,omitzero"`
	}
	trailer struct {
		End     bool  `json:"end_of_export"`
		Entries int64 `json:"entries"`
	}
)

// fileWriter writes an export file.
type fileWriter struct {
	tally
	buffered *bufio.Writer
	lines    *jsontext.Encoder
	format   int
	// parts counts those of an unfinished collection.
	parts int
}

func newFileWriter(w io.Writer) *fileWriter {
	buffered := bufio.NewWriterSize(w, 256<<10)
	return &fileWriter{buffered: buffered, lines: jsontext.NewEncoder(buffered), format: 1}
}

func (w *fileWriter) begin(grid string, databases bool) error {
	if databases {
		w.format = Format
	}
	return json.MarshalEncode(w.lines, header{Format: w.format, Grid: grid, Started: time.Now().UTC().Format(time.RFC3339)})
}

func (w *fileWriter) add(e Entry) error {
	if w.tally.add(&e); e.Type == kv.String {
		e.Value = jsonkv.Present(e.Value)
		return json.MarshalEncode(w.lines, e.Entry)
	}
	if w.format < Format {
		w.format = Format
		if err := json.MarshalEncode(w.lines, header{Format: Format, Continued: true}); err != nil {
			return err
		}
	}
	for e := range e.parts() {
		if err := w.addPart(e); err != nil {
			return err
		}
	}
	return nil
}

func (w *fileWriter) addPart(e Entry) (err error) {
	p := part{Type: e.Type.String(), More: e.More, Abandoned: e.Abandoned}
	if e.More || w.parts > 0 {
		p.Part = w.parts + 1
	}
	if w.parts = 0; e.More {
		w.parts = p.Part
	} else if e.Type == kv.Stream && !e.Abandoned {
		p.Stream = &e.Stream
	}
	if !e.Abandoned {
		if p.Members, err = encodeMembers(e.Type, e.Members); err != nil {
			return err
		}
	}
	return json.MarshalEncode(w.lines, struct {
		jsonkv.Entry
		part
	}{e.Entry, p})
}

func (w *fileWriter) end() error {
	if err := json.MarshalEncode(w.lines, trailer{true, w.Entries}); err != nil {
		return err
	}
	return w.buffered.Flush()
}
