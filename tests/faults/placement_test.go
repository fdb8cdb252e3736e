package faults

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/assert"

	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/tests/internal/workload"
)

// fullestAgainstMean compares the bytes of the running nodes.
func (g *grid) fullestAgainstMean() float64 {
	var bytes []int64
	var total int64
	for _, name := range g.running() {
		held := g.status(name).Bytes
		bytes, total = append(bytes, held), total+held
	}
	return float64(slices.Max(bytes)) * float64(len(bytes)) / float64(total)
}

func TestSkewedHashTagsAreBalanced(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abcdef"})
	// Which nodes the tags fall on is chance, so the three largest are made to share one.
	state := g.state()
	var tags []workload.Dataset
	for i := 0; len(tags) < 60; i++ {
		tag := workload.Dataset{Prefix: fmt.Sprintf("{tag%d}", i), Keys: 1000 / (len(tags) + 1), ValueSize: 4 * humanize.KiByte}
		if len(tags) >= 3 || slices.Contains(ownersOf(state, tag.Prefix), "c") {
			tags = append(tags, tag)
		}
	}
	g.write(tags...)
	assert.Greater(t, g.fullestAgainstMean(), 1.15)

	g.untilEvery(500*time.Millisecond, "a view is made for bytes", func() bool { return g.status("a").Placement.Reason.Cause == events.ForBytes })
	g.checkData(tags...)
	assert.LessOrEqual(t, g.fullestAgainstMean(), 1.03)
	status, err := g.processes.Command(g.ctx, "status")
	g.must(err)
	assert.Regexp(t, `In view \d+, \w goes from \d.\d\d to [01].\d\d times its share of bytes`, status)
	t.Log(status)

	g.start("g")
	g.checkData(tags...)
	assert.LessOrEqual(t, g.fullestAgainstMean(), 1.08)
	g.checkEvictions()
}
