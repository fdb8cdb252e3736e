package route

import (
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
)

// Runs is a member's account of the Ordered calls that its router has under way.
type Runs interface {
	// Begin names a run, unless the node is not a member or has been asked to pause.
	Begin() (_ wire.Run, ok bool)
	// End says that all calls of a run have finished, and in which segments.
	End(run wire.Run, segments []int)
}

// run is the Waiter of Ordered calls.
type run struct {
	router *Router
	name   wire.Run
	waiter Waiter
	// left counts the calls that are yet to finish, and segments has those of the ones launched.
	left     int
	segments []int
}

// Together returns the Waiter with which to submit each of so many Ordered calls. It
// passes them on to w. Without it, or if the router cannot order calls, they are refused.
func (r *Router) Together(calls int, w Waiter) Waiter {
	if r.Runs == nil || r.table.Format < 2 {
		return w
	}
	name, ok := r.Runs.Begin()
	if !ok {
		return w
	}
	return &run{router: r, name: name, waiter: w, left: calls, segments: make([]int, 0, calls)}
}

// runOf returns the name of the run whose Waiter w is, if it is one's.
func runOf(w Waiter) wire.Run {
	if u, ok := w.(*run); ok {
		return u.name
	}
	return wire.Run{}
}

// Finished implements Waiter.
func (u *run) Finished(call *kv.Call) {
	if u.left--; u.left == 0 {
		u.router.Runs.End(u.name, u.segments)
	}
	u.waiter.Finished(call)
}
