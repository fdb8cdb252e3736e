package core

import (
	"errors"
	"fmt"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/liveness"
	"github.com/pushgrid/pushgrid/ring"
)

var errPeerFault = errors.New("another member has found the log broken")

func (m *Machine) heartbeat() {
	s := &m.state
	h := wire.Heartbeat{
		Room: m.cfg.Store.Room(),
		Grid: s.Grid.ID, Era: s.Era, Position: s.Position, Digest: s.Digest, LogBroken: m.log.fault != nil,
		Syncs: m.chains.OwnSyncs(),
	}
	m.peers.Sign(&h)
	h.Grants = wire.AppendCondition(h.Grants, m.impairment.judge.Condition())
	m.out.heartbeat, m.beat, m.announced = h.Frame(), m.now, h.Room
}

// TakeHeartbeat returns the frame that is to go to every member, or nil. It is no
// part of Effects, so that it need not wait for them.
func (m *Machine) TakeHeartbeat() (frame []byte) {
	if m.out.heartbeat != nil && m.Fault() == nil {
		frame = m.out.heartbeat
	}
	m.out.heartbeat = nil
	return frame
}

// announceRoom sends a heartbeat early when the room has changed enough to matter
// to the heads, which refuse or evict on this member's behalf.
func (m *Machine) announceRoom() {
	room := m.cfg.Store.Room()
	if step := max(m.cfg.MaxMemory/256, room/4); m.joined && (m.announced-room > step || m.announced < step && room-m.announced > step) {
		m.heartbeat()
	}
}

func (m *Machine) hear(frame []byte) error {
	h, err := wire.ReadHeartbeat(frame)
	if err != nil || h.Grid != m.state.Grid.ID {
		return err
	}
	m.hearSyncs(&h)
	if h.Era == m.state.Era {
		m.compareLogs(&h)
	}
	if !m.joined {
		m.overhear(h.From)
		return nil
	}
	if c, ok := h.Condition(); ok && h.From != m.node.ID {
		m.impairment.judge.Hear(m.now, h.From, c)
	}
	if m.peers.Hear(&h) {
		m.heartbeat()
	}
	m.chains.HearRoom(&h)
	m.chains.Wake()
	m.scheduleRehash()
	return nil
}

func (m *Machine) compareLogs(h *wire.Heartbeat) {
	m.log.furthest = max(m.log.furthest, h.Position)
	if h.LogBroken {
		m.LogBroken(errPeerFault)
	}
	if mark := m.log.marks[h.Position%uint64(len(m.log.marks))]; mark.position == h.Position && mark.digest != h.Digest {
		m.LogBroken(fmt.Errorf("%w: %s has read another at position %d", events.ErrForked, m.state.Name(h.From), h.Position))
	}
}

// Absent takes NATS's word that nobody has a member's inbox.
func (m *Machine) Absent(id ring.ID) { m.peers.Absent(id) }

// Reconnected notes that this node's own link to NATS has failed or come back.
func (m *Machine) Reconnected() { m.peers.Reconnected() }

// accuse acts on the detector's verdict. DOWN is strict, so that it cannot land
// late, when the reasons for it have passed.
func (m *Machine) accuse(v liveness.Verdict) {
	m.out.Missing = append(m.out.Missing, v.Missing...)
	switch {
	case m.log.fault != nil:
	case v.Probe && m.duties.probe.due(m.now, 0):
		m.Propose(&events.Probe{By: m.node.ID})
	case len(v.Dead) > 0 && m.duties.down.due(m.now, m.state.Position):
		m.proposeStrictly(&events.Down{By: m.node.ID, Members: v.Dead, Syncs: m.knownSyncs()})
	}
}
