package near

import (
	"bytes"
	"context"
	"time"
	"unsafe"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/ring"
)

// entry is the result of a Get.
type entry struct {
	key     string
	hash    uint64
	segment int
	counts  counts

	found    bool
	value    []byte
	version  uint64
	deadline int64
}

// executor answers what it can of its calls from a cache, and has the client run the rest.
type executor struct{ *Cache }

func (ex executor) Segments() int { return ex.grid.Segments() }

// miss is a call that goes to the grid, with the entry that it is to fill, if any.
type miss struct {
	call  *kv.Call
	entry *entry
}

func (ex executor) Do(ctx context.Context, calls []kv.Call) {
	var misses []miss
	for i := range calls {
		if call := &calls[i]; !ex.cacheable(call) {
			misses = append(misses, miss{call: call})
		} else if e := ex.answer(call); e != nil {
			misses = append(misses, miss{call, e})
		}
	}
	if len(misses) == 0 {
		return
	}
	rest := make([]kv.Call, len(misses))
	for i, m := range misses {
		rest[i] = *m.call
	}
	ex.grid.Do(ctx, rest)
	for i, m := range misses {
		if *m.call = rest[i]; m.entry != nil && m.call.Err == nil {
			ex.keep(m.entry, &m.call.Results[0])
		}
	}
}

func (c *Cache) covers(op *kv.Op) bool {
	return op.Space == c.space && bytes.HasPrefix(op.Key, c.prefix)
}

// cacheable reports whether call is one Get of a whole value, with no limit on its size.
func (c *Cache) cacheable(call *kv.Call) bool {
	if len(call.Ops) != 1 {
		return false
	}
	op := &call.Ops[0]
	return op.Kind == kv.Get && op.Number == 0 && len(op.Value) == 0 && c.covers(op)
}

// answer finishes a call from memory, or returns an entry for the grid's answer to it.
func (c *Cache) answer(call *kv.Call) (toFill *entry) {
	key := call.Ops[0].Key
	hash := c.hash(key)
	// The watermark is looked at first: the changes that it covers have been counted by then.
	fresh := time.Since(c.started) < time.Duration(c.freshUntil.Load())
	if e, ok := c.entries.Get(hash); ok && fresh && e.key == string(key) && e.counts == c.changes.count(hash, e.segment) && !e.expired() {
		c.hits.Add(1)
		result := kv.Result{Found: e.found, Value: bytes.Clone(e.value), Version: e.version, Deadline: e.deadline}
		call.Results, call.Err = append(call.Results[:0], result), nil
		return nil
	}
	c.misses.Add(1)
	segment := ring.SegmentOf(ring.Slot(key), len(c.changes.ofSegment))
	return &entry{key: string(key), hash: hash, segment: segment, counts: c.changes.count(hash, segment)}
}

func (e *entry) expired() bool { return e.deadline != 0 && e.deadline <= time.Now().UnixMilli() }

func (c *Cache) keep(e *entry, r *kv.Result) {
	if r.Code == kv.OK && e.counts == c.changes.count(e.hash, e.segment) {
		e.found, e.value, e.version, e.deadline = r.Found, bytes.Clone(r.Value), r.Version, r.Deadline
		c.entries.Set(e.hash, e, int64(unsafe.Sizeof(*e))+int64(len(e.key)+len(e.value)))
	}
}
