package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/chain"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/ring"
)

// checkNode holds a process to the log as it truly stands, whatever it has read of
// it: if a chain names its copies, they have every write that a caller has seen.
func (w *World) checkNode(p *process) {
	s, self := &w.Log.State, events.Node{Process: p.id}
	if p.disk != nil {
		self.Store = p.disk.id
	}
	if w.Log.gone {
		return
	}
	if fault := p.machine.LogFault(); fault != nil && w.Log.life == 0 && !w.Log.damaged {
		w.fail("%s distrusts a sound log: %v", p.Name, fault)
	}
	w.checkKept(p)
	for segment := range s.Segments {
		g, seen := &s.Segments[segment], w.history.acknowledged[segment]
		if seen <= chain.FirstVersion(g.Generation) || !s.Names(g, &self) || p.rolledBack[segment] {
			continue
		}
		if r := p.machine.Replica(segment); r == nil || r.Seq() < seen {
			w.fail("%s owns segment %d, but lacks its acknowledged record %d", p.Name, segment, seen)
		}
	}
}

// checkEntry follows each entry that lands.
func (w *World) checkEntry(e events.Event, before *events.State) {
	for segment, was := range before.Segments {
		g := &w.Log.State.Segments[segment]
		if g.Epoch < was.Epoch {
			w.fail("the epoch of segment %d has gone back", segment)
		}
		if slices.Equal(g.Chain, was.Chain) && g.Generation == was.Generation {
			continue
		}
		w.checkNewChain(e, before, segment)
		if g.Generation == was.Generation || e.Type() == events.TypeRestore {
			continue
		}
		w.history.losses = append(w.history.losses, loss{w.history.tick(), segment})
		if keepers := w.keepers(before, &was); keepers != nil && !keepers[0].WrittenOff {
			w.fail("segment %d is declared lost while %s has a copy", segment, keepers[0].Name)
		}
	}
	for _, n := range w.Nodes {
		if n.process != nil {
			w.checkNode(n.process)
		}
	}
}

// keepers returns the nodes that still have a copy named by a segment's chain.
func (w *World) keepers(s *events.State, g *events.Segment) (nodes []*Node) {
	for _, n := range w.Nodes {
		if n.disk != nil && s.Names(g, &events.Node{Store: n.disk.id}) ||
			n.process != nil && n.process.stopBy == 0 && s.Names(g, &events.Node{Process: n.process.id}) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// AcceptLoss does what an operator would for the segments that nobody has any more.
func (w *World) AcceptLoss() {
	s, lost := &w.Log.State, &events.Lost{}
	for i := range s.Segments {
		if g := &s.Segments[i]; len(g.Chain) > 0 && len(g.Target) > 0 && !s.Available(g) && w.keepers(s, g) == nil {
			lost.Segments = append(lost.Segments, events.At{Segment: i, Epoch: g.Epoch})
		}
	}
	if len(lost.Segments) > 0 {
		w.Log.Append(core.Append{Event: lost})
	}
}

// Settled reports whether the running nodes are the members, and all have settled.
func (w *World) Settled() bool {
	s, running := &w.Log.State, 0
	if !s.Settled() || w.Log.gone {
		return false
	}
	for _, n := range w.Nodes {
		if m := n.Machine(); m != nil {
			if running++; n.process.leaving || m.State().Position != s.Position || !m.Status().Settled {
				return false
			}
		}
	}
	return running == len(s.Members)
}

// Settle lets time pass until the world has Settled, and fails it if that takes too long.
func (w *World) Settle() {
	for end := w.now + time.Minute; w.failure == nil && !w.Settled(); w.Run(100 * time.Millisecond) {
		if w.now > end {
			w.fail("the grid does not settle: %s", describeSegments(&w.Log.State))
		}
	}
}

// checkCopies requires, of a grid at rest, as many copies as it can have, all alike.
func (w *World) checkCopies() {
	s, staying := &w.Log.State, 0
	for i := range s.Members {
		if s.Members[i].Staying() {
			staying++
		}
	}
	for segment := range s.Segments {
		var copies [][]uint64
		for _, n := range w.Nodes {
			if m := n.Machine(); m != nil && m.Replica(segment) != nil {
				copies = append(copies, contents(m.Replica(segment)))
			}
		}
		if want := min(staying, w.Owners); len(copies) != want {
			w.fail("segment %d has %d copies, not %d", segment, len(copies), want)
		}
		if len(slices.CompactFunc(copies, slices.Equal)) > 1 {
			w.fail("the copies of segment %d differ", segment)
		}
	}
	for _, n := range w.Nodes {
		m := n.Machine()
		if m == nil {
			continue
		}
		if held, owned := len(n.process.store.copies), len(m.Copies()); held != owned {
			w.fail("%s holds %d copies, but owns %d", n.Name, held, owned)
		}
		if malformed := m.Status().Counters.Malformed; malformed > 0 {
			w.fail("%s has found %d messages malformed", n.Name, malformed)
		}
	}
}

// contents lists a copy's entries, but for those that may be expiring at this moment.
func contents(r *chain.Replica) (fingerprints []uint64) {
	r.Walk(0, func(e kv.Entry) bool {
		if e.Deadline == 0 {
			fingerprints = append(fingerprints, e.Fingerprint())
		}
		return true
	})
	return fingerprints
}

func describeSegments(s *events.State) string {
	var text strings.Builder
	for i, g := range s.Segments {
		fmt.Fprintf(&text, " %d@%d", i, g.Epoch)
		for _, owners := range [][]string{names(s, g.Chain), names(s, g.Target)} {
			fmt.Fprint(&text, owners)
		}
	}
	return text.String()
}

func names(s *events.State, owners ring.Owners) (names []string) {
	for _, id := range owners {
		if s.Live(id) {
			names = append(names, s.Name(id))
		} else {
			names = append(names, "†"+s.Name(id))
		}
	}
	return names
}
