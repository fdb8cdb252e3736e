package events_test

import (
	"encoding/json"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

// restart brings a store back as a new incarnation, which resumes segment 0 from record seq.
func (l *log) restart(store uuid.UUID, seq uint64) {
	join := l.join(uuid.New(), "stored")
	join.Store = store
	join.Replaces = l.Rivals(&join.Node)
	join.Copies = events.Copies{{Progress: events.Progress{Epoch: l.Segments[0].Epoch, Seq: seq}}}
	l.must(join)
	l.must(&events.Resume{By: join.ID, Segments: l.first()})
}

func TestAResumptionThatPassedOverAnOwnerOutlastsLaterOnes(t *testing.T) {
	l, store := &log{t: t}, uuid.UUID{5}
	l.must(&created, with(l.join(a, "stored"), func(e *events.Join) { e.Store = store }), l.join(b, "b"))
	l.must(l.view(ring.Owners{a, b}, ring.Owners{a, b}), down(a, b))
	late := events.Copy{Progress: events.Progress{Epoch: l.Segments[0].Epoch, Seq: 11}}
	for i := range uint64(20) {
		l.restart(store, 10+i)
	}
	require.Len(t, l.Resumptions, 4*created.Segments)

	var saved events.State
	require.NoError(t, json.Unmarshal([]byte(marshal(t, &l.State)), &saved))
	require.Equal(t, l.Resumptions, saved.Resumptions)
	passed, rolledBack := saved.PassedOver(late, nil)
	require.True(t, passed)
	require.False(t, rolledBack)
	_, rolledBack = saved.PassedOver(late, events.Syncs{a: 1})
	require.True(t, rolledBack)
}
