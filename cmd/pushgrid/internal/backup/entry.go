package backup

import (
	"cmp"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client/jsonkv"
)

const (
	// partWeight bounds a part of a collection, unless it is of one member. It is one line of
	// a file and one call, during which a node does nothing else.
	partWeight = 64 << 10
	// itemWeight is what a key or a member weighs apart from its bytes.
	itemWeight = 128
)

// Entry is a key, or a part of one that holds a collection. The parts of a key come in order
// and with nothing between them. Only the last has the deadline and the Stream.
type Entry struct {
	jsonkv.Entry
	Type    kv.Type
	Members []Member
	Stream  StreamState
	// More says that another part follows.
	More bool
	// Abandoned takes the place of a last part, and voids the earlier ones.
	Abandoned bool
}

// Member is a set's member, a list's element, a hash's field and value, a sorted set's member
// and score, or a stream's id followed by fields and values.
type Member []jsonkv.Bytes

// StreamState is what a stream knows apart from its messages. Without it, the ids of deleted
// messages would be given out again.
type StreamState struct {
	LastID       streamID `json:"last_id"`
	MaxDeletedID streamID `json:"max_deleted_id,omitzero"`
	Added        uint64   `json:"entries_added"`
	// groups counts the consumer groups, which a grid cannot hold.
	groups int64
}

func (m Member) size() (bytes int) {
	for _, word := range m {
		bytes += len(word)
	}
	return bytes
}

// size returns the bytes of the value or the members.
func (e *Entry) size() int {
	bytes := len(e.Value)
	for _, m := range e.Members {
		bytes += m.size()
	}
	return bytes
}

// weight stands for the memory that e takes, and the time to write it.
func (e *Entry) weight() int { return len(e.Key) + e.size() + (1+len(e.Members))*itemWeight }

// parts cuts e into parts of partWeight. It yields none for an empty one that more follow.
func (e Entry) parts() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		start, weight := 0, 0
		for i, m := range e.Members {
			own := m.size() + itemWeight
			if weight += own; weight > partWeight && i > start {
				if !yield(Entry{Entry: jsonkv.Entry{Key: e.Key, DB: e.DB}, Type: e.Type, Members: e.Members[start:i], More: true}) {
					return
				}
				start, weight = i, own
			}
		}
		if e.Members = e.Members[start:]; len(e.Members) > 0 || !e.More {
			yield(e)
		}
	}
}

// typeNamed returns the type that Redis calls so, if a grid can hold it.
func typeNamed(name string) (kv.Type, bool) {
	for t := range kv.Types {
		if t.String() == name {
			return t, true
		}
	}
	return 0, false
}

// streamID is the id of a stream's message.
type streamID struct{ millis, sequence uint64 }

func (id streamID) compare(other streamID) int {
	return cmp.Or(cmp.Compare(id.millis, other.millis), cmp.Compare(id.sequence, other.sequence))
}

func (id streamID) text() []byte { return fmt.Appendf(nil, "%d-%d", id.millis, id.sequence) }

// MarshalText implements encoding.TextMarshaler.
func (id streamID) MarshalText() ([]byte, error) { return id.text(), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *streamID) UnmarshalText(text []byte) error {
	first, second, _ := strings.Cut(string(text), "-")
	var errs [2]error
	id.millis, errs[0] = strconv.ParseUint(first, 10, 64)
	id.sequence, errs[1] = strconv.ParseUint(second, 10, 64)
	if errs != [2]error{} {
		return fmt.Errorf("%.50q is not a stream id such as 1798880000000-0", text)
	}
	return nil
}
