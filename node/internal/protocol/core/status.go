package core

import (
	"slices"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/chain"
	"github.com/pushgrid/pushgrid/node/internal/protocol/hotkeys"
	"github.com/pushgrid/pushgrid/ring"
)

// summary is the part of the status that changes only with the log.
type summary struct {
	digest   events.Digest
	members  []admin.Member
	segments admin.Segments
	settled  bool
	// affected says that the rehash under way moves something to, from or past this member.
	affected bool
}

func (m *Machine) summarize() *summary {
	if s := &m.state; m.summary.members == nil || m.summary.digest != s.Digest {
		m.summary = summary{s.Digest, admin.MembersOf(s), admin.SegmentsOf(s), s.Settled(), ring.Diff(s.Chains(), s.Targets()).Affects(m.node.ID)}
	}
	return &m.summary
}

// hasPartInChange reports whether the grid is changing in a way that needs this member.
// One that a rehash does not affect has only the fences of the segments that it leads.
func (m *Machine) hasPartInChange() bool {
	summary := m.summarize()
	return !summary.settled &&
		(summary.affected || m.handovers.Busy() || !m.state.Current() || len(summary.members) < len(m.state.Members))
}

// Status describes the node, apart from the names of its grid and version.
func (m *Machine) Status() admin.Status {
	s := &m.state
	summary := m.summarize()
	status := admin.Status{
		Name: m.node.Name, ID: m.node.ID, GridID: s.Grid.ID, Owners: s.Grid.Owners, View: s.View,
		Format: s.Grid.Format, Affected: summary.affected,
		Ready:     m.joined && m.readiness.reached && m.Fault() == nil && m.Impaired() == "",
		Impaired:  m.Impaired(),
		Members:   summary.members,
		Segments:  summary.segments,
		Log:       admin.Log{Position: s.Position, Lag: max(m.log.furthest, s.Position) - s.Position, Reachable: !m.log.unreachable},
		Memory:    admin.Memory{Used: m.cfg.Store.Used(), Limit: m.cfg.MaxMemory},
		Disk:      m.cfg.Store.Disk(),
		Pushes:    m.pusher.Progress(),
		Counters:  m.counters(),
		Placement: m.placementStatus(),
	}
	status.Keys = m.chains.Keys()
	status.Recovery = admin.RecoveryOf(s, m.node.ID)
	status.Recovery.Aside = m.chains.DescribeAside()
	if m.log.fault != nil {
		status.Log.Fault = m.log.fault.Error()
	}
	stale := m.chains.Len()
	for c := range m.chains.Owned {
		stale--
		status.Entries += c.Entries
		status.Bytes += c.Bytes
	}
	status.Settled = m.joined && summary.settled && stale == 0 && m.Impaired() == ""
	return status
}

func (m *Machine) counters() admin.Counters {
	c, handovers := m.chains.Counters(), m.handovers.Stats()
	c.PushedBytes, c.ReceivedBytes = m.pusher.BytesSent(), m.receiver.BytesReceived()
	c.Handovers = handovers.Handovers
	c.ReadOnlySeconds, c.LongestReadOnlySeconds = handovers.ReadOnly.Seconds(), handovers.LongestReadOnly.Seconds()
	c.Malformed += m.malformed
	c.Rejoins = m.rejoins
	return c
}

// Copies describes the copies that the node owns.
func (m *Machine) Copies() []admin.Copy { return slices.AppendSeq([]admin.Copy{}, m.chains.Owned) }

// Replica returns the node's complete copy of a segment, or nil, for inspection.
func (m *Machine) Replica(segment int) *chain.Replica { return m.chains.Replica(segment) }

// SampleKeys has s shown the keys of calls from now on. With nil, nothing is.
func (m *Machine) SampleKeys(s *hotkeys.Sample) { m.chains.Sample = s }
