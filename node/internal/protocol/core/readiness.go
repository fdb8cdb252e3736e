package core

import (
	"time"

	"github.com/pushgrid/pushgrid/events"
)

// ReadyAfterStall is how long a starting node waits for copies of which none arrives.
const ReadyAfterStall = 30 * time.Second

// readiness is how far a starting node has come. Whoever restarts nodes in turn takes
// "ready" as leave to stop the next, so it has to mean that the copies which went with
// the last process have been made again.
type readiness struct {
	reached bool
	// progress is what was left to come, and had come, at progressed.
	progress   [2]int64
	progressed time.Duration
}

// checkReadiness notes when the member first has the copies that it can get.
func (m *Machine) checkReadiness() {
	r, s := &m.readiness, &m.state
	if r.reached {
		return
	}
	coming, resuming := m.countSegments(m.awaits), false
	for _, recovery := range s.Recoveries() {
		resuming = resuming || !recovery.Behind()
	}
	// A wait for other owners ends by itself, and one for the log is no sign of a blocked push.
	if progress := [2]int64{int64(coming), m.receiver.BytesReceived()}; progress != r.progress || resuming || !m.log.healthy() || r.progressed == 0 {
		r.progress, r.progressed = progress, m.now
	}
	switch {
	// A member that has died but is not down yet still counts as a copy.
	case coming == 0 && !resuming && s.Current() && m.peers.Leased(m.peers.Peers()):
		r.reached = true
		m.cfg.Logger.Info("ready")
	case m.now-r.progressed >= ReadyAfterStall:
		r.reached = true
		m.cfg.Logger.Warn("ready, although copies are missing: the rehash makes no progress", "segments", coming)
	}
}

// awaits reports whether a segment is on its way to this member, or short of a copy
// that is on its way to another.
func (m *Machine) awaits(g *events.Segment) bool {
	live := len(m.state.Survivors(g.Chain))
	return live > 0 && (live < len(g.Target) || g.Gains().Has(m.node.ID))
}
