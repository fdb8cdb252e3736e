package pipeline_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/pipeline"
	"github.com/pushgrid/pushgrid/ring"
)

type member struct {
	*pipeline.Runs
	grid *grid
	id   ring.ID
}

// grid delivers messages at once. Its first two members own its only segment.
type grid struct {
	t       *testing.T
	now     time.Duration
	state   events.State
	members map[ring.ID]*member
}

func (m *member) ID() ring.ID          { return m.id }
func (m *member) Now() time.Duration   { return m.grid.now }
func (m *member) State() *events.State { return &m.grid.state }

func (m *member) Send(to ring.ID, news wire.Message) {
	require.NoError(m.grid.t, m.grid.members[to].Receive(m.id, news))
}

func newGrid(t *testing.T) (g *grid, origin, owner *member) {
	g = &grid{t: t, members: map[ring.ID]*member{}}
	origin, owner = g.join(), g.join()
	g.state.Segments = []events.Segment{{Chain: ring.Owners{origin.id, owner.id}}}
	return g, origin, owner
}

func (g *grid) join() *member {
	g.state.Position++
	m := &member{grid: g, id: ring.ID{byte(g.state.Position)}}
	m.Runs, g.members[m.id] = pipeline.New(m), m
	g.state.Members = append(g.state.Members, events.Member{Node: events.Node{ID: m.id}, Joined: g.state.Position})
	for _, each := range g.members {
		each.Follow()
	}
	return m
}

func (m *member) begin() wire.Run {
	run, ok := m.Begin()
	require.True(m.grid.t, ok)
	return run
}

func (m *member) end(run wire.Run) {
	m.End(run, []int{0})
	m.Flush()
}

func TestRunsEndInAnyOrder(t *testing.T) {
	_, origin, owner := newGrid(t)
	first, second := origin.begin(), origin.begin()
	origin.end(second)
	third := origin.begin()
	require.Equal(t, []bool{false, true, false}, []bool{owner.Ended(first), owner.Ended(second), owner.Ended(third)})
	origin.end(first)
	require.Equal(t, []bool{true, true, false}, []bool{owner.Ended(first), owner.Ended(second), owner.Ended(third)})
}

func TestOtherMembersAndLaterOnesAreToldAtATick(t *testing.T) {
	g, origin, _ := newGrid(t)
	other, run := g.join(), origin.begin()
	origin.end(run)
	later := g.join()
	require.False(t, other.Ended(run) || later.Ended(run))
	origin.Tick()
	origin.Flush()
	require.True(t, other.Ended(run) && later.Ended(run))
	origin.Tick()
	require.False(t, origin.Pending(), "nobody is told twice")
}

func TestARunOfAMemberWhoseJoinIsYetToBeFoldedHasNotEnded(t *testing.T) {
	g, _, owner := newGrid(t)
	require.False(t, owner.Ended(wire.Run{Origin: g.state.Position + 1}))
}

func TestAMemberThatIsDownBeginsNoRun(t *testing.T) {
	g, origin, _ := newGrid(t)
	g.state.Members[0].Down = true
	origin.Follow()
	_, ok := origin.Begin()
	require.False(t, ok)
}

func TestAnOriginPausesForAWhileWhenAsked(t *testing.T) {
	g, origin, owner := newGrid(t)
	owner.Pause(origin.begin().Append(nil))
	_, ok := origin.Begin()
	require.False(t, ok)
	g.now += time.Second
	origin.begin()
}
