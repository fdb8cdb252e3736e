package events_test

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

var (
	a, b, c, d = ring.ID{0xa}, ring.ID{0xb}, ring.ID{0xc}, ring.ID{0xd}
	created    = events.Created{ID: uuid.UUID{1}, Format: events.Format, Segments: 2, Owners: 2, Eviction: events.EvictNone}
)

// log is a state with the messages that it was folded from.
type log struct {
	events.State
	t        testing.TB
	messages [][]byte
}

// newLog returns a grid of a, b and c, in which [a b] own segment 0 and [b c] segment 1.
func newLog(t testing.TB) *log {
	l := &log{t: t}
	l.must(&created)
	l.must(l.join(a, "a"))
	l.must(l.join(b, "b"))
	l.must(l.join(c, "c"))
	l.must(l.view(ring.Owners{a, b}, ring.Owners{b, c}))
	return l
}

func (l *log) entry(position uint64) events.Entry {
	entry, err := events.Decode(position, l.messages[position-1])
	require.NoError(l.t, err)
	return entry
}

// add appends e, and reports whether it took effect.
func (l *log) add(e events.Event) bool {
	l.messages = append(l.messages, events.Encode(e))
	applied, err := l.Apply(l.entry(l.Position + 1))
	require.NoError(l.t, err)
	return applied
}

func (l *log) must(all ...events.Event) {
	l.t.Helper()
	for _, e := range all {
		require.True(l.t, l.add(e), "%s is ignored", e.Type())
	}
}

func (l *log) join(id ring.ID, name string) *events.Join {
	return &events.Join{Node: events.Node{ID: id, Name: name, Weight: 1, Process: id, Format: events.Format}, Seen: l.Position}
}

// rejoin returns the JOIN of incarnation d of the process that was former.
func (l *log) rejoin(former ring.ID) *events.Join {
	join := l.join(d, l.Name(former))
	join.Process = former
	return join
}

func (l *log) view(target ...ring.Owners) *events.View { return events.NewView(&l.State, a, target) }

// first names segment 0 at its present epoch.
func (l *log) first() []events.At { return []events.At{{Epoch: l.Segments[0].Epoch}} }

func (l *log) checkpoint() *events.Checkpoint { return &events.Checkpoint{State: l.Clone()} }

func down(by ring.ID, members ...ring.ID) *events.Down { return &events.Down{By: by, Members: members} }

// after returns e once the events that are to overtake it have landed.
func (l *log) after(e events.Event, overtaking ...events.Event) events.Event {
	l.must(overtaking...)
	return e
}

func with[E events.Event](e E, change func(E)) E {
	change(e)
	return e
}

func (l *log) requireIgnored(e events.Event) {
	l.t.Helper()
	want := l.Clone()
	require.False(l.t, l.add(e), "%s takes effect", e.Type())
	want.Position, want.Last, want.Digest = l.Position, l.Last, l.Digest
	require.Equal(l.t, want, l.Clone())
}

