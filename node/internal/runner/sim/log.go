package sim

import (
	"errors"
	"slices"

	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
)

// Log stands in for the JetStream stream.
type Log struct {
	world *World
	// State is all that has landed, folded.
	State events.State
	// Down makes the log answer nobody, as during an election.
	Down bool
	// Filter, if set, sees each append as it is made, and may drop it by returning false.
	Filter func(by *Node, a core.Append) bool
	// Traffic counts the entries that have landed.
	Traffic Traffic

	entries []events.Entry
	first   uint64
	// life changes when the stream is deleted, and gone says that none has replaced it.
	life int
	gone bool
	// damaged says that it has lost entries without being deleted.
	damaged bool
}

var (
	errDeleted = errors.New("the log was deleted")
	errRewound = errors.New("the log was rewound")
)

func (l *Log) last() uint64 { return l.first + uint64(len(l.entries)) - 1 }

// Entries returns what the log retains.
func (l *Log) Entries() []events.Entry { return l.entries }

// Append lands an event at once, as an operator's or a delayed one might. It reports
// false if the event is strict and the log has moved on.
func (l *Log) Append(a core.Append) bool {
	w := l.world
	if a.Strict && a.After != l.last() {
		return false
	}
	data := events.Encode(a.Event)
	entry, err := events.Decode(l.last()+1, data)
	if err != nil {
		w.fail("an event cannot be read back: %v", err)
		return true
	}
	l.entries = append(l.entries, entry)
	l.Traffic.Messages++
	l.Traffic.Bytes += len(data)

	before := l.State.Clone()
	applied, err := l.State.Apply(entry)
	if err != nil {
		w.fail("the log does not fold: %v", err)
	}
	if w.Trace != nil && applied {
		w.tracef("log %d: %s %s", entry.Position, events.Describe(entry.Event, before), describeSegments(&l.State))
	}
	if before.Exists() && l.State.Grid.Format > before.Grid.Format {
		w.tracef("the format rises")
	}
	w.checkEntry(entry.Event, before)
	for _, n := range w.Nodes {
		n.feedSoon()
	}
	return true
}

// submit carries a node's append, which may be lost, repeated, or land long after
// the node has given up on it.
func (l *Log) submit(n *Node, a core.Append) {
	w, p, life, answered := l.world, n.process, l.life, false
	answer := func(ok bool) {
		if !answered {
			answered = true
			p.step(func(m *core.Machine) { m.Appended(a, ok) })
		}
	}
	w.After(appendTimeout, func() { answer(false) })
	if n.Mute || l.Filter != nil && !l.Filter(n, a) {
		return
	}
	for range w.copies() {
		w.After(n.distance()+w.delay(w.Weather.Lag), func() {
			if l.Down || l.gone || l.life != life {
				return
			}
			if l.Append(a); !n.Deaf {
				w.After(n.distance()+w.delay(w.Weather.Jitter), func() { answer(true) })
			}
		})
	}
}

func (l *Log) trim(before uint64) {
	if before > l.first && before <= l.last() {
		l.entries, l.first = l.entries[before-l.first:], before
	}
}

// start returns where a reader with no state begins.
func (l *Log) start() uint64 {
	for _, e := range slices.Backward(l.entries) {
		if e.Event.Type() == events.TypeCheckpoint {
			return e.Position
		}
	}
	return l.first
}

// Delete destroys the stream.
func (l *Log) Delete() {
	l.world.tracef("the log is deleted")
	l.entries, l.gone = nil, true
	l.life++
}

// Purge discards all entries but the last, whoever has yet to read them.
func (l *Log) Purge() {
	l.damaged = true
	l.trim(l.last())
}

// Rewind takes the log back to an earlier state, as restoring a backup would.
func (l *Log) Rewind(to *events.State) {
	l.entries, l.State, l.damaged = l.entries[:to.Position+1-l.first], *to.Clone(), true
}

// Reseed does what the operator's command does, with the nodes that are running.
func (l *Log) Reseed() {
	var states []*events.State
	for _, n := range l.world.Nodes {
		if m := n.Machine(); m != nil && m.State().Exists() {
			states = append(states, m.State())
		}
	}
	checkpoint := events.Reseed(states)
	l.entries, l.first, l.gone = nil, checkpoint.State.Position+1, false
	l.life++
	l.State = *checkpoint.State.Clone()
	l.State.Era--
	l.Append(core.Append{Event: checkpoint})
}

// feedSoon has the node read on, if it is not about to.
func (n *Node) feedSoon() {
	p, w := n.process, n.world
	if p == nil || p.feeding {
		return
	}
	p.feeding = true
	w.After(n.distance()+w.delay(w.Weather.Lag), func() {
		p.step(func(m *core.Machine) {
			p.feeding = false
			p.feed(m)
		})
	})
}

// behind reports whether feed has anything to tell the process.
func (p *process) behind() bool {
	l := &p.world.Log
	return p.next == 0 || p.life != l.life || p.next != l.last()+1 || p.reachable != p.reachesLog()
}

func (p *process) reachesLog() bool { return !p.world.Log.Down && !p.Deaf && !p.Mute }

// feed does for a process what the engine's follower does.
func (p *process) feed(m *core.Machine) {
	l := &p.world.Log
	if reachable := p.reachesLog(); reachable != p.reachable {
		p.reachable = reachable
		m.LogReachable(reachable)
	}
	if !p.reachable || p.Lagging {
		return
	}
	if p.life != l.life || l.gone {
		if m.State().Exists() && (l.gone || m.State().Era < l.State.Era) {
			m.LogBroken(errDeleted)
		}
		if p.life, p.next = l.life, 0; l.gone {
			return
		}
	}
	if p.next == 0 {
		if p.next = m.State().Position; p.next == 0 || m.LogFault() != nil {
			p.next = l.start()
		}
		if l.last() == 0 {
			m.LogEmpty()
		}
	}
	if p.next > l.last()+1 {
		m.LogBroken(errRewound)
		return
	}
	for n := 1 + p.world.rand.IntN(8); n > 0 && p.next <= l.last(); n-- {
		p.next = max(p.next, l.first)
		m.Fold(l.entries[p.next-l.first], p.next == l.last())
		p.next++
	}
	if p.behind() {
		p.feedSoon()
	}
}
