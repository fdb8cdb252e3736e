package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/health"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/rehash"
)

// commandTimeout bounds the wait for an operator's change to show in the log.
const commandTimeout = 4 * time.Second

// serveTable tells clients where the heads are. Any one member will do.
func (e *Engine) serveTable() error {
	cancel, err := e.keepUnlessImpaired(&e.net.data, func(nc *nats.Conn) (func(), error) {
		sub, err := nc.QueueSubscribe(e.subjects.Table(), "members", func(msg *nats.Msg) {
			e.answer(msg.Reply, func() []byte { return wire.TableOf(e.State()).Answer(msg.Data) })
		})
		return unsubscriber(sub), err
	})
	if err != nil {
		return err
	}
	e.workers.Go(func() {
		<-e.ctx.Done()
		cancel()
	})
	return e.Conn().Flush()
}

// serveOperators answers even before the node has joined, since a reseed needs that.
func (e *Engine) serveOperators() error {
	_, err := e.net.data.keep(e.listener(e.subjects.Status(), func(msg bus.Message) {
		e.answer(msg.Reply, func() []byte { return mustJSON(e.Status()) })
	}))
	for _, verb := range []admin.Verb{admin.Leave, admin.Hold, admin.Reweigh, admin.Resume, admin.Restore, admin.Discard, admin.State, admin.Copies, admin.Hot} {
		_, listenErr := e.net.data.keep(e.listener(e.subjects.Admin(string(verb)), func(msg bus.Message) { e.obey(verb, msg) }))
		err = errors.Join(err, listenErr)
	}
	return err
}

func (e *Engine) answer(reply string, body func() []byte) {
	if !bus.SafeReply(reply) {
		e.Malformed()
		return
	}
	send(e.Conn(), reply, "", body())
}

func mustJSON[T admin.Status | admin.Reply | health.Report](v T) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("engine: encode %T: %v", v, err))
	}
	return data
}

func (e *Engine) obey(verb admin.Verb, msg bus.Message) {
	var command admin.Command
	if len(msg.Data) > 0 && json.Unmarshal(msg.Data, &command) != nil {
		e.Malformed()
		return
	}
	name := e.cfg.Node.Name
	if command.Node != "" && command.Node != name {
		return
	}
	e.answer(msg.Reply, func() []byte {
		reply := admin.Reply{Node: name}
		if err := e.run(verb, command, &reply); err != nil {
			reply.Error = err.Error()
		}
		return mustJSON(reply)
	})
}

func (e *Engine) run(verb admin.Verb, command admin.Command, reply *admin.Reply) (err error) {
	switch {
	case verb == admin.State:
		if s := e.State(); s.Exists() {
			reply.State = s
			e.step(func(m *core.Machine) { reply.Self = m.Self() })
		}
	case verb == admin.Copies:
		e.step(func(m *core.Machine) { reply.Copies, reply.Measures = m.Copies(), m.Measures() })
	case verb == admin.Hot:
		reply.Heat, err = e.findHotKeys(command.Seconds)
		return err
	case command.Node == "":
		return fmt.Errorf("%s needs the name of a node", verb)
	case verb == admin.Leave:
		e.logger.Info("an operator asks this node to leave")
		e.finish(nil)
	case verb == admin.Resume:
		return e.decide("resume what it can, whatever its store may lack", (*core.Machine).ForceResume)
	case verb == admin.Restore:
		return e.decide("restore the copies that it had set aside", (*core.Machine).RestoreAside)
	case verb == admin.Discard:
		return e.decide("discard the copies that it had set aside", (*core.Machine).DiscardAside)
	case verb == admin.Hold:
		return e.hold(command.Seconds)
	default:
		return e.reweigh(command.Weight)
	}
	return nil
}

func (e *Engine) hold(seconds float64) error {
	if err := events.ValidateHold(seconds); err != nil {
		return err
	}
	asked := e.State().Position
	return e.amend(func(s *events.State, self *events.Member) events.Event {
		for _, h := range s.Holds {
			if h.Name == self.Name && h.Since > asked {
				return nil
			}
		}
		return &events.Hold{Member: self.ID, Seconds: seconds, Revision: s.Revision}
	})
}

func (e *Engine) reweigh(weight float64) error {
	if err := events.ValidateWeight(weight); err != nil {
		return err
	}
	return e.amend(func(s *events.State, self *events.Member) events.Event {
		if self.Weight == weight {
			return nil
		}
		return &events.Reweigh{Member: self.ID, Weight: weight, Revision: s.Revision}
	})
}

// amend appends the event that missing returns, until the state is such that it returns nil.
func (e *Engine) amend(missing func(*events.State, *events.Member) events.Event) error {
	ctx, cancel := context.WithTimeout(e.ctx, commandTimeout)
	defer cancel()
	var proposed time.Time
	err := e.await(ctx, func(m *core.Machine) bool {
		if !m.Joined() || m.LogFault() != nil {
			return false
		}
		event := missing(m.State(), m.State().Member(m.Incarnation()))
		if event != nil && time.Since(proposed) >= rehash.Repeat {
			proposed = time.Now()
			m.Propose(event)
		}
		return event == nil
	})
	if err != nil {
		return fmt.Errorf("the change has not shown in the log, though it still may: %w", err)
	}
	return nil
}
