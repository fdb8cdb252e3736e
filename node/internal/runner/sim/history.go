package sim

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

// history records the calls, on a clock that ticks at each beginning and end.
type history struct {
	clock int64
	calls []*call
	open  int
	// losses holds, for each LOST, when it landed and on which segment.
	losses []loss
	// acknowledged holds the highest version that a caller has seen in each segment.
	acknowledged []uint64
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

func (h *history) begin(w *World, by string, op kv.Op, done func(*kv.Call)) *call {
	c := &call{Call: kv.Call{Ops: []kv.Op{op}}, world: w, by: by, began: h.tick(), sent: w.now, done: done}
	h.calls = append(h.calls, c)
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
	if c.Err == nil {
		segment := w.SegmentOf(c.Ops[0].Key)
		h.acknowledged[segment] = max(h.acknowledged[segment], c.Results[0].Version)
	}
	if c.done != nil {
		w.After(0, func() { c.done(&c.Call) })
	}
}

// SegmentOf returns the segment that holds key.
func (w *World) SegmentOf(key []byte) int { return ring.SegmentOf(ring.Slot(key), w.Segments) }

func (c *call) String() string {
	op := c.Ops[0]
	name := map[kv.Kind]string{kv.Get: "get", kv.Put: "put", kv.Delete: "delete", kv.Increment: "increment"}[op.Kind]
	text := fmt.Sprintf("[%d,%d] %s: %s %s (segment %d) %s if=%d ttl=%d", c.began, c.end, c.by, name, op.Key, c.world.SegmentOf(op.Key), op.Value, op.If, op.Expiry.Millis)
	if c.Err != nil || c.end == 0 {
		return fmt.Sprintf("%s: %v", text, c.Err)
	}
	r := c.Results[0]
	return fmt.Sprintf("%s: found=%t applied=%t %s %d version %d", text, r.Found, r.Applied, r.Value, r.Number, r.Version)
}

// The checker's search doubles with each call that overlaps. Leaving a read out of a
// history is sound, so it goes without the slow reads that pile up during an outage.
const (
	maxOverlap = 4
	promptRead = 100 * time.Millisecond
)

// outlasted counts the earlier calls that were still open when c began.
func outlasted(earlier []porcupine.Operation, c *call) (n int) {
	for _, op := range earlier {
		if op.Return > c.began {
			n++
		}
	}
	return n
}

// CheckHistory fails the world unless the calls on each key are linearizable.
func (w *World) CheckHistory() {
	byKey := map[string][]porcupine.Operation{}
	for _, c := range w.history.calls {
		end := c.end
		switch {
		case errors.Is(c.Err, kv.ErrNotApplied), c.end == 0 && !c.Ops[0].Kind.Writes():
			continue
		case c.unknown():
			end = math.MaxInt64
		}
		key := string(c.Ops[0].Key)
		if !c.Ops[0].Kind.Writes() && outlasted(byKey[key], c) >= maxOverlap && c.took > promptRead {
			continue
		}
		byKey[key] = append(byKey[key], porcupine.Operation{Input: c, Call: c.began, Return: end})
	}
	model := registerModel(w.Eviction == events.EvictLFU)
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		ops := byKey[key]
		for _, l := range w.history.losses {
			if l.segment == w.SegmentOf([]byte(key)) {
				ops = append(ops, porcupine.Operation{Input: (*call)(nil), Call: l.at, Return: l.at})
			}
		}
		if verdict := porcupine.CheckOperationsTimeout(model, ops, time.Minute); verdict != porcupine.Ok {
			w.fail("the history of %s is not linearizable (%s)", key, verdict)
		}
	}
}

func (c *call) unknown() bool { return c.end == 0 || c.Err != nil }

// register is one key, as the calls so far have left it.
type register struct {
	// value is empty if the key is absent. A fleeting one may expire at any moment,
	// since clocks disagree, but never comes back.
	value    string
	fleeting bool
	// version is the highest that has been seen.
	version uint64
}

func registerModel(evicts bool) porcupine.Model {
	model := porcupine.NondeterministicModel{
		Init: func() []any { return []any{register{}} },
		Step: func(state, input, _ any) (next []any) {
			r, c := state.(register), input.(*call)
			gone := register{version: r.version}
			if c == nil { // LOST
				return []any{gone}
			}
			if after, ok := r.step(c); ok {
				next = append(next, after)
			}
			if after, ok := gone.step(c); ok && r.value != "" && (r.fleeting || evicts) {
				next = append(next, after)
			}
			if c.unknown() {
				next = append(next, r)
			}
			return next
		},
	}
	return model.ToModel()
}

// step applies c, and reports whether that explains its result.
func (r register) step(c *call) (register, bool) {
	op, found := c.Ops[0], r.value != ""
	next, applied := r, false
	switch {
	case op.Kind == kv.Get, op.If == kv.IfAbsent && found, op.If == kv.IfValue && r.value != string(op.Expect):
	case op.Kind == kv.Put:
		next.value, next.fleeting, applied = string(op.Value), op.Expiry.Mode == kv.After, true
	case op.Kind == kv.Delete:
		next.value, next.fleeting, applied = "", false, found
	case op.Kind == kv.Increment:
		n, _ := strconv.ParseInt(r.value, 10, 64) // An absent key counts from 0.
		next.value, applied = strconv.FormatInt(n+op.Number, 10), true
	}
	if c.unknown() {
		return next, true
	}
	got := c.Results[0]
	ok := got.Found == found && got.Applied == applied
	switch {
	case op.Kind == kv.Get:
		ok = ok && string(got.Value) == r.value && (!found || got.Version >= r.version)
	case op.Kind == kv.Increment:
		ok = ok && strconv.FormatInt(got.Number, 10) == next.value && got.Version > r.version
	case op.Kind == kv.Put && applied:
		ok = ok && got.Version > r.version
	}
	next.version = max(r.version, got.Version)
	return next, ok
}

// doubtful counts the writes to key whose outcome is not known.
func (h *history) doubtful(key []byte) (n int) {
	for _, c := range h.calls {
		if op := c.Ops[0]; op.Kind.Writes() && string(op.Key) == string(key) && c.unknown() && !errors.Is(c.Err, kv.ErrNotApplied) {
			n++
		}
	}
	return n
}
