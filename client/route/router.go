// Package route takes calls to the heads of their segments. It gives each call an
// id, batches what has queued up, and retries under the same id until it can say
// what became of the call. The Go client and every node use it alike.
//
// It also holds callers back: see package flow.
//
// A Router is a state machine: it does no I/O, and is not safe for concurrent use.
package route

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/pushgrid/pushgrid/bus/flow"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/ring"
)

// DefaultTimeout outlasts a JetStream election that follows a failure's detection.
const DefaultTimeout = 20 * time.Second

const (
	// unavailableWait is how long a call waits for a segment to get an owner back.
	unavailableWait = 2 * time.Second
	// A call with no answer is sent again after firstRetry, and then ever later.
	firstRetry, lastRetry = 250 * time.Millisecond, 2 * time.Second
	// refusedRetry is the pause after a refusal, unless the table changes sooner.
	refusedRetry = 50 * time.Millisecond
	// slowestByte stretches the wait for a large call, as if over 20 MB/s.
	slowestByte = 50 * time.Nanosecond
)

// Config sets up a Router.
type Config struct {
	// Session must be random, and not 0.
	Session uint64
	// Started is the Unix time in milliseconds at which the router's clock read 0.
	Started int64
	// Timeout bounds each call.
	Timeout time.Duration
	Limits  flow.Limits
	// Local is the node that this router is part of, if any.
	Local Local
	// Runs is nil unless the router is a member's.
	Runs Runs
}

// Local is a head in the router's own process, to which requests need no frames.
type Local interface {
	ID() ring.ID
	// Read may answer a call that does not write, on the spot.
	Read(segment int, call *kv.Call) bool
	// Serve may call Deliver before it returns. It may keep the bytes of q only if
	// they exceed Limits.Whole.
	Serve(q wire.Request)
	// Expect announces an operation of a batch, and Warm reads ahead the memory that those will use.
	Expect(segment int, op *kv.Op)
	Warm()
}

// Waiter is told when a call has its results or its error.
type Waiter interface{ Finished(call *kv.Call) }

// Router follows calls from Submit until they are finished.
type Router struct {
	Config
	now    time.Duration
	table  *wire.Table
	stale  bool
	closed bool
	// mayCompress says that the table has format 2. Do reads it without the lock.
	mayCompress atomic.Bool
	// floor lifts birth stamps above those that any segment has forgotten.
	floor uint64

	next      uint64
	flights   map[uint64]*flight
	bySegment []flightList
	// awaiting has the flights of waits instead, which would keep segments from forgetting later calls.
	awaiting flightList
	waits    map[uint64]*wait
	// ways has the paths to each segment, or nil if it has no head.
	ways []*way
	// busy lists the heads for which calls are queued, and sendable says that one may go.
	busy     []*head
	sendable bool
	// inFlight is what all attempts take of the window.
	inFlight int
	// valueSize is about the mean size of the results of recent reads.
	valueSize int
	// pieces are yet to be framed.
	pieces []pieceWork
	// remembered is in the order of the segments. releaseDue says that Flush is to see to it.
	remembered []remembered
	releaseDue bool
	// splits holds the calls that run in parts, and splitsDue those that Flush is to advance.
	splits    map[uint64]*split
	splitsDue []*split
	// spare holds finished flights, to be used again with their buffers.
	spare []*flight
}

// New returns a router that refuses calls until it has a table.
func New(cfg Config) *Router {
	return &Router{Config: cfg, table: &wire.Table{}, flights: map[uint64]*flight{}, splits: map[uint64]*split{}, waits: map[uint64]*wait{}}
}

// Advance sets the monotonic time for the methods that follow.
func (r *Router) Advance(now time.Duration) { r.now = now }

// Table returns the table in use, which must not be changed.
func (r *Router) Table() *wire.Table { return r.table }

// Stale reports whether there has been a sign that the table is out of date since
// it was last asked.
func (r *Router) Stale() bool {
	stale := r.stale
	r.stale = false
	return stale
}

// SetTable sends waiting calls on to their new heads. It ignores an older table.
func (r *Router) SetTable(t *wire.Table) {
	old := r.table
	if t.Grid == old.Grid && len(t.Routes) == len(old.Routes) {
		if t.Position < old.Position {
			return
		}
	} else {
		r.failAll(kv.ErrUnavailable) // The grid has been made anew.
		r.bySegment, r.remembered = make([]flightList, len(t.Routes)), nil
	}
	r.table, r.ways = t, r.waysOf(t)
	r.mayCompress.Store(t.Format >= 2)
	r.each(func(f *flight) {
		if route := t.Routes[f.segment]; !route.Equal(old.Routes[f.segment]) && !f.goesTo(route.Head) {
			r.send(f)
		}
	})
}

