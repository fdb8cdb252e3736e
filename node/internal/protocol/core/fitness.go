package core

import (
	"cmp"

	"github.com/pushgrid/pushgrid/bus/health"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/fitness"
	"github.com/pushgrid/pushgrid/ring"
)

// impairment is how a node takes itself out of the grid, and returns.
type impairment struct {
	judge fitness.Judge
	// successor, unless zero, is the id that the present incarnation has proposed to go on under.
	successor ring.ID
	// reason is why the node was impaired when it was last a member, or is to be when it is next.
	reason string
}

// Impaired says why the node is to be given no segments and no requests, if it is.
func (m *Machine) Impaired() (reason string) { return m.impairment.reason }

// Observe takes what the node has measured of itself, once in each fitness.Period. If
// it returns true, the link's capacity is to be measured and reported with Measured.
func (m *Machine) Observe(r fitness.Reading) (measure bool) {
	i := &m.impairment
	v := i.judge.Observe(m.now, r, m.fitnessGrid())
	switch {
	case !m.joined || m.going || m.log.fault != nil || m.state.Grid.Format < 2:
	case v.Recover:
		m.Propose(&events.Recover{Member: m.node.ID})
	case v.Impaired != "":
		if i.successor == (ring.ID{}) {
			i.successor = m.newID()
		}
		m.Propose(&events.Down{By: m.node.ID, Members: []ring.ID{m.node.ID}, Reason: v.Impaired, Successor: i.successor, Syncs: m.knownSyncs()})
	}
	return v.Measure
}

// Measured takes the capacity of the node's link in bytes a second, or 0 if it is unknown.
func (m *Machine) Measured(capacity int64) { m.impairment.judge.Measured(m.now, capacity) }

func (m *Machine) fitnessGrid() fitness.Grid {
	staying, impaired := m.state.Strength()
	grid := fitness.Grid{Size: staying + impaired, Impaired: m.Impaired() != "", Nearest: m.peers.TakeNearest()}
	for i := range m.state.Members {
		if other := &m.state.Members[i]; other.Staying() && other.ID != m.node.ID {
			grid.Peers = append(grid.Peers, other.ID)
		}
	}
	return grid
}

// succeed makes the node the successor that it proposed, if the log has that as a member.
func (m *Machine) succeed() {
	if successor := m.impairment.successor; m.state.Live(successor) {
		m.rejoins++
		m.withdraw()
		m.incarnateAs(successor)
	}
}

// noteDeclaredDown keeps a node that is impaired, or is down again and again, from
// being given segments as soon as it has joined.
func (m *Machine) noteDeclaredDown() {
	if i := &m.impairment; m.state.Grid.Format >= 2 {
		i.reason = cmp.Or(i.reason, i.judge.DeclaredDown(m.now))
	}
}

func (m *Machine) slownessFindings() []health.Finding {
	if how := m.impairment.judge.Slowness(); how != "" && m.Impaired() == "" {
		return []health.Finding{{Cause: health.Slow, Detail: how}}
	}
	return nil
}
