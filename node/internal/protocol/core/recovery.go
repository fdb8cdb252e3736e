package core

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/health"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/chain"
	"github.com/pushgrid/pushgrid/node/internal/protocol/liveness"
	"github.com/pushgrid/pushgrid/rehash"
	"github.com/pushgrid/pushgrid/ring"
)

var (
	errNotJoined = errors.New("it is not a member, or cannot use the log")
	errRestoring = errors.New("it is restoring the copies that it had set aside")
	errOldFormat = errors.New("copies can be restored once every node is upgraded, and the grid has format 2")
)

// recovery is what a member does about segments that have lost all their owners.
type recovery struct {
	// entered is when the present incarnation joined.
	entered time.Duration
	// forced is the incarnation that an operator has told to resume what it can. Only a
	// later one can have anything more to resume.
	forced ring.ID
	// restoring has the generation of each segment that an operator has had it restore.
	restoring map[int]uint64

	resume, witness, restore reminder
}

// heldCopies lists the complete copies, for a JOIN.
func (m *Machine) heldCopies() (copies events.Copies) {
	for segment := range m.state.Segments {
		if r := m.chains.Replica(segment); r != nil {
			copies = append(copies, events.Copy{Segment: segment, Progress: r.Progress()})
		}
	}
	return copies
}

// knownSyncs returns the stores' counts, for an event.
func (m *Machine) knownSyncs() events.Syncs { return maps.Clone(m.chains.Syncs()) }

// hearSyncs notes the count of a peer's store. What a copy of this node's own store
// says is left out, since it would pass for this one's.
func (m *Machine) hearSyncs(h *wire.Heartbeat) {
	if h.Syncs == 0 {
		return
	}
	if from := m.state.Member(h.From); from != nil && !from.SharesCopies(&m.node) {
		m.chains.HearSyncs(h.From, h.Syncs)
	}
}

// resume takes up the unavailable segments that it is safe to, and tells the log what
// other members need to know before they do.
func (m *Machine) resume() {
	s, r, id := &m.state, &m.recovery, m.node.ID
	if rehash.OwesWitness(s, s.Member(id)) && r.witness.due(m.now, 0) {
		m.Propose(&events.Witness{By: id, Seen: s.Position, Syncs: m.knownSyncs()})
	}
	// An earlier process with this store may have granted leases that still run.
	if m.now >= liveness.Grant {
		if decision, ok := m.decide(&r.resume, rehash.Resumes(s, id, m.patience())); ok {
			m.Propose((*events.Resume)(decision))
		}
	}
}

func (m *Machine) patience() rehash.Patience {
	switch r := &m.recovery; {
	case r.forced == m.node.ID:
		return rehash.ForNothing
	case m.now-r.entered >= m.cfg.ResumeAfter:
		return rehash.ForSoundStore
	}
	return rehash.ForOwners
}

// ForceResume has the member resume the segments of which it has the best copy that has
// returned, without waiting for other owners and although its store may be behind.
func (m *Machine) ForceResume() error {
	if !m.joined || m.log.fault != nil {
		return errNotJoined
	}
	m.recovery.forced, m.duties.due = m.node.ID, true
	return nil
}

// beginRecovery follows the node's JOIN, which may be too late for what it has heard.
func (m *Machine) beginRecovery() {
	m.recovery.entered = m.now
	for _, r := range m.state.Resumptions {
		if !r.Behind && r.Disproved(m.chains.Syncs()) {
			m.cfg.Logger.Error("while this node was away, segments were resumed from a store that had been rolled back",
				"member", r.Name, "segments", len(r.Copies))
		}
	}
}

// protect sets a copy aside if its segment has been resumed from a less advanced one.
// That has to come before anything that would drop or replace it.
func (m *Machine) protect(segment int) {
	r := m.chains.Replica(segment)
	if r == nil || !m.joined || len(m.state.Resumptions) == 0 {
		return
	}
	if passed, rolledBack := m.state.PassedOver(events.Copy{Segment: segment, Progress: r.Progress()}, m.chains.Syncs()); passed {
		m.chains.SetAside(segment, rolledBack)
	}
}

// RestoreAside has the copies that are set aside replace what their segments hold now.
// Restoring says when that has been done.
func (m *Machine) RestoreAside() error {
	switch {
	case !m.joined || m.log.fault != nil:
		return errNotJoined
	case m.state.Grid.Format < 2:
		return errOldFormat
	}
	m.recovery.restoring, m.duties.due = map[int]uint64{}, true
	for _, r := range m.chains.Aside() {
		m.recovery.restoring[r.Segment()] = m.state.Segments[r.Segment()].Generation
	}
	return nil
}

// Restoring reports whether the log has yet to show all that RestoreAside asked for.
func (m *Machine) Restoring() bool { return len(m.unrestored()) > 0 }

func (m *Machine) unrestored() (segments []events.At) {
	for _, segment := range slices.Sorted(maps.Keys(m.recovery.restoring)) {
		if g := &m.state.Segments[segment]; g.Generation == m.recovery.restoring[segment] {
			segments = append(segments, events.At{Segment: segment, Epoch: g.Epoch})
		}
	}
	return segments
}

func (m *Machine) restore() {
	if decision, ok := m.decide(&m.recovery.restore, m.unrestored()); ok {
		m.Propose((*events.Restore)(decision))
	} else if len(decision.Segments) == 0 {
		m.recovery.restoring = nil
	}
}

// DiscardAside drops the copies that are set aside.
func (m *Machine) DiscardAside() error {
	switch {
	case !m.joined || m.log.fault != nil:
		return errNotJoined
	case m.Restoring():
		return errRestoring
	}
	m.chains.DiscardAside(func(segment int) bool {
		g := &m.state.Segments[segment]
		return !m.state.Available(g) && m.state.Names(g, &m.node)
	})
	m.duties.due = true
	return nil
}

// Aside returns the copies that are set aside, for inspection.
func (m *Machine) Aside() []*chain.Replica { return m.chains.Aside() }

// asideFindings reports the copies that are set aside.
func (m *Machine) asideFindings() []health.Finding {
	aside := m.chains.DescribeAside()
	if aside.Segments == nil {
		return nil
	}
	f := health.Finding{Cause: health.CopiesInDoubt, Segments: aside.Segments}
	if aside.RolledBack {
		f.Cause = health.WritesSetAside
	}
	return []health.Finding{f}
}