// Submit starts a call. It returns a number for Abandon, or 0 if the call was
// finished outright. The waiter may be told before Submit returns.
func (r *Router) Submit(call *kv.Call, w Waiter) uint64 { return r.submit(call, w, nil) }

// submit is Submit for a call whose operations may have been encoded already.
func (r *Router) submit(call *kv.Call, w Waiter, encoded []byte) uint64 {
	segments := len(r.table.Routes)
	segment, code := kv.Locate(call.Ops, segments)
	switch {
	case r.closed:
		code = kv.ErrClosed
	case segments == 0:
		code = kv.ErrUnavailable
	case code != kv.OK:
	case r.table.Format < 2 && (!kv.InMainSpace(call.Ops) || kv.Typed(call.Ops)):
		code = kv.ErrOldFormat
	case call.Ordered && runOf(w) == wire.Run{}:
		code = kv.ErrCrossSlot
	case call.Ops[0].Kind.Waits():
		return r.submitWait(call, w)
	case r.table.Format >= 2 && !kv.Strays(call.Ops) && !kv.Spans(call.Ops, segments):
		return r.readOrLaunch(call, segment, w, encoded)
	case r.table.Format >= 2 && onlyGets(call.Ops):
		return r.submitSplit(call, w, true)
	case r.table.Format >= 2:
		return r.launch(call, segment, w, encoded)
	case !kv.Spans(call.Ops, ring.Slots) && !kv.Transacts(call.Ops):
		return r.readOrLaunch(call, segment, w, encoded)
	case call.Divisible:
		return r.submitSplit(call, w, false)
	default:
		code = kv.ErrCrossSlot
	}
	return refuse(call, w, code)
}

func refuse(call *kv.Call, w Waiter, code kv.Code) uint64 {
	call.Results, call.Needs, call.Err = call.Results[:0], 0, kv.NotApplied(code)
	w.Finished(call)
	return 0
}

// readOrLaunch starts a call that keeps to one segment.
func (r *Router) readOrLaunch(call *kv.Call, segment int, w Waiter, encoded []byte) uint64 {
	call.Results, call.Needs, call.Err = call.Results[:0], 0, nil
	if r.Local != nil && !r.closed && !kv.Writes(call.Ops) && r.Local.Read(segment, call) {
		w.Finished(call)
		return 0
	}
	return r.launch(call, segment, w, encoded)
}

// launch sends a call to the head of its home.
func (r *Router) launch(call *kv.Call, segment int, w Waiter, encoded []byte) uint64 {
	if r.closed {
		return refuse(call, w, kv.ErrClosed)
	}
	call.Results, call.Needs, call.Err = call.Results[:0], 0, nil
	writes := kv.Writes(call.Ops)
	r.next++
	number, f := r.next, r.blankFlight()
	f.call, f.waiter, f.segment, f.writes, f.started, f.patience = call, w, segment, writes, r.now, firstRetry
	f.waits, f.pollTime = call.Ops[0].Kind.Waits(), pollTimeOf(call)
	f.request.ID = wire.CallID{Session: r.Session, Number: number}
	if u, ok := w.(*run); ok {
		f.request.Run, u.segments = u.name, append(u.segments, segment)
	}
	if encoded == nil {
		encoded = encodeOps(f.request.Ops, call.Ops)
	}
	f.request.Ops = encoded
	r.flights[number] = f
	r.listOf(f).push(f)
	r.send(f)
	return number
}

func encodeOps(buffer []byte, ops []kv.Op) []byte {
	const perOp = 32
	return wire.AppendOps(slices.Grow(buffer, kv.Size(ops)+perOp*len(ops)), ops)
}

// Abandon ends a call with cause, unless it is finished.
func (r *Router) Abandon(number uint64, cause error) {
	if f := r.flights[number]; f != nil {
		r.fail(f, cause)
	} else if s := r.splits[number]; s != nil {
		s.abandon(cause)
	} else if w := r.waits[number]; w != nil {
		w.end(kv.NotApplied(cause))
	}
}

// Receive takes a KindResponses or KindPiecesToCaller frame, and keeps its bytes.
func (r *Router) Receive(frame []byte) error {
	if wire.KindOf(frame) == wire.KindPiecesToCaller {
		return wire.ReadPieces(frame, r.takePiece)
	}
	return wire.ReadResponses(frame, r.Deliver)
}

// Deliver takes one response, and keeps its bytes.
func (r *Router) Deliver(p wire.Response) {
	f := r.flights[p.Number]
	if f == nil {
		return
	}
	if p.Share > 0 {
		if f.path != nil {
			f.path.head.share, f.path.head.told, r.sendable = p.Share, r.now, len(r.busy) > 0
		}
		return
	}
	if f.path != nil {
		h := f.path.head
		h.heard, h.reached = r.now, max(h.reached, f.sent)
	}
	switch {
	case p.Refused:
		r.refused(f, p)
	case p.Size > 0:
		r.fetchAnswer(f, p)
	case p.Code != kv.OK:
		r.finish(f, kv.NotApplied(p.Code))
	default:
		r.answered(f, p.Results)
	}
}

