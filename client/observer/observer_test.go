package observer_test

import (
	"context"
	"fmt"
	"iter"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/natsserver"
	"github.com/pushgrid/pushgrid/client/observer"
	"github.com/pushgrid/pushgrid/events"
)

// story is a log that a test writes, with the state after each of its positions.
type story struct {
	*testing.T
	*observer.Observer
	ctx    context.Context
	log    *bus.Log
	states []*events.State
}

func newStory(t *testing.T) *story {
	server, err := natsserver.Start(natsserver.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	nc, err := nats.Connect(server.URL())
	require.NoError(t, err)
	t.Cleanup(nc.Close)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)

	s := &story{T: t, ctx: ctx, states: []*events.State{{}}}
	s.Observer, err = observer.New(ctx, nc, observer.Config{})
	require.NoError(t, err)
	_, err = s.State(ctx)
	require.ErrorIs(t, err, observer.ErrNoGrid)

	subjects, err := bus.NewSubjects(bus.DefaultGrid)
	require.NoError(t, err)
	s.log, err = bus.API{}.OpenLog(ctx, nc, subjects)
	require.NoError(t, err)
	require.NoError(t, s.log.Create(ctx, 1))
	s.append(&events.Created{ID: uuid.New(), Format: events.Format, Segments: 4, Owners: 2, Eviction: events.EvictNone})
	return s
}

func (s *story) last() *events.State { return s.states[len(s.states)-1] }

func (s *story) append(e events.Event) { s.appendRaw(e.Type(), events.Encode(e)) }

func (s *story) appendRaw(kind events.Type, data []byte) {
	require.NoError(s, s.log.Append(s.ctx, kind.Token(), data))
	state := s.last().Clone()
	entry, _ := events.Decode(state.Position+1, data)
	_, err := state.Apply(entry)
	require.NoError(s, err)
	s.states = append(s.states, state)
}

func (s *story) join() {
	s.append(&events.Join{Node: events.Node{ID: uuid.New(), Process: uuid.New(), Name: fmt.Sprint("n", len(s.states)), Weight: 1, Format: events.Format}})
}

func (s *story) next(updates func() (observer.Update, error, bool), position int) observer.Update {
	u, err, _ := updates()
	require.NoError(s, err)
	require.EqualValues(s, position, u.Position)
	require.Equal(s, s.states[position].Digest, u.State.Digest)
	require.Len(s, u.State.Members, len(s.states[position].Members))
	return u
}

func TestReplayRunsOnIntoLiveEvents(t *testing.T) {
	s := newStory(t)
	s.join()
	s.append(&events.Leave{Member: uuid.New()})
	s.appendRaw(events.TypeJoin, []byte("not JSON"))

	updates, stop := iter.Pull2(s.Replay(s.ctx, 2))
	defer stop()
	joined := s.next(updates, 2)
	require.IsType(t, &events.Join{}, joined.Event)
	require.True(t, joined.Applied)
	require.False(t, s.next(updates, 3).Applied)
	require.Nil(t, s.next(updates, 4).Event)
	s.join()
	s.next(updates, 5)
	require.Empty(t, joined.Before.Members)
	require.Len(t, joined.State.Members, 1, "a state that was handed out must not change")
}

func TestEveryRetainedPositionOfATrimmedLog(t *testing.T) {
	s := newStory(t)
	s.join()
	s.join()
	s.append(&events.Checkpoint{State: s.last()}) // 4
	s.join()
	s.append(&events.Checkpoint{State: s.last()}) // 6
	s.join()
	s.append(&events.Checkpoint{State: s.states[5]}) // 8, which landed late
	s.join()
	require.NoError(t, s.log.Trim(s.ctx, 3))

	for position := range uint64(11) {
		state, err := s.StateAt(s.ctx, position)
		if position < 4 || position > 9 {
			require.ErrorIs(t, err, observer.ErrNotRetained, position)
			continue
		}
		require.NoError(t, err)
		require.Equal(t, s.states[position].Digest, state.Digest)
	}
	updates, stop := iter.Pull2(s.Replay(s.ctx, 0))
	defer stop()
	s.next(updates, 4)
}

func TestReplayEndsWithTheReason(t *testing.T) {
	s := newStory(t)
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	var last error
	for _, last = range s.Replay(ctx, 0) {
		cancel()
	}
	require.ErrorIs(t, last, context.Canceled)

	for _, last = range s.Replay(s.ctx, 0) {
		require.NoError(t, s.log.Destroy(s.ctx))
	}
	require.ErrorIs(t, last, observer.ErrNoGrid)
}
