package web

import (
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/recent"
	"github.com/pushgrid/pushgrid/ring"
)

func TestOverviewTellsDownFromSilentMembers(t *testing.T) {
	grid := settledGrid(t, 4)
	grid.down("b")
	grid.setAdjust(func(s *admin.Status) bool { return s.Name != "c" })
	o := (&overviewSource{node: grid, trend: new(trend)}).overview()

	type sight struct {
		name           string
		down, answered bool
	}
	var seen []sight
	for _, n := range o.Nodes {
		seen = append(seen, sight{n.Name, n.Down, n.Report != nil})
	}
	assert.Equal(t, []sight{{"a", false, true}, {"c", false, false}, {"d", false, true}, {"b", true, false}}, seen)
	for i, segment := range grid.State().Segments {
		require.Equal(t, segment.Chain, ring.Owners{o.Nodes[o.Chains[i][0]].ID, o.Nodes[o.Chains[i][1]].ID})
	}
	assert.Equal(t, events.TypeDown, o.Timeline[0].Type)
}

func TestVerdictIsNoOlderThanTheTimeline(t *testing.T) {
	grid := settledGrid(t, 3)
	grid.setAdjust(func(s *admin.Status) bool { return s.Name != "c" })
	shown := make(chan *overview)
	go func() { shown <- (&overviewSource{node: grid, trend: new(trend)}).overview() }()
	require.Eventually(t, func() bool { return grid.surveyCount() > 0 }, 10*time.Second, time.Millisecond)
	grid.down("c") // The survey still waits for it.

	o := <-shown
	assert.Equal(t, o.Timeline[0].Type == events.TypeDown, o.Health.Title == "Restoring copies")
}

func TestOverviewOutlivesNATS(t *testing.T) {
	grid := settledGrid(t, 2)
	grid.nc.Close()
	o := (&overviewSource{node: grid, trend: new(trend)}).overview()
	assert.NotNil(t, o.Nodes[0].Report)
	assert.Nil(t, o.Nodes[1].Report)
}

func TestViewersShareASurvey(t *testing.T) {
	grid := settledGrid(t, 3)
	o := &overviewSource{node: grid, trend: new(trend)}
	began := time.Now()
	var viewers sync.WaitGroup
	for range 200 {
		viewers.Go(func() { assert.Len(t, o.overview().Nodes, 3) })
	}
	viewers.Wait()
	assert.LessOrEqual(t, grid.surveyCount(), 1+int(time.Since(began)/overviewLife))
}

func TestRate(t *testing.T) {
	const silent = -1
	id := uuid.New()
	for name, c := range map[string]struct {
		eachSecond []int
		want       float64
	}{
		"one sample":         {[]int{500}, 0},
		"bursts":             {[]int{0, 300, 300, 300, 400}, 100},
		"a silence":          {[]int{0, silent, 200}, 100},
		"a new push":         {[]int{700, 900, 0, 50}, 50},
		"only a new push":    {[]int{700, 900, 10}, 0},
		"stalled for a time": {[]int{0, 900, 900, 900, 900, 900}, 0},
	} {
		var h history
		for second, value := range c.eachSecond {
			s := survey{at: time.Unix(int64(second), 0)}
			if value != silent {
				s.statuses = map[ring.ID]admin.Status{id: {Entries: value}}
			}
			h = h.with(s)
		}
		assert.InDelta(t, c.want, h.rate(id, func(s admin.Status) (float64, bool) { return float64(s.Entries), true }), 1e-9, name)
	}
}

func TestAPushIsTimedFromItsFirstBytes(t *testing.T) {
	grid := settledGrid(t, 2)
	grid.join("c", ring.Topology{})
	grid.plan()
	status := grid.Status()
	var h history
	var rates []float64
	for second, push := range []admin.Push{{SegmentsDone: 5, BytesSent: 7}, {SegmentsLeft: 9}, {SegmentsLeft: 9, BytesSent: 10}, {SegmentsLeft: 5, BytesSent: 1010}} {
		push.To = "c"
		status.Pushes = []admin.Push{push}
		h = h.with(survey{time.Unix(int64(second), 0), map[ring.ID]admin.Status{status.ID: status}})
		rates = append(rates, pushesOf(status, grid.State(), h)[0].BytesPerSecond)
	}
	assert.Equal(t, []float64{0, 0, 0, 1000}, rates)

	grid.down("c")
	assert.Empty(t, pushesOf(status, grid.State(), h), "its receiver is dead")
}

func TestATimelineThatStartsAtACheckpointSaysSo(t *testing.T) {
	whole := settledGrid(t, 2)
	var late recent.Timeline
	entry, err := events.Decode(whole.State().Position+1, events.Encode(&events.Checkpoint{State: whole.State()}))
	require.NoError(t, err)
	late.Add(recent.Read(entry, time.Now(), new(events.State)), whole.State())
	require.Len(t, late.Moments, 1)
	assert.True(t, late.Moments[0].Cut)

	moments := len(whole.recent.Moments)
	whole.recent.Add(recent.Read(entry, time.Now(), whole.State()), whole.State())
	assert.Len(t, whole.recent.Moments, moments)
}