func TestAnEventCountsOnlyWhileItsPreconditionsHold(t *testing.T) {
	type event = events.Event
	moved := func(l *log) event { return l.view(ring.Owners{a, c}, ring.Owners{b, c}) }
	for name, build := range map[string]func(l *log) event{
		"a second CREATED": func(*log) event { return &created },

		"JOIN without a name":          func(l *log) event { return l.join(d, "") },
		"JOIN with a line in its name": func(l *log) event { return l.join(d, "d\nd") },
		"JOIN with a negative weight":  func(l *log) event { return with(l.join(d, "d"), func(e *events.Join) { e.Weight = -1 }) },
		"JOIN with a live name":        func(l *log) event { return l.join(d, "a") },
		"JOIN with a live process":     func(l *log) event { return with(l.rejoin(a), func(e *events.Join) { e.Name = "d" }) },
		"JOIN of a forgotten member":   func(l *log) event { return l.after(l.join(d, "d"), l.join(d, "d"), down(a, d)) },

		"LEAVE of a stranger":      func(*log) event { return &events.Leave{Member: d} },
		"LEAVE of a down member":   func(l *log) event { return l.after(&events.Leave{Member: a}, down(b, a)) },
		"DOWN of a stranger":       func(*log) event { return down(a, d) },
		"DOWN by a stranger":       func(*log) event { return down(d, a) },
		"DOWN by a down member":    func(l *log) event { return l.after(down(a, b), down(b, a)) },
		"WITNESS by a down member": func(l *log) event { return l.after(&events.Witness{By: a, Seen: l.Position}, down(b, a)) },
		"RESTORE by a down member": func(l *log) event { return l.after(&events.Restore{By: c, Segments: l.first()}, down(b, c)) },
		"PROBE by a down member":   func(l *log) event { return l.after(&events.Probe{By: a}, down(b, a)) },

		"REWEIGH that is late": func(l *log) event {
			return l.after(&events.Reweigh{Member: a, Weight: 2, Revision: l.Revision}, down(a, c))
		},
		"REWEIGH out of range":  func(l *log) event { return &events.Reweigh{Member: a, Weight: -1, Revision: l.Revision} },
		"REWEIGH of a stranger": func(l *log) event { return &events.Reweigh{Member: d, Weight: 2, Revision: l.Revision} },
		"HOLD that is late": func(l *log) event {
			return l.after(&events.Hold{Member: a, Seconds: 1, Revision: l.Revision}, down(a, c))
		},
		"HOLD for no time":   func(l *log) event { return &events.Hold{Member: a, Revision: l.Revision} },
		"HOLD of a stranger": func(l *log) event { return &events.Hold{Member: d, Seconds: 1, Revision: l.Revision} },
		"RELEASE of no hold": func(l *log) event { return &events.Release{By: a, Revision: l.Revision} },
		"RELEASE of a newer hold": func(l *log) event {
			return l.after(&events.Release{By: a, Revision: l.Revision}, &events.Hold{Member: a, Seconds: 1, Revision: l.Revision})
		},

		"VIEW that lost a race":    func(l *log) event { return l.after(moved(l), moved(l)) },
		"VIEW from before a JOIN":  func(l *log) event { return l.after(moved(l), l.join(d, "d")) },
		"VIEW with an owner twice": func(l *log) event { return l.view(ring.Owners{a, a}, ring.Owners{b}) },
		"VIEW with too many":       func(l *log) event { return l.view(ring.Owners{a, b, c}, ring.Owners{b}) },
		"VIEW of too few segments": func(l *log) event { return l.view(ring.Owners{a}) },
		"VIEW with a down member": func(l *log) event {
			l.must(down(a, c))
			return with(l.view(ring.Owners{a}, ring.Owners{b}), func(e *events.View) { e.Members = append(e.Members, c) })
		},

		"HANDOVER at rest":       func(l *log) event { return &events.Handover{By: a, Segments: l.first()} },
		"HANDOVER of no segment": func(*log) event { return &events.Handover{By: a, Segments: []events.At{{Segment: -1}, {Segment: 2}}} },
		"HANDOVER that is late":  func(l *log) event { return l.after(&events.Handover{By: a, Segments: l.first()}, moved(l)) },

		"SHRINK of a whole chain": func(l *log) event { return &events.Shrink{By: a, Segments: l.first()} },
		"SHRINK by an outsider": func(l *log) event {
			l.must(down(c, a))
			return &events.Shrink{By: c, Segments: l.first()}
		},
		"SHRINK by a down owner": func(l *log) event {
			l.must(down(c, a))
			return &events.Shrink{By: a, Segments: l.first()}
		},
		"RESUME beside a live owner": func(l *log) event {
			l.must(down(c, a), l.rejoin(a))
			return &events.Resume{By: d, Segments: l.first()}
		},
		"RESUME by a namesake": func(l *log) event {
			l.must(down(c, a, b), l.join(d, "a"))
			return &events.Resume{By: d, Segments: l.first()}
		},
		"RESUME by a down owner": func(l *log) event {
			l.must(down(c, a, b))
			return &events.Resume{By: a, Segments: l.first()}
		},
		"LOST beside a live owner": func(l *log) event { return &events.Lost{Segments: l.first()} },
		"LOST without a target": func(l *log) event {
			l.must(down(c, a, b))
			return &events.Lost{Segments: l.first()}
		},

		"CHECKPOINT that is late": func(l *log) event { return l.after(l.checkpoint(), down(a, c)) },
		"CHECKPOINT of nothing":   func(*log) event { return &events.Checkpoint{} },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLog(t)
			l.requireIgnored(build(l))
		})
	}
}

