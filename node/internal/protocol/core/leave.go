package core

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/events"
)

// departure is how far a node has come in leaving.
type departure struct {
	// A node is first going, and leaving too unless it is to restart under a hold.
	// When it is stopping it acts as a member no more.
	going, leaving, stopping bool
	// displaced says that another node has taken its name.
	displaced bool
	// progress is what was left to do, and had been done, at progressed.
	progress   [2]int64
	progressed time.Duration
}

// Leave begins to hand the node's segments over. Left says when that has ended.
func (m *Machine) Leave() {
	if !m.going {
		m.going, m.progressed, m.duties.due = true, m.now, true
		m.leaving = !m.restarting()
	}
}

// restarting reports whether the node may stop and take its copies with it.
func (m *Machine) restarting() bool {
	return m.state.Held(m.node.Name) && (m.node.Durable() || m.countSegments(m.alone) == 0)
}

func (m *Machine) alone(g *events.Segment) bool {
	return g.Chain.Has(m.node.ID) && len(m.state.Survivors(g.Chain)) == 1
}

// Displaced reports whether the node is leaving because another has taken its name.
func (m *Machine) Displaced() bool { return m.displaced }

// Left reports whether there is no more to wait for after Leave. The error says
// what was not handed over, and why.
func (m *Machine) Left() (done bool, err error) {
	s := &m.state
	m.leaving = m.leaving || !m.restarting()
	remaining := m.countSegments(func(g *events.Segment) bool {
		if !m.leaving {
			return g.Chain.Head() == m.node.ID && g.Moving()
		}
		return s.Names(g, &m.node) || g.Target.Has(m.node.ID)
	})
	if progress := [2]int64{int64(remaining), m.pusher.BytesSent()}; progress != m.progress {
		m.progress, m.progressed = progress, m.now
	}
	self := s.Member(m.node.ID)
	announced := m.joined && self.Leaving == m.leaving
	var why error
	switch {
	case remaining == 0 && (!m.joined || announced && s.Current()):
		return true, nil
	case m.log.fault != nil:
		why = m.log.fault
	case announced && !slices.ContainsFunc(s.Members, func(m events.Member) bool { return m.Staying() }):
		why = errors.New("no member is staying")
	case m.now-m.progressed > m.cfg.LeaveTimeout:
		why = fmt.Errorf("there has been no progress for %v", m.cfg.LeaveTimeout)
	default:
		return false, nil
	}
	if remaining == 0 {
		return true, nil
	}
	return true, fmt.Errorf("%d segments were not handed over, %d of them with no other live owner: %w", remaining, m.countSegments(m.alone), why)
}

func (m *Machine) countSegments(test func(*events.Segment) bool) (n int) {
	for i := range m.state.Segments {
		if test(&m.state.Segments[i]) {
			n++
		}
	}
	return n
}

// Stop ends the node's calls and its membership. Stopped says when it may exit.
func (m *Machine) Stop() {
	m.withdraw()
	m.CloseCalls()
	m.stopping, m.duties.due = true, true
}

// Stopped reports whether, after Stop, the store is synced and the log knows.
func (m *Machine) Stopped() bool { return !m.chains.Syncing() && !m.owesFarewell() }

// owesFarewell reports whether the log has yet to learn that this node has stopped.
// That spares the others from waiting for its lease and, if it has no store, from
// waiting for its copies.
func (m *Machine) owesFarewell() bool {
	self := m.state.Member(m.node.ID)
	return self != nil && !self.Stopped && m.log.fault == nil
}
