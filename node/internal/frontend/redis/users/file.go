package users

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// file is JSON because no part of that is valid by itself: a file that is caught half
// written cannot pass for one with fewer limits.
type file struct {
	Users map[string]entry `json:"users"`
}

type entry struct {
	Passwords []string `json:"passwords"`
	ReadOnly  bool     `json:"read_only"`
	// Databases is nil for all of them.
	Databases []int `json:"databases"`
	Flush     bool  `json:"flush"`
}

const example = `{"users": {"app": {"passwords": ["..."], "read_only": false, "databases": [0, 1], "flush": false}}}`

// noNulls keeps a limit that a template has left unfilled from meaning "no limit".
var noNulls = json.WithUnmarshalers(json.JoinUnmarshalers(
	json.UnmarshalFromFunc(refuseNull[bool]), json.UnmarshalFromFunc(refuseNull[int]), json.UnmarshalFromFunc(refuseNull[[]int])))

func refuseNull[T any](d *jsontext.Decoder, _ *T) error {
	if d.PeekKind() == 'n' {
		return errors.New("null")
	}
	return errors.ErrUnsupported // which leaves it to the library
}

// Parse reads a users file. Its errors quote nothing but the names of users.
func Parse(contents []byte) (Set, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), contents)
	if err != nil {
		return nil, err
	}
	var f file
	if err := json.Unmarshal(text, &f, json.RejectUnknownMembers(true), noNulls); err != nil {
		return nil, locate(err, text)
	}
	if len(f.Users) == 0 {
		return nil, errors.New("it has no users; write " + example)
	}
	users := Set{}
	for _, name := range slices.Sorted(maps.Keys(f.Users)) {
		if users[name], err = f.Users[name].user(name); err != nil {
			return nil, fmt.Errorf("user %q: %w", name, err)
		}
	}
	return users, nil
}

// locate says where and what is wrong without the library's words, which may quote a password.
func locate(err error, text []byte) error {
	at, what := int64(len(text)), "it is not JSON, which has no comments and no trailing commas"
	if bad, ok := errors.AsType[*json.SemanticError](err); ok {
		at, what = bad.ByteOffset, "a value is of the wrong type"
	} else if bad, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		at = bad.ByteOffset
	}
	switch {
	case errors.Is(err, json.ErrUnknownName):
		what = "a field's name is unknown"
	case errors.Is(err, jsontext.ErrDuplicateName):
		what = "a name is repeated"
	case errors.Is(err, io.ErrUnexpectedEOF):
		what = "it ends too soon"
	}
	before := text[:min(at, int64(len(text)))]
	line, column := 1+bytes.Count(before, []byte("\n")), len(before)-bytes.LastIndexByte(before, '\n')
	return fmt.Errorf("line %d, column %d: %s; write %s", line, column, what, example)
}

func (e entry) user(name string) (*User, error) {
	switch {
	case name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' }):
		return nil, errors.New("a name must not be empty, or have spaces or control characters")
	case len(e.Passwords) == 0 || slices.Contains(e.Passwords, ""):
		return nil, errors.New(`"passwords" needs at least one, and no empty one`)
	case e.ReadOnly && e.Flush:
		return nil, errors.New(`"read_only" and "flush" contradict each other`)
	case e.Databases != nil && len(e.Databases) == 0:
		return nil, errors.New(`"databases" is empty; leave it out to allow all`)
	}
	u := &User{Name: name}
	if u.ReadOnly, u.NoFlush = e.ReadOnly, !e.Flush; e.Databases != nil {
		u.Barred = math.MaxUint16
	}
	for _, db := range e.Databases {
		if _, err := kv.Database(db); err != nil {
			return nil, fmt.Errorf(`"databases" are from 0 to %d`, kv.Databases-1)
		}
		u.Barred &^= 1 << db
	}
	for _, password := range e.Passwords {
		u.addPassword(password)
	}
	return u, nil
}
