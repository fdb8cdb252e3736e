package backup

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/client/jsonkv"
)

const (
	// firstPiece is how many members to ask for before their size is known. Later pieces
	// are to have pieceWeight.
	firstPiece  = 512
	pieceWeight = 512 << 10
	// anchorLength is how many elements in a row mark a place in a list.
	anchorLength = 32
)

var errOddReply = errors.New("the server's reply is not of the form that its command has")

// reading is the way through one collection. It does no I/O: it puts questions, and makes a
// piece of their answers. The pieces have every member that was there throughout, and
// none that was never there.
type reading struct {
	key []byte
	typ kv.Type
	// count is how many members to ask for next.
	count   int
	attempt int
	// cursor is where a scan or a stream goes on. It is nil at the start.
	cursor []byte

	// Pushes and pops move a list's elements to other indexes, so the place is found again by
	// anchor, the last ones read. They ended before index next, and the list had that length.
	anchor []Member
	next   int
	length int64
}

var scans = [kv.Types]string{kv.Set: "sscan", kv.Hash: "hscan", kv.SortedSet: "zscan"}

func words(command string, args ...[]byte) [][]byte {
	return append([][]byte{[]byte(command)}, args...)
}

func digits(n int) []byte { return strconv.AppendInt(nil, int64(n), 10) }

func (r *reading) questions() []question {
	on := func(command string, args ...[]byte) question {
		return question{key: r.key, words: words(command, args...)}
	}
	cursor := r.cursor
	if cursor == nil {
		cursor = []byte("0")
	}
	switch r.typ {
	case kv.List:
		from, to := r.window()
		return []question{on("lrange", r.key, digits(from), digits(to-1)), on("llen", r.key)}
	case kv.Stream:
		return []question{on("xrange", r.key, cursor, []byte("+"), []byte("count"), digits(r.count)), on("xinfo", []byte("stream"), r.key)}
	}
	return []question{on(scans[r.typ], r.key, cursor, []byte("count"), digits(r.count))}
}

// take returns the next piece. After an error the reading is where it was.
func (r *reading) take(answers []answer) (Entry, error) {
	piece := Entry{Entry: jsonkv.Entry{Key: r.key}, Type: r.typ}
	for _, a := range answers {
		if a.err != nil {
			return piece, a.err
		}
	}
	var err error
	switch r.typ {
	case kv.List:
		err = r.takeList(&piece, answers[0].Items, answers[1].Int)
	case kv.Stream:
		err = r.takeStream(&piece, answers[0].Items, answers[1].Items)
	default:
		err = r.takeScan(&piece, answers[0].Items)
	}
	if !piece.More {
		piece.Deadline = answers[0].deadline
	} else if len(piece.Members) > 0 {
		r.count = max(1, pieceWeight<<(2*r.attempt)/(piece.size()/len(piece.Members)+itemWeight))
	}
	return piece, err
}

// shorten asks for fewer members, unless it is at one.
func (r *reading) shorten() bool {
	before := r.count
	r.count = max(1, r.count/8)
	return r.count < before
}

// startAgain goes back to the start, with pieces that are four times as long. Those allow for
// more change in between, and a list that fits in one is read at one moment.
func (r *reading) startAgain() bool {
	*r = reading{key: r.key, typ: r.typ, count: 4 * r.count, attempt: r.attempt + 1}
	return r.attempt < attempts
}

// membersOf makes a member of every width items.
func membersOf(items []reply.Value, width int) []Member {
	all := make(Member, len(items))
	for i := range items {
		all[i] = items[i].Bytes
	}
	return slices.AppendSeq(make([]Member, 0, len(all)/width), slices.Chunk(all, width))
}

func (r *reading) takeScan(piece *Entry, page []reply.Value) error {
	width := 2
	if r.typ == kv.Set {
		width = 1
	}
	if len(page) != 2 || len(page[1].Items)%width != 0 {
		return errOddReply
	}
	r.cursor = page[0].Bytes
	piece.Members, piece.More = membersOf(page[1].Items, width), string(r.cursor) != "0"
	return nil
}

// window returns the indexes to read: the next piece, and enough before it to have the anchor
// even after pops at the head.
func (r *reading) window() (from, to int) {
	return max(0, r.next-min(len(r.anchor), r.count)-r.count/2), r.next + r.count
}

func (r *reading) takeList(piece *Entry, items []reply.Value, length int64) error {
	from, to := r.window()
	window, start := membersOf(items, 1), 0
	if len(r.anchor) > 0 {
		places := placesAfter(r.anchor[max(0, len(r.anchor)-r.count):], window)
		switch start = r.next - from; {
		case len(places) == 1:
			start = places[0]
		case length != r.length || !slices.Contains(places, start): // Among equal elements, only the length shows a move.
			return errRestless
		}
	}
	piece.Members, piece.More = window[start:], len(window) == to-from
	r.anchor, r.next, r.length = window[max(0, len(window)-anchorLength):], from+len(window), length
	return nil
}

// placesAfter returns the index that follows each occurrence of run in list.
func placesAfter(run, list []Member) (places []int) {
	same := func(a, b Member) bool { return bytes.Equal(a[0], b[0]) }
	for end := len(run); end <= len(list); end++ {
		if slices.EqualFunc(list[end-len(run):end], run, same) {
			places = append(places, end)
		}
	}
	return places
}

func (r *reading) takeStream(piece *Entry, messages, info []reply.Value) error {
	var id streamID
	for _, message := range messages {
		if len(message.Items) != 2 || id.UnmarshalText(message.Items[0].Bytes) != nil {
			return errOddReply
		}
		member := Member{message.Items[0].Bytes}
		for _, word := range message.Items[1].Items {
			member = append(member, word.Bytes)
		}
		piece.Members = append(piece.Members, member)
	}
	if len(messages) < r.count || id == (streamID{math.MaxUint64, math.MaxUint64}) {
		return piece.Stream.read(info)
	}
	// Servers before Redis 6.2 have no way to say "after".
	if id.sequence++; id.sequence == 0 {
		id.millis++
	}
	r.cursor, piece.More = id.text(), true
	return nil
}

// read takes the reply to XINFO STREAM.
func (s *StreamState) read(info []reply.Value) (err error) {
	for i := 0; i+1 < len(info) && err == nil; i += 2 {
		switch value := &info[i+1]; string(info[i].Bytes) {
		case "last-generated-id":
			err = s.LastID.UnmarshalText(value.Bytes)
		case "max-deleted-entry-id":
			err = s.MaxDeletedID.UnmarshalText(value.Bytes)
		case "entries-added":
			s.Added = uint64(value.Int)
		case "groups":
			s.groups = value.Int
		}
	}
	return err
}
