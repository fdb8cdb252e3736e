package faults

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
	"github.com/pushgrid/pushgrid/tests/internal/workload"
	"github.com/pushgrid/pushgrid/tests/outside"
)

// large has values that take several frames, or fragments, each.
var large = workload.Dataset{Prefix: "large", Keys: 4, ValueSize: 1500 << 10}

// oldGrid returns a grid of release 0.1.0.
func oldGrid(t *testing.T, s setup) *grid {
	t.Helper()
	if _, err := rig.FirstRelease.Node(); err != nil {
		outside.Missing(t, err)
	}
	s.program = rig.FirstRelease.Node
	return newGrid(t, s)
}

// oldPushgrid runs the command line of release 0.1.0, and so its Go client.
func (g *grid) oldPushgrid(args ...string) string {
	g.t.Helper()
	out, err := g.processes.CommandOf(g.ctx, rig.FirstRelease.CLI, args...)
	g.must(err)
	return out
}

func (g *grid) run(program rig.Program, names ...string) {
	g.t.Helper()
	for _, name := range names {
		g.nodes[name].Program = program
	}
	g.restart(names...)
}

func (g *grid) awaitUpgrade() {
	g.t.Helper()
	g.until("the format rises", func() bool { return g.state().Grid.Format == events.Format })
}

// exported returns the entries in an export file, sorted.
func (g *grid) exported(file string) []string {
	g.t.Helper()
	data, err := os.ReadFile(filepath.Join(g.processes.Dir(), file))
	g.must(err)
	lines := slices.DeleteFunc(strings.Split(string(data), "\n"), func(line string) bool { return !strings.HasPrefix(line, `{"key"`) })
	require.NotEmpty(g.t, lines)
	slices.Sort(lines)
	return lines
}

func TestTheFirstReleaseIsUpgradedNodeByNode(t *testing.T) {
	t.Parallel()
	for _, stores := range []bool{false, true} {
		t.Run(fmt.Sprint("stores=", stores), func(t *testing.T) {
			t.Parallel()
			g := oldGrid(t, setup{nodes: "abc", stores: stores})
			g.startClients()

			// The oldest goes in the middle, so that each release proposes views to the other.
			for i, name := range []string{"b", "a", "c"} {
				require.Equal(t, 1, g.state().Grid.Format)
				if i == 2 {
					said, err := g.processes.Command(g.ctx, "owners", "3")
					require.Error(t, err)
					assert.Contains(t, said, `upgrade ["c"]`)
				}
				if i > 0 {
					g.pushgrid("restart-hold", name)
				}
				g.retire[name]()
				g.stop(name)
				g.run(rig.NodeProgram, name)
				g.settle()
				g.addClient(name)
				g.work()

				large := workload.Dataset{Prefix: large.Prefix, Keys: large.Keys, ValueSize: large.ValueSize, Edition: i}
				g.write(large)
				g.must(large.Verify(g.ctx, g.client))
				g.pushgrid("verify")
			}
			g.awaitUpgrade()
			g.pushgrid("owners", "3")
			g.until("each node has everything", func() bool { return g.status("a").Segments.MissingCopies == 0 && g.status("a").Owners == 3 })

			g.checkClients()
			g.checkEvictions()
		})
	}
}

func TestTheGoClientOfTheFirstReleaseStillWorks(t *testing.T) {
	t.Parallel()
	if _, err := rig.FirstRelease.CLI(); err != nil {
		outside.Missing(t, err)
	}
	g := newGrid(t, setup{nodes: "ab"})
	g.write(sample, large)
	text := strings.Repeat("A value that compresses well. ", 2000)
	_, err := g.client.Put(g.ctx, "new", []byte(text))
	g.must(err)

	g.oldPushgrid("put", "old", text)
	assert.Equal(t, text, g.oldPushgrid("get", "new"))
	assert.Equal(t, text, g.oldPushgrid("get", "old"))
	entry, err := g.client.Get(g.ctx, "old")
	g.must(err)
	assert.Equal(t, text, string(entry.Value))
	assert.True(t, bytes.Equal(large.Value(0), []byte(g.oldPushgrid("get", large.Key(0)))))
	assert.Equal(t, "5\n", g.oldPushgrid("incr", "counter", "--by=5"))

	g.oldPushgrid("export", "by-old")
	g.pushgrid("export", "by-new")
	assert.Len(t, g.exported("by-old"), sample.Keys+large.Keys+3)
	assert.True(t, slices.Equal(g.exported("by-old"), g.exported("by-new")))
}

func TestWhatTheFirstReleaseStoredOpensWhole(t *testing.T) {
	t.Parallel()
	g := oldGrid(t, setup{nodes: "abc", stores: true})
	g.write(sample, large)
	g.oldPushgrid("put", "fleeting", "value", "--ttl=1h")
	g.oldPushgrid("export", "before")
	g.must(sample.Delete(g.ctx, g.client))
	g.pushgrid("import", "before") // Its calls span slots, which these nodes have no transactions for.

	g.kill("a", "b", "c")
	g.run(rig.NodeProgram, "a", "b", "c")
	g.awaitUpgrade()
	g.checkData(sample, large)
	g.pushgrid("export", "after")
	assert.True(t, slices.Equal(g.exported("before"), g.exported("after")))

	g.must(sample.Delete(g.ctx, g.client))
	g.pushgrid("import", "before")
	g.checkData(sample, large)
}

func TestTheFirstReleaseStaysOutOnceTheFormatHasRisen(t *testing.T) {
	t.Parallel()
	g := oldGrid(t, setup{nodes: "abc", stores: true})
	g.write(sample)
	g.stop("c")
	g.stop("a", "b")
	g.run(rig.NodeProgram, "a", "b")
	g.awaitUpgrade()
	g.settle()
	g.startClients()
	g.retire["b"]()
	g.stop("b")
	g.settle()
	position := g.state().Position

	// Its store is from before the rise, or from after, or it has none.
	g.stores = false
	g.start("d")
	g.run(rig.FirstRelease.Node, "b", "c")
	for _, name := range []string{"b", "c", "d"} {
		assert.Equal(t, 1, g.exitCode(g.nodes[name].Process), name)
		assert.Regexp(t, "written by a newer version|it has format 2, and this version", g.nodes[name].Logs())
		delete(g.up, name)
	}
	assert.Equal(t, position, g.state().Position, "nothing is appended")

	g.run(rig.NodeProgram, "b", "c")
	g.settle()
	g.checkClients()
	g.checkEvictions()
}
