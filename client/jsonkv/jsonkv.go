// Package jsonkv is the JSON form of keys and values, which may be any bytes. The
// NATS API, key-change events, the command line and export files all use it.
package jsonkv

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"
)

// Entry is a key with what the grid keeps about it.
type Entry struct {
	Key Bytes `json:"key"`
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

type binary struct {
	Base64 []byte `json:"base64"`
}

// MarshalJSON implements json.Marshaler.
func (b Bytes) MarshalJSON() ([]byte, error) {
	// A NUL is valid UTF-8, but a sign of binary data, and takes six bytes to escape.
	if !utf8.Valid(b) || bytes.IndexByte(b, 0) >= 0 {
		return json.Marshal(binary{b})
	}
	var text bytes.Buffer
	text.Grow(len(b) + len(`""`) + 1)
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(string(b))
	return text.Bytes(), err
}

var (
	errForm    = errors.New(`a key or value must be a string or {"base64": "..."}`)
	errNotText = errors.New(`a string is not valid Unicode: write it in UTF-8, or as {"base64": "..."}`)
)

// UnmarshalJSON implements json.Unmarshaler.
func (b *Bytes) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case 'n':
		return nil
	case '"':
		return b.unquote(data)
	case '{':
		var encoded binary
		if err := json.Unmarshal(data, &encoded); err != nil {
			return fmt.Errorf("%w, and this is not valid base64", errForm)
		}
		if *b = encoded.Base64; *b != nil {
			return nil
		}
	}
	return errForm
}

// unquote refuses broken text, which encoding/json would mend with U+FFFD and so
// turn into another key.
func (b *Bytes) unquote(quoted []byte) error {
	if !utf8.Valid(quoted) {
		return errNotText
	}
	if bytes.IndexByte(quoted, '\\') < 0 {
		*b = bytes.Clone(quoted[1 : len(quoted)-1])
		return nil
	}
	var text string
	if err := json.Unmarshal(quoted, &text); err != nil {
		return err
	}
	*b = Bytes(text)
	replacement := []byte(string(utf8.RuneError))
	if found := bytes.Count(*b, replacement); found > 0 &&
		found > bytes.Count(quoted, replacement)+bytes.Count(bytes.ToLower(quoted), []byte(`\ufffd`)) {
		return errNotText // half of a surrogate pair
	}
	return nil
}
