package backup

import (
	"bytes"
	"encoding/base64"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client/jsonkv"
)

// chunkSize is that of the allocations which the bytes of many keys and values share.
const chunkSize = 256 << 10

// stringLines reads the line of a string key exactly as export writes it. Most of a file is
// such lines, import reads it twice, and parseLine takes three times as long. Any other line,
// and any that is wrong, is left to parseLine.
type stringLines struct {
	rest  []byte
	chunk []byte
	// plain stays zero: such a line says nothing beyond its entry.
	plain line
}

// parseAny returns any line, with its entry unless it is a header or a trailer.
func (s *stringLines) parseAny(text []byte) (_ *line, e Entry, err error) {
	var usual bool
	if e.Entry, usual = s.parse(text); usual {
		return &s.plain, e, nil
	}
	l, err := parseLine(text)
	if e = (Entry{}); err == nil && !l.frames() {
		e, err = l.entry()
	}
	return &l, e, err
}

func (s *stringLines) parse(text []byte) (e jsonkv.Entry, ok bool) {
	if s.rest = text; cap(s.chunk)-len(s.chunk) < len(text) {
		s.chunk = make([]byte, 0, max(chunkSize, len(text)))
	}
	var db int64
	ok = s.skip(`{"key":`) && s.bytes(&e.Key) &&
		(!s.skip(`,"db":`) || s.number(&db) && db < kv.Databases) &&
		s.skip(`,"value":`) && s.bytes(&e.Value) &&
		(!s.skip(`,"deadline":`) || s.number(&e.Deadline) && e.Deadline >= earliestDeadline) &&
		string(s.rest) == "}"
	e.DB = int(db)
	return e, ok && len(e.Key) <= kv.MaxKeySize && len(e.Value) <= kv.MaxValueSize
}

func (s *stringLines) skip(literal string) (found bool) {
	s.rest, found = bytes.CutPrefix(s.rest, []byte(literal))
	return found
}

// number takes one that is positive.
func (s *stringLines) number(n *int64) bool {
	end := bytes.IndexAny(s.rest, ",}")
	if end < 1 || s.rest[0] < '1' {
		return false
	}
	var err error
	*n, err = strconv.ParseInt(string(s.rest[:end]), 10, 64)
	s.rest = s.rest[end:]
	return err == nil
}

func (s *stringLines) bytes(to *jsonkv.Bytes) bool {
	start, binary := len(s.chunk), s.skip(`{"base64":`)
	quoted, ok := s.quoted()
	var err error
	switch {
	case !ok:
		return false
	case binary: // The decoder would pass over a carriage return, which JSON forbids.
		ok = s.skip("}") && bytes.IndexByte(quoted, '\r') < 0
		s.chunk, err = base64.StdEncoding.AppendDecode(s.chunk, quoted[1:len(quoted)-1])
	default:
		s.chunk, err = jsontext.AppendUnquote(s.chunk, quoted)
	}
	*to = s.chunk[start:len(s.chunk):len(s.chunk)]
	return ok && err == nil
}

// quoted takes a JSON string, with its quotes.
func (s *stringLines) quoted() (quoted []byte, ok bool) {
	if len(s.rest) == 0 || s.rest[0] != '"' {
		return nil, false
	}
	for end := 1; ; {
		more := bytes.IndexByte(s.rest[end:], '"')
		if more < 0 {
			return nil, false
		}
		end += more
		backslashes := 0
		for s.rest[end-1-backslashes] == '\\' {
			backslashes++
		}
		if end++; backslashes%2 == 0 {
			quoted, s.rest = s.rest[:end], s.rest[end:]
			return quoted, true
		}
	}
}
