package core

import (
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/client/route"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/chain"
	"github.com/pushgrid/pushgrid/node/internal/protocol/link"
	"github.com/pushgrid/pushgrid/ring"
)

// Effects is what a Machine wants done. Anything in it may fail or be lost, except
// Sync and Reads.
type Effects struct {
	// Links and Requests go to members' inboxes, and Responses to their callers.
	Links     []link.Outgoing
	Requests  []route.Outgoing
	Responses []Response
	// Missing members are to be looked for on NATS, and reported with Absent.
	Missing []ring.ID

	// Appends are to be tried once each, and reported with Appended.
	Appends []Append
	// Trim, unless 0, is the position before which the log may be discarded.
	Trim uint64
	// Sync is to be run, and reported with Synced.
	Sync func() error
	// Reads are each to be run, and reported with Fetched.
	Reads   []*chain.Read
	Changes []Change
}

// Response is a KindResponses, KindPiecesToCaller or KindParts frame.
type Response struct {
	To   chain.Caller
	Data []byte
}

// Append is an event for the log.
type Append struct {
	Event events.Event
	// If Strict, the event is to land directly after position After, or not at all.
	Strict bool
	After  uint64
}

// Change is a change to a key that this member has committed as a head.
type Change struct {
	kv.Change
	Version uint64
}

// outbox gathers effects between two flushes.
type outbox struct {
	Effects
	heartbeat []byte
	// open gives the index in Responses of the frame being filled for each caller.
	open map[chain.Caller]int
}

func (o *outbox) respond(to chain.Caller, p *wire.Response) {
	i, ok := o.open[to]
	if !ok || len(o.Responses[i].Data) >= wire.FrameSize {
		if o.open == nil {
			o.open = map[chain.Caller]int{}
		}
		i, o.open[to] = len(o.Responses), len(o.Responses)
		o.addResponse(to)
	}
	o.Responses[i].Data = p.Append(o.Responses[i].Data)
}

// addResponse returns a new, empty frame for a caller.
func (o *outbox) addResponse(to chain.Caller) *Response {
	last := len(o.Responses)
	o.Responses = slices.Grow(o.Responses, 1)[:last+1]
	o.Responses[last].To = to
	return &o.Responses[last]
}

// emptied returns e without its contents, but with the buffers that are worth reusing.
func (e *Effects) emptied() Effects {
	for i, r := range e.Responses {
		e.Responses[i].Data = wire.Emptied(r.Data)
	}
	for i, r := range e.Requests {
		e.Requests[i].Data = wire.Emptied(r.Data)
	}
	clear(e.Links)
	return Effects{Links: e.Links[:0], Requests: e.Requests[:0], Responses: e.Responses[:0]}
}

// Pending reports whether a Flush is called for.
func (m *Machine) Pending() bool {
	o := &m.out
	return m.duties.due || m.rehashDue || m.feeds.Pending() || m.watcher.Pending() || len(o.Responses)+len(o.Appends)+len(o.Changes)+len(m.loopback) > 0 ||
		m.links.Pending() || m.router.Pending() || m.runs.Pending() || m.chains.Pending() || o.heartbeat != nil || m.fault != nil
}

// Flush does the work that has been put off so that it can be done in batches, and
// puts the effects in e. Whatever e held must have been carried out: its buffers are reused.
func (m *Machine) Flush(e *Effects) {
	m.rehashDue = false
	if m.duties.due {
		m.attend()
	}
	for again := true; again; again = len(m.loopback) > 0 {
		m.readLoopback()
		m.chains.Flush()
		m.rehash()
	}
	m.feeds.Flush()
	var arrived bool
	m.out.Reads, arrived = m.chains.Reads(m.out.Reads)
	m.rehashDue = m.rehashDue || arrived
	if arrived {
		m.feeds.Wake()
	}
	m.announceRoom()
	m.out.Requests = m.watcher.Flush(m.router.Flush(m.out.Requests))
	m.runs.Flush()
	m.links.Flush(func(f link.Outgoing) { m.out.Links = append(m.out.Links, f) })
	if m.stateUnsaved && m.chains.MayCut() {
		m.saveState()
	}
	m.out.Sync = m.chains.Cut()

	clear(m.out.open)
	if *e, m.out.Effects = m.out.Effects, e.emptied(); m.Fault() != nil {
		*e = Effects{}
	}
}

// maxDiskBacklog is how much of a push may wait for the disk before its senders do.
const maxDiskBacklog = 8 << 20

// scheduleRehash follows a frame, which may bring the acknowledgement or the lease that a rehash waits for.
func (m *Machine) scheduleRehash() {
	m.rehashDue = m.rehashDue || m.pusher.Busy() || m.receiver.Pending() || m.handovers.Busy() ||
		m.cfg.Store.Backlog() > 0
}

func (m *Machine) rehash() {
	if !m.joined || m.log.fault != nil {
		return
	}
	m.links.Adapt(m.state.Grid.Format >= 2)
	m.links.PauseBulk(m.cfg.Store.Backlog()+m.receiver.BytesWaiting() > min(maxDiskBacklog, m.cfg.MaxMemory/8))
	receiving, pushing := m.receiver.Pump(), m.pusher.Pump()
	m.rehashDue = receiving || pushing
	m.handovers.Step()
	m.reporter.WatchRoom()
}
