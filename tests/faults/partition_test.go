package faults

import (
	"errors"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
	"github.com/pushgrid/pushgrid/tests/internal/workload"
)

// isolation is a way to part a node from its grid, and to undo that.
type isolation struct{ begin, end func(g *grid, name string) }

func cutLink(direction rig.Direction) isolation {
	return isolation{
		func(g *grid, name string) { g.nodes[name].Link.Blackhole(direction) },
		func(g *grid, name string) { g.nodes[name].Link.Heal() },
	}
}

var isolations = map[string]isolation{
	"frozen": {
		func(g *grid, name string) { g.signal(syscall.SIGSTOP, name) },
		func(g *grid, name string) { g.signal(syscall.SIGCONT, name) },
	},
	"cut off": cutLink(rig.Both),
	"deaf":    cutLink(rig.ToClient),
	"mute":    cutLink(rig.ToServer),
}

// The isolated node's own client goes on asking it, and must get nothing stale.
func TestAnIsolatedNodeMergesWithoutItsDeletedKeys(t *testing.T) {
	t.Parallel()
	for name, isolation := range isolations {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newGrid(t, setup{bus: cluster, nodes: "abc", links: true})
			doomed := workload.Dataset{Prefix: "doomed", Keys: 2000, ValueSize: 20}
			g.write(doomed)
			g.startClients()

			isolation.begin(g, "a")
			g.must(doomed.Delete(g.ctx, g.client))
			g.settleWithout("a")
			g.work()
			isolation.end(g, "a")
			g.settle()

			assert.EqualValues(t, 1, g.status("a").Counters.Rejoins)
			g.must(doomed.VerifyAbsent(g.ctx, g.client))
			g.checkClients("a", anyNode)
			g.checkEvictions("a")
		})
	}
}

func TestAMinorityThatWasCutOffEvictsNobodyAndResumesItsSegments(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{bus: cluster, nodes: "abcde", links: true})
	g.startClients()
	minority := []string{"a", "b"}

	for _, name := range minority {
		g.nodes[name].Link.Blackhole(rig.Both)
	}
	g.until("the rest have evicted both", func() bool { return len(g.status("c").Members) == 3 })
	assert.NotZero(t, g.status("c").Segments.Unavailable)
	g.outlast(2 * detection) // The minority has every reason to think the rest dead.
	for _, name := range minority {
		g.nodes[name].Link.Heal()
	}
	g.settle()

	g.checkClients(g.everyone()...)
	g.checkEvictions(minority...)
}

func TestKeysWithNoLiveOwnerAreUnavailableUntilTheLossIsAccepted(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abcde"})
	data := workload.Dataset{Prefix: "data", Keys: 500, ValueSize: 20}
	g.write(data)
	before := g.state()
	orphaned := func(i int) bool {
		return slices.Equal(slices.Sorted(slices.Values(ownersOf(before, data.Key(i)))), []string{"a", "b"})
	}
	expect := func(ofOrphans error) {
		t.Helper()
		g.must(data.Read(g.ctx, g.client, func(i int, r client.Result) error {
			switch {
			case !orphaned(i):
				return r.Err
			case !errors.Is(r.Err, ofOrphans):
				return errors.Join(errors.New("expected: "+ofOrphans.Error()), r.Err)
			}
			return nil
		}))
	}
	orphan := 0
	for !orphaned(orphan) {
		orphan++
	}
	old, err := g.client.Get(g.ctx, data.Key(orphan))
	g.must(err)

	g.kill("a", "b")
	g.until("both are down", func() bool { return len(g.status("c").Members) == 3 })
	began := time.Now()
	expect(client.ErrUnavailable)
	t.Logf("the reads took %v", time.Since(began).Round(time.Millisecond))
	require.ErrorContains(t, g.redis("c").Get(g.ctx, old.Key).Err(), "unavailable")
	_, err = g.client.Count(g.ctx)
	require.ErrorIs(t, err, client.ErrUnavailable)

	g.pushgrid("accept-loss", "--yes")
	g.settle()
	expect(client.ErrNotFound)
	version, err := g.client.Put(g.ctx, old.Key, []byte("anew"))
	g.must(err)
	assert.Greater(t, version, old.Version)
	g.checkData()
}

// outlast lets a fault go on for a time, when that time is the point of the story.
func (g *grid) outlast(d time.Duration) {
	g.t.Helper()
	select {
	case <-time.After(d):
	case <-g.ctx.Done():
		g.must(g.ctx.Err())
	}
}
