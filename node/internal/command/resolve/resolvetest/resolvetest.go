// Package resolvetest runs operations against plain maps, for tests.
package resolvetest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
	"github.com/pushgrid/pushgrid/node/internal/command/script"
	"github.com/pushgrid/pushgrid/ring"
)

// Copy is a segment in a map. It is a resolve.Source with one entry to a page. Keys
// of the main space are its keys as they are.
type Copy map[string]kv.Entry

func name(space kv.Space, key []byte) string {
	if space == kv.MainSpace {
		return string(key)
	}
	return fmt.Sprintf("\xffspace %d: %s", space, key)
}

// Get returns the entry of key.
func (c Copy) Get(space kv.Space, key []byte) (kv.Entry, bool) {
	if entry, ok := c[name(space, key)]; ok && entry.Space == space {
		return entry, true
	}
	return kv.Entry{}, false
}

// Peek is Get.
func (c Copy) Peek(space kv.Space, key []byte) (kv.Entry, bool) { return c.Get(space, key) }

// Cold implements resolve.Source.
func (Copy) Cold(kv.Space, []byte) (kv.Position, bool) { return 0, false }

// Count returns the number of entries in a key space.
func (c Copy) Count(space kv.Space) (n int) {
	for _, entry := range c {
		if entry.Space == space {
			n++
		}
	}
	return n
}

func position(e kv.Entry) kv.Position { return kv.Position(crc32.ChecksumIEEE(e.Key)) }

// WalkVisible visits the entries at from and beyond that are not hidden, and returns where to go on.
func (c Copy) WalkVisible(from kv.Position, visit func(kv.Entry) bool) kv.Position {
	more := true
	for _, e := range slices.SortedFunc(maps.Values(c), func(a, b kv.Entry) int { return cmp.Compare(position(a), position(b)) }) {
		switch at := position(e); {
		case at < from || e.Space.Hidden():
		case at > from && !more:
			return at
		default:
			more, from = visit(e) && more, at
		}
	}
	return kv.End
}

// Apply makes the changes of out, giving version to the keys that it writes.
func (c Copy) Apply(out resolve.Outcome, version uint64) {
	if out.Clear {
		clear(c)
	}
	for _, change := range out.Changes {
		if change.Cause != kv.Written {
			delete(c, name(change.Space, change.Key))
			continue
		}
		if change.Spliced {
			old, found := c[name(change.Space, change.Key)]
			if _, _, fits := kv.Splices(change.Value).Fit(len(old.Value)); !found || !fits {
				panic("resolvetest: a splice does not fit its entry")
			}
			change.Value = kv.Splices(change.Value).Apply(bytes.Clone(old.Value))
		}
		change.Key, change.Value = bytes.Clone(change.Key), bytes.Clone(change.Value)
		c[name(change.Space, change.Key)] = change.Entry(version)
	}
}

// Executor is a kv.Executor with every segment in this process.
type Executor struct {
	// Scripts may be set up before the first call.
	Scripts script.Interpreter

	mu       sync.Mutex
	copies   []Copy
	resolver resolve.Resolver
	version  uint64
	// removed has the versions of absent keys.
	removed map[string]uint64
}

// NewExecutor returns an empty grid of so many segments.
func NewExecutor(segments int) *Executor {
	ex := &Executor{copies: make([]Copy, segments), removed: map[string]uint64{}}
	ex.resolver.Scripts = &ex.Scripts
	for i := range ex.copies {
		ex.copies[i] = Copy{}
	}
	return ex
}

// Put stores an entry that no operation could make.
func (ex *Executor) Put(e kv.Entry) {
	ex.mu.Lock()
	defer ex.mu.Unlock()
	ex.copyOf(e.Key)[name(e.Space, e.Key)] = e
}

func (ex *Executor) copyOf(key []byte) Copy {
	return ex.copies[ring.SegmentOf(ring.Slot(key), len(ex.copies))]
}

// home is a call's own segment, with the keys of all.
type home struct {
	Copy
	ex *Executor
}

func (h home) Get(space kv.Space, key []byte) (kv.Entry, bool) {
	if entry, found := h.ex.copyOf(key).Get(space, key); found {
		return entry, true
	}
	return kv.Entry{Version: h.ex.removed[name(space, key)]}, false
}

func (h home) Peek(space kv.Space, key []byte) (kv.Entry, bool) { return h.Get(space, key) }

func (h home) apply(out resolve.Outcome) {
	if out.Clear {
		for key := range h.Copy {
			h.ex.removed[key] = h.ex.version
		}
		h.Apply(out, h.ex.version)
	}
	for i, change := range out.Changes {
		if change.Cause != kv.Written {
			h.ex.removed[name(change.Space, change.Key)] = h.ex.version
		}
		h.ex.copyOf(change.Key).Apply(resolve.Outcome{Changes: out.Changes[i : i+1]}, h.ex.version)
	}
}

// Segments returns the number of segments.
func (ex *Executor) Segments() int { return len(ex.copies) }

// Do runs the calls last to first, to expose a caller that relies on their order.
func (ex *Executor) Do(_ context.Context, calls []kv.Call) {
	if kv.OnlyWait(calls) {
		time.Sleep(time.Millisecond) // There are no lines, so waiters poll.
	}
	ex.mu.Lock()
	defer ex.mu.Unlock()
	now := time.Now().UnixMilli()
	for i := range slices.Backward(calls) {
		call := &calls[i]
		call.Results, call.Needs, call.Err = call.Results[:0], 0, nil
		segment, code := kv.Locate(call.Ops, len(ex.copies))
		if code == kv.OK {
			ex.version++
			source := home{ex.copies[segment], ex}
			out := ex.resolver.Run(source, call.Ops, now, ex.version)
			for j := range out.Results {
				if call.Ops[j].Kind == kv.Mark {
					out.Results[j].Version = ex.version
				}
			}
			if size := kv.ResultSize(out.Results); 0 < call.Room && call.Room < size {
				call.Needs, call.Err = size, kv.ErrNoRoom
				continue
			}
			call.Results, _ = wire.ReadResults(call.Results, wire.AppendResults(nil, out.Results)) // a copy
			source.apply(out)
			code = out.Code
		}
		if code != kv.OK {
			call.Err = kv.NotApplied(code)
		}
	}
}
