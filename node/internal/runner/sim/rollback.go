package sim

import (
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/chain"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/node/internal/store"
	"github.com/pushgrid/pushgrid/ring"
)

// A disk may go back to any earlier commit, as after a restore or a lost write-ahead log.
// All promises hold still, unless a segment is resumed from a copy that went back with no
// sound one at hand to beat it. Its history then breaks, and the promise is that a copy
// with the missing writes is kept for an operator.

// ResumeAfter is how long a store that has returned waits for the other owners.
const ResumeAfter = 6 * time.Second

// Backup is what a disk had synced at some moment.
type Backup struct {
	copies       []table
	state, syncs []byte
}

// damage is what the checks know of a node's part in a rollback.
type damage struct {
	// rolledBack has the segments whose copies went back, until the node owns them anew.
	rolledBack map[int]bool
	// rolledBackAt is the log's position at the last rollback.
	rolledBackAt uint64
	mustKeep     []passedOver
}

// passedOver is a copy, from no later than an epoch, with a record that the grid has lost.
type passedOver struct {
	segment             int
	epoch, acknowledged uint64
}

// Backup copies the node's store.
func (n *Node) Backup() Backup { return Backup{n.disk.copies, n.disk.state, n.disk.syncs} }

// RollBack ends the node's process, and puts a backup in place of its store.
func (n *Node) RollBack(to Backup) {
	n.Crash()
	n.world.tracef("%s's store is rolled back", n.Name)
	if n.rolledBack == nil {
		n.rolledBack = map[int]bool{}
	}
	for segment := range n.world.Segments {
		n.rolledBack[segment] = n.rolledBack[segment] || progressIn(to.copies, segment) != progressIn(n.disk.copies, segment)
	}
	n.disk.copies, n.disk.state, n.disk.syncs = to.copies, to.state, to.syncs
	n.rolledBackAt, n.mustKeep = n.world.Log.State.Position, nil
}

// progressIn reads the label of a segment's copy, unless that is set aside.
func progressIn(copies []table, segment int) (p events.Progress) {
	for _, t := range copies {
		if label := wire.NewReader(t.notes[store.Label]); t.segment == segment && label.More() {
			_, epoch, seq, _ := label.Uint(), label.Uint(), label.Uint(), label.Uint()
			if !label.More() {
				p = events.Progress{Epoch: epoch, Seq: seq}
			}
		}
	}
	return p
}

func (n *Node) progress(segment int) events.Progress {
	switch m := n.Machine(); {
	case m != nil && m.Replica(segment) != nil:
		return m.Replica(segment).Progress()
	case m == nil && n.disk != nil:
		return progressIn(n.disk.copies, segment)
	}
	return events.Progress{}
}

// checkNewChain follows an entry that has changed a segment's chain or generation.
func (w *World) checkNewChain(e events.Event, before *events.State, segment int) {
	s := &w.Log.State
	switch e.Type() {
	case events.TypeResume:
		w.checkResumption(before, segment)
	case events.TypeRestore:
		w.history.breakAt(w, segment)
	}
	for _, n := range w.Nodes {
		if n.rolledBack[segment] && slices.ContainsFunc(s.Survivors(s.Segments[segment].Chain), func(id ring.ID) bool {
			// A process may have taken itself out just before the rollback. Its new incarnation proves nothing.
			if m := s.Member(id); m.Joined == s.Position && (n.process == nil || n.process.id != m.Process) {
				return false
			}
			return s.Member(id).Store == n.disk.id && !before.Segments[segment].Chain.Has(id) && n.rolledBackAt < s.Member(id).Joined
		}) {
			delete(n.rolledBack, segment)
		}
	}
}

func (w *World) checkResumption(before *events.State, segment int) {
	by, owners := w.Log.State.Member(w.Log.State.Segments[segment].Chain.Head()), w.keepers(before, &before.Segments[segment])
	i := slices.IndexFunc(owners, func(n *Node) bool { return n.disk != nil && n.disk.id == by.Store })
	if i < 0 || !owners[i].rolledBack[segment] {
		return
	}
	resumed, acknowledged := owners[i].progress(segment), w.history.acknowledged[segment]
	for _, n := range owners {
		switch p := n.progress(segment); {
		case n.rolledBack[segment]:
		case p.Compare(resumed) <= 0:
			return // A sound copy is no better.
		case resumed.Seq < acknowledged && by.Reads(2): // An older release does not say what it resumes from.
			n.mustKeep = append(n.mustKeep, passedOver{segment, before.Segments[segment].Epoch, acknowledged})
		}
	}
	w.history.breakAt(w, segment)
}

// checkKept requires a process to have the copies that were passed over.
func (w *World) checkKept(p *process) {
	for _, c := range p.mustKeep {
		held := append(slices.Clone(p.machine.Aside()), p.machine.Replica(c.segment))
		if !slices.ContainsFunc(held, func(r *chain.Replica) bool {
			return r != nil && r.Segment() == c.segment && r.Epoch() <= c.epoch && r.Seq() >= c.acknowledged
		}) {
			w.fail("%s has dropped its copy of segment %d, which had acknowledged records that the grid lacks", p.Name, c.segment)
		}
	}
}

// ForceResume does what pushgrid resume does.
func (w *World) ForceResume() {
	for _, n := range w.Nodes {
		n.order((*core.Machine).ForceResume)
	}
}

// RestoreAside does what pushgrid resolve --keep aside does.
func (n *Node) RestoreAside() { n.resolve((*core.Machine).RestoreAside) }

// DiscardAside does what pushgrid resolve --keep current does.
func (n *Node) DiscardAside() { n.resolve((*core.Machine).DiscardAside) }

func (n *Node) resolve(decision func(*core.Machine) error) {
	if n.order(decision) {
		n.mustKeep = nil
	}
}

func (n *Node) order(command func(*core.Machine) error) (obeyed bool) {
	if p := n.process; p != nil && !p.frozen {
		p.step(func(m *core.Machine) { obeyed = command(m) == nil })
	}
	return obeyed
}
