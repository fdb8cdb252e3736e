package command

import (
	"bytes"
	"math"
	"strconv"

	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command/collection"
)

// streamID names a message of a stream.
type streamID = collection.ID

var (
	zeroID = streamID{}
	maxID  = streamID{Millis: math.MaxUint64, Seq: math.MaxUint64}
)

const errInvalidID = Refusal("ERR Invalid stream ID specified as stream command argument")

// parseID reads "millis-seq", or "millis" for the id with missingSeq.
func parseID(text []byte, missingSeq uint64) (streamID, error) {
	const longest = 127
	millisText, seqText, hasSeq := bytes.Cut(text, []byte("-"))
	millis, ok := parseUint(millisText)
	seq := missingSeq
	if ok && hasSeq {
		seq, ok = parseUint(seqText)
	}
	if !ok || len(text) > longest {
		return zeroID, errInvalidID
	}
	return streamID{Millis: millis, Seq: seq}, nil
}

// An idLimit is one end of a range of ids.
type idLimit struct {
	id       streamID
	excluded bool
}

// parseIDLimit reads the end of a range that at says: an id, perhaps after "(", or "-" or "+".
func parseIDLimit(text []byte, at end) (l idLimit, err error) {
	switch string(text) {
	case "-":
		return idLimit{id: zeroID}, nil
	case "+":
		return idLimit{id: maxID}, nil
	}
	outermost, innermost, name := zeroID, maxID, "start"
	if at == back {
		outermost, innermost, name = maxID, zeroID, "end"
	}
	text, l.excluded = bytes.CutPrefix(text, []byte("("))
	if l.id, err = parseID(text, outermost.Seq); err == nil && l.excluded && l.id == innermost {
		err = Refusef("ERR invalid %s ID for the interval", name)
	}
	return l, err
}

func isBefore(a, b streamID) bool {
	return a.Millis < b.Millis || a.Millis == b.Millis && a.Seq < b.Seq
}

func idReply(id streamID) reply.Value {
	const usualSize = 24
	text := strconv.AppendUint(make([]byte, 0, usualSize), id.Millis, 10)
	return reply.Bulk(strconv.AppendUint(append(text, '-'), id.Seq, 10))
}

// A newID is what XADD is told of its message's id: all of it, the milliseconds, or nothing.
type newID struct {
	streamID
	hasMillis, hasSeq bool
}

func parseNewID(text []byte) (n newID, err error) {
	if string(text) == "*" {
		return n, nil
	}
	text, anySeq := bytes.CutSuffix(text, []byte("-*"))
	if anySeq && bytes.Contains(text, []byte("-")) {
		return n, errInvalidID
	}
	id, err := parseID(text, 0)
	return newID{id, true, !anySeq}, err
}

// after returns the id of a message that follows the one with last. now is in Unix milliseconds.
func (n newID) after(last streamID, now int64) (streamID, error) {
	id := n.streamID
	if !n.hasMillis {
		id.Millis = max(uint64(now), last.Millis)
	}
	if !n.hasSeq && id.Millis == last.Millis {
		if id.Seq = last.Seq + 1; id.Seq == 0 && !n.hasMillis {
			id.Millis++
		}
	}
	switch {
	case last == maxID:
		return id, Refusal("ERR The stream has exhausted the last possible ID, unable to add more items")
	case !isBefore(last, id):
		return id, Refusal("ERR The ID specified in XADD is equal or smaller than the target stream top item")
	}
	return id, nil
}
