package backup

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client/jsonkv"
)

const (
	// maxLine holds the largest entry with each of its bytes written as \u00XX.
	maxLine = 6*(kv.MaxKeySize+kv.MaxValueSize) + 1024
	// earliestDeadline is 1973 in milliseconds, and the year 5138 in seconds.
	earliestDeadline = 100_000_000_000
)

var (
	// ErrBadFile is matched by each error that is the fault of a file's contents.
	ErrBadFile = errors.New("cannot read the file")
	// ErrIncomplete also matches if the file is an export with lines missing.
	ErrIncomplete = errors.New("the export is incomplete")

	errCutShort = errors.New("the JSON stops short: each entry must be whole and on one line")
)

// File is a Source that reads exports, or lines of entries with no header and no
// trailer. It takes UTF-8 and, after a byte-order mark, UTF-16.
type File struct {
	Reader io.Reader
	// Partial accepts an export that has been cut short or has had lines edited out.
	Partial bool
	// Gzip says that the file is compressed.
	Gzip bool
}

// line has the fields of a header, an entry and a trailer.
type line struct {
	header
	trailer
	part
	Key      jsonkv.Bytes   `json:"key"`
	DB       int            `json:"db"`
	Value    jsonkv.Bytes   `json:"value"`
	Deadline jsontext.Value `json:"deadline"`
	// Version is allowed so that a scan's output can be read. Versions are not kept.
	Version jsontext.Value `json:"version"`
}

// Read implements Source.
func (f File) Read(ctx context.Context, to Sink) error {
	contents := io.Reader(bufio.NewReaderSize(f.Reader, chunkSize)) // The readers above ask for 4 KiB at a time.
	if f.Gzip {
		var err error
		if contents, err = gunzip(contents, f.Partial); err != nil {
			return err
		}
	}
	lines := bufio.NewScanner(transform.NewReader(contents, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, 0, chunkSize), maxLine)
	lines.Split(splitLines(ctx))
	frame, number := framing{partial: f.Partial, to: to}, 0
	bad := func(err error) error { return fmt.Errorf("%w: line %d: %w", ErrBadFile, number, err) }

	var usual stringLines
	for lines.Scan() {
		number++
		text := bytes.TrimSpace(lines.Bytes())
		if len(text) == 0 {
			continue
		}
		l, entry, err := usual.parseAny(text)
		if errors.Is(err, errCutShort) && frame.open && !lines.Scan() || err != nil && lines.Err() != nil {
			break // the missing trailer, or the failure to read, is the better explanation
		}
		if err != nil {
			return bad(err)
		}
		if err := frame.take(ctx, l, &entry, bad); err != nil {
			return err
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		number++
		return bad(errors.New("it is longer than any entry"))
	case err != nil:
		return err
	case !frame.any:
		return fmt.Errorf("%w: it is empty, and even the export of an empty grid is not", ErrBadFile)
	case frame.open && !f.Partial:
		return bad(fmt.Errorf("%w: it ends here, without its trailer", ErrIncomplete))
	}
	return frame.breakOff(ctx, bad)
}

// splitLines is like bufio.ScanLines, which would search a long line again from its
// start after each read. It also heeds ctx within a line.
func splitLines(ctx context.Context) bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (advance int, line []byte, err error) {
		if ctx.Err() != nil {
			return 0, nil, context.Cause(ctx)
		}
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	}
}

// lineOptions leaves broken text to jsonkv.Bytes, which says what to do about it.
var lineOptions = json.JoinOptions(json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true), jsontext.AllowInvalidUTF8(true))

func parseLine(text []byte) (l line, err error) {
	if text[0] != '{' {
		return l, notJSON(text)
	}
	err = json.Unmarshal(text, &l, lineOptions)
	mistyped, _ := errors.AsType[*json.SemanticError](err)
	garbled, _ := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case l.Format > Format: // comes first, since a newer header may have new fields
		return l, fmt.Errorf("the export has format %d, and this version of pushgrid reads up to %d", l.Format, Format)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return l, errCutShort
	case errors.Is(err, json.ErrUnknownName):
		return l, fmt.Errorf("an entry has no field %.40q", mistyped.JSONPointer.LastToken())
	case mistyped != nil && mistyped.Err == nil:
		return l, fmt.Errorf("%q cannot be a JSON %v", mistyped.JSONPointer.LastToken(), mistyped.JSONKind)
	case errors.Is(err, strconv.ErrSyntax):
		return l, fmt.Errorf("%q must be a whole number, in digits only", mistyped.JSONPointer.LastToken())
	case mistyped != nil:
		return l, fmt.Errorf("%q: %w", mistyped.JSONPointer.LastToken(), mistyped.Err)
	case errors.Is(err, jsontext.ErrDuplicateName):
		return l, fmt.Errorf("%.40q is given twice", garbled.JSONPointer.LastToken())
	case garbled != nil && jsontext.Value(text[:garbled.ByteOffset]).IsValid():
		return l, fmt.Errorf("%.30q follows the JSON object: put each on a line of its own", text[garbled.ByteOffset:])
	case garbled != nil:
		return l, fmt.Errorf("at byte %d: %w", garbled.ByteOffset+1, garbled.Err)
	case err != nil:
		return l, err
	case l.frames() && (l.Key != nil || l.Value != nil || l.Members != nil):
		return l, errors.New("a header or trailer cannot also be an entry")
	}
	return l, nil
}

// frames reports whether l is a header or a trailer.
func (l *line) frames() bool { return l.Format != 0 || l.End }

func (l *line) entry() (Entry, error) {
	e, known := Entry{Entry: jsonkv.Entry{Key: l.Key, DB: l.DB, Value: l.Value}}, true
	if l.Type != "" {
		e.Type, known = typeNamed(l.Type)
	}
	if e.Type != kv.String {
		if err := l.collection(&e); err != nil {
			return e, err
		}
	}
	switch {
	case !known:
		return e, fmt.Errorf(`"type" is string, hash, set, zset, list or stream, not %.40q`, l.Type)
	case e.Type == kv.String && (l.Members != nil || l.Part != 0 || l.More || l.Abandoned || l.Stream != nil):
		return e, errors.New(`a collection needs a "type": hash, set, zset, list or stream`)
	case e.Type == kv.String && (e.Key == nil || e.Value == nil):
		return e, errors.New(`an entry needs a "key" and a "value"`)
	case e.DB < 0 || e.DB >= kv.Databases:
		return e, fmt.Errorf(`"db" is from 0 to %d, not %d`, kv.Databases-1, e.DB)
	case len(e.Key) > kv.MaxKeySize:
		return e, kv.ErrKeyTooLarge
	case len(e.Value) > kv.MaxValueSize:
		return e, kv.ErrValueTooLarge
	case l.Deadline == nil || l.Deadline.Kind() == jsontext.KindNull:
		return e, nil
	}
	var err error
	whole := strings.TrimSuffix(strings.Trim(string(l.Deadline), `"`), ".0") // as tools write it that have only strings or floats
	if e.Deadline, err = strconv.ParseInt(whole, 10, 64); err != nil || e.Deadline != 0 && e.Deadline < earliestDeadline {
		return e, fmt.Errorf("the deadline %.30s is not a Unix time in whole milliseconds", l.Deadline)
	}
	return e, nil
}
