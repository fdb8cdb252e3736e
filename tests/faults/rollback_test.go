package faults

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pushgrid/pushgrid/bus/health"
	"github.com/pushgrid/pushgrid/tests/internal/workload"
)

var (
	deletedSinceBackup = workload.Dataset{Prefix: "deleted", Keys: 2000, ValueSize: 16}
	writtenSinceBackup = workload.Dataset{Prefix: "written", Keys: 2000, ValueSize: 16}
)

// rollBack copies a node's directory, deletes some keys and writes others, kills all
// nodes, and puts the copy back.
func (g *grid) rollBack(name string) {
	g.t.Helper()
	g.write(deletedSinceBackup)
	g.signal(syscall.SIGSTOP, name)
	putBack := g.backUp(name)
	g.signal(syscall.SIGCONT, name)

	g.must(deletedSinceBackup.Delete(g.ctx, g.client))
	g.write(writtenSinceBackup)
	g.kill(g.running()...)
	putBack()
}

func (g *grid) backUp(name string) (putBack func()) {
	g.t.Helper()
	store := filepath.Join(g.processes.Dir(), "store-"+name)
	g.must(os.CopyFS(store+"-backup", os.DirFS(store)))
	return func() {
		g.must(os.RemoveAll(store))
		g.must(os.Rename(store+"-backup", store))
	}
}

func (g *grid) checkNothingWentBack() {
	g.t.Helper()
	g.must(deletedSinceBackup.VerifyAbsent(g.ctx, g.client))
	g.checkData(writtenSinceBackup)
}

func (g *grid) awaitCause(name string, cause health.Cause) {
	g.t.Helper()
	g.until(name+" reports "+string(cause), func() bool { return g.status(name).Health.Has(cause) })
}

func TestAStoreThatWasRolledBackLosesToTheOthers(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc", stores: true, flags: []string{"--segments=64", "--resume-after=1h"}})
	g.rollBack("c")

	g.restart("c")
	g.awaitCause("c", health.AwaitingOwners)
	g.restart("a", "b")
	g.settle()

	g.checkNothingWentBack()
	assert.Empty(t, g.status("a").Recovery.Aside.Segments)
}

func TestNewerCopiesOutliveAForcedResume(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "ab", stores: true, flags: []string{"--segments=64", "--resume-after=1h"}})
	g.rollBack("b")

	g.restart("b")
	g.awaitCause("b", health.AwaitingOwners)
	g.pushgrid("resume", "--yes")
	g.settle()
	g.checkData(deletedSinceBackup)

	g.restart("a")
	g.until("the grid tells of a's copies", func() bool {
		verdict := g.status("b").Health // Which it is depends on whether a heartbeat came before the kill.
		return verdict.Has(health.WritesSetAside) || verdict.Has(health.CopiesInDoubt)
	})
	g.settle()
	g.restart("a")
	g.settle()
	g.pushgrid("resolve", "a", "--keep=aside", "--yes")
	g.settle()
	g.checkNothingWentBack()
	g.until("all is well", func() bool { return g.status("b").Health.Level == health.OK })
}

func TestALoneStoreThatWasRolledBackWaitsForAnOperator(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "a", stores: true, flags: []string{"--segments=64"}})
	g.write(deletedSinceBackup)
	g.stop("a")
	putBack := g.backUp("a")
	g.restart("a")
	g.settle()
	g.must(deletedSinceBackup.Delete(g.ctx, g.client))
	g.stop("a")
	putBack()

	g.restart("a")
	g.awaitCause("a", health.StoreBehind)
	assert.Equal(t, 64, g.status("a").Recovery.Behind)
	g.pushgrid("resume", "--yes")
	g.settle()
	g.checkData(deletedSinceBackup)
}
