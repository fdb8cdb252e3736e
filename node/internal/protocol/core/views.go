package core

import (
	"time"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

// proposeView proposes the view for changed members, if it is this member's turn, or
// else one that balances the grid.
func (m *Machine) proposeView(turn bool) {
	m.reporter.Tick()
	m.planner.Tick()
	s := &m.state
	if !s.Current() && turn && m.planner.Ready() && m.duties.view.due(m.now, s.Revision) {
		m.Propose(m.planner.View())
	}
	if !m.log.healthy() {
		return
	}
	if view := m.planner.Rebalance(); view != nil {
		m.Propose(view)
	}
}

// exchangeFigures takes an Ask or a Report.
func (m *Machine) exchangeFigures(from ring.ID, msg wire.Message) {
	if msg.Verb == wire.Ask {
		m.reporter.Answer(from)
		return
	}
	m.count(m.planner.Receive(from, msg.Body))
	m.duties.due = true
}

// handoverWait is how long writes that do not fit wait for the next step of a view
// that relieves a member short of room.
const handoverWait = 2 * time.Second

// expectRoom follows an event that has taken effect.
func (m *Machine) expectRoom(e events.Event) {
	switch e.(type) {
	case *events.View, *events.Handover:
	default:
		return
	}
	switch {
	case m.state.Settled():
		m.chains.ExpectView()
	case m.state.Reason.Cause == events.ForRoom:
		m.chains.ExpectRoom(handoverWait)
	default:
		m.chains.ExpectRoom(0)
	}
}

// Measures returns what this member plans by, or nil unless it is the oldest.
func (m *Machine) Measures() *ring.Measures {
	if !m.joined || !m.planner.Leads() {
		return nil
	}
	return m.planner.Measures()
}

func (m *Machine) placementStatus() admin.Placement {
	return admin.Placement{Capacity: m.reporter.Capacity(), CallsPerSecond: m.reporter.Calls(), Reason: m.state.Reason, Balance: m.planner.Balance()}
}