func (r *Router) answered(f *flight, encoded []byte) {
	results, err := wire.ReadResults(f.call.Results[:0], encoded)
	if err != nil || len(results) != len(f.call.Ops) {
		return
	}
	f.call.Results = results
	if !f.writes {
		r.valueSize += (min(kv.ResultSize(results)/len(results), r.Limits.Whole) - r.valueSize) / 16
		r.finish(f, dropUnlessItFits(f.call))
		return
	}
	r.noteRemembered(f, len(encoded))
	r.finish(f, nil)
}

// dropUnlessItFits lets go of the results of a read if its caller has no room for them.
// A head of format 1 sends them regardless.
func dropUnlessItFits(call *kv.Call) error {
	size := kv.ResultSize(call.Results)
	if call.Room == 0 || size <= call.Room {
		return nil
	}
	clear(call.Results)
	call.Results, call.Needs = call.Results[:0], size
	return kv.ErrNoRoom
}

func (r *Router) refused(f *flight, p wire.Response) {
	f.open &^= attemptBit(p.Attempt)
	if p.Attempt != f.request.Attempt || f.queued {
		return // A later attempt is under way, or about to be.
	}
	r.floor = max(r.floor, p.Floor)
	switch {
	case p.Needs > 0 && (f.call.Room == 0 || p.Needs <= f.call.Room || f.inDoubt()):
		if f.needs = kv.WithSlack(p.Needs); r.isLocal(r.table.Routes[f.segment].Head) {
			f.due = r.now // The head is in the middle of a call.
		} else {
			r.send(f)
		}
	case p.Needs > 0:
		f.call.Needs = p.Needs
		r.finish(f, kv.ErrNoRoom)
	case p.Code == kv.ErrMoved, p.Code == kv.ErrBusy, p.Code == kv.ErrForgotten && !f.inDoubt():
		r.stale = true
		r.release(f)
		f.due = r.now + refusedRetry
	case p.DiskFull:
		r.fail(f, kv.ErrDiskFull)
	default:
		r.fail(f, p.Code)
	}
}

// Tick retries and times out calls. It is to be called some 20 times a second.
func (r *Router) Tick() {
	r.each(func(f *flight) {
		age := r.now - f.started
		switch {
		case r.table.Routes[f.segment].Head == ring.ID{} && age > unavailableWait:
			r.fail(f, kv.ErrUnavailable)
		case age > r.Timeout+f.pollTime:
			r.fail(f, kv.ErrTimeout)
		case f.queued || r.now < f.due:
		case f.path != nil && !r.inPieces(f) && r.headIsSlow(f):
		default:
			r.stale = true
			if f.path != nil {
				f.patience = min(2*f.patience, lastRetry)
			}
			r.send(f)
		}
	})
	r.releaseDue = len(r.remembered) > 0
	if r.Idle() {
		r.spare = dropHalf(r.spare)
	}
}

// headIsSlow reports whether that is likelier than that f, which is overdue, is lost:
// the head is answering, and has not long since answered a later call.
func (r *Router) headIsSlow(f *flight) bool {
	h := f.path.head
	return r.now-h.heard < firstRetry && (h.reached <= f.sent || r.now < f.due+lastRetry)
}

// Idle reports whether every call is finished, and Tick has nothing to do.
func (r *Router) Idle() bool { return len(r.flights)+len(r.remembered) == 0 }

// Close ends all calls, and refuses later ones.
func (r *Router) Close() {
	r.closed, r.remembered = true, nil
	r.failAll(kv.ErrClosed)
}

func (r *Router) failAll(cause error) {
	for len(r.splitsDue) > 0 {
		r.splitsDue[0].abandon(cause)
	}
	r.each(func(f *flight) { r.fail(f, cause) })
}

func (r *Router) fail(f *flight, cause error) {
	if f.inDoubt() {
		r.finish(f, kv.OutcomeUnknown(cause))
	} else {
		r.finish(f, kv.NotApplied(cause))
	}
}

func (r *Router) finish(f *flight, err error) {
	r.dropAnswer(f)
	r.release(f)
	delete(r.flights, f.request.ID.Number)
	r.listOf(f).remove(f)
	f.call.Err = err
	f.waiter.Finished(f.call)
	r.recycle(f)
}

// each visits the unfinished calls in a fixed order. Visit may finish them.
func (r *Router) each(visit func(*flight)) {
	if len(r.flights) == 0 {
		return
	}
	numbers := make([]uint64, 0, len(r.flights))
	for i := range r.bySegment {
		numbers = r.bySegment[i].appendNumbers(numbers)
	}
	for _, number := range r.awaiting.appendNumbers(numbers) {
		if f := r.flights[number]; f != nil {
			visit(f)
		}
	}
}
