package engine

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
)

const (
	// appendTimeout bounds the wait for JetStream's answer to an append.
	appendTimeout = 2 * time.Second
	// A larger event, such as a checkpoint, would delay heartbeats. The small ones
	// share their connection, so that a member that can accuse others can also be heard.
	maxPulseAppend = 8 << 10
)

// flush carries out the machine's effects, whenever it has any.
func (e *Engine) flush() {
	defer func() { e.net.address.close() }()
	var effects core.Effects
	for {
		select {
		case <-e.ctx.Done():
			return
		case <-e.wake:
		}
		// The goroutine that woke this one is rarely the only one ready to run. Letting
		// the others go first puts their messages in the same frames.
		runtime.Gosched()
		m := e.lock()
		if e.ctx.Err() != nil {
			e.mu.Unlock()
			return
		}
		m.Flush(&effects)
		id, fault, displaced := m.Incarnation(), m.Fault(), m.Displaced()
		if e.timeline.unseen || fault != nil {
			e.timeline.unseen = false
			e.wakeWaiters()
		}
		e.unlock()

		if fault == nil && id != e.net.address.id {
			fault = e.moveTo(id)
		}
		switch {
		case fault != nil && e.ctx.Err() == nil:
			e.finish(fault)
			e.step((*core.Machine).CloseCalls)
			return
		case displaced:
			e.finish(nil)
		}
		e.delegate(&effects)
		e.publish(&effects)
	}
}

func (e *Engine) publish(effects *core.Effects) {
	n, s := &e.net, e.subjects
	data := n.data.conn()
	for _, id := range effects.Missing {
		n.address.prober.Load().Probe(id)
	}
	for _, f := range effects.Links {
		if f.Lane == wire.Control {
			send(data, s.Inbox(f.To), "", f.Data)
			continue
		}
		select {
		case n.bulkFrames <- f:
		default: // The lane will find it missing.
		}
	}
	for _, f := range effects.Requests {
		send(data, s.Inbox(f.To), n.address.inbox, f.Data)
	}
	for _, r := range effects.Responses {
		send(data, string(r.To), "", r.Data)
	}
	for _, c := range effects.Changes {
		e.cfg.OnChange(c.Change, c.Version)
	}
}

func (e *Engine) sendBulk() {
	for {
		select {
		case <-e.ctx.Done():
			return
		case f := <-e.net.bulkFrames:
			send(e.net.bulk.conn(), e.subjects.Bulk(f.To), "", f.Data)
		}
	}
}

// send ignores failure, which to the protocol is one more way to lose a message.
func send(nc *nats.Conn, subject, reply string, data []byte) { _ = bus.Send(nc, subject, reply, data) }

// delegate starts the effects that take time.
func (e *Engine) delegate(effects *core.Effects) {
	for _, a := range effects.Appends {
		e.workers.Go(func() {
			err := e.append(a)
			e.step(func(m *core.Machine) { m.Appended(a, err == nil || errors.Is(err, bus.ErrConflict)) })
		})
	}
	if before := effects.Trim; before > 0 {
		e.workers.Go(func() {
			ctx, cancel := context.WithTimeout(e.ctx, appendTimeout)
			defer cancel()
			_ = e.net.log().Trim(ctx, before) // The next checkpoint trims again.
		})
	}
	for _, read := range effects.Reads {
		e.workers.Go(func() {
			read.Run()
			e.step(func(m *core.Machine) { m.Fetched(read) })
		})
	}
	if sync := effects.Sync; sync != nil {
		e.workers.Go(func() {
			err := sync()
			e.step(func(m *core.Machine) { m.Synced(err) })
		})
	}
}

func (e *Engine) append(a core.Append) (err error) {
	ctx, cancel := context.WithTimeout(e.ctx, appendTimeout)
	defer cancel()
	kind, data := a.Event.Type().Token(), events.Encode(a.Event)
	log := e.net.log()
	if len(data) > maxPulseAppend {
		log = e.net.logVia(&e.net.bulk)
	}
	if a.Strict {
		err = log.AppendAfter(ctx, kind, data, a.After)
	} else {
		err = log.Append(ctx, kind, data)
	}
	return err
}
