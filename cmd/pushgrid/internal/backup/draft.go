package backup

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/ring"
)

// draftLife is how long a draft outlives an import that is killed.
const draftLife = 10 * time.Minute

// draft is a collection that is too large for one call. It is built under a key of its own and
// then renamed, so that nobody sees a part of it, and a failure leaves the old value.
type draft struct {
	filler
	space  kv.Space
	target []byte
	bytes  int
}

// newDraft picks a key in the slot of e's, within which a rename moves no members.
func newDraft(e *Entry) *draft {
	var tag []byte
	for n, slot := int64(0), ring.Slot(e.Key); n == 0 || ring.Slot(tag) != slot; n++ {
		tag = strconv.AppendInt(tag[:0], n, 36)
	}
	key := fmt.Appendf(nil, "pushgrid-import:{%s}:%s", tag, rand.Text())
	return &draft{filler: filler{key: key}, space: kv.Space(e.DB), target: e.Key}
}

// appendPart appends the operations for the next part. For the last, verdict is the index
// of the one that is applied if the condition holds.
func (d *draft) appendPart(ops []kv.Op, e *Entry, condition kv.Condition) (_ []kv.Op, verdict int) {
	remove := kv.Op{Kind: kv.Delete, Key: d.key}
	if e.Abandoned {
		return append(ops, remove), 0
	}
	if d.members > 0 { // If it has gone, the later parts must not pass for the whole.
		ops = append(ops, kv.Op{Kind: kv.Check, If: kv.IfPresent, Key: d.key})
	}
	ops, d.bytes = d.fill(ops, e), d.bytes+e.size()
	if e.More {
		return append(ops, kv.Op{Kind: kv.Expire, Key: d.key, Expiry: kv.Expiry{Mode: kv.After, Millis: draftLife.Milliseconds()}}), 0
	}
	ops = append(ops, kv.Op{Kind: kv.Expire, Key: d.key, Expiry: expiryOf(e)}, kv.Op{Kind: kv.Rename, If: condition, Key: d.key, Value: d.target})
	return append(ops, remove), len(ops) - 1
}

// appendWhole appends the operations that replace a key by a collection of one part. The
// first is applied if the condition holds.
func appendWhole(ops []kv.Op, e *Entry, condition kv.Condition) []kv.Op {
	first, f := len(ops), filler{key: e.Key}
	ops = f.fill(append(ops, kv.Op{Kind: kv.Delete, Key: e.Key}), e)
	if e.Deadline != 0 {
		ops = append(ops, kv.Op{Kind: kv.Expire, Key: e.Key, Expiry: expiryOf(e)})
	}
	if condition != 0 {
		ops[first] = kv.Op{Kind: kv.Check, If: condition, Key: e.Key, Number: int64(len(ops) - first - 1)}
	}
	return ops
}

// filler makes the commands that fill one key.
type filler struct {
	key     []byte
	members uint64
	// top is the id of a stream's last message.
	top streamID
}

var adds = [kv.Types]string{kv.List: "rpush", kv.Set: "sadd", kv.Hash: "hset", kv.SortedSet: "zadd", kv.Stream: "xadd"}

func (f *filler) fill(ops []kv.Op, e *Entry) []kv.Op {
	f.members += uint64(len(e.Members))
	if e.Type == kv.Stream {
		return f.fillStream(ops, e)
	}
	if len(e.Members) == 0 {
		return ops
	}
	args := append(make([][]byte, 0, 2+len(e.Members)*len(e.Members[0])), []byte(adds[e.Type]), f.key)
	for _, m := range e.Members {
		if e.Type == kv.SortedSet {
			args = append(args, m[1], m[0])
		} else {
			args = m.appendTo(args)
		}
	}
	return append(ops, f.command(args))
}

func (m Member) appendTo(args [][]byte) [][]byte {
	for _, word := range m {
		args = append(args, word)
	}
	return args
}

func (f *filler) command(words [][]byte) kv.Op { return wire.CommandOp(words, f.key, true, false) }

func (f *filler) fillStream(ops []kv.Op, e *Entry) []kv.Op {
	for _, m := range e.Members {
		ops = append(ops, f.command(m.appendTo(words(adds[kv.Stream], f.key))))
	}
	if len(e.Members) > 0 {
		_ = f.top.UnmarshalText(e.Members[len(e.Members)-1][0]) // Its source has read it.
	}
	if e.More {
		return ops
	}
	if f.members == 0 { // No command makes an empty stream but by trimming a message.
		ops = append(ops, f.command(words(adds[kv.Stream], f.key, []byte("maxlen"), digits(0), []byte("0-1"), nil, nil)))
	}
	// A live stream's state is of another moment than its messages, and an old server's has gaps.
	s := e.Stream
	last := slices.MaxFunc([]streamID{s.LastID, s.MaxDeletedID, f.top}, streamID.compare)
	return append(ops, f.command(words("xsetid", f.key, last.text(),
		[]byte("entriesadded"), strconv.AppendUint(nil, max(s.Added, f.members), 10), []byte("maxdeletedid"), s.MaxDeletedID.text())))
}
