package events_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

// oldLog returns a grid of format 1 in which b, of release 0.1.0, owns everything beside a.
func oldLog(t *testing.T) *log {
	l, first := &log{t: t}, created
	first.Format = 1
	l.must(&first)
	l.must(l.join(a, "a"))
	l.must(l.oldJoin(b, "b"))
	l.must(l.view(ring.Owners{a, b}, ring.Owners{b, a}))
	return l
}

func (l *log) oldJoin(id ring.ID, name string) *events.Join {
	return with(l.join(id, name), func(e *events.Join) { e.Format = 0 })
}

func (l *log) dropB() {
	l.must(down(a, b))
	l.must(&events.Shrink{By: a, Segments: []events.At{{Epoch: l.Segments[0].Epoch}, {Segment: 1, Epoch: l.Segments[1].Epoch}}})
}

func TestTheFormatRisesOnlyWhenEveryMemberCanReadIt(t *testing.T) {
	l := oldLog(t)
	require.Nil(t, l.Upgrade())
	require.False(t, l.add(&events.Owners{Owners: 1, Revision: l.Revision}), "release 0.1.0 would pass over it")

	named := &log{t: t, State: *l.Clone(), messages: l.messages}
	named.must(down(a, b))
	require.Nil(t, named.Upgrade(), "a chain still names b")

	l.dropB()
	require.Equal(t, "checkpoint that raises the grid's format to 2", events.Describe(l.Upgrade(), &l.State))
	l.must(l.Upgrade())
	require.Equal(t, events.Format, l.Grid.Format)
	require.Nil(t, l.Upgrade())
}

func TestAnOldNodeAndTheRiseExcludeEachOther(t *testing.T) {
	l := oldLog(t)
	l.dropB()
	require.False(t, l.add(l.after(l.oldJoin(c, "c"), l.Upgrade())))

	l = oldLog(t)
	l.dropB()
	require.False(t, l.add(l.after(l.Upgrade(), l.oldJoin(c, "c"))))
	require.Equal(t, 1, l.Grid.Format)
}

func TestTheRiseRestoresWhatAnOldCheckpointLeftOut(t *testing.T) {
	l := oldLog(t)
	l.dropB()
	forgetful := l.Clone()
	forgetful.Members[0].Format = 0

	l.must(l.Upgrade())
	_, err := forgetful.Apply(l.entry(l.Position))
	require.NoError(t, err)
	requireSameState(t, &l.State, forgetful)
}

func TestAnEventThatCannotBeReadIsNotPassedOver(t *testing.T) {
	for message, want := range map[string]error{
		`{"type":"NOVEL"}`:       events.ErrUnreadable,
		`{"type":"DOWN","by":7}`: events.ErrUnreadable,
		`{"type":"CHECKPOINT","state":{"grid":{"format":99},"members":{}}}`: events.ErrFormat,
	} {
		l := newLog(t)
		entry, err := events.Decode(l.Position+1, []byte(message))
		require.Error(t, err)
		l.requireRefused(entry, want)
	}
}

func TestFormat1PassesOverAnUnknownEventAsItsReleaseDid(t *testing.T) {
	l := oldLog(t)
	entry, _ := events.Decode(l.Position+1, []byte(`{"type":"NOVEL"}`))
	_, err := l.Apply(entry)
	require.NoError(t, err)
	require.Equal(t, entry.Position, l.Position)
}

func TestACheckpointMayHaveMoreOwnersThanTheGridWants(t *testing.T) {
	l := newLog(t)
	l.must(&events.Owners{Owners: 1, Revision: l.Revision})
	l.must(l.checkpoint())
	require.False(t, l.add(l.view(ring.Owners{a, b}, ring.Owners{b})))
	l.must(l.view(ring.Owners{a}, ring.Owners{b}))
}
