package backup

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/client/jsonkv"
)

// memberForms shows how each type's members look in a file.
var memberForms = [kv.Types]string{
	kv.List:      `["first","second"]`,
	kv.Set:       `["one","another"]`,
	kv.Hash:      `[["field","value"]]`,
	kv.SortedSet: `[["member","1.5"]]`,
	kv.Stream:    `[["1798880000000-0","field","value"]]`,
}

// isBare reports whether a type's members are single words, which need no brackets.
func isBare(t kv.Type) bool { return t == kv.List || t == kv.Set }

func encodeMembers(t kv.Type, members []Member) (jsontext.Value, error) {
	if isBare(t) {
		return json.Marshal(slices.Concat(members...))
	}
	return json.Marshal(members)
}

// decodeMembers checks all that a grid would, so that a bad file changes nothing.
func decodeMembers(t kv.Type, text jsontext.Value) (members []Member, err error) {
	switch {
	case isBare(t):
		var all Member
		err = json.Unmarshal(text, &all, lineOptions)
		members = slices.Collect(slices.Chunk(all, 1))
	case t == kv.SortedSet:
		members, err = decodeScored(text)
	default:
		err = json.Unmarshal(text, &members, lineOptions)
	}
	misshapen := func(m Member) bool {
		return slices.ContainsFunc(m, func(word jsonkv.Bytes) bool { return word == nil }) ||
			t == kv.Hash && len(m) != 2 || t == kv.Stream && (len(m) < 3 || len(m)%2 == 0)
	}
	form := fmt.Errorf(`the "members" of a %v must be as in %s`, t, memberForms[t])
	switch mistyped, _ := errors.AsType[*json.SemanticError](err); {
	case mistyped != nil && mistyped.Err != nil:
		return nil, fmt.Errorf("%w: %w", form, mistyped.Err)
	case mistyped == nil && err != nil:
		return nil, err
	case mistyped != nil || text.Kind() != jsontext.KindBeginArray || slices.ContainsFunc(members, misshapen):
		return nil, form
	}
	return members, nil
}

// decodeScored takes a score as a number too. Export writes a string, since JSON has no infinity.
func decodeScored(text jsontext.Value) ([]Member, error) {
	var pairs [][2]jsontext.Value
	if err := json.Unmarshal(text, &pairs, lineOptions); err != nil {
		return nil, err
	}
	members := make([]Member, len(pairs))
	for i, pair := range pairs {
		spelt := strings.Trim(string(pair[1]), `"`)
		score, err := strconv.ParseFloat(spelt, 64)
		if err != nil || math.IsNaN(score) || strings.Contains(spelt, "_") {
			return nil, fmt.Errorf("the score %.40q is not a number", spelt)
		}
		members[i] = Member{nil, reply.AppendDouble(nil, score)}
		if err := members[i][0].UnmarshalJSON(pair[0]); err != nil {
			return nil, err
		}
	}
	return members, nil
}

// collection fills in what the line of one has.
func (l *line) collection(e *Entry) (err error) {
	e.More, e.Abandoned = l.More, l.Abandoned
	switch {
	case e.Key == nil || e.Value != nil || (l.Members == nil) != l.Abandoned:
		return fmt.Errorf(`a %v needs a "key" and "members", and has no "value"`, e.Type)
	case l.Part < 0 || l.Part == 0 && l.More || l.Abandoned && (l.More || l.Part < 2):
		return errors.New(`the parts of a collection are numbered from 1 in "part", and all but the last have "more"`)
	case l.More && (l.Deadline != nil || l.Stream != nil):
		return errors.New(`only the last part of a collection has "deadline" or "stream"`)
	case l.Stream != nil && e.Type != kv.Stream:
		return fmt.Errorf(`a %v has no "stream"`, e.Type)
	case l.Abandoned:
		return nil
	case l.Stream != nil:
		e.Stream = *l.Stream
	}
	if e.Members, err = decodeMembers(e.Type, l.Members); err == nil && len(e.Members) == 0 && l.Part < 2 && (l.More || e.Type != kv.Stream) {
		return fmt.Errorf("a %v cannot be empty", e.Type)
	}
	return err
}

// sequence checks that the parts of each collection follow one another.
type sequence struct {
	// open is the last part read, while another is due, and next is that one's number.
	open Entry
	next int
	// top is the highest id of a stream so far.
	top streamID
}

func (s *sequence) expects(e *Entry, number int) bool {
	return s.next == number && s.open.DB == e.DB && s.open.Type == e.Type && slices.Equal(s.open.Key, e.Key)
}

// take notes an entry that starts a key, or that is expected.
func (s *sequence) take(e *Entry, number int) error {
	if s.next == 0 {
		s.top = streamID{}
	}
	if s.next = 0; e.More {
		s.open, s.next = *e, number+1
	}
	for i := 0; e.Type == kv.Stream && i < len(e.Members); i++ {
		var id streamID
		if err := id.UnmarshalText(e.Members[i][0]); err != nil {
			return err
		}
		if id.compare(s.top) <= 0 {
			return fmt.Errorf("a stream's ids must rise, but %s follows %s", id.text(), s.top.text())
		}
		s.top = id
	}
	return nil
}
