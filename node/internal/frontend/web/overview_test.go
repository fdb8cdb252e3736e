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
	"github.com/pushgrid/pushgrid/ring"
)

func TestOverviewTellsDownFromSilentMembers(t *testing.T) {
	grid := settledGrid(t, 4)
	grid.down("b")
	grid.setAdjust(func(s *admin.Status) bool { return s.Name != "c" })
	o := (&overviewSource{node: grid}).overview()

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
	go func() { shown <- (&overviewSource{node: grid}).overview() }()
	require.Eventually(t, func() bool { return grid.surveyCount() > 0 }, 10*time.Second, time.Millisecond)
	grid.down("c") // The survey still waits for it.

	o := <-shown
	assert.Equal(t, o.Timeline[0].Type == events.TypeDown, o.Health.Title == "Restoring copies")
}

func TestOverviewOutlivesNATS(t *testing.T) {
	grid := settledGrid(t, 2)
	grid.nc.Close()
	o := (&overviewSource{node: grid}).overview()
	assert.NotNil(t, o.Nodes[0].Report)
	assert.Nil(t, o.Nodes[1].Report)
}

func TestViewersShareASurvey(t *testing.T) {
	grid := settledGrid(t, 3)
	o := &overviewSource{node: grid}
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
		assert.InDelta(t, c.want, h.rate(id, func(s admin.Status) float64 { return float64(s.Entries) }), 1e-9, name)
	}
}
