// Package jsonkv is the JSON form of keys and values, which may be any bytes. The
// NATS API, key-change events, the command line and export files all use it.
package jsonkv

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Entry is a key with what the grid keeps about it.
type Entry struct {
	Key Bytes `json:"key"`
	// DB is the key's database, where several are told apart.
	DB int `json:"db,omitzero"`
	// Value is nil where it was not asked for.
	Value Bytes `json:"value,omitzero"`
	// Version is written as a string, since many readers cannot hold 64 bits.
	Version uint64 `json:"version,string,omitzero"`
	// Deadline is the Unix time of expiry in milliseconds, or 0 for none.
	Deadline int64 `json:"deadline,omitzero"`
}

// Millis returns t as an Entry's Deadline. The zero time is no deadline.
func Millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// Bytes is a JSON string if it is UTF-8 text, and otherwise {"base64": "..."}.
// Either form is read. It is nil only if it was absent or null.
type Bytes []byte

// Present returns b as Bytes that are written even if they are empty.
func Present(b []byte) Bytes {
	if b == nil {
		return Bytes{}
	}
	return b
}

// MarshalJSON implements json.Marshaler.
func (b Bytes) MarshalJSON() ([]byte, error) {
	// A NUL is valid UTF-8, but a sign of binary data, and takes six bytes to escape.
	if utf8.Valid(b) && bytes.IndexByte(b, 0) < 0 {
		return jsontext.AppendQuote(make([]byte, 0, len(b)+len(`""`)), b)
	}
	const open, end = `{"base64":"`, `"}`
	encoded := append(make([]byte, 0, len(open+end)+base64.StdEncoding.EncodedLen(len(b))), open...)
	return append(base64.StdEncoding.AppendEncode(encoded, b), end...), nil
}

var (
	errForm    = errors.New(`a key or value must be a string or {"base64": "..."}`)
	errNotText = errors.New(`a string is not valid Unicode: write it in UTF-8, or as {"base64": "..."}`)
)

// UnmarshalJSON implements json.Unmarshaler. It refuses broken text, which mending
// with U+FFFD would turn into another key.
func (b *Bytes) UnmarshalJSON(data []byte) (err error) {
	switch data[0] {
	case 'n':
		return nil
	case '"':
		if *b, err = jsontext.AppendUnquote(make(Bytes, 0, len(data)), data); err != nil {
			return errNotText
		}
		return nil
	case '{':
		// A string, since the JSON library would refuse the line breaks that base64 tools add.
		var binary struct {
			Base64 *string `json:"base64"`
		}
		if json.Unmarshal(data, &binary) != nil || binary.Base64 == nil {
			return errForm
		}
		if *b, err = base64.StdEncoding.DecodeString(*binary.Base64); err != nil {
			return fmt.Errorf("%w, and this is not valid base64", errForm)
		}
		return nil
	}
	return errForm
}
