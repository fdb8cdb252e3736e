package faults

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/health"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/kv/dataset"
	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

// problem waits until the nodes agree on a verdict that has the cause, and each has logged it.
func (g *grid) problem(cause health.Cause, names ...string) (p health.Problem) {
	g.t.Helper()
	g.until(fmt.Sprint(names, " agree on ", cause), func() bool {
		verdict := g.status(names[0]).Health
		i := slices.IndexFunc(verdict.Problems, func(p health.Problem) bool { return p.Cause == cause })
		if i >= 0 {
			p = verdict.Problems[i]
		}
		return i >= 0 && !slices.ContainsFunc(names, func(name string) bool {
			return !reflect.DeepEqual(g.status(name).Health, verdict) || g.timesLogged(name, cause) == 0
		})
	})
	g.t.Logf("%s: %s %s", p.Title, p.Text, p.Remedy)
	return p
}

func (g *grid) timesLogged(name string, cause health.Cause) int {
	return strings.Count(g.nodes[name].Logs(), "cause="+string(cause)+" remedy=")
}

// shownEverywhere checks the other places that show the worst problem, which has to hold still.
func (g *grid) shownEverywhere(p health.Problem, name string) {
	g.t.Helper()
	var page struct{ Health health.Verdict }
	g.until("the page shows "+p.Title, func() bool {
		g.must(json.Unmarshal([]byte(g.get(name, "/page/overview")), &page))
		return page.Health.Title == p.Title
	})
	assert.Contains(g.t, g.get(name, "/metrics"), fmt.Sprintf("pushgrid_health_level %d\n", p.Level.Rank()))
	assert.Contains(g.t, g.get(name, "/metrics"), fmt.Sprintf(`pushgrid_problem_keys_ratio{cause=%q,level=%q`, p.Cause, p.Level))
	out, err := g.processes.Command(g.ctx, "status", "--check")
	assert.Error(g.t, err)
	assert.Contains(g.t, out, p.Title)
	assert.Contains(g.t, out, p.Remedy)
	assert.NotContains(g.t, out, ": settled")
}

func (g *grid) get(name, path string) string {
	g.t.Helper()
	body, err := g.nodes[name].Get(g.ctx, path)
	g.must(err)
	return string(body)
}

// healthy waits until no running node sees any problem.
func (g *grid) healthy() {
	g.t.Helper()
	for _, name := range g.running() {
		g.until(name+" sees no problem", func() bool { s := g.status(name); return s.Ready && s.Health.Level == health.OK })
	}
}

func (g *grid) requireUnready(name string) {
	g.t.Helper()
	_, err := g.nodes[name].Get(g.ctx, "/readyz")
	require.ErrorContains(g.t, err, "503")
}

func TestACutOffNodeIsNotReadyAndItsErrorsNameNATS(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc", links: true})
	g.healthy()

	g.nodes["c"].Link.Blackhole(rig.Both)

	assert.Equal(t, []string{"c"}, g.problem(health.CutOff, "c").Nodes)
	g.requireUnready("c")
	g.settleWithout("c")
	g.requireUnready("c")
	// This client gives up long before the node does, as most do.
	r := redis.NewClient(&redis.Options{Addr: g.nodes["c"].RESP, MaxRetries: -1, ReadTimeout: 3 * time.Second})
	defer r.Close()
	g.until("an error names NATS", func() bool {
		err := r.Set(g.ctx, "key", "value", 0).Err()
		require.Error(t, err)
		return strings.Contains(err.Error(), "cut off from NATS")
	})
	assert.Equal(t, 1, g.timesLogged("c", health.CutOff))

	g.nodes["c"].Link.Heal()
	g.settle()
	g.healthy()
}

func TestNodesSayThatNATSIsDownOrRefusesTheirPassword(t *testing.T) {
	t.Parallel()
	const users = "no_auth_user: test\nauthorization: {users: [{user: test}, {user: node, password: first-secret}]}"
	g := newGrid(t, setup{bus: rig.NATSConfig{Extra: users}, nodes: "ab", flags: []string{"--user=node", "--password=first-secret"}})
	server := g.servers.Servers[0]

	g.whileBusIsDown(func() error {
		p := g.problem(health.CutOff, "a")
		assert.Equal(t, health.Critical, p.Level)
		assert.InDelta(t, 1, p.Share, 0)
		g.requireUnready("a")
		return nil
	})
	g.settle()
	g.healthy()

	file := server.StoreDir + ".conf"
	text, err := os.ReadFile(file)
	g.must(err)
	g.must(os.WriteFile(file, []byte(strings.Replace(string(text), "first-secret", "second-secret", 1)), 0o600))
	g.must(server.Signal(syscall.SIGHUP))
	g.until("a blames its credentials", func() bool {
		v := g.status("a").Health
		return v.Has(health.CutOff) && strings.Contains(v.Problems[0].Remedy, "--password")
	})
	g.requireUnready("a")
	assert.NotContains(t, g.get("a", "/status"), "first-secret")
}

func TestRefusedWritesShowThroughEveryNode(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc", flags: []string{"--max-memory=4MiB", "--segments=16"}})
	g.healthy()

	// One segment takes it all, so one node knows of the refusals, and one has no part in them.
	var keys []string
	for value := (dataset.Set{ValueSize: 16 << 10}).Value(0); ; {
		key := fmt.Sprint("{tag}", len(keys))
		if err := g.client.Batch(g.ctx, client.Put(key, value))[0].Err; err != nil {
			require.ErrorIs(t, err, kv.ErrFull)
			break
		}
		keys = append(keys, key)
	}

	p := g.problem(health.MemoryFull, "a", "b", "c")
	assert.Subset(t, ownersOf(g.state(), "{tag}"), p.Nodes)
	assert.Greater(t, p.Share, 0.5)
	g.shownEverywhere(p, "c")

	for _, key := range keys {
		g.must(g.client.Batch(g.ctx, client.Delete(key))[0].Err)
	}
	g.healthy()
}

func TestBlockedPushesShowThroughEveryNode(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "a", flags: []string{"--segments=1"}})
	g.write(filler(8 << 20))

	g.startWith("b", "--max-memory=2MiB")

	p := g.problem(health.PushBlocked, "a", "b")
	assert.Equal(t, []string{"b"}, p.Nodes)
	g.shownEverywhere(p, "b")
}

func TestAKillShowsAtOnceAndUnavailableSegmentsWithTheirRemedy(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc"})
	g.healthy()

	g.kill("b", "c")

	g.until("the page tells of the kill", func() bool {
		var page struct {
			Health   health.Verdict
			Timeline []struct{ Type string }
		}
		g.must(json.Unmarshal([]byte(g.get("a", "/page/overview")), &page))
		down := slices.ContainsFunc(page.Timeline, func(m struct{ Type string }) bool { return m.Type == "DOWN" })
		require.False(t, down && page.Health.Level == health.OK, "settled, above a DOWN")
		return down
	})
	p := g.problem(health.Unavailable, "a")
	assert.Equal(t, []string{"b", "c"}, p.Nodes)
	assert.InDelta(t, 1.0/3, p.Share, 0.01)
	assert.Contains(t, p.Remedy, "accept-loss")
	g.shownEverywhere(p, "a")
}
