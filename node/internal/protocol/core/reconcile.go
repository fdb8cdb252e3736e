package core

import (
	"github.com/pushgrid/pushgrid/rehash"
)

// follow closes the difference between the state and what this node is and holds.
// skipped says that entries were passed over, and revised that the members or the
// view may have changed.
func (m *Machine) follow(skipped, revised bool) {
	m.duties.tableDue = true
	m.succeed()
	switch self := m.state.Member(m.node.ID); {
	case m.stopping:
	case self != nil && !self.Down:
		if !m.joined {
			m.enter()
			revised = true
		}
		if skipped {
			m.peers.Doubt()
		}
		m.impairment.reason = self.Impaired
		m.stateUnsaved = true
		if revised {
			m.meetPeers()
		}
		m.reconcile(revised)
		m.chains.ForgetSyncs()
		m.checkReadiness()
	case m.joined:
		m.cfg.Logger.Warn("this node has been declared down; it joins again with the copies that it has")
		m.rejoins++
		m.noteDeclaredDown()
		m.withdraw()
		m.incarnate()
	case self != nil || skipped: // Its JOIN may have landed, and been undone, unseen.
		m.incarnate()
	}
}

func (m *Machine) meetPeers() {
	added := m.peers.Update(&m.state)
	m.links.SetPeers(m.peers.Peers())
	m.runs.Follow()
	if len(added) > 0 {
		m.heartbeat()
	}
}

// reconcile visits the segments whose epoch has changed, or all of them.
func (m *Machine) reconcile(all bool) {
	if m.epochs == nil {
		m.epochs = make([]uint64, len(m.state.Segments))
	}
	self := m.state.Member(m.node.ID)
	for segment := range m.state.Segments {
		g := &m.state.Segments[segment]
		if !all && g.Epoch == m.epochs[segment] {
			continue
		}
		m.epochs[segment] = g.Epoch
		m.receiver.Reconcile(segment)
		m.protect(segment)
		m.chains.Reconcile(segment)
		m.feeds.Reconcile(segment)
		m.pusher.Reconcile(segment)
		m.handovers.Reconcile(segment)
		if !m.joined {
			continue
		}
		if r := m.chains.Replica(segment); r != nil && !r.Owned() && rehash.Invalidates(&m.state, g, self, r.Epoch()) {
			m.chains.Invalidate(segment)
		}
		m.unpark(segment)
	}
}
