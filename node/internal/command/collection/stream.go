package collection

import (
	"encoding/binary"
	"iter"
	"math"

	"github.com/pushgrid/pushgrid/bus/wire"
)

// Stream has messages in the order of their ids. An item is an id, and then the names and
// values of its fields, each after its length. A stream outlasts its messages.
type Stream Collection

// ID names a message.
type ID struct{ Millis, Seq uint64 }

// StreamMarks are what a stream remembers of messages that may have gone.
type StreamMarks struct {
	// Last is the highest id that was ever added, and MaxDeleted the highest deleted by name.
	Last, MaxDeleted ID
	// Added counts all that ever were.
	Added uint64
}

const idSize = 2 * numberSize

func idAndFields(item []byte) (id ID, fields [][]byte) {
	id = ID{binary.BigEndian.Uint64(item), binary.BigEndian.Uint64(item[numberSize:])}
	for r := wire.NewReader(item[idSize:]); r.More(); {
		fields = append(fields, r.Bytes())
	}
	return id, fields
}

// Len returns the number of messages.
func (s *Stream) Len() int { return s.items.Len() }

// Marks returns the stream's.
func (s *Stream) Marks() StreamMarks { return s.header.marks }

// SetMarks changes them, and so makes the stream if it is absent.
func (s *Stream) SetMarks(marks StreamMarks) {
	(*nodes)(s).change()
	s.header.marks = marks
}

// Append adds a message, whose id is above Last.
func (s *Stream) Append(id ID, fields [][]byte) {
	s.item = appendNumbers(s.item[:0], id.Millis, id.Seq)
	for _, field := range fields {
		s.item = wire.AppendBytes(s.item, field)
	}
	s.items.Sorted().Add(s.item)
	s.header.marks.Last, s.header.marks.Added = id, s.header.marks.Added+1
}

// CountBelow returns how many messages have a lower id, or with orEqual, none higher.
func (s *Stream) CountBelow(id ID, orEqual bool) int {
	switch {
	case !orEqual:
	case id.Seq < math.MaxUint64:
		id.Seq++
	case id.Millis < math.MaxUint64:
		id = ID{Millis: id.Millis + 1}
	default:
		return s.Len()
	}
	s.item = appendNumbers(s.item[:0], id.Millis, id.Seq)
	return s.items.Sorted().Rank(s.item)
}

// Range yields the messages of a range of ranks.
func (s *Stream) Range(from, to int) iter.Seq2[ID, [][]byte] {
	return inParts((*Collection)(s), s.items.Range(from, to), idAndFields)
}

// Backward is Range from its last message to its first.
func (s *Stream) Backward(from, to int) iter.Seq2[ID, [][]byte] {
	return inParts((*Collection)(s), s.items.Backward(from, to), idAndFields)
}

// Delete removes the messages of a range of ranks.
func (s *Stream) Delete(from, to int) { s.items.DeleteRange(from, to) }
