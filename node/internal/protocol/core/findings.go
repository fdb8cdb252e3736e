package core

import (
	"maps"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/health"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

// Findings returns what this node knows to be wrong, beyond what the log shows.
func (m *Machine) Findings() []health.Finding {
	return slices.Concat(
		m.membershipFindings(),
		m.logFindings(),
		m.peerFindings(),
		m.slownessFindings(),
		m.roomFindings(),
		m.diskFindings(),
		m.pushFindings(),
		m.asideFindings(),
	)
}

func (m *Machine) membershipFindings() []health.Finding {
	if m.joined || m.leaving || m.going {
		return nil
	}
	return []health.Finding{{Cause: health.Joining}}
}

func (m *Machine) logFindings() []health.Finding {
	switch {
	case m.log.fault != nil:
		return []health.Finding{{Cause: health.LogBroken, Detail: m.log.fault.Error()}}
	case m.log.unreachable:
		return []health.Finding{{Cause: health.LogUnreachable}}
	}
	return nil
}

// peerFindings names the members that have stopped answering. If that is half
// of them or more and the log is out of reach too, it is this one that is cut off.
func (m *Machine) peerFindings() []health.Finding {
	if !m.joined {
		return nil
	}
	var silent []string
	peers := m.peers.Peers()
	for _, id := range peers {
		if !m.peers.Answering(ring.Owners{id}) {
			silent = append(silent, m.state.Name(id))
		}
	}
	switch {
	case silent == nil:
		return nil
	case m.log.unreachable && 2*len(silent) > len(peers):
		return []health.Finding{{Cause: health.CutOff, Detail: "Neither JetStream nor a majority of the members answers through NATS"}}
	}
	return []health.Finding{{Cause: health.Silent, Nodes: silent}}
}

func (m *Machine) pushFindings() (findings []health.Finding) {
	for _, push := range m.pusher.Progress() {
		if push.Blocked != "" {
			findings = append(findings, health.Finding{Cause: health.PushBlocked, Nodes: []string{push.To}, Detail: push.Blocked})
		}
	}
	return findings
}

// refusalMemory is how long a refused write counts against an owner that has room for smaller ones.
const refusalMemory = 10 * time.Second

// refusals is what a head remembers of the writes that it has refused for lack of room.
type refusals struct {
	count uint64
	last  time.Duration
	// roomThen has the owners that were full, with the room that each had.
	roomThen map[ring.ID]int64
}

// roomFindings names the owners for which writes have been refused, until they
// gain room. Where they are full for any write, that holds even if nobody tries.
func (m *Machine) roomFindings() (findings []health.Finding) {
	r, little := &m.refusals, m.cfg.MaxMemory/64
	if count := m.chains.Counters().RefusedFull; count != r.count {
		*r = refusals{count: count, last: m.now, roomThen: m.fullestOwners(little)}
	}
	maps.DeleteFunc(r.roomThen, func(id ring.ID, then int64) bool {
		room := m.chains.Room(id)
		lasting := room < little && m.state.Grid.Eviction != events.EvictLFU
		return !m.state.Live(id) || room > max(then, 0)+little || m.now-r.last > refusalMemory && !lasting
	})
	for id := range r.roomThen {
		finding := health.Finding{Cause: health.MemoryFull, Nodes: []string{m.state.Name(id)}}
		if m.state.Member(id).Durable() {
			finding.Cause = health.DiskFull
		}
		findings = append(findings, finding)
	}
	slices.SortFunc(findings, func(a, b health.Finding) int { return slices.Compare(a.Nodes, b.Nodes) })
	return findings
}

// diskFindings needs no write to be refused, since something else may fill a disk. In a
// grid that evicts, a disk without room is as it should be.
func (m *Machine) diskFindings() []health.Finding {
	if !m.cfg.Store.Durable() || m.cfg.Store.Room() > 0 || m.state.Grid.Eviction == events.EvictLFU {
		return nil
	}
	return []health.Finding{{Cause: health.DiskFull}}
}

// fullestOwners returns the room of the owners that have little or, if none has, the least.
func (m *Machine) fullestOwners(little int64) map[ring.ID]int64 {
	rooms := map[ring.ID]int64{}
	for i := range m.state.Segments {
		if chain := m.state.Segments[i].Chain; chain.Head() == m.node.ID {
			for _, id := range chain {
				rooms[id] = m.chains.Room(id)
			}
		}
	}
	if len(rooms) > 0 {
		least := slices.Min(slices.Collect(maps.Values(rooms)))
		maps.DeleteFunc(rooms, func(_ ring.ID, room int64) bool { return room > max(least, little) })
	}
	return rooms
}
