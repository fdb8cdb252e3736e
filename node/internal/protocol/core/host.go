package core

import (
	"bytes"
	"time"

	"github.com/google/uuid"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/client/route"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/chain"
	"github.com/pushgrid/pushgrid/node/internal/store"
	"github.com/pushgrid/pushgrid/rehash"
	"github.com/pushgrid/pushgrid/ring"
)

// host is the face that a Machine shows to its parts: it implements chain.Host,
// rehash.Host and route.Local.
type host struct{ *Machine }

// outsider is who a node acts as while it is not a member. No chain names it.
var outsider = uuid.Max

func (h host) ID() ring.ID {
	if !h.joined {
		return outsider
	}
	return h.node.ID
}

func (h host) Now() time.Duration                { return h.now }
func (h host) Wall() int64                       { return h.wall }
func (h host) Answering(owners ring.Owners) bool { return h.peers.Answering(owners) }
func (h host) Append(e events.Event)             { h.Propose(e) }
func (h host) LogHealthy() bool                  { return h.log.healthy() }

func (h host) Send(to ring.ID, m wire.Message) {
	if to == h.node.ID {
		h.loopback = append(h.loopback, m)
		return
	}
	h.links.Send(to, wire.Control, m, nil)
}

func (h host) Stream(to ring.ID, m wire.Message, fill wire.Filler) {
	h.links.Send(to, wire.Bulk, m, fill)
}

func (h host) Backlog(to ring.ID) (int, bool) { return h.links.Backlog(to, wire.Bulk) }

func (h host) Window(to ring.ID) int { return h.links.BulkWindow(to) }

func (h host) Applied(segment int, seq uint64, record []byte) { h.pusher.Forward(segment, seq, record) }

func (h host) CannotRead(from ring.ID, cause error) { h.stopIfUnread(from, cause) }

func (h host) Source(segment int) rehash.Source {
	if r := h.chains.Replica(segment); r != nil {
		return r
	}
	return nil
}

func (h host) Stage(segment int) rehash.Sink { return h.chains.Stage(segment) }
func (h host) Head(segment int) rehash.Head  { return h.chains.Replica(segment) }

func (h host) Invalidate(segment int)    { h.chains.Invalidate(segment) }
func (h host) Room() (room, limit int64) { return h.cfg.Store.Room(), h.cfg.MaxMemory }
func (h host) Exhausted() bool           { return store.IsExhausted(h.cfg.Store.Room()) }

func (h host) Read(segment int, call *kv.Call) bool { return h.chains.Read(segment, call) }

func (h host) Expect(segment int, op *kv.Op) { h.chains.Expect(segment, op) }
func (h host) Warm()                         { h.chains.Warm() }

func (h host) Submit(call *kv.Call, w route.Waiter) { h.router.Submit(call, w) }

func (h host) Serve(q wire.Request) { h.chains.Serve(chain.Itself, q, true) }

func (h host) Respond(to chain.Caller, p wire.Response) {
	switch {
	case to != chain.Itself && to != h.inbox:
		h.out.respond(to, &p)
	case h.Fault() == nil: // What a failing disk has returned is no answer.
		p.Results = bytes.Clone(p.Results)
		h.router.Deliver(p)
	}
}
