package route

import (
	"bytes"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/ring"
)

// wait is a call of looks or of polls. Each goes to its own head.
type wait struct {
	router *Router
	call   *kv.Call
	waiter Waiter
	number uint64
	// parts has a call for each operation, and flights the number of each.
	parts   []waitPart
	flights []uint64
	// open counts the answers that are still needed.
	open int
}

type waitPart struct {
	kv.Call
	wait  *wait
	index int
}

func (r *Router) submitWait(call *kv.Call, waiter Waiter) uint64 {
	call.Results, call.Needs, call.Err = slices.Grow(call.Results[:0], len(call.Ops))[:len(call.Ops)], 0, nil
	clear(call.Results)
	if call.Ops[0].Kind == kv.LeaveLine {
		for _, op := range call.Ops {
			op.Key, op.Value = bytes.Clone(op.Key), bytes.Clone(op.Value)
			r.launchWait(&kv.Call{Ops: []kv.Op{op}}, nobody{})
		}
		waiter.Finished(call)
		return 0
	}
	r.next++
	w := &wait{router: r, call: call, waiter: waiter, number: r.next, parts: make([]waitPart, len(call.Ops)), open: len(call.Ops)}
	if pollTimeOf(call) > 0 {
		w.open = 1
	}
	r.waits[w.number] = w
	for i := 0; i < len(w.parts) && w.open > 0; i++ {
		w.parts[i] = waitPart{kv.Call{Ops: call.Ops[i : i+1]}, w, i}
		w.flights = append(w.flights, r.launchWait(&w.parts[i].Call, &w.parts[i]))
	}
	return w.number
}

func (r *Router) launchWait(call *kv.Call, w Waiter) uint64 {
	return r.launch(call, ring.SegmentOf(ring.Slot(call.Ops[0].Key), len(r.table.Routes)), w, nil)
}

// pollTimeOf returns how long a head may keep call.
func pollTimeOf(call *kv.Call) time.Duration {
	if op := &call.Ops[0]; op.Kind.Waits() && op.Expiry.Mode != kv.Never {
		return time.Duration(max(op.Expiry.Millis, 1)) * time.Millisecond
	}
	return 0
}

// Finished implements Waiter.
func (p *waitPart) Finished(*kv.Call) {
	w := p.wait
	switch {
	case w.open == 0:
	case p.Err != nil:
		w.end(p.Err)
	default:
		if w.call.Results[p.index] = p.Results[0]; w.open == 1 {
			w.end(nil)
		} else {
			w.open--
		}
	}
}

// end leaves the heads to answer the remaining parts in vain.
func (w *wait) end(err error) {
	w.open, w.call.Err = 0, err
	delete(w.router.waits, w.number)
	for _, number := range w.flights {
		w.router.Abandon(number, kv.ErrClosed)
	}
	w.waiter.Finished(w.call)
}
