package rehash_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/rehash"
	"github.com/pushgrid/pushgrid/ring"
)

// Whole rehashes are told as stories in the simulator. These tests are of the
// interleavings that are shorter to state than to bring about.

var a, b, c = ring.ID{1}, ring.ID{2}, ring.ID{3}

// stateOf returns a state with one segment, and a, b and c as its live members.
func stateOf(g events.Segment) *events.State {
	s := &events.State{Segments: []events.Segment{g}}
	for _, id := range []ring.ID{a, b, c} {
		s.Members = append(s.Members, events.Member{Node: events.Node{ID: id, Process: id}})
	}
	return s
}

// head is a's part in a move from [a b] to [a c]. Its chain commits at once.
type head struct {
	rehash.Host
	*rehash.Handovers
	now      time.Duration
	state    *events.State
	unwell   bool
	replica  replica
	appended []events.Event
}

type replica struct {
	seq  uint64
	gate string
}

func (h *head) ID() ring.ID                { return a }
func (h *head) Now() time.Duration         { return h.now }
func (h *head) State() *events.State       { return h.state }
func (h *head) Answering(ring.Owners) bool { return true }
func (h *head) LogHealthy() bool           { return !h.unwell }
func (h *head) Append(e events.Event)      { h.appended = append(h.appended, e) }
func (h *head) Head(int) rehash.Head       { return &h.replica }

func (r *replica) Committed() uint64 { return r.seq }
func (r *replica) Open()             { r.gate = "open" }
func (r *replica) Slow(int)          { r.gate = "slowed" }
func (r *replica) ReadOnly()         { r.gate = "read only" }
func (r *replica) Seal()             { r.gate = "sealed" }

func (r *replica) Fence() (uint64, bool) {
	r.seq++
	return r.seq, true
}

func newHead() *head {
	h := &head{state: stateOf(events.Segment{Chain: ring.Owners{a, b}, Target: ring.Owners{a, c}})}
	h.replica.Open()
	h.Handovers = rehash.NewHandovers(h)
	h.Reconcile(0)
	return h
}

func (h *head) hear(verb wire.Verb, number uint64) {
	h.Receive(c, wire.Message{Verb: verb, Number: number})
	h.Step()
}

// The push has started again, so c is ready a second time, and only then sees the first fence.
func TestAConfirmationCountsOnlyForItsOwnFence(t *testing.T) {
	h := newHead()
	h.hear(wire.Ready, 0)
	first := h.replica.seq
	h.now += time.Second
	h.Tick()
	require.Equal(t, "open", h.replica.gate, "the first fence is given up")

	h.hear(wire.Ready, 0)
	h.hear(wire.Confirm, first)
	require.Empty(t, h.appended, "c may lack the writes between the fences")

	h.hear(wire.Confirm, h.replica.seq)
	require.Len(t, h.appended, 1)
	require.Equal(t, "sealed", h.replica.gate)
}

func TestNoFenceStartsWhileTheLogIsUnhealthy(t *testing.T) {
	h := newHead()
	h.unwell = true
	h.hear(wire.Ready, 0)
	require.Equal(t, "open", h.replica.gate)

	h.unwell = false
	h.Step()
	require.Equal(t, "read only", h.replica.gate)
}

func TestOnlyAMoveThatRestoresCopiesHurriesItsWave(t *testing.T) {
	for gate, chain := range map[string]ring.Owners{"open": {a, b}, "read only": {a}} {
		h := &head{state: stateOf(events.Segment{Chain: chain, Target: ring.Owners{a, c}})}
		h.state.Segments = append(h.state.Segments, h.state.Segments[0]) // Its push goes on.
		h.replica.Open()
		h.Handovers = rehash.NewHandovers(h)
		h.Reconcile(0)
		h.Reconcile(1)
		h.now += 100 * time.Millisecond
		h.hear(wire.Ready, 0)
		require.Equal(t, gate, h.replica.gate)

		h.now += time.Second
		h.Step()
		require.Equal(t, "read only", h.replica.gate)
	}
}

// A log that was reseeded while c was away may be behind c's copy.
func TestACopyIsNotDeletedOnTheEvidenceOfAnOlderEpoch(t *testing.T) {
	s := stateOf(events.Segment{Chain: ring.Owners{a, b}, Target: ring.Owners{a, b}, Epoch: 5})
	require.True(t, rehash.Invalidates(s, &s.Segments[0], s.Member(c), 5))
	require.False(t, rehash.Invalidates(s, &s.Segments[0], s.Member(c), 6))
}
