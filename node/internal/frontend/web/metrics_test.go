package web

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/admin"
)

func TestMetricsFollowTheStatus(t *testing.T) {
	grid := settledGrid(t, 2)
	grid.down("b")
	grid.setAdjust(func(s *admin.Status) bool {
		s.Name = `"a\`
		s.Log.Lag, s.Log.Fault = 7, "forked"
		s.Counters = admin.Counters{PushedBytes: 4096, Evicted: 3, ReadOnlySeconds: 0.25, LockedSeconds: 1.5}
		s.Pushes = []admin.Push{{BytesLeft: 10}, {BytesLeft: 5, Blocked: "full"}}
		return true
	})
	page := get(t, serve(t, grid, Config{}), "/metrics").body

	assert.Subset(t, strings.Split(page, "\n"), []string{
		`pushgrid_info{grid="default",name="\"a\\",version="v1.2.3"} 1`,
		"pushgrid_health_level 2",
		`pushgrid_problem_keys_ratio{cause="too_few_nodes",level="warning",nodes="",remedy="Start another node.",title="Short of copies"} 1`,
		"pushgrid_members 1", "pushgrid_settled 0", "pushgrid_missing_copies 1024", "pushgrid_segments_unavailable 0",
		"pushgrid_log_lag 7", "pushgrid_log_faulty 1", "pushgrid_evicted_total 3", "pushgrid_read_only_seconds_total 0.25",
		"pushgrid_pushed_bytes_total 4096", "pushgrid_push_remaining_bytes 15", "pushgrid_pushes_blocked 1", "pushgrid_locked_seconds_total 1.5",
	})
	problems, err := promlint.New(strings.NewReader(page)).Lint()
	require.NoError(t, err)
	assert.Empty(t, problems)
}

func TestAlertsAndManualNameRealMetrics(t *testing.T) {
	name := regexp.MustCompile(`pushgrid_\w+`)
	namesIn := func(file string) []string {
		text, err := os.ReadFile("../../../../" + file)
		require.NoError(t, err)
		names := name.FindAllString(string(text), -1)
		require.NotEmpty(t, names)
		return names
	}
	grid := settledGrid(t, 1)
	grid.setAdjust(func(s *admin.Status) bool {
		s.Disk = &admin.Disk{}
		return true
	})
	page := get(t, serve(t, grid, Config{}), "/metrics").body
	exported, documented := name.FindAllString(page, -1), namesIn("docs/monitoring.md")

	assert.Subset(t, exported, namesIn("deploy/alerts.yml"))
	assert.Subset(t, exported, documented)
	for _, family := range regexp.MustCompile(`# TYPE (pushgrid_\w+)`).FindAllStringSubmatch(page, -1) {
		assert.Contains(t, documented, family[1])
	}
}
