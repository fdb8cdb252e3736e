package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/ring"
)

// tidyPatience is how long a failed import tries to remove its drafts.
const tidyPatience = 3 * time.Second

// gridWriter writes entries to a grid. Those of a segment share calls, which go one after
// another. So they are applied in order, and cost much less than a call each.
type gridWriter struct {
	grid         kv.Executor
	keepExisting bool

	written  Totals
	existing int64
	// building is the collection whose last part has yet to come.
	building *draft
	// drafts has those that may be in the grid.
	drafts []*draft
	// queues has the calls of each segment that are still to be sent.
	queues [][]writeCall
	// spare has calls that have ended, for their memory.
	spare []writeCall
}

// writeCall is a call, with what its results mean.
type writeCall struct {
	ops     []kv.Op
	weight  int
	keys    []writtenKey
	results []kv.Result
}

// writtenKey is a key that a call finishes.
type writtenKey struct {
	// verdict is the index of the operation that is applied if the key is written.
	verdict int
	bytes   int
}

func (w *gridWriter) write(ctx context.Context, batch []Entry) error {
	for i := range batch {
		w.enqueue(&batch[i])
	}
	for {
		var calls []kv.Call
		var meanings []writeCall
		for segment, queue := range w.queues {
			if len(queue) > 0 {
				calls, meanings = append(calls, kv.Call{Ops: queue[0].ops, Results: queue[0].results, Divisible: true}), append(meanings, queue[0])
				queue[0], w.queues[segment] = writeCall{}, queue[1:]
			}
		}
		if len(calls) == 0 {
			w.drafts = slices.DeleteFunc(w.drafts, func(d *draft) bool { return d != w.building })
			return nil
		}
		w.grid.Do(ctx, calls)
		var failure error
		for i := range calls {
			if err := w.settle(&calls[i], meanings[i].keys); failure == nil {
				failure = err
			}
			clear(calls[i].Ops)
			w.spare = append(w.spare, writeCall{ops: calls[i].Ops[:0], keys: meanings[i].keys[:0], results: calls[i].Results[:0]})
		}
		if failure != nil {
			return failure
		}
	}
}

// enqueue adds e to its segment's last call, or to a new one.
func (w *gridWriter) enqueue(e *Entry) {
	queue, weight := &w.queues[ring.SegmentOf(ring.Slot(e.Key), len(w.queues))], e.weight()
	if len(*queue) == 0 || (*queue)[len(*queue)-1].weight+weight > partWeight {
		var empty writeCall
		if last := len(w.spare) - 1; last >= 0 {
			empty, w.spare = w.spare[last], w.spare[:last]
		}
		*queue = append(*queue, empty)
	}
	call := &(*queue)[len(*queue)-1]
	call.weight += weight
	start := len(call.ops)
	key := writtenKey{start, len(e.Key) + e.size()}
	switch {
	case e.Type == kv.String:
		call.ops = append(call.ops, kv.Op{Kind: kv.Put, If: w.condition(), Key: e.Key, Value: e.Value, Expiry: expiryOf(e)})
	case w.building == nil && !e.More:
		call.ops = appendWhole(call.ops, e, w.condition())
	default:
		if w.building == nil {
			w.building = newDraft(e)
			w.drafts = append(w.drafts, w.building)
		}
		call.ops, key.verdict = w.building.appendPart(call.ops, e, w.condition())
		if key.bytes = len(e.Key) + w.building.bytes; !e.More {
			w.building = nil
		}
	}
	for i := start; i < len(call.ops); i++ {
		call.ops[i].Space, call.ops[i].ToSpace = kv.Space(e.DB), kv.Space(e.DB)
	}
	if !e.More && !e.Abandoned {
		call.keys = append(call.keys, key)
	}
}

func (w *gridWriter) condition() kv.Condition {
	if w.keepExisting {
		return kv.IfAbsent
	}
	return 0
}

func expiryOf(e *Entry) kv.Expiry {
	if e.Deadline == 0 {
		return kv.Expiry{}
	}
	return kv.Expiry{Mode: kv.At, Millis: e.Deadline}
}

// settle counts the keys of a call that has ended.
func (w *gridWriter) settle(call *kv.Call, keys []writtenKey) error {
	failed := func(op int, err error) error {
		return fmt.Errorf("write key %.80q: %w", w.nameOf(call.Ops[op].Key), err)
	}
	if errors.Is(call.Err, kv.ErrCheckFailed) {
		check := slices.IndexFunc(call.Ops, func(op kv.Op) bool { return op.If == kv.IfPresent })
		return failed(check, errors.New("the parts written so far were evicted, flushed or lost"))
	} else if call.Err != nil {
		return failed(0, call.Err)
	}
	for i := range call.Results {
		result := &call.Results[i]
		if result.Code != kv.OK {
			return failed(i, result.Code)
		}
		if len(result.Value) > 0 && reply.Kind(result.Value[0]) == reply.KindError {
			return failed(i, failureIn(reply.Decode(result.Value)))
		}
	}
	for _, key := range keys {
		if call.Results[key.verdict].Applied || !w.keepExisting {
			w.written.Entries, w.written.Bytes = w.written.Entries+1, w.written.Bytes+int64(key.bytes)
		} else {
			w.existing++
		}
	}
	return nil
}

// nameOf returns the key that the user knows, which for a draft is the one that it is to become.
func (w *gridWriter) nameOf(key []byte) []byte {
	if i := slices.IndexFunc(w.drafts, func(d *draft) bool { return slices.Equal(d.key, key) }); i >= 0 {
		return w.drafts[i].target
	}
	return key
}

// removeDrafts tidies up after a failure. Those that it cannot remove expire.
func (w *gridWriter) removeDrafts(ctx context.Context) {
	if len(w.drafts) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyPatience)
	defer cancel()
	calls := make([]kv.Call, len(w.drafts))
	for i, d := range w.drafts {
		calls[i].Ops = []kv.Op{{Kind: kv.Delete, Space: d.space, Key: d.key}}
	}
	w.grid.Do(ctx, calls)
}
