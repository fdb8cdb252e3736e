package core

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/rehash"
	"github.com/pushgrid/pushgrid/ring"
)

// deputyDelay is how long each member gives the one before it to propose a view.
const deputyDelay = 400 * time.Millisecond

// duties are the events that the state calls for. Each is appended for as long as
// the state calls for it, so that none needs to be remembered or to arrive.
type duties struct {
	due, tableDue bool

	join, leave, probe, down, view, release, shrink, lost, checkpoint reminder
	// revised is when the state was first seen at revision.
	revision uint64
	revised  time.Duration
	// downSince and heldSince give the time at which each was first seen.
	downSince map[ring.ID]time.Duration
	heldSince map[uint64]time.Duration
}

// reminder keeps an append from being repeated before it has had time to land.
type reminder struct {
	made    bool
	subject uint64
	at      time.Duration
}

// due reports whether to append now, and notes it if so. A new subject is due at once.
func (r *reminder) due(now time.Duration, subject uint64) bool {
	if r.made && r.subject == subject && now-r.at < rehash.Repeat {
		return false
	}
	*r = reminder{true, subject, now}
	return true
}

func fingerprint(seed uint64, ids []ring.ID) uint64 {
	for _, id := range ids {
		seed = xxh3.HashSeed(id[:], seed)
	}
	return seed
}

// attend proposes what the state calls for from this node.
func (m *Machine) attend() {
	d := &m.duties
	d.due = false
	m.forgiveLog()
	if d.tableDue && m.veteran {
		d.tableDue = false
		m.router.SetTable(wire.TableOf(&m.state))
	}
	switch {
	case m.log.fault != nil || !m.log.caughtUp:
	case m.stopping:
		if m.owesFarewell() && d.down.due(m.now, 0) {
			m.Propose(&events.Down{By: m.node.ID, Members: []ring.ID{m.node.ID}, Syncs: m.knownSyncs()})
		}
	case !m.joined:
		m.join()
	default:
		if m.leaving && !m.state.Member(m.node.ID).Leaving && d.leave.due(m.now, 0) {
			m.Propose(&events.Leave{Member: m.node.ID})
		}
		m.repair()
		m.restore()
		m.plan()
		m.checkpoint()
	}
}

// seniority returns the number of live members that are older than this one.
func (m *Machine) seniority() (older int) {
	for i := range m.state.Members {
		switch other := &m.state.Members[i]; {
		case other.ID == m.node.ID && m.joined:
			return older
		case !other.Down:
			older++
		}
	}
	return len(m.state.Members) + 1
}

// plan proposes the next view. The oldest member does so first, and others if it is slow.
func (m *Machine) plan() {
	s, d := &m.state, &m.duties
	if d.revision != s.Revision {
		d.revision, d.revised = s.Revision, m.now
	}
	turn := time.Duration(m.seniority()) * deputyDelay
	m.proposeView(m.now-d.revised >= turn)
	if len(s.Holds) == 0 {
		d.heldSince = nil
	}
	for _, hold := range s.Holds {
		age := m.now - firstSeen(&d.heldSince, hold.Since, m.now)
		if (age-turn).Seconds() >= hold.Seconds && d.release.due(m.now, s.Revision) {
			m.Propose(&events.Release{By: m.node.ID, Revision: s.Revision})
		}
	}
}

// repair deals with the chains that have members that are down.
func (m *Machine) repair() {
	s, d, id := &m.state, &m.duties, m.node.ID
	if !slices.ContainsFunc(s.Members, func(m events.Member) bool { return m.Down }) {
		d.downSince = nil
		return
	}
	for i := range s.Members {
		if member := &s.Members[i]; member.Down {
			firstSeen(&d.downSince, member.ID, m.now) // The owners of a chain are waited for side by side.
		}
	}
	if decision, ok := m.decide(&d.shrink, rehash.Shrinks(s, id)); ok {
		m.Propose((*events.Shrink)(decision))
	}
	m.resume()
	if decision, ok := m.decide(&d.lost, rehash.Losses(s, id, m.givenUp)); ok {
		m.Propose((*events.Lost)(decision))
	}
}

// givenUp reports whether a member's copies are no longer to be waited for.
func (m *Machine) givenUp(owner *events.Member) bool {
	if owner.Gone() {
		return true
	}
	return m.cfg.LostAfter > 0 && owner.Down && !owner.Durable() && m.now-m.duties.downSince[owner.ID] >= m.cfg.LostAfter
}

func (m *Machine) decide(r *reminder, segments []events.At) (*events.Decision, bool) {
	var subject uint64
	for _, at := range segments {
		subject = xxh3.HashSeed(binary.AppendUvarint(make([]byte, 0, 10), at.Epoch), subject+uint64(at.Segment))
	}
	return &events.Decision{By: m.node.ID, Segments: segments}, len(segments) > 0 && r.due(m.now, subject)
}

// checkpoint keeps the log short, and raises the grid's format. It is strict, since it
// describes the position before its own, and so waits for a quiet moment unless it is
// long overdue.
func (m *Machine) checkpoint() {
	s := &m.state
	if m.seniority() > 0 {
		return
	}
	// The oldest member has read every other's JOIN itself. A younger one may know of
	// them only from an older release's checkpoint, which leaves their formats out.
	if upgrade := s.Upgrade(); upgrade != nil {
		if m.duties.checkpoint.due(m.now, s.Position) {
			m.proposeStrictly(upgrade)
		}
		return
	}
	age := s.Position
	if n := len(s.Checkpoints); n > 0 {
		age -= s.Checkpoints[n-1]
	}
	every := m.cfg.CheckpointEvery
	if age >= every && (age >= 2*every || s.Settled()) && m.duties.checkpoint.due(m.now, s.Position) {
		m.proposeStrictly(&events.Checkpoint{State: s.Clone()})
	}
}

func firstSeen[K comparable](times *map[K]time.Duration, key K, now time.Duration) time.Duration {
	if *times == nil {
		*times = map[K]time.Duration{}
	}
	if _, ok := (*times)[key]; !ok {
		(*times)[key] = now
	}
	return (*times)[key]
}