// history returns a log with every type of event, each of which took effect.
func history(t testing.TB) *log {
	l := newLog(t)
	l.must(&events.Probe{By: a})
	l.must(&events.Reweigh{Member: c, Weight: 2.5, Revision: l.Revision})
	l.must(l.view(ring.Owners{a, c}, ring.Owners{b, c}))
	l.must(&events.Handover{By: a, Segments: l.first()})
	l.must(&events.Hold{Member: b, Seconds: 30, Revision: l.Revision})
	l.must(l.checkpoint())
	l.must(&events.Release{By: a, Revision: l.Revision})
	l.must(down(a, c))
	l.must(&events.Shrink{By: a, Segments: l.first()})
	l.must(with(l.rejoin(a), func(e *events.Join) {
		e.Replaces, e.Buries, e.OldCopies, e.Store = []ring.ID{a}, []uuid.UUID{c}, []int{0}, uuid.UUID{5}
		e.Copies, e.Syncs = events.Copies{{Progress: events.Progress{Epoch: 3, Seq: 7}}}, events.Syncs{b: 2}
		e.Topology, e.RESP, e.HTTP = ring.Topology{Site: "s", Rack: "r", Machine: "m"}, "a:6379", "a:8080"
	}))
	l.must(&events.Witness{By: b, Seen: l.Position, Syncs: events.Syncs{d: 3}})
	l.must(&events.Resume{By: d, Segments: l.first()})
	l.must(&events.Leave{Member: b}, down(b, b))
	l.must(&events.Owners{Owners: 1, Revision: l.Revision})
	l.must(with(l.view(ring.Owners{d}, ring.Owners{d}), func(e *events.View) {
		e.Reason = events.Reason{Cause: events.ForBytes, Node: "a", Before: 1.43, After: 1.01}
	}))
	l.must(&events.Lost{By: d, Segments: []events.At{{Segment: 1, Epoch: l.Segments[1].Epoch}}})
	l.must(&events.Restore{By: d, Segments: []events.At{{Segment: 1, Epoch: l.Segments[1].Epoch}}})
	slow, successor := ring.ID{0xe}, ring.ID{0xf}
	l.must(with(l.join(slow, "e"), func(e *events.Join) { e.Impaired = "it is unsteady" }), &events.Recover{Member: slow})
	l.must(takeOut(slow, successor), down(d, successor))
	l.must(l.view(ring.Owners{d}, ring.Owners{d}))
	return l
}

func TestAHistoryEndsWithOneMemberOwningAll(t *testing.T) {
	l := history(t)
	require.True(t, l.Settled())
	require.Equal(t, ring.Table{{d}, {d}}, l.Chains())
	require.Len(t, l.Members, 1, "the down members that no chain names are forgotten")
	require.Equal(t, []uint64{0, 2}, []uint64{l.Segments[0].Generation, l.Segments[1].Generation})
}

func TestAnEventThatLandsAgainAtAnyLaterTimeIsIgnored(t *testing.T) {
	whole := history(t)
	for end := range whole.Position {
		l := &log{t: t}
		for position := range end + 1 {
			l.must(whole.entry(position + 1).Event)
		}
		for position := range end + 1 {
			if e := whole.entry(position + 1).Event; e.Type() != events.TypeProbe { // It changes nothing anyway.
				l.requireIgnored(e)
			}
		}
	}
}

func TestDownTakesAMemberOutOfTargetsButNotChains(t *testing.T) {
	l := newLog(t)
	before := l.Clone()
	l.must(down(c, a))
	require.Equal(t, events.Segment{Chain: ring.Owners{a, b}, Target: ring.Owners{b}, Epoch: before.Segments[0].Epoch + 1}, l.Segments[0])
	require.Equal(t, before.Segments[1], l.Segments[1])
	require.False(t, l.Member(a).Gone())

	l.must(down(a, a))
	require.True(t, l.Member(a).Gone(), "a member that is down can still say that it has stopped")
}

func TestADecisionCountsForEachSegmentOnItsOwn(t *testing.T) {
	l := newLog(t)
	l.must(l.view(ring.Owners{c}, ring.Owners{a}))
	l.must(&events.Handover{By: a, Segments: append(l.first(), events.At{Segment: 1})})
	require.Equal(t, ring.Table{{c}, {b, c}}, l.Chains())
}

func TestAFailureEndsAHoldButTheRestartDoesNot(t *testing.T) {
	l := newLog(t)
	l.must(&events.Hold{Member: a, Seconds: 30, Revision: l.Revision}, down(a, a))
	require.True(t, l.Held("a"))
	l.must(down(b, c))
	require.False(t, l.Held("a"))
}
