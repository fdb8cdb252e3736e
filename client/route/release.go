package route

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// A segment's owners remember the results of a write until a later write of the session
// says that it has finished. If they are sizeable, the router does not wait for one to
// come along: it sends a write that changes nothing.

// remembered is a finished call whose results a segment's owners still keep.
type remembered struct {
	segment int
	number  uint64
	// key is any key of the segment.
	key []byte
}

// noteRemembered follows a write that has brought results of a size.
func (r *Router) noteRemembered(f *flight, size int) {
	sizeable := size > r.Limits.Trivial && !f.call.Ops[0].Kind.OnSegment() && f.waiter != nobody{}
	if !sizeable && len(r.remembered) == 0 {
		return
	}
	r.releaseDue = r.releaseDue || sizeable && size > r.Limits.Piece // Lesser ones wait for a tick.
	i, found := slices.BinarySearchFunc(r.remembered, f.segment, func(m remembered, segment int) int {
		return cmp.Compare(m.segment, segment)
	})
	switch id := f.request.ID; {
	case sizeable && found:
		r.remembered[i].number = max(r.remembered[i].number, id.Number)
	case sizeable:
		r.remembered = slices.Insert(r.remembered, i, remembered{f.segment, id.Number, bytes.Clone(f.call.Ops[0].Key)})
	case found && f.request.Attempt == 1 && id.Oldest > r.remembered[i].number:
		r.remembered = slices.Delete(r.remembered, i, i+1)
	}
}

// releaseResults lets the segments forget, unless an earlier call is unfinished.
func (r *Router) releaseResults() {
	r.releaseDue = false
	var keys [][]byte
	r.remembered = slices.DeleteFunc(r.remembered, func(m remembered) bool {
		first := r.bySegment[m.segment].first
		due := first == nil || first.request.ID.Number > m.number
		if due {
			keys = append(keys, m.key)
		}
		return due
	})
	for _, key := range keys {
		r.Submit(&kv.Call{Ops: []kv.Op{{Kind: kv.Delete, If: kv.IfAbsent | kv.IfPresent, Key: key}}}, nobody{})
	}
}

// nobody is the Waiter of a call whose outcome does not matter.
type nobody struct{}

func (nobody) Finished(*kv.Call) {}
