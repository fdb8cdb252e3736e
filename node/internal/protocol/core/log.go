package core

import (
	"errors"
	"time"

	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/rehash"
)

// logView is what a member knows of the log, beyond its contents.
type logView struct {
	// caughtUp says that the log has been read to its end at least once.
	caughtUp    bool
	unreachable bool
	// failing says that the last append failed, at failed.
	failing bool
	failed  time.Duration
	// fault, once set, stops the fold until the log is reseeded.
	fault error
	// furthest is the highest position that any member has reported.
	furthest uint64
	// marks holds the latest digests, to compare with those in heartbeats.
	marks [64]struct {
		position uint64
		digest   events.Digest
	}
}

func (l *logView) healthy() bool { return l.fault == nil && !l.unreachable && !l.failing }

// Fold takes the next entry of the log, and reports whether its event took effect.
// last says that no later entry is known.
func (m *Machine) Fold(e events.Entry, last bool) (applied bool) {
	m.duties.due = true
	if m.log.fault != nil && !e.Reseeds(&m.state) {
		m.disown(e.Event)
		return false
	}
	before, era, revision, view := m.state.Position, m.state.Era, m.state.Revision, m.state.View
	applied, err := m.state.Apply(e)
	if errors.Is(err, events.ErrFormat) {
		m.fault = err
	}
	if err != nil {
		m.LogBroken(err)
		m.disown(e.Event)
		return false
	}
	if m.state.Era != era {
		m.log = logView{}
	}
	m.log.caughtUp = m.log.caughtUp || last
	if m.state.Position == before && m.state.Era == era {
		return false
	}
	m.log.failing = false
	mark := &m.log.marks[m.state.Position%uint64(len(m.log.marks))]
	mark.position, mark.digest = m.state.Position, m.state.Digest

	skipped := m.state.Position != before+1 || m.state.Era != era
	if _, ok := e.Event.(*events.Checkpoint); ok && applied && m.seniority() == 0 {
		m.out.Trim = m.state.Trimmable()
	}
	if applied {
		m.expectRoom(e.Event)
	}
	m.follow(skipped, skipped || m.state.Revision != revision || m.state.View != view)
	return applied
}

// disown refuses to start with a store that turns out to be another grid's.
func (m *Machine) disown(event events.Event) {
	var grid events.Created
	switch e := event.(type) {
	case *events.Created:
		grid = *e
	case *events.Checkpoint:
		if e.State != nil {
			grid = e.State.Grid
		}
	}
	if !m.veteran && m.state.Exists() && grid.Validate() == nil && grid.ID != m.state.Grid.ID {
		m.fault = errors.Join(m.cfg.Store.Bind(grid.ID, false), events.ErrOtherGrid)
	}
}

// saveState keeps the folded log with the data, in the same commit as anything done
// because of it. A log that is lost can then be reseeded from the stores.
func (m *Machine) saveState() {
	m.stateUnsaved = false
	state, err := m.state.MarshalJSON() // json.Marshal would only parse this again.
	if err != nil {
		m.fault = err
		return
	}
	m.cfg.Store.SaveState(state, m.state.Grid.Format)
}

// LogEmpty notes that the log exists and has never had an entry.
func (m *Machine) LogEmpty() { m.log.caughtUp, m.duties.due = true, true }

// LogReachable notes whether JetStream answers.
func (m *Machine) LogReachable(reachable bool) {
	if m.log.unreachable = !reachable; !reachable {
		m.peers.LogLost()
	}
	m.duties.due = true
}

// LogBroken notes that the log is not the one that has been folded. The member goes
// on serving, but changes no membership and deletes nothing until it is reseeded.
func (m *Machine) LogBroken(cause error) {
	if m.log.fault == nil {
		m.log.fault = cause
	}
}

// LogFault returns the cause that LogBroken was given, until the log is reseeded.
func (m *Machine) LogFault() error { return m.log.fault }

// Appended takes the outcome of an Append. It says only whether the log is working:
// what became of the event is learned by folding.
func (m *Machine) Appended(a Append, answered bool) {
	m.log.failing, m.log.failed = !answered, m.now
	if _, probe := a.Event.(*events.Probe); probe && answered {
		m.peers.Probed()
	}
	m.duties.due = true
}

// Propose has an event appended, once.
func (m *Machine) Propose(e events.Event) { m.out.Appends = append(m.out.Appends, Append{Event: e}) }

func (m *Machine) proposeStrictly(e events.Event) {
	m.out.Appends = append(m.out.Appends, Append{Event: e, Strict: true, After: m.state.Position})
}

// forgiveLog lets a member that has nothing to append find out that the log works again.
func (m *Machine) forgiveLog() {
	m.log.failing = m.log.failing && m.now-m.log.failed < 2*rehash.Repeat
}
