package sim

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/kv/linearize"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

// history records the calls, on a clock that ticks at each beginning and end.
type history struct {
	clock int64
	calls []*call
	// unsure holds, for each key, the writes whose outcome was not known when it was last asked.
	unsure map[string][]*call
	// transactions are the calls on Accounts.
	transactions         []*transaction
	doubtfulTransactions int
	open                 int
	// losses holds, for each LOST, when it landed and on which segment.
	losses []loss
	// acknowledged holds the highest version that a caller has seen in each segment.
	acknowledged []uint64
	// breaks holds the times at which segments went back to an earlier copy.
	breaks []loss
}

type loss struct {
	at      int64
	segment int
}

// call is a call of one operation on one key.
type call struct {
	kv.Call
	world      *World
	by         string
	began, end int64
	sent, took time.Duration
	done       func(*kv.Call)
}

func (h *history) tick() int64 {
	h.clock++
	return h.clock
}

// breakAt notes that a segment has gone back to an earlier copy. Its history is checked
// only up to the first such break.
func (h *history) breakAt(w *World, segment int) {
	w.tracef("the history of segment %d breaks", segment)
	h.breaks, h.acknowledged[segment] = append(h.breaks, loss{h.tick(), segment}), 0
}

// firstLoss returns when any segment was first lost or went back, or else a time to come.
func (h *history) firstLoss() int64 {
	first := h.clock + 1
	for _, l := range slices.Concat(h.losses, h.breaks) {
		first = min(first, l.at)
	}
	return first
}

// broken returns the first break of a call's segment after a time, or 0.
func (c *call) broken(after int64) int64 {
	for _, b := range c.world.history.breaks {
		if b.at > after && b.segment == c.world.SegmentOf(c.Ops[0].Key) {
			return b.at
		}
	}
	return 0
}

func (h *history) begin(w *World, by string, op kv.Op, done func(*kv.Call)) *call {
	c := &call{Call: kv.Call{Ops: []kv.Op{op}}, world: w, by: by, began: h.tick(), sent: w.now, done: done}
	h.calls = append(h.calls, c)
	if op.Kind.Writes() {
		h.unsure[string(op.Key)] = append(h.unsure[string(op.Key)], c)
	}
	h.open++
	return c
}

// Finished implements route.Waiter.
func (c *call) Finished(*kv.Call) {
	w, h := c.world, &c.world.history
	c.end, c.took = h.tick(), w.now-c.sent
	h.open--
	if w.Trace != nil {
		w.tracef("%v", c)
	}
	if errors.Is(c.Err, kv.ErrNotApplied) == errors.Is(c.Err, kv.ErrOutcomeUnknown) && c.Err != nil {
		w.fail("%v: the error is neither one kind nor the other", c)
	}
	if c.Err == nil && c.broken(c.began) == 0 {
		segment := w.SegmentOf(c.Ops[0].Key)
		h.acknowledged[segment] = max(h.acknowledged[segment], c.Results[0].Version)
	}
	if c.done != nil {
		w.After(0, func() { c.done(&c.Call) })
	}
}

// SegmentOf returns the segment that holds key.
func (w *World) SegmentOf(key []byte) int { return ring.SegmentOf(ring.Slot(key), w.Segments) }

// forChecker returns the call as it stands.
func (c *call) forChecker() linearize.Call {
	call := linearize.Call{By: c.by, Op: c.Ops[0], Began: c.began, Ended: c.end, Unknown: c.unknown()}
	if !call.Unknown {
		call.Result = c.Results[0]
	}
	return call
}

func (c *call) String() string {
	text := fmt.Sprintf("%v (segment %d)", c.forChecker(), c.world.SegmentOf(c.Ops[0].Key))
	if c.Err != nil {
		return fmt.Sprintf("%s: %v", text, c.Err)
	}
	return text
}

// The checker's search doubles with each call that overlaps. Leaving a read out of a
// history is sound, so it goes without the slow reads that pile up during an outage.
const (
	maxOverlap = 4
	promptRead = 100 * time.Millisecond
)

// outlasted counts the earlier calls that were still open when c began.
func outlasted(earlier []*call, c *call) (n int) {
	for _, other := range earlier {
		if other.end > c.began || other.unknown() {
			n++
		}
	}
	return n
}

// CheckHistory fails the world unless the calls on each key are linearizable, and the
// transactions strictly serializable.
func (w *World) CheckHistory() {
	w.checkTransactions()
	byKey := map[string][]*call{}
	for _, c := range w.history.calls {
		key, reads := string(c.Ops[0].Key), !c.Ops[0].Kind.Writes()
		if at := c.broken(0); at != 0 && (c.began > at || reads && c.end > at) {
			continue
		}
		if errors.Is(c.Err, kv.ErrNotApplied) || reads && (c.end == 0 || c.took > promptRead && outlasted(byKey[key], c) >= maxOverlap) {
			continue
		}
		byKey[key] = append(byKey[key], c)
	}
	var calls []linearize.Call
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		h := linearize.History{Calls: calls[:0], Evictable: w.Eviction == events.EvictLFU}
		for _, c := range byKey[key] {
			h.Calls = append(h.Calls, c.forChecker())
		}
		calls = h.Calls
		for _, l := range w.history.losses {
			if l.segment == w.SegmentOf([]byte(key)) {
				h.Losses = append(h.Losses, l.at)
			}
		}
		if err := h.Check(); err != nil {
			w.fail("the history of %s: %v", key, err)
		}
	}
}

func (c *call) unknown() bool { return c.end == 0 || c.Err != nil || c.endsAfterBreak() }

func (c *call) endsAfterBreak() bool {
	at := c.broken(c.began)
	return at != 0 && c.end > at
}

// doubtful counts the writes to key whose outcome is not known.
func (h *history) doubtful(key []byte) int {
	unsure := slices.DeleteFunc(h.unsure[string(key)], func(c *call) bool { return !c.unknown() || errors.Is(c.Err, kv.ErrNotApplied) })
	h.unsure[string(key)] = unsure
	return len(unsure)
}
