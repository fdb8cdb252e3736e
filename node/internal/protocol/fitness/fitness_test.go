package fitness_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/protocol/fitness"
	"github.com/pushgrid/pushgrid/ring"
)

const (
	mbit = 125_000
	ms   = time.Millisecond
)

// member is a judge in a grid of three, whose peers are alike.
type member struct {
	fitness.Judge
	now      time.Duration
	grid     fitness.Grid
	peers    wire.Condition
	capacity int64
	bursts   int
}

func newMember() *member {
	m := &member{grid: fitness.Grid{Peers: []ring.ID{{1}, {2}}, Size: 3}, peers: wire.Condition{Capacity: 1000 * mbit}, capacity: 1000 * mbit}
	m.observe(fitness.Reading{RoundTrip: ms})
	return m
}

func (m *member) observe(r fitness.Reading) fitness.Verdict {
	m.now, r.Elapsed = m.now+fitness.Period, fitness.Period
	for _, id := range m.grid.Peers {
		m.Hear(m.now, id, m.peers)
	}
	v := m.Observe(m.now, r, m.grid)
	if v.Measure {
		m.bursts++
		m.Measured(m.now, m.capacity)
	}
	return v
}

const never = -1

// goesAfter repeats a reading for ten minutes, and counts those up to the one at which the member goes.
func (m *member) goesAfter(r fitness.Reading) int {
	for n := 1; n <= 600; n++ {
		if m.observe(r).Impaired != "" {
			return n
		}
	}
	return never
}

func queued(traffic int64) fitness.Reading {
	return fitness.Reading{RoundTrip: ms, DataRoundTrip: 100 * ms, Traffic: traffic}
}

func TestABusyMemberIsNotStarved(t *testing.T) {
	require.Equal(t, 4, newMember().goesAfter(fitness.Reading{Stalled: 900 * ms, CPU: 100 * ms}))
	require.Equal(t, never, newMember().goesAfter(fitness.Reading{Stalled: 900 * ms, CPU: 500 * ms}))
}

func TestAMemberIsNotFarBecauseItIsBusyOrItsPeersAreStalled(t *testing.T) {
	for _, c := range []struct {
		cpu     time.Duration
		stalled uint8
		want    int
	}{{0, 0, 4}, {500 * ms, 0, never}, {0, 90, never}} {
		m := newMember()
		m.grid.Nearest, m.peers.Stalled = time.Second, c.stalled
		require.Equal(t, c.want, m.goesAfter(fitness.Reading{CPU: c.cpu}), "%+v", c)
	}
}

func TestAStallIsNoRoundTrip(t *testing.T) {
	var stalls fitness.Stalls
	stalls.Note(10 * ms)
	stalls.Note(time.Second)
	require.Equal(t, fitness.Reading{Stalled: time.Second, RoundTrip: ms}, stalls.Complete(fitness.Reading{RoundTrip: 1001 * ms}))
	require.Zero(t, stalls.Complete(fitness.Reading{}))
}

func TestAWiderLinkMayBeFullForLonger(t *testing.T) {
	for capacity, want := range map[int64]int{10 * mbit: 4, 100 * mbit: 40, 200 * mbit: never} {
		m := newMember()
		m.capacity = capacity
		require.Equal(t, want, m.goesAfter(queued(capacity)), "%d Mbit/s", capacity/mbit)
	}
}

func TestOneOddBurstNeitherTakesOutNorKeepsIn(t *testing.T) {
	m := newMember()
	m.capacity = 10 * mbit
	m.observe(queued(10 * mbit))
	m.capacity = 1000 * mbit
	require.Equal(t, never, m.goesAfter(queued(10*mbit)))

	m.capacity = 30 * mbit
	m.observe(queued(10 * mbit))
	m.capacity = 10 * mbit
	require.Equal(t, 4, m.goesAfter(queued(10*mbit)))
}

func TestBurstsTakeLittleOfALink(t *testing.T) {
	m := newMember()
	m.goesAfter(fitness.Reading{RoundTrip: ms, DataRoundTrip: ms, Traffic: 100 * mbit})
	require.Zero(t, m.bursts, "nothing waits")

	m.capacity, m.peers.Capacity = 10*mbit, 10*mbit
	require.Equal(t, never, m.goesAfter(queued(10*mbit)))
	require.LessOrEqual(t, m.bursts*fitness.Burst, 600*10*mbit/20)
}

func TestAMemberReturnsOnlyWithinStricterLimitsOrWhenAllAreAlike(t *testing.T) {
	m := newMember()
	m.grid.Impaired = true
	borderline := fitness.Reading{RoundTrip: 200 * ms}
	require.Equal(t, never, newMember().goesAfter(borderline))
	for range 60 {
		require.False(t, m.observe(borderline).Recover)
	}
	m.peers.RoundTrip = 150 * ms
	for range 4 {
		require.False(t, m.observe(borderline).Recover)
	}
	require.True(t, m.observe(borderline).Recover)
}
